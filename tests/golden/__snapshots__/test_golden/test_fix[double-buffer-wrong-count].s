; mcpu: gfx803
; In a double-buffered loop each wait carries the load count of the wrong buffer: the first is too weak, the second too strong and must stay.
.text
k:
  buffer_load_dword v4, v0, s[0:3], 0 offen
  buffer_load_dword v5, v0, s[0:3], 0 offen offset:256
  buffer_load_dword v6, v0, s[0:3], 0 offen offset:512
  v_mov_b32 v1, 0
  s_mov_b32 s8, 16
.Lloop:
  buffer_load_dwordx2 v[8:9], v0, s[4:7], 0 offen
  s_load_dword s9, s[10:11], 0x0
  s_waitcnt vmcnt(1) lgkmcnt(0)
  v_mac_f32 v1, s9, v6 ; want: vmcnt(1) lgkmcnt(0)
  v_mac_f32 v1, v4, v5
  v_add_u32 v0, vcc, 0x300, v0
  buffer_load_dword v4, v0, s[0:3], 0 offen
  buffer_load_dword v5, v0, s[0:3], 0 offen offset:256
  buffer_load_dword v6, v0, s[0:3], 0 offen offset:512
  s_waitcnt vmcnt(1)
  v_mac_f32 v1, v8, v9
  s_sub_u32 s8, s8, 1
  s_cmp_lg_u32 s8, 0
  s_cbranch_scc1 .Lloop
  buffer_store_dword v1, v0, s[4:7], 0 offen
  s_endpgm
