; mcpu: gfx950 --lds-dma=wait
; Told not to trust unmarked copies, an LDS read waits for the copy but not for the load behind it.
k:
  buffer_load_dword v1, s[4:7], 0 offen lds
  global_load_dword v4, v1, s[0:1]
  s_waitcnt vmcnt(1)
  ds_read_b32 v2, v1 ; want: vmcnt(1)
  s_endpgm
