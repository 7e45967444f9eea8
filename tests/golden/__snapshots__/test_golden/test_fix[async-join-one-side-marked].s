; mcpu: gfx942
; One arm of a branch sets a mark and the other only issues more copies, which must not loosen the wait for that mark.
.text
k:
  s_mov_b32 m0, 0
  s_cmp_eq_u32 s8, 0
  s_cbranch_scc1 .Lunmarked
  buffer_load_dword v0, s[0:3], 0 offen lds
  ; asyncmark
  buffer_load_dword v0, s[0:3], 0 offen offset:256 lds
  s_branch .Ljoin
.Lunmarked:
  buffer_load_dword v0, s[4:7], 0 offen offset:512 lds
  buffer_load_dword v0, s[4:7], 0 offen offset:768 lds
  buffer_load_dword v0, s[4:7], 0 offen offset:1024 lds
  buffer_load_dword v0, s[4:7], 0 offen offset:1280 lds
.Ljoin:
  ; wait_asyncmark(0)
  s_waitcnt vmcnt(1)
  s_barrier ; want: vmcnt(1)
  s_endpgm
