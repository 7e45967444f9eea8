; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	.macro v_nop
	s_waitcnt vmcnt(0)
	.endm
	.macros_off
	global_load_dword v1, v0, s[0:1]
	v_nop
	v_mov_b32 v2, v1
	s_endpgm
