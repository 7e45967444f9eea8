; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.macro s_waitcnt a
	v_mov_b32 v9, 0
	.endm
k:
	global_load_dword v1, v0, s[0:1]
	v_mov_b32 v2, v1
	s_endpgm
