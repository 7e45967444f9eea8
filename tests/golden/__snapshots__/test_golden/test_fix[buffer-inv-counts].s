; mcpu: gfx942
; buffer_inv takes a place on vmcnt, so the load before it is two places from the end.
.text
k:
  global_load_dword v1, v0, s[0:1]
  buffer_inv sc1
  global_load_dword v2, v0, s[2:3]
  s_waitcnt vmcnt(2)
  v_mul_f32 v3, v1, v1 ; want: vmcnt(2)
  s_waitcnt vmcnt(0)
  v_add_f32 v3, v3, v2 ; want: vmcnt(0)
  global_store_dword v0, v3, s[4:5]
  s_endpgm
