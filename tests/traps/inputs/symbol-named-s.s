; mcpu: gfx90a
	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
k:
	.set s, 4
	buffer_atomic_add v1, off, s[4:7], 0 offset:4 * s glc
	v_mov_b32 v2, v1
	s_endpgm
