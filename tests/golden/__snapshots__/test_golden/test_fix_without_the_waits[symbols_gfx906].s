// mcpu: gfx906
// Symbols and register expressions, no macros. y = a*x + y, two floats per lane per trip.
.amdgcn_target "amdgcn-amd-amdhsa--gfx906"
.set s_args, 0
.set s_x,    4
.set s_y,    s_x + 2
.equ s_a,    8
s_trips = s_a + 1
next = 1                            // a running allocator: redefined after every use
v_off = next
next = next + 1
v_x = next
next = next + 2
v_y = next
next = next + 2
.set STEP, 64 * 1 << 3              // 512
.text
.globl saxpy
.p2align 8
.type saxpy,@function
saxpy:
    s_load_dwordx4 s[s_x:s_x+3], s[s_args:s_args+1], 0
    s_load_dwordx2 s[s_a:s_trips], s[s_args:s_args+1], 2*8
    v_lshlrev_b32 v[v_off], 3, v0
    s_waitcnt lgkmcnt(0)
.Ltrip:
    global_load_dwordx2 v[v_x:v_x+1], v[v_off], s[s_x:s_x+1]
    global_load_dwordx2 v[v_y + 0 : v_y + 1], v[v_off], s[s_y:s_y+1]
    s_sub_u32 s[s_trips], s[s_trips], 1
    .younger = 1
    s_waitcnt vmcnt(1)
    v_mul_f32 v[v_x], s[s_a], v[v_x]
    v_mul_f32 v[v_x+1], s[s_a], v[v_x+1]
    .younger = .younger - 1
    s_waitcnt vmcnt(0)
    v_add_f32 v[v_y], v[v_x], v[v_y]
    v_add_f32 v[v_y+1|0], v[v_x+1], v[v_y+(2>1&&1)]
    global_store_dwordx2 v[v_off], v[v_y:v_y+1], s[s_y:s_y+1], offset:0
    v_add_u32 v[v_off], STEP, v[v_off]      // STEP is a number; v_off without v[] would be too
    s_cmp_lg_u32 s[s_trips], 0
    s_cbranch_scc1 .Ltrip
    s_endpgm

.rodata
.p2align 6
.amdhsa_kernel saxpy
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr next
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
  - .name: saxpy
    .symbol: saxpy.kd
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 6
    .max_flat_workgroup_size: 64
    .args:
      - { .name: s_x, .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }
      - { .name: s_y, .size: 8, .offset: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: s_a, .size: 4, .offset: 16, .value_kind: by_value }
      - { .name: s_trips, .size: 4, .offset: 20, .value_kind: by_value }
...
.end_amdgpu_metadata
