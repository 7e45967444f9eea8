; mcpu: gfx942
; A flat load aimed at the LDS aperture is covered by vmcnt alone and needs lgkmcnt too.
.text
k:
  s_mov_b64 s[2:3], src_shared_base
  v_lshlrev_b32 v2, 3, v0
  v_mov_b32 v3, s3
  flat_load_dwordx2 v[4:5], v[2:3]
  s_waitcnt vmcnt(0) lgkmcnt(0)
  v_xor_b32 v6, v4, v5 ; want: vmcnt(0) lgkmcnt(0)
  global_store_dword v2, v6, s[0:1]
  s_endpgm
