"""At least one case for each rule. `|` stands between the producer and the consumer.

A case is judged by `--strict` if it says so, and must then be clean without. `llvm` is false where
llc 22's hazard recognizer does not have the rule.
"""

from typing import NamedTuple


class Counted(NamedTuple):
    rule: str
    target: str
    code: str
    #: How many more wait states or VALU instructions the gap needs.
    needed: int
    strict: bool = False
    llvm: bool = True


class Cured(NamedTuple):
    rule: str
    target: str
    code: str
    cure: str
    #: Other things that make the gap safe, and things that do not.
    safe: tuple[str, ...] = ()
    unsafe: tuple[str, ...] = ()
    strict: bool = False
    llvm: bool = True


STRICT = {"strict": True}
NOT_LLVM = {"strict": True, "llvm": False}

LANE = "v_readfirstlane_b32 s4, v0"
CMPX = "v_cmpx_eq_u32_e32 vcc, v0, v1"
DPP = "v_add_f32_dpp v1, v2, v3 row_shr:1 row_mask:0xf bank_mask:0xf"
STORE = "buffer_store_dword v0, off, s[4:7], 0"
WIDE = "global_store_dwordx4 v[0:1], v[4:7], off"
MODE = "hwreg(HW_REG_MODE, 0, 4)"
MFMA = "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[4:7]"
XDL = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[4:7]"
DGEMM = "v_mfma_f64_4x4x4f64 v[10:11], v[12:13], v[14:15], v[16:17]"
DOT = "v_dot4_i32_i8 v0, v1, v2, v3"
WMMA = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31]"
ATOMIC = "global_atomic_fmax v0, v1, s[0:1]"
NSA = "image_sample_d v[8:11], [v0, v2, v4, v6, v1, v3], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D"

