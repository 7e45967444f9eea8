; mcpu: gfx1030
; A subroutine starts two loads and returns; its caller waits for each in turn.
k:
  s_call_b64 s[14:15], start
  s_waitcnt vmcnt(1)
  v_add_f32 v4, v2, v2 ; want: vmcnt(1)
  s_waitcnt vmcnt(0)
  v_add_f32 v4, v4, v3 ; want: vmcnt(0)
  s_endpgm
start:
  global_load_dword v2, v1, s[4:5]
  global_load_dword v3, v1, s[4:5] offset:4
  s_setpc_b64 s[14:15]
