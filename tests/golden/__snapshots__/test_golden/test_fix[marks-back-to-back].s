; mcpu: gfx900
; A mark with no copy of its own still covers the copies before it.
k:
  buffer_load_dword v1, s[4:7], 0 offen lds
  ; asyncmark
  ; asyncmark
  ; wait_asyncmark(0)
  s_waitcnt vmcnt(0)
  ds_read_b32 v2, v1
  s_endpgm
