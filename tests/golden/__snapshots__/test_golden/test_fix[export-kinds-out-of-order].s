; mcpu: gfx1030
; Exports of one kind finish in order, but a position export and a parameter export do not.
.text
k:
  exp param0 v0, v1, v2, v3
  exp param1 v4, v5, v6, v7
  s_waitcnt expcnt(1)
  v_mov_b32 v0, 1.0 ; want: expcnt(1)
  s_waitcnt expcnt(0)
  exp pos0 v8, v9, v10, v11 done
  exp param2 v0, v0, v0, v0
  s_waitcnt expcnt(0)
  v_mov_b32 v9, 0 ; want: expcnt(0)
  exp param3 v9, v9, v9, v9
  s_endpgm
