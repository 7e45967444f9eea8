; mcpu: gfx90a
	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.globl k
	.type k,@function
k:
	ds_read_b32 v1, v0
	image_load v[4:7], v[0:1], s[0:7] dmask:0xf unorm
	s_endpgm
