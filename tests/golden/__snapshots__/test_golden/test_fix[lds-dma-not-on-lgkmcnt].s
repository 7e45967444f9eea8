; mcpu: gfx950
; A load straight into LDS counts on vmcnt only, so it does not push an earlier LDS read back on lgkmcnt.
.text
k:
  ds_read_b32 v4, v0
  ds_read_b32 v5, v0 offset:256
  s_mov_b32 m0, 0x2000
  v_mov_b32 v6, 0
  global_load_lds_dword v[2:3], off
  s_waitcnt lgkmcnt(1)
  v_add_f32 v6, v6, v4 ; want: lgkmcnt(1)
  s_waitcnt lgkmcnt(0)
  v_add_f32 v6, v6, v5 ; want: lgkmcnt(0)
  global_store_dword v0, v6, s[0:1]
  s_endpgm
