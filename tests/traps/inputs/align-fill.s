; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	global_load_dword v1, v0, s[0:1]
	.p2alignl 4, 0x7e040301
	s_endpgm
