; mcpu: gfx950
k:
	v_lshlrev_b32 v2, 3, v0
	ds_read_b64 v[2:3], v2
	ds_read_b64 v[4:5], v2 offset:512
	s_waitcnt lgkmcnt(0)
	s_endpgm
