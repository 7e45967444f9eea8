; One 16x16 tile of C = A * B in fp16, staged through LDS.
; Two of its waits are too strong, one is idle and one is too weak.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.text
	.globl tile_gemm
	.type tile_gemm,@function
tile_gemm:
	s_load_dwordx4 s[4:7], s[0:1], 0x0      ; A and B
	s_load_dwordx4 s[8:11], s[0:1], 0x10    ; C and the number of steps
	v_lshlrev_b32 v1, 4, v0
	v_xor_b32 v2, 0x100, v1
	v_mov_b64 v[20:21], 0
	v_mov_b64 v[22:23], 0
	s_waitcnt lgkmcnt(0)
	global_load_dwordx4 v[4:7], v1, s[4:5]
	global_load_dwordx4 v[8:11], v1, s[6:7]
.Lstep:
	s_waitcnt vmcnt(0)
	ds_write_b128 v1, v[4:7]
	s_waitcnt vmcnt(0)
	ds_write_b128 v1, v[8:11] offset:1024
	v_add_u32 v3, s11, v1
	s_addk_i32 s11, 0x400
	global_load_dwordx4 v[4:7], v3, s[4:5] offset:1024
	global_load_dwordx4 v[8:11], v3, s[6:7] offset:1024
	s_waitcnt lgkmcnt(0)
	s_barrier
	ds_read_b64 v[12:13], v2
	ds_read_b64 v[14:15], v2 offset:1024
	ds_read_b64 v[16:17], v2 offset:8
	ds_read_b64 v[18:19], v2 offset:1032
	s_waitcnt lgkmcnt(1)
	v_mfma_f32_16x16x16_f16 v[20:23], v[12:13], v[14:15], v[20:23]
	s_sub_u32 s10, s10, 1
	s_waitcnt lgkmcnt(1)
	v_mfma_f32_16x16x16_f16 v[20:23], v[16:17], v[18:19], v[20:23]
	s_barrier
	s_cmp_lg_u32 s10, 0
	s_cbranch_scc1 .Lstep
	s_nop 3
	global_store_dwordx4 v1, v[20:23], s[8:9]
	s_endpgm

	.rodata
	.p2align 6
	.amdhsa_kernel tile_gemm
		.amdhsa_group_segment_fixed_size 2048
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr 24
		.amdhsa_next_free_sgpr 12
		.amdhsa_accum_offset 24
	.end_amdhsa_kernel
