; mcpu: gfx1200
; On gfx12 two plain loads may write one register in either order, so the second waits for the first.
.text
k:
  global_load_b64 v[2:3], v0, s[0:1]
  global_load_b32 v4, v0, s[2:3]
  s_wait_loadcnt 0x1
  global_load_b32 v3, v0, s[4:5] ; want: loadcnt(1)
  s_wait_loadcnt 0x0
  v_add3_u32 v2, v2, v3, v4
  global_store_b32 v0, v2, s[6:7]
  s_endpgm
