// mcpu: gfx90a
// Repetition, conditionals, a wait-wrapper macro and counts computed from symbols.
// Any DEPTH from 1 to 32 is correct, for example --defsym=DEPTH=12.
.ifndef DEPTH
    DEPTH = 6
.endif
.if DEPTH < 1 || DEPTH > 32
    .error "DEPTH out of range"
    .end
.endif
v_buf = 8

.macro await vm=63, lgkm=15
    .if \lgkm > 15
    .else
    .endif
.endm

.text
.globl column_sum
.p2align 8
column_sum:
    s_load_dwordx4 s[4:7], s[0:1], 0        // buffer descriptor
    s_load_dwordx2 s[8:9], s[0:1], 16       // out
    v_lshlrev_b32 v1, 2, v0
    .irpc r, 23
        v_mov_b32 v\r, 0
    .endr
    await , 0
    k = 0
    .rept DEPTH
        s_movk_i32 s10, k * 256
        s_waitcnt lgkmcnt(0)
        buffer_load_dword v[v_buf+k], v1, s[4:7], s10 offen
        k = k + 1
    .endr
    k = 0
    .rept DEPTH
        .if k % 2 == 0
            s_waitcnt vmcnt(1)
            v_add_f32 v2, v2, v[v_buf+k]
        .elseif k & 1
            s_waitcnt vmcnt(0)
            v_add_f32 v3, v3, v[v_buf+k]
        .else
            never assembled, so not even an instruction
        .endif
        k = k + 1
    .endr
    v_add_f32 v2, v2, v3
    .irp mask, 1, 2, 4
        ds_swizzle_b32 v3, v2 offset:swizzle(SWAP, \mask)
        await lgkm=0
        s_waitcnt lgkmcnt(0)
        v_add_f32 v2, v2, v3
    .endr
    global_store_dword v1, v2, s[8:9]
    s_endpgm
