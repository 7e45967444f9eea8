; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	global_load_dword v1, v0, s[0:1]
	.if 0
x: .else
	s_waitcnt vmcnt(0)
	.endif
	v_mov_b32 v2, v1
	s_endpgm
