; mcpu: gfx90a
; The address of an indirect call is still being loaded; the value the callee returns needs no wait.
.text
k:
  s_load_dwordx2 s[16:17], s[4:5], 0x8
  s_mov_b32 s32, 0
  v_lshlrev_b32 v40, 2, v0
  s_mov_b64 s[34:35], s[6:7]
  s_waitcnt lgkmcnt(0)
  s_swappc_b64 s[30:31], s[16:17] ; want: lgkmcnt(0)
  v_add_u32 v1, 1, v0
  global_store_dword v40, v1, s[34:35]
  s_endpgm
