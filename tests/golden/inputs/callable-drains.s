; mcpu: gfx900
; A callable drains on entry, and before gfx10 its return waits for stores as well.
.type put,@function
put:
  global_store_dword v[0:1], v2, off ; want: vmcnt(0) expcnt(0) lgkmcnt(0)
  s_setpc_b64 s[30:31] ; want: vmcnt(0)
