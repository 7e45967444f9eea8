; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
1: s_nop 0
	s_waitcnt vmcnt(0)
01:
	v_mov_b32 v2, v1
	s_cbranch_scc0 2f
	global_load_dword v1, v0, s[0:1]
	s_branch 1b
2:
	s_endpgm