# fmt: off
WAIT_STATES = [
    Counted("valu-sgpr-then-smem", "gfx600", f"{LANE} | s_load_dword s0, s[4:5], 0", 4),
    Counted("salu-sgpr-then-buffer-smem", "gfx600", "s_mov_b32 s4, 0 | s_buffer_load_dword s0, s[4:7], 0", 4),
    Counted("valu-sgpr-then-vmem", "gfx900", f"{LANE} | {STORE}", 5),
    Counted("valu-sgpr-then-vmem", "gfx700", f"{LANE} | {STORE}", 5, **NOT_LLVM),
    Counted("valu-exec-then-vmem", "gfx900", f"{CMPX} | {STORE}", 5, **STRICT),
    Counted("valu-vgpr-then-dpp", "gfx900", f"v_mov_b32 v2, 0 | {DPP}", 2),
    Counted("valu-vgpr-then-dpp-operand", "gfx900", f"v_mov_b32 v1, 0 | {DPP}", 2, **STRICT),
    Counted("valu-vgpr-then-dpp-operand", "gfx900", f"v_mov_b32 v3, 0 | {DPP}", 2, **STRICT),
    Counted("load-then-dpp", "gfx900", f"ds_read_b32 v2, v0; s_waitcnt lgkmcnt(0) | {DPP}", 1, **STRICT),
    Counted("valu-exec-then-dpp", "gfx900", f"{CMPX} | {DPP}", 5),
    Counted("valu-vcc-then-div-fmas", "gfx900",
            "v_cmp_eq_u32 vcc, v0, v1 | v_div_fmas_f32 v0, v1, v2, v3", 4),
    Counted("valu-sgpr-then-lane-select", "gfx900", f"{LANE} | v_readlane_b32 s0, v1, s4", 4),
    Counted("valu-sgpr-then-lane-select", "gfx900", f"{LANE} | v_writelane_b32 v1, 0, s4", 4),
    Counted("valu-mask-then-zero-flag", "gfx900", "v_cmp_eq_u32 vcc, v0, v1 | v_mov_b32 v0, vccz", 5,
            **NOT_LLVM),
    Counted("interp-then-lane-read", "gfx600", f"v_interp_mov_f32 v0, p0, attr0.x | {LANE}", 1, **NOT_LLVM),
    Counted("setreg-then-getreg", "gfx900", f"s_setreg_b32 {MODE}, s0 | s_getreg_b32 s1, hwreg(1, 8, 1)", 2),
    Counted("setreg-then-setreg", "gfx700", f"s_setreg_b32 {MODE}, s0 | s_setreg_b32 {MODE}, s1", 1),
    Counted("setreg-then-setreg", "gfx900", f"s_setreg_b32 {MODE}, s0 | s_setreg_b32 {MODE}, s1", 2),
    Counted("setreg-then-rfe", "gfx900", "s_setreg_b32 hwreg(3, 0, 8), s0 | s_rfe_b64 s[2:3]", 1),
    Counted("setvskip-then-getreg", "gfx900", f"s_setvskip s0, 0 | s_getreg_b32 s1, {MODE}", 2, **NOT_LLVM),
    Counted("setreg-vskip-then-vector", "gfx900", "s_setreg_b32 hwreg(1, 28, 1), s0 | v_mov_b32 v0, 0", 2,
            **NOT_LLVM),
    Counted("salu-m0-then-message", "gfx900", "s_mov_b32 m0, 0 | s_sendmsg sendmsg(MSG_INTERRUPT)", 1),
    Counted("salu-m0-then-message", "gfx803", "s_mov_b32 m0, 0 | ds_write_b32 v0, v1 gds", 1),
    Counted("salu-m0-then-message", "gfx700", "s_mov_b32 m0, 0 | s_ttracedata", 1, **NOT_LLVM),
    Counted("salu-m0-then-index", "gfx900", "s_mov_b32 m0, 0 | s_movrels_b32 s0, s1", 1),
    Counted("salu-m0-then-index", "gfx942", "s_mov_b32 m0, 0 | global_load_lds_dword v[0:1], off", 1),
    Counted("salu-m0-then-buffer-copy", "gfx942", "s_mov_b32 m0, 0 | buffer_load_dword off, s[4:7], 0 lds", 1,
            **STRICT),
    Counted("salu-m0-then-lds-direct", "gfx900", "s_mov_b32 m0, 0 | v_mov_b32 v0, lds_direct", 1),
    Counted("wide-store-then-valu-write", "gfx900", f"{WIDE} | v_mov_b32 v7, 0", 1),
    Counted("wide-store-then-valu-write", "gfx942", f"{WIDE} | v_mov_b32 v7, 0", 2),
    Counted("wide-store-then-valu-write", "gfx942",
            "buffer_store_dwordx3 v[4:6], off, s[4:7], 0 | v_mov_b32 v4, 0", 2),
    Counted("offset-store-then-valu-write", "gfx942",
            "buffer_store_dwordx3 v[4:6], off, s[4:7], s0 | v_mov_b32 v4, 0", 1, llvm=False),
    Counted("wide-store-then-load", "gfx942", f"{WIDE} | ds_read_b32 v7, v0", 1, **NOT_LLVM),
    Counted("trans-then-valu", "gfx942", "v_rcp_f32 v0, v1 | v_mov_b32 v2, v0", 1),
    Counted("partial-write-then-valu", "gfx942",
            "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD | v_mov_b32 v0, 0", 1),
    Counted("partial-write-then-valu", "gfx942",
            "v_add_i16 v0, v1, v2 op_sel:[0,0,1] | v_mov_b32 v3, v0", 1),
    Counted("partial-write-then-valu", "gfx942",
            "v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0] | v_mov_b32 v3, v0", 1),
    Counted("packed-write-then-valu", "gfx942", "v_pk_add_f16 v0, v1, v2 | v_mov_b32 v3, v0", 1, **STRICT),
    Counted("valu-sgpr-then-valu", "gfx942", f"{LANE} | v_mov_b32 v1, s4", 2),
    Counted("valu-sgpr-then-lane-mask", "gfx942",
            "v_cmp_eq_u32 vcc, v0, v1 | v_cndmask_b32 v0, v1, v2, vcc", 2, **STRICT),
    Counted("spill-then-spill", "gfx942", "v_writelane_b32 v0, s2, 0 | v_writelane_b32 v0, s3, 1", 2,
            **NOT_LLVM),
    Counted("valu-vgpr-then-lane-read", "gfx942", f"v_mov_b32 v0, 0 | {LANE}", 1),
    Counted("valu-exec-then-lane-access", "gfx942", f"{CMPX} | v_writelane_b32 v2, 0, 1", 4),
    Counted("valu-vgpr-then-permlane", "gfx950", "v_mov_b32 v0, 0 | v_permlane16_swap_b32 v0, v1", 2),
    Counted("cmpx-then-permlane", "gfx950", f"{CMPX} | v_permlane32_swap_b32 v2, v3", 4),

    Counted("smem-replay-group", "gfx900:xnack+",
            "s_load_dword s4, s[0:1], 0 | s_load_dwordx2 s[0:1], s[2:3], 0", 1),
    Counted("vmem-replay-group", "gfx900:xnack+", f"global_load_dword v4, v[2:3], off | {STORE}", 1),
    Counted("vmem-replay-group", "gfx900",
            "global_load_dword v4, v[2:3], off | global_load_dword v0, v[0:1], off", 1),
    Counted("ordered-gds-then-endpgm", "gfx1030",
            "ds_ordered_count v0, v1 gds; s_waitcnt lgkmcnt(0) | s_endpgm", 1, llvm=False),

    Counted("mfma-then-valu-read", "gfx908", f"{MFMA} | v_accvgpr_read_b32 v2, a3", 10),
    Counted("mfma-then-valu-read", "gfx950", f"{XDL} | v_accvgpr_read_b32 v4, a3", 8),
    Counted("mfma-then-memory-read", "gfx90a", f"{MFMA} | ds_write_b32 v2, a3", 11),
    Counted("mfma-then-write", "gfx942", f"{XDL} | ds_read_b32 a0, v4", 7),
    Counted("mfma-accumulator-then-write", "gfx942", f"{XDL} | v_accvgpr_write_b32 a7, 0", 3),
    Counted("mfma-then-factor", "gfx942", f"{XDL} | v_mfma_f32_16x16x4_f32 a[8:11], a0, v1, 0", 7),
    Counted("mfma-then-same-accumulator", "gfx90a",
            f"{DGEMM} | v_mfma_f64_4x4x4f64 v[0:1], v[12:13], v[14:15], v[10:11]", 4),
    Counted("mfma-then-overlapping-accumulator", "gfx942",
            f"{XDL} | v_mfma_f32_16x16x16_f16 a[8:11], v[0:1], v[2:3], a[2:5]", 5),
    Counted("sgemm-then-overlapping-accumulator", "gfx942",
            f"{MFMA} | v_mfma_f32_16x16x16_f16 a[8:11], v[0:1], v[2:3], a[2:5]", 8, **NOT_LLVM),
    Counted("mfma-then-other-opcode", "gfx942",
            f"{XDL} | v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], a[0:3]", 5, **NOT_LLVM),
    Counted("agpr-write-then-accumulator", "gfx908", f"v_accvgpr_write_b32 a4, 0 | {MFMA}", 1),
    Counted("agpr-write-then-factor", "gfx908",
            "v_accvgpr_write_b32 a8, 0 | v_mfma_f32_16x16x4f32 a[0:3], a8, v1, a[4:7]", 3),
    Counted("agpr-write-then-agpr-move", "gfx908",
            "v_accvgpr_write_b32 a0, 0 | v_accvgpr_read_b32 v0, a0", 3),
    Counted("agpr-read-then-memory", "gfx908",
            "v_accvgpr_read_b32 v0, a0 | ds_write_b32 v1, v0", 2, **STRICT),
    Counted("valu-agpr-move-then-memory", "gfx908",
            "v_mov_b32 v0, 0; v_accvgpr_write_b32 a0, 0 | ds_write_b32 v1, v0", 1),
    Counted("valu-vgpr-then-mfma", "gfx908", "v_mov_b32 v0, 0 | v_accvgpr_write_b32 a0, v0", 2),
    Counted("valu-vgpr-then-mfma", "gfx90a", f"v_mov_b32 v0, 0 | {MFMA}", 2),
    Counted("valu-exec-then-mfma", "gfx908", f"{CMPX} | {MFMA}", 4),
    Counted("valu-exec-then-mfma", "gfx90a", f"{CMPX} | {MFMA}", 4),
    Counted("dot-then-factor", "gfx90a", f"{DOT} | v_dot4_i32_i8 v4, v0, v2, v3", 3),
    Counted("dot-then-other-use", "gfx90a", f"{DOT} | v_mov_b32 v0, 0", 3),
    Counted("dgemm-then-fma", "gfx90a", f"{DGEMM} | v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]", 2),
    Counted("valu-dgemm-then-memory", "gfx90a", f"v_mov_b32 v0, 0; {DGEMM} | ds_write_b32 v1, v0", 1),

    Counted("long-image-then-buffer", "gfx1010", f"{NSA} | {STORE} offset:2", 1, llvm=False),
    Counted("float-atomic-then-denorm-mode", "gfx1030", f"{ATOMIC} | s_denorm_mode 15", 3),
    Counted("nop-before-dealloc", "gfx1100", "s_mov_b32 s0, 0 | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", 1,
            llvm=False),
    Counted("setreg-mode-then-set-banks", "gfx1250", f"s_setreg_imm32_b32 {MODE}, 0 | s_set_vgpr_msb 0", 1,
            llvm=False),
    Counted("setreg-mode-then-set-banks", "gfx1251", f"s_setreg_b32 {MODE}, s0 | s_set_vgpr_msb 0", 1,
            llvm=False),
]

