; mcpu: gfx90a
; A scalar load shares lgkmcnt but not the order of LDS reads, so it neither ages them nor forces a zero.
k:
  ds_read_b32 v1, v0
  s_load_dword s4, s[0:1], 0x0
  ds_read_b32 v2, v0 offset:4
  s_waitcnt lgkmcnt(1)
  v_mul_f32 v1, v1, v1 ; want: lgkmcnt(1)
  s_waitcnt lgkmcnt(0)
  v_mul_f32 v1, s4, v1 ; want: lgkmcnt(0)
  s_endpgm
