; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	global_load_dword v1, v0, s[0:1]
	s_cbranch_scc0 far
	v_mov_b32 v2, v1
	.rept 16383
	s_mov_b32 s9, 0x12345
	.endr
far:
	s_endpgm
