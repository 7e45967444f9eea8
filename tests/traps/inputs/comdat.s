; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	.section .text.a,"axG",@progbits,a,comdat
	global_load_dword v1, v0, s[0:1]
	.section .text.a,"axG",@progbits,b,comdat
	s_waitcnt vmcnt(0)
	s_endpgm
	.section .text.a,"axG",@progbits,a,comdat
	v_mov_b32 v2, v1
	s_endpgm