VALU_SLOTS = [
    Counted("wmma-then-factor", "gfx1200", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]"
            " | v_wmma_f32_16x16x16_f16 v[16:23], v[0:3], v[12:15], v[16:23]", 1, llvm=False),
    Counted("wmma-then-factor", "gfx1250",
            f"{WMMA} | v_wmma_f32_16x16x32_f16 v[32:39], v[8:15], v[0:7], v[32:39]", 5),
    Counted("wmma-then-valu", "gfx1250", f"{WMMA} | v_mov_b32 v40, v7", 4),
    Counted("wmma-then-valu", "gfx1250", f"{WMMA} | v_exp_f32 v7, v40", 4, **NOT_LLVM),
    Counted("wmma-factor-then-write", "gfx1250", f"{WMMA} | v_mov_b32 v16, 0", 4),
    Counted("trans-then-valu", "gfx1250", "v_rcp_f32 v0, v1 | v_mov_b32 v2, v0", 1),
    Counted("trans-then-valu", "gfx1250", "v_rcp_f64 v[0:1], v[2:3] | v_mov_b32 v4, v0", 1),
    Counted("trans-then-valu", "gfx1250", "v_s_rcp_f32 s0, s1 | v_mov_b32 v2, s0", 1),
    Counted("trans-source-then-write", "gfx1250", "v_rcp_f32 v0, v1 | v_mov_b32 v1, 0", 1),
    Counted("nop-before-first-prefetch", "gfx1250", "s_mov_b64 s[64:65], 0 | global_prefetch_b8 v0, s[64:65];"
            " s_endpgm; .amdhsa_kernel k; .end_amdhsa_kernel", 1, **NOT_LLVM),
    Counted("nops-before-setreg-mode", "gfx1250", "s_mov_b32 s0, 0 | s_setreg_b32 hwreg(1, 0, 1), s0", 2),
]

