; mcpu: gfx1201
; A load wait and an LDS wait needed together become one instruction.
k:
  global_load_b32 v1, v0, s[0:1]
  global_load_b32 v3, v0, s[0:1] offset:4
  ds_load_b32 v2, v0
  s_wait_loadcnt_dscnt 0x100
  v_add_f32 v1, v1, v2
  s_endpgm
