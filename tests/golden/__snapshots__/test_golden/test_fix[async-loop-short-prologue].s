; mcpu: gfx950
; The prologue marks a shorter group than the loop does, so the first trip sets the count for wait_asyncmark(2).
.text
k:
  s_mov_b32 m0, 0
  s_mov_b32 s8, 12
  buffer_load_dword v0, s[0:3], 0 offen lds
  ; asyncmark
  buffer_load_dword v0, s[0:3], 0 offen offset:256 lds
  ; asyncmark
.Lloop:
  buffer_load_dword v0, s[0:3], 0 offen offset:512 lds
  buffer_load_dword v0, s[0:3], 0 offen offset:768 lds
  buffer_load_dword v0, s[0:3], 0 offen offset:1024 lds
  ; asyncmark
  ; wait_asyncmark(2)
  s_waitcnt vmcnt(4)
  s_barrier ; want: vmcnt(4)
  v_add_u32 v0, 0x300, v0
  s_sub_u32 s8, s8, 1
  s_cmp_lg_u32 s8, 0
  s_cbranch_scc1 .Lloop
  ; wait_asyncmark(0)
  s_waitcnt vmcnt(0)
  s_barrier ; want: vmcnt(0)
  s_endpgm
