; mcpu: gfx1100
; On gfx11 a pending 16-bit load can disturb the other half of its register, so a VALU write to that half waits.
.text
k:
  v_lshlrev_b32 v1, 1, v0
  global_load_d16_hi_b16 v2, v1, s[0:1]
  global_load_b32 v3, v1, s[2:3]
  s_waitcnt vmcnt(1)
  v_add_f16 v2.l, v4.l, v5.l ; want: vmcnt(1)
  s_waitcnt vmcnt(0)
  v_pk_mul_f16 v2, v2, v3 ; want: vmcnt(0)
  global_store_b32 v1, v2, s[4:5]
  s_endpgm
