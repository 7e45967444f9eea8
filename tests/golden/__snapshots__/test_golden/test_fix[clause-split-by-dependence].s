; mcpu: gfx1030
; The third load takes its address from the first, so its wait splits the clause in two.
k:
  s_clause 0x1
  global_load_dword v1, v0, s[0:1]
  global_load_dword v2, v0, s[0:1] offset:4
  s_waitcnt vmcnt(1)
  s_clause 0x1
  global_load_dword v3, v1, s[2:3] ; want: vmcnt(1)
  global_load_dword v4, v1, s[2:3] offset:4
  s_endpgm
