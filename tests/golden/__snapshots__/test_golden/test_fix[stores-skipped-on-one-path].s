; mcpu: gfx90a
; Stores count on vmcnt before gfx10, but only one of the three is issued on every path to the use.
.text
k:
  global_load_dword v4, v0, s[0:1]
  s_nop 0
  global_store_dword v0, v1, s[2:3]
  s_cmp_eq_u32 s8, 0
  s_cbranch_scc1 .Lfirst_tile
  global_store_dword v0, v2, s[2:3] offset:256
  global_store_dword v0, v3, s[2:3] offset:512
.Lfirst_tile:
  s_waitcnt vmcnt(1)
  v_add_f32 v5, v4, v1 ; want: vmcnt(1)
  global_store_dword v0, v5, s[2:3] offset:768
  s_endpgm
