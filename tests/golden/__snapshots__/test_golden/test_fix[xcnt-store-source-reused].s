; mcpu: gfx1250
; A store may be replayed until its address is translated, so overwriting its address or data register waits on xcnt.
.text
k:
  global_store_b32 v[2:3], v8, off
  global_store_b32 v[4:5], v9, off
  v_mov_b32 v10, 0
  s_wait_xcnt 0x1
  v_add_nc_u32 v2, 64, v2 ; want: xcnt(1)
  s_wait_xcnt 0x0
  v_mov_b32 v9, 7 ; want: xcnt(0)
  global_store_b32 v[2:3], v9, off
  s_endpgm
