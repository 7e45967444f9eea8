; mcpu: gfx803 --flat=generic
; Told that flat pointers may reach LDS, a flat load needs both counters.
k:
  flat_load_dword v2, v[0:1]
  s_waitcnt vmcnt(0) lgkmcnt(0)
  v_mov_b32 v3, v2 ; want: vmcnt(0) lgkmcnt(0)
  s_endpgm
