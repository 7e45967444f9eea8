; mcpu: gfx942
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.type a,@function
a:
	global_load_dword v1, v0, s[0:1]
	s_branch b
	.size a, .-a
	.globl b
b:
	s_mov_b32 s9, 0
	s_waitcnt vmcnt(0)
	v_mov_b32 v2, v1
	s_endpgm
