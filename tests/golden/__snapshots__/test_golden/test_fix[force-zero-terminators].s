; mcpu: gfx900 --force-zero
; Everything drains before each instruction, but nothing goes between the branches that end a block.
k:
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_cmp_eq_u32 s4, 0
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_cbranch_scc1 .La
  s_branch .Lb
.La:
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  v_mov_b32 v1, 1
.Lb:
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_endpgm
