; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	s_load_dword s6, s[0:1], 0
	s_getpc_b64 s[4:5]
	s_add_u32 s7, s6, 1
	s_load_dword s8, s[4:5], 16
	s_endpgm
	.long 0x12345678
