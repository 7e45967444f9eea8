; Two waves swap their values through LDS. The write is still in flight at the barrier.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
	.text
	.globl swap
	.type swap,@function
swap:                                           ; gcnasm-wait: workgroup-size 128
	s_load_dwordx2 s[0:1], s[0:1], 0
	v_lshlrev_b32 v1, 2, v0
	ds_write_b32 v1, v0
	s_barrier
	v_xor_b32 v2, 256, v1                   ; the same lane of the other wave
	ds_read_b32 v3, v2
	s_waitcnt lgkmcnt(0)
	global_store_dword v1, v3, s[0:1]
	s_endpgm

	.rodata
	.p2align 6
	.amdhsa_kernel swap
		.amdhsa_group_segment_fixed_size 512
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr 4
		.amdhsa_next_free_sgpr 3
		.amdhsa_accum_offset 4
	.end_amdhsa_kernel
