; mcpu: gfx900
; A scalar load fills vcc, which v_div_fmas_f32 reads although no operand names it.
.text
k:
  s_load_dwordx2 vcc, s[4:5], 0x10
  v_cvt_f32_u32 v1, v0
  v_rcp_f32 v2, v1
  v_mul_f32 v3, v1, v2
  s_waitcnt lgkmcnt(0)
  v_div_fmas_f32 v4, v1, v2, v3 ; want: lgkmcnt(0)
  global_store_dword v0, v4, s[6:7]
  s_endpgm
