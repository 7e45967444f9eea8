; mcpu: gfx950
k:
	flat_load_dword v1, v[2:3]
	s_waitcnt vmcnt(0)
	v_mov_b32 v4, v1
	s_endpgm
