// mcpu: gfx1030
// Subroutines, a long jump, numeric local labels, relative indexing, the store counter.
.text
.globl calls
.p2align 8
.type calls,@function
calls:
    s_clause 1
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_load_dword s8, s[0:1], 16
    v_lshlrev_b32 v1, 4, v0
    s_getpc_b64 s[12:13]
1:  s_add_u32 s12, s12, square - 1b
    s_addc_u32 s13, s13, 0
    s_call_b64 s[14:15], start_loads        // returns with two loads in flight
    s_swappc_b64 s[14:15], s[12:13]
    s_and_b32 m0, s8, 3
    s_waitcnt vmcnt(0)
    v_movrels_b32 v3, v4
    v_add_f32 v2, v2, v3
    s_cmp_lt_u32 s8, 4
    s_cbranch_scc1 1f
    s_getpc_b64 s[16:17]
2:  s_add_u32 s16, s16, finish - 2b
    s_addc_u32 s17, s17, 0
    s_setpc_b64 s[16:17]                    // a jump, not a return
1:  s_swappc_b64 s[14:15], s[12:13]
finish:
    global_store_dword v1, v2, s[6:7]
    v_mov_b32 v3, 1
    global_store_dword v1, v3, s[6:7] offset:4
    s_endpgm

start_loads:
    s_waitcnt lgkmcnt(0)
    global_load_dword v2, v1, s[4:5]
    global_load_dwordx4 v[4:7], v1, s[4:5] offset:1024
    s_setpc_b64 s[14:15]

square:
    s_waitcnt vmcnt(1)
    v_mul_f32 v2, v2, v2
    s_setpc_b64 s[14:15]
    .p2alignl 6, 0xbf9f0000
