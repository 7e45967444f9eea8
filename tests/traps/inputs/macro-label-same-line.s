; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.macro m
.L\@: v_mov_b32 v2, v1
	global_load_dword v1, v0, s[0:1]
	s_cbranch_scc0 .L\@
	.endm
k:
	m
	s_endpgm
