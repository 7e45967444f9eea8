// Copies one word, inverted. It is written without waits, which the build adds.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.text
	.globl copy
	.p2align 8
	.type copy,@function
copy:
	s_load_dwordx2 s[2:3], s[0:1], 0
	v_mov_b32 v0, 0
	global_load_dword v1, v0, s[2:3]
	v_not_b32 v1, v1
	global_store_dword v0, v1, s[2:3] offset:4
	s_endpgm
