; mcpu: gfx900
; A plain load waits for the sample that it overwrites, and with a flat pending only zero proves that finished.
k:
  flat_store_dword v[10:11], v1
  image_sample v5, v4, s[24:31], s[20:23] dmask:0x1
  global_load_dword v6, v0, s[0:1]
  s_waitcnt vmcnt(0)
  global_load_dword v5, v0, s[2:3] ; want: vmcnt(0)
  s_endpgm
