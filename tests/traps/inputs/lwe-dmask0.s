; mcpu: gfx900
	.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
k:
	image_load v0, v4, s[0:7] dmask:0 unorm lwe
	v_mov_b32 v2, v1
	s_endpgm
