; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.altmacro
	.macro m vmcnt
	global_load_dword v1, v0, s[0:1]
	v_mov_b32 v2, v1
	.endm
k:
	m 3
	s_endpgm
