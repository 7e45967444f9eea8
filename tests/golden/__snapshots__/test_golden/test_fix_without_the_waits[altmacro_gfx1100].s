// mcpu: gfx1100
// The rarer macro features, a macro that hides a mnemonic, old mnemonics, dual issue.
.macro define_loader width, op              // a macro that defines a macro
    .macro load\width dst, rest:vararg
        \op \dst, \rest
    .endm
.endm
define_loader 1, global_load_dword          // old name of global_load_b32
define_loader 2, global_load_b64

.macro v_mac_f32 d, a, b                    // not an instruction on this target
    v_fmac_f32 \d, \a, \b
.endm

.macro skip_if_zero sreg, body:vararg
    s_cmp_eq_u32 \sreg, 0
    s_cbranch_scc1 .Lskip\@
    \body
.Lskip\@:
.endm

.altmacro
.macro fold_one idx, left
    v_mac_f32 v2, s8, v1\idx
.endm
.macro fold from, upto
    .if from > upto
        .exitm
    .endif
    fold_one from, %upto-from+1
    fold %from+1, upto
.endm

.text
.globl weighted
.p2align 8
weighted:
    s_load_dwordx4 s[4:7], s[0:1], 0        // old name of s_load_b128
    s_load_b64 s[8:9], s[0:1], 16
    v_dual_mov_b32 v2, 0 :: v_dual_lshlrev_b32 v1, 2, v0
.noaltmacro
    s_waitcnt lgkmcnt(0)
    load1 v10, v1, s[4:5]
    load1 v11, v1, s[4:5] offset:128
    load1 v12, v1, s[4:5] offset:256
    load2 v[4:5], v1, s[4:5] offset:384
.altmacro
    s_waitcnt vmcnt(1)
    fold 0, 2
.noaltmacro
.purgem fold
.macro fold a, b
    v_dual_mul_f32 v2, v\a, v2 :: v_dual_mov_b32 v3, v\b
.endm
    s_delay_alu instid0(VALU_DEP_1)
    s_waitcnt vmcnt(0)
    fold 4, 5
    skip_if_zero s9, v_add_f32 v2, v2, v3
    skip_if_zero s8, global_store_b32 v1, v2, s[6:7]
    s_nop 0
    s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
    s_endpgm
