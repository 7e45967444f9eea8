; mcpu: gfx900
; Control enters the loop at either of its blocks, and each uses what the other loaded.
k:
  s_cbranch_scc1 .Lsecond
.Lfirst:
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(1)
  v_add_f32 v3, v3, v2 ; want: vmcnt(1)
.Lsecond:
  global_load_dword v2, v0, s[2:3]
  s_waitcnt vmcnt(1)
  v_add_f32 v3, v3, v1 ; want: vmcnt(1)
  s_cbranch_vccnz .Lfirst
  s_endpgm
