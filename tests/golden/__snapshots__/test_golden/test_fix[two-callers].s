; mcpu: gfx90a
; A subroutine that touches no pending register leaves each caller's own loads in flight, and mixes up neither.
k:
  global_load_dword v2, v1, s[4:5]
  global_load_dword v3, v1, s[4:5] offset:4
  s_call_b64 s[14:15], step
  s_waitcnt vmcnt(1)
  v_add_f32 v4, v2, v2 ; want: vmcnt(1)
  global_load_dword v2, v1, s[4:5] offset:8
  s_call_b64 s[14:15], step
  s_waitcnt vmcnt(1)
  v_add_f32 v4, v4, v3 ; want: vmcnt(1)
  s_endpgm
step:
  s_add_u32 s8, s8, 1
  s_setpc_b64 s[14:15]
