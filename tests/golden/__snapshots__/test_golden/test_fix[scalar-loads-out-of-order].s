; mcpu: gfx1250
; Scalar loads return in any order, so a nonzero kmcnt covers none of them.
.text
k:
  s_load_b32 s12, s[0:1], 0x0
  s_load_b32 s13, s[0:1], 0x40
  s_load_b32 s14, s[0:1], 0x80
  s_wait_kmcnt 0x0
  v_mul_lo_u32 v1, s12, v0 ; want: kmcnt(0)
  v_add3_u32 v2, v1, s13, s14
  global_store_b32 v0, v2, s[2:3]
  s_endpgm