VALU = "v_mov_b32 v99, 0"
VSCNT = "s_waitcnt_vscnt null, 0x0"
VM_VSRC = "s_waitcnt_depctr depctr_vm_vsrc(0)"
VA_VDST = "s_waitcnt_depctr depctr_va_vdst(0)"
SA_SDST = "s_waitcnt_depctr depctr_sa_sdst(0)"
BRANCH = "s_cbranch_scc1 .Lnext; .Lnext:"
EXPERT = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2"
ARRIVE = "ds_atomic_async_barrier_arrive_b64 v0"
TENSOR = "tensor_load_to_lds s[0:3], s[4:11]"
EXPORT = "exp mrt0 v0, v0, v0, v0"


def times(count, line):
    return "; ".join([line] * count)


CURED = [
    Cured("vmem-sgpr-then-scalar-write", "gfx1010", f"{STORE} | s_mov_b32 s4, 0", VM_VSRC,
          (VALU, "s_waitcnt 0"), ("s_waitcnt vmcnt(0)", "s_nop 15")),
    Cured("smem-then-valu-write", "gfx1010", f"s_load_dword s0, s[4:5], 0 | {LANE}", "s_mov_b32 null, 0",
          ("s_waitcnt lgkmcnt(0)", "s_waitcnt_lgkmcnt null, 0", "s_mov_b32 s9, 0"),
          ("s_waitcnt lgkmcnt(1)", "s_waitcnt vmcnt(0)", VSCNT, VALU, "s_nop 15")),
    Cured("exec-read-then-valu-write", "gfx1010/64", "s_mov_b64 s[0:1], exec | v_cmpx_eq_u32_e32 v0, v1",
          SA_SDST, ("v_cmp_eq_u32 vcc, v0, v1",), (LANE, VALU)),
    Cured("lds-branch-then-vmem", "gfx1010", f"ds_write_b32 v0, v1; {BRANCH} | {STORE}", VSCNT,
          ("ds_write_b32 v0, v1",), ("s_waitcnt 0", VALU)),
    Cured("vmem-branch-then-lds", "gfx1010", f"flat_store_dword v[0:1], v2; {BRANCH} | ds_write_b32 v0, v1",
          VSCNT, (STORE,), ("s_waitcnt_vscnt null, 1",)),
    Cured("scalar-store-then-load", "gfx1010", "s_store_dword s0, s[2:3], 0 | s_load_dword s1, s[2:3], 0",
          "s_waitcnt lgkmcnt(0)", (), ("s_nop 15",), **NOT_LLVM),
    Cured("cmpx-then-permlane", "gfx1010/64", "v_cmpx_eq_u32_e32 v0, v1 | v_permlane16_b32 v2, v3, s0, s1",
          "v_mov_b32 v3, v3", (VALU,), ("v_nop", "s_nop 15")),
    Cured("float-atomic-then-denorm-mode", "gfx1010", f"{ATOMIC} | s_denorm_mode 15", "s_nop 2",
          (VALU, "s_waitcnt vmcnt(63)", "s_waitcnt_vscnt null, 5")),
    Cured("trans-then-valu", "gfx1100", "v_rcp_f32 v0, v1 | v_mov_b32 v2, v0", VA_VDST,
          (times(6, VALU), times(2, "v_rcp_f32 v9, v8"), "ds_store_b32 v8, v9"),
          (times(5, VALU), "v_rcp_f32 v9, v8", "s_nop 15")),
    Cured("exec-between-writes-then-valu", "gfx1100/64",
          "v_mov_b32 v0, 0; s_mov_b64 exec, -1; v_mov_b32 v1, 0 | v_add_f32 v2, v0, v1", VA_VDST,
          (times(5, VALU), "v_mov_b32 v0, 1"), (times(3, VALU), "s_nop 15")),
    Cured("memory-then-direct-load", "gfx1100", "ds_store_b32 v0, v1 | lds_direct_load v1 wait_vdst:15",
          VM_VSRC, (VALU, "s_waitcnt 0"), ("s_nop 15",)),
    Cured("mask-write-then-read", "gfx1100/64",
          "v_cndmask_b32 v0, v1, v2, s[2:3]; s_mov_b64 s[2:3], 0 | v_mov_b32 v3, s2", SA_SDST,
          (), (VALU, "s_nop 15")),
    Cured("mask-write-then-read", "gfx1100/64",  # a write of the pair is late as a whole
          f"v_cndmask_b32 v0, v1, v2, s[2:3]; s_mov_b32 s2, 0; {SA_SDST}; s_mov_b64 s[2:3], -1"
          " | v_mov_b32 v3, s2", SA_SDST, (), (VALU,), llvm=False),
    Cured("mask-write-then-read", "gfx1151/64",
          "v_cndmask_b32 v0, v1, v2, vcc; v_cmp_eq_u32 vcc, v0, v1 | s_mov_b64 s[0:1], vcc",
          "s_waitcnt_depctr depctr_va_vcc(0)", (), (VALU,)),
    Cured("sgpr-write-then-scratch-base", "gfx1250",
          "s_mov_b32 s102, 0 | s_mov_b32 s0, src_flat_scratch_base_lo",
          "s_wait_alu depctr_sa_sdst(0) depctr_va_sdst(0)",
          (times(10, "s_mov_b32 s1, 0"),), (times(9, "s_mov_b32 s1, 0"), times(10, VALU))),
    Cured("tensor-then-tensor", "gfx1250", f"{TENSOR} | {TENSOR}", "s_wait_tensorcnt 0xa",
          ("s_wait_tensorcnt 0x2",), ("s_wait_tensorcnt 0xb; s_mov_b32 s20, 0",), **NOT_LLVM),
    Cured("idle-before-getreg", "gfx1250", "s_mov_b32 s0, 0 | s_getreg_b32 s1, hwreg(HW_REG_WAVE_STATUS)",
          "s_wait_alu depctr_hold_cnt(0) depctr_sa_sdst(0) depctr_va_vdst(0) depctr_va_sdst(0)"
          " depctr_va_ssrc(0) depctr_va_vcc(0) depctr_vm_vsrc(0)", ("s_wait_alu 0",), (VALU,), llvm=False),
    Cured("wait-before-async-arrive", "gfx1250", f"{VALU} | {ARRIVE}; s_wait_alu depctr_vm_vsrc(0)",
          "s_wait_alu depctr_vm_vsrc(0)", llvm=False),
    Cured("wait-after-async-arrive", "gfx1250", f"s_wait_alu depctr_vm_vsrc(0); {ARRIVE} | {VALU}",
          "s_wait_alu depctr_vm_vsrc(0)", llvm=False),
    Cured("priority-at-entry", "gfx1151", f" | {EXPORT}; s_setprio 0; s_nop 1", "s_setprio 2",
          ("s_setprio 3",), llvm=False),
    Cured("priority-after-export", "gfx1151", f"s_setprio 2; {EXPORT}; {EXPORT} | {VALU}",
          "s_setprio 0; s_waitcnt_expcnt null, 0x0; s_nop 0; s_nop 0; s_setprio 2", llvm=False),
    Cured("priority-after-export", "gfx1151", f"s_setprio 2; {EXPORT}; s_setprio 0 | s_endpgm",
          "s_nop 0; s_nop 0", llvm=False),
    Cured("half-vcc-then-vccz", "gfx900", "s_mov_b32 vcc_lo, 0 | s_cbranch_vccz .Lnext; .Lnext:",
          "s_mov_b64 vcc, vcc", ("v_cmp_eq_u32 vcc, v0, v1",), ("s_mov_b32 vcc_hi, 0",), llvm=False),
    Cured("smem-then-vccz", "gfx700", "s_load_dword s0, s[2:3], 0; v_cmp_eq_u32 vcc, v0, v1;"
          " s_waitcnt lgkmcnt(0) | s_cbranch_vccz .Lnext; .Lnext:",
          "s_mov_b64 vcc, vcc", ("v_cmp_eq_u32 vcc, v0, v1",), (VALU,), llvm=False),
    Cured("expert-valu-then-memory", "gfx1200", f"{EXPERT}; v_mov_b32 v0, 0; {VALU} | ds_store_b32 v0, v1",
          "s_wait_alu depctr_va_vdst(1)", ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 0",),
          ("v_rcp_f32 v9, v8", "v_nop"), llvm=False),
    Cured("expert-valu-then-memory", "gfx1201", f"{EXPERT}; v_mov_b32 v2, v1 | ds_load_b32 v1, v4",
          "s_wait_alu depctr_va_vdst(0)", (), ("v_nop",), llvm=False),
    Cured("valu-then-dual-parity", "gfx1150",
          "v_mov_b32 v2, 0 | v_dual_add_f32 v10, v0, v4 :: v_dual_add_f32 v11, v2, v5",
          "s_waitcnt_depctr depctr_va_vdst(0)", ("ds_store_b32 v8, v9",), (times(20, VALU),), **NOT_LLVM),
    Cured("expert-memory-then-write", "gfx1200",
          f"{EXPERT}; ds_store_b32 v0, v1; ds_store_b32 v2, v3 | v_mov_b32 v1, 0",
          "s_wait_alu depctr_vm_vsrc(1)", ("s_wait_dscnt 0x1",), ("s_wait_dscnt 0x2", "s_wait_storecnt 0x0"),
          llvm=False),
    Cured("expert-work-then-return", "gfx1200",
          f".type k,@function; {EXPERT}; s_wait_idle; {VALU} | {EXPERT[:-1]}0; s_setpc_b64 s[30:31]",
          "s_wait_alu depctr_va_vdst(0)", llvm=False),
]

