; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	global_load_dword v1, v0, s[0:1]
	s_getpc_b64 s[8:9]
	s_add_u32 s8, s8, t@rel32@lo+8
	s_addc_u32 s9, s9, t@rel32@hi+16
	s_setpc_b64 s[8:9]
t:
	s_waitcnt vmcnt(0)
	v_mov_b32 v2, v1
	s_endpgm
