; mcpu: gfx1100
; Waits at the end of a block combine, and the next block is credited with them.
k:
  global_load_b32 v1, v0, s[0:1]
  ds_load_b32 v2, v0
  s_waitcnt vmcnt(0) lgkmcnt(0)
.Lloop:
  v_add_f32 v1, v1, v2
  s_cbranch_scc1 .Lloop
  s_endpgm
