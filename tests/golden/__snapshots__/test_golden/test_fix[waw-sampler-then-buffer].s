; mcpu: gfx1030
; A sample and a buffer load may write their results in either order, so reusing a sample's destination needs a wait.
.text
k:
  image_sample v[4:7], v[0:1], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
  v_lshlrev_b32 v3, 2, v2
  s_waitcnt vmcnt(0)
  buffer_load_dword v7, v3, s[12:15], 0 offen ; want: vmcnt(0)
  v_mul_f32 v4, v4, v5
  s_waitcnt vmcnt(0)
  buffer_store_dwordx4 v[4:7], v3, s[16:19], 0 offen
  s_endpgm
