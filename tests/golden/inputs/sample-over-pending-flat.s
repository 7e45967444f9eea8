; mcpu: gfx900
; A sample may land before the flat load that it overwrites. A plain load may follow a plain one, flat or no flat.
k:
  flat_load_dword v5, v[10:11]
  global_load_dword v6, v0, s[0:1]
  global_load_dword v6, v0, s[2:3]
  s_waitcnt lgkmcnt(0)
  image_sample v5, v4, s[24:31], s[20:23] dmask:0x1 ; want: vmcnt(0) lgkmcnt(0)
  s_endpgm
