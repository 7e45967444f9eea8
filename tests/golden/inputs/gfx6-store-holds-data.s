; mcpu: gfx600
; A gfx6 store reads its data late, on expcnt, but its address at once.
k:
  buffer_store_dword v1, v0, s[0:3], 0 offen
  buffer_store_dword v2, v0, s[0:3], 0 offen offset:4
  v_mov_b32 v0, 0
  v_mov_b32 v1, 0 ; want: expcnt(1)
  s_endpgm
