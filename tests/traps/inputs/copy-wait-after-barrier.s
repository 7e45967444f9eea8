; mcpu: gfx950
k:
	s_mov_b32 m0, 0
	s_nop 0
	buffer_load_dwordx4 v0, s[4:7], 0 offen lds
	s_barrier
	ds_read_b32 v2, v1
	s_waitcnt lgkmcnt(0)
	global_store_dword v0, v2, s[0:1]
	s_endpgm
