; mcpu: gfx900
; A tail call waits for its address only: the callee drains the argument.
.type forward,@function
forward:
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  global_load_dword v2, v[0:1], off
  s_load_dwordx2 s[16:17], s[4:5], 0x0
  s_waitcnt lgkmcnt(0)
  s_setpc_b64 s[16:17] ; want: lgkmcnt(0)
