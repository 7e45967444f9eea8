; mcpu: gfx942 --rebuild
; Every wait was written as zero. Those for registers become exact, and the one at the barrier stays.
k:
  global_load_dword v1, v0, s[0:1]
.Lloop:
  global_load_dword v2, v0, s[2:3]
  s_waitcnt vmcnt(0)
  ds_write_b32 v0, v1
  s_waitcnt lgkmcnt(0)
  s_barrier
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
  v_add_f32 v3, v3, v2
  s_cbranch_scc1 .Lloop
  s_endpgm
; ---
k:
  global_load_dword v1, v0, s[0:1]
.Lloop:
  global_load_dword v2, v0, s[2:3]
  s_waitcnt vmcnt(1)
  ds_write_b32 v0, v1
  s_waitcnt vmcnt(0) lgkmcnt(0)
  s_barrier
  global_load_dword v1, v0, s[0:1]
  v_add_f32 v3, v3, v2
  s_cbranch_scc1 .Lloop
  s_endpgm