# The gfx12.0 SGPR hazard, which has a pass of its own in LLVM.
READ = "v_mov_b32 v0, s0"
SGPR_READS = [
    Cured("sgpr-write-then-read", "gfx1200", f"{READ}; s_mov_b32 s1, 0 | s_mov_b32 s2, s1",
          "s_wait_alu depctr_sa_sdst(0)",
          ("s_load_b32 s9, s[4:5], 0", "buffer_store_b32 v0, off, s[4:7], s8"),
          (times(20, "s_mov_b32 s9, 0"), "global_store_b32 v0, v1, s[4:5]", "ds_store_b32 v0, v1")),
    Cured("sgpr-write-then-read", "gfx1200", f"{READ}; v_readfirstlane_b32 s0, v0 | v_mov_b32 v1, s0",
          "s_wait_alu depctr_va_sdst(0)", ("s_mov_b32 s2, s1",), ("s_mov_b32 s2, s9", VALU)),
    Cured("sgpr-write-then-read", "gfx1200/64",
          "v_cndmask_b32 v0, v1, v2, vcc; v_cmp_eq_u32 vcc, v0, v1 | v_div_fmas_f32 v0, v1, v2, v3",
          "s_wait_alu depctr_va_vcc(0)", ("s_mov_b64 s[0:1], vcc",), (VALU,)),
]
# fmt: on

ALL_CASES = [*WAIT_STATES, *VALU_SLOTS, *CURED, *SGPR_READS]


def case_id(case):
    return f"{case.rule}-{case.target}"


def with_gap(case, gap):
    return case.code.replace("|", f"; {gap};")
