// mcpu: gfx908
// Consumers inside macros, waits at the call sites. The uses of .mul_tile need
// different counts, and one needs no wait at all.
.set v_lds, 1
.set v_out, 2
.set v_a, 4
.set v_b, 8

.macro .read_pair slot:req, byte=0
    ds_read_b32 v[v_a+\slot], v[v_lds] offset:\byte
    ds_read_b32 v[v_b+\slot], v[v_lds] offset:\byte+256
.endm

.macro .mul_tile a b=0
    v_mfma_f32_4x4x1f32 acc[0:3], v[v_a+\a], v[v_b+\b], acc[0:3]
    s_nop 1
.endm

.macro v_clear_acc first, count     ; named like an instruction
    .i = \first
    .rept \count
        v_accvgpr_write acc[.i], 0
        .i = .i + 1
    .endr
.endm

.text
.globl tile
.p2align 8
tile:
    s_load_dwordx4 s[4:7], s[0:1], 0
    v_lshlrev_b32 v[v_lds], 2, v0
    v_lshlrev_b32 v[v_out], 4, v0
    v_clear_acc 0, 4
    s_waitcnt lgkmcnt(0)
    global_load_dwordx4 v[12:15], v[v_out], s[4:5]
    s_waitcnt vmcnt(0)
    ds_write2st64_b32 v[v_lds], v12, v13 offset1:1
    ds_write2st64_b32 v[v_lds], v14, v15 offset0:2 offset1:3
    s_barrier
    .read_pair 0
    .read_pair 1, 512
    .read_pair byte=256, slot=2
    s_waitcnt lgkmcnt(4)
    .mul_tile 0
    s_waitcnt lgkmcnt(2)
    .mul_tile 1 1
    .mul_tile 0, 1                  ; both operands have arrived already
    s_waitcnt lgkmcnt(0)
    .mul_tile 1 + 1, 2              ; "1 + 1" is one argument
    s_nop 7
    .irp n, 0, 1, 2, 3
        v_accvgpr_read_b32 v[12+\n], a\n
    .endr
    s_nop 1
    global_store_dwordx4 v[v_out], v[12:15], s[6:7]
    s_endpgm
