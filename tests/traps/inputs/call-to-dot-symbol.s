; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
	global_load_dword v1, v0, s[0:1]
	s_call_b64 s[4:5], t
	s_endpgm
	t = .
	v_mov_b32 v2, v1
	s_endpgm
