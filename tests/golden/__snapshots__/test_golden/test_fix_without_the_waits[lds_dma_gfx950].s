// mcpu: gfx950
// Loads that write LDS and no register, double buffered, one wave per workgroup.
// No register links a wait to its load: the two halves differ only in m0 and offset.
.set HALF, 256

.macro prefetch half
    s_mov_b32 m0, \half * HALF
    s_nop 0
    buffer_load_dword v1, s[4:7], s11 offen lds
    s_add_u32 s11, s11, HALF
.endm

.macro consume half
    ds_read_b32 v3, v1 offset:\half * HALF
    s_waitcnt lgkmcnt(0)
    v_add_f32 v2, v2, v3
.endm

.text
.globl stream_sum
.p2align 8
.type stream_sum,@function
stream_sum:
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_load_dwordx2 s[8:9], s[0:1], 16
    s_load_dword s10, s[0:1], 24
    v_lshlrev_b32 v1, 2, v0
    v_mov_b32 v2, 0
    s_mov_b32 s11, 0
    s_waitcnt lgkmcnt(0)
    prefetch 0
    prefetch 1
L_pair:
    consume 0
    prefetch 0
    consume 1
    prefetch 1
    s_sub_u32 s10, s10, 1
    s_cmp_gt_i32 s10, 0
    s_cbranch_scc1 L_pair
    global_store_dword v1, v2, s[8:9]
    s_endpgm

.section .rodata,"a",@progbits
.p2align 6
.amdhsa_kernel stream_sum
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_group_segment_fixed_size 2 * HALF
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 12
    .amdhsa_accum_offset 4
.end_amdhsa_kernel
