; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	global_load_dword v1, v0, s[0:1]
	s_cbranch_scc0 .Lcold
	s_endpgm
	.section .text.cold,"ax"
.Lcold:
	v_mov_b32 v2, v1
	s_endpgm
