; mcpu: gfx950
; LDS reads issued at the bottom of a loop are used at the top of the next trip, and only the first trip is covered.
.text
k:
  ds_read_b64 v[2:3], v0
  ds_read_b64 v[4:5], v0 offset:512
  ds_read_b64 v[6:7], v0 offset:1024
  s_mov_b32 s4, 8
  s_waitcnt lgkmcnt(0)
  s_mov_b32 s5, 0x600
.Lloop:
  s_waitcnt lgkmcnt(1)
  v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[0:3] ; want: lgkmcnt(1)
  v_add_u32 v0, s5, v0
  s_waitcnt lgkmcnt(0)
  v_mfma_f32_16x16x16_f16 a[4:7], v[2:3], v[6:7], a[4:7] ; want: lgkmcnt(0)
  ds_read_b64 v[2:3], v0
  ds_read_b64 v[4:5], v0 offset:512
  ds_read_b64 v[6:7], v0 offset:1024
  s_sub_u32 s4, s4, 1
  s_cmp_lg_u32 s4, 0
  s_cbranch_scc1 .Lloop
  s_endpgm
