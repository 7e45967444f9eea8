; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.type a,@function
a:
	global_load_dword v1, v0, s[0:1]
	s_branch b
	.size a, .-a
	.type b,@function
b:
	v_mov_b32 v2, v1
	s_endpgm
