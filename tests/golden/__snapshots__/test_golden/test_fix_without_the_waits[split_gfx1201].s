// mcpu: gfx1201
// One instruction per counter, the combined form, a split barrier, two kernels in one file.
.amdgcn_target "amdgcn-amd-amdhsa--gfx1201"
.macro wait_both loads, lds
.endm
.macro workgroup_sync
    s_barrier_signal -1
    s_barrier_wait -1
.endm
.macro descriptor name, lds=0
    .pushsection .rodata
    .p2align 6
    .amdhsa_kernel \name
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_group_segment_fixed_size \lds
        .amdhsa_wavefront_size32 1
        .amdhsa_next_free_vgpr 8
        .amdhsa_next_free_sgpr 8
    .end_amdhsa_kernel
    .popsection
.endm

.text
.globl mirror_add
.p2align 8
mirror_add:
    s_load_b128 s[4:7], s[0:1], 0
    v_lshlrev_b32 v1, 2, v0
    v_sub_nc_u32 v2, 252, v1
    s_wait_kmcnt 0x0
    global_load_b32 v3, v1, s[4:5]
    global_load_b32 v4, v1, s[4:5] offset:256
    global_load_b32 v5, v1, s[4:5] offset:512
    s_wait_loadcnt 0x2
    ds_store_b32 v1, v3
    workgroup_sync
    ds_load_b32 v6, v2
    wait_both 1, 0
    s_wait_loadcnt_dscnt 0x100
    v_add_f32 v6, v6, v4
    s_wait_loadcnt 0x0
    v_mul_f32 v6, v6, v5
    global_store_b32 v1, v6, s[6:7]
    s_endpgm
descriptor mirror_add, 256

.globl take_ticket
.p2align 8
take_ticket:
    s_load_b128 s[4:7], s[0:1], 0
    v_dual_mov_b32 v2, 0 :: v_dual_lshlrev_b32 v1, 2, v0
    v_mov_b32 v3, 1
    s_wait_kmcnt 0x0
    global_atomic_add_u32 v4, v2, v3, s[4:5] th:TH_ATOMIC_RETURN scope:SCOPE_DEV
    s_wait_loadcnt 0x0
    global_store_b32 v1, v4, s[6:7]
    s_endpgm
descriptor take_ticket
