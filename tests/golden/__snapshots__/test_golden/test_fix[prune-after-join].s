; mcpu: gfx1100 --prune
; Nothing is outstanding on either path into the join, so the wait there goes; the idle field of another goes too.
k:
  s_cbranch_execz .Ljoin
  global_load_b32 v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
.Ljoin:
  s_mov_b32 s4, 0
  ds_load_b32 v2, v1
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v3, v2
  s_endpgm
