"""The hazards of gfx10 and later, where few are cured by distance alone.

A source that begins with `fix` or `check` is a function of LLVM's GCNHazardRecognizer.
"""

from typing import Final

from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.registers import EXEC, SCALARS, SGPRS, VECTORS, span
from gcnasm_wait.hazards import roles as does
from gcnasm_wait.hazards.roles import reads, reads_as_ab, runs, uses, writes
from gcnasm_wait.hazards.rule import (
    ALU_WAIT,
    DIRECT_LOAD,
    FOREVER,
    IDLE_VALU,
    INSTRUCTION,
    OWN_FIELD,
    PARTIAL_FORWARDING,
    V_NOP,
    Cure,
    Rule,
)
from gcnasm_wait.hazards.tags import TENSOR_LIMIT

_LDS: Final = "ds copy"
_GLOBAL: Final = "vmem -copy"
_STORES_DONE: Final = Cure(INSTRUCTION, "s_waitcnt_vscnt null, 0x0")
#: These wait for every earlier VALU result by themselves.
_RESULTS_DONE: Final = "vmem ds export va_vdst(0)"

# VALU instructions between a WMMA and a plain VALU that depends on it, by shape: as LLVM 22 has
# them for both processors, then as LLVM 24 has them for gfx1250 and for gfx1251. Later LLVM keeps the
# first column for gfx1250-strict.
_COEXECUTION: Final = {
    "half": (4, 4, 8),
    "byte": (4, 1, 8),
    "deep": (4, 4, 16),
    "int": (8, 8, 16),
    "mixed8": (8, 4, 16),
    "mixed6": (4, 4, 16),
    "mixed4": (4, 1, 8),
    "sparse": (2, 2, 8),
    "sparse-int": (4, 4, 16),
}


# fmt: off
def _coexecution(feature: Rdna, column: int, strict: bool) -> list[Rule]:
    pick = max if strict else min
    counts = {shape: pick(row[0], row[column]) for shape, row in _COEXECUTION.items()}
    longer = {shape: count + 1 for shape, count in counts.items()}
    source = "checkWMMACoexecutionHazards"
    # AMD's StinkyTofu looks no further back than the nearest WMMA (InsertCoexecHazardPass.cpp).
    ends = "" if strict else "xdl"
    plain = "valu -wmma" if strict else "valu -wmma -trans"  # LLVM 22 leaves transcendentals out
    return [
        Rule("wmma-then-valu", feature, writes("xdl"), uses(plain), counts,
             on=VECTORS, cure=V_NOP, ended_by=ends, source=source, strict=strict),
        Rule("wmma-factor-then-write", feature, reads_as_ab("xdl"), writes(plain), counts,
             on=VECTORS, cure=V_NOP, ended_by=ends, source=source, strict=strict),
        Rule("wmma-then-factor", feature, writes("xdl"), reads_as_ab("xdl"), longer,
             on=VECTORS, cure=V_NOP, ended_by=ends, source=source, strict=strict),
    ]


RULES: Final[tuple[Rule, ...]] = (
    Rule("vmem-sgpr-then-scalar-write", Rdna.VMEM_SGPR_WAR, reads("vmem ds"),
         does.writes_by_name("salu smem"), FOREVER, on=SCALARS, ended_by="valu drain vm_vsrc(0)",
         cure=Cure(ALU_WAIT, "vm_vsrc"), source="fixVMEMtoScalarWriteHazards"),
    Rule("smem-then-valu-write", Rdna.SMEM_SGPR_WAR, reads("smem"), writes("mask-out lane-read"), FOREVER,
         on=SCALARS, ended_by="scalar-work lgkmcnt(0)", cure=Cure(INSTRUCTION, "s_mov_b32 null, 0"),
         source="fixSMEMtoVectorWriteHazards"),
    Rule("exec-read-then-valu-write", Rdna.EXEC_WAR, reads("any -valu"), writes("mask-out lane-read"),
         FOREVER, on=EXEC, ended_by="mask-out sa_sdst(0)", cure=Cure(ALU_WAIT, "sa_sdst"),
         source="fixVcmpxExecWARHazard"),
    Rule("lds-branch-then-vmem", Rdna.LDS_BRANCH_VMEM, runs(_LDS), runs(_GLOBAL), FOREVER,
         via="branch", ended_by="vmem ds vscnt(0)", cure=_STORES_DONE, source="fixLdsBranchVmemWARHazard"),
    Rule("vmem-branch-then-lds", Rdna.LDS_BRANCH_VMEM, runs(_GLOBAL), runs(_LDS), FOREVER,
         via="branch", ended_by="vmem ds vscnt(0)", cure=_STORES_DONE, source="fixLdsBranchVmemWARHazard"),
    Rule("scalar-store-then-load", Rdna.SCALAR_STORE, runs("smem+store"), runs("s_load_ s_buffer_load_"),
         FOREVER, ended_by="lgkmcnt(0)", cure=Cure(INSTRUCTION, "s_waitcnt lgkmcnt(0)"), source="ACO",
         strict=True),
    Rule("long-image-then-buffer", Rdna.LONG_IMAGE, does.lists_addresses("image_"),
         does.has_odd_offset("buffer"), 1, source="checkNSAtoVMEMHazard"),
    Rule("float-atomic-then-denorm-mode", Rdna.DENORM_MODE, runs("float-atomic"), runs("s_denorm_mode"), 3,
         ended_by="valu counter-wait", source="checkFPAtomicToDenormModeHazard"),
    # The sequencer discards a v_nop, so that does not separate them.
    Rule("cmpx-then-permlane", Rdna.CMPX_PERMLANE, writes("cmpx"), reads("v_permlane"), 1,
         on=EXEC, clock="valu -v_nop", cure=Cure(IDLE_VALU), source="fixVcmpxPermlaneHazards"),

    Rule("valu-then-direct-load", Rdna.DIRECT_VDST, uses("valu"), writes("direct"), 15,
         on=VECTORS, clock="valu", ended_by=_RESULTS_DONE, search=DIRECT_LOAD,
         cure=Cure(OWN_FIELD, "wait_vdst va_vdst"), source="fixLdsDirectVALUHazard"),
    Rule("valu-then-direct-load", Rdna.DIRECT_VSRC, uses("valu"), writes("direct"), 15,
         on=VECTORS, clock="valu", ended_by=_RESULTS_DONE, search=DIRECT_LOAD,
         cure=Cure(OWN_FIELD, "wait_va_vdst va_vdst"), source="fixLdsDirectVALUHazard"),
    Rule("memory-then-direct-load", Rdna.DIRECT_VDST, uses("vmem ds"), writes("direct"), FOREVER,
         on=VECTORS, ended_by="valu export drain vm_vsrc(0)", cure=Cure(ALU_WAIT, "vm_vsrc"),
         source="fixLdsDirectVMEMHazard"),
    Rule("memory-then-direct-load", Rdna.DIRECT_VSRC, uses("vmem ds"), writes("direct -wait_vm_vsrc:0"),
         FOREVER, on=VECTORS, ended_by="valu export vm_vsrc(0) wait_vm_vsrc:0",
         cure=Cure(OWN_FIELD, "wait_vm_vsrc vm_vsrc"), source="fixLdsDirectVMEMHazard"),
    Rule("trans-then-valu", Rdna.TRANS_USE, writes("trans"), reads("valu"), 6,
         on=VECTORS, clock="valu", ended_by=_RESULTS_DONE, ended_by_two="trans",
         only_if=does.result_is_read, cure=Cure(ALU_WAIT, "va_vdst"), source="fixVALUTransUseHazard"),
    # Such a pair can lose its interlock with an earlier write. No source says at what distance it is safe.
    Rule("valu-then-dual-parity", Rdna.DUAL_PARITY, writes("valu"), does.reads_with_one_parity("v_dual_"),
         FOREVER, on=VECTORS, ended_by=_RESULTS_DONE, cure=Cure(ALU_WAIT, "va_vdst"),
         source="LLVM pull request 220348", strict=True),
    Rule("exec-between-writes-then-valu", Rdna.EXEC_FORWARDING, writes("salu"), reads("valu"), 8,
         on=EXEC, clock="valu", ended_by=_RESULTS_DONE, search=PARTIAL_FORWARDING, needs="wave64",
         cure=Cure(ALU_WAIT, "va_vdst"), source="fixVALUPartialForwardingHazard"),
    Rule("wmma-then-factor", Rdna.WMMA_FACTOR, writes("wmma"), reads_as_ab("wmma"), 1,
         on=VECTORS, cure=V_NOP, source="fixWMMAHazards"),

    Rule("trans-then-valu", Rdna.TRANS_OVERLAP, writes("trans"), reads("valu -trans"), 1, on=VECTORS | SGPRS,
         only_if=does.result_is_read, cure=V_NOP, source="fixVALUTransCoexecutionHazards"),
    Rule("trans-source-then-write", Rdna.TRANS_OVERLAP, reads("trans"), writes("valu -trans -v_dual_"), 1,
         on=VECTORS, only_if=does.source_is_written, cure=V_NOP, source="fixVALUTransCoexecutionHazards"),
    # LLVM 22 does not look at the results of a dual-issue pair.
    Rule("trans-source-then-write", Rdna.TRANS_OVERLAP, reads("trans"), writes("v_dual_"), 1,
         on=VECTORS, cure=V_NOP, source="fixVALUTransCoexecutionHazards", strict=True),
    Rule("sgpr-write-then-scratch-base", Rdna.SCRATCH_BASE, writes("salu smem mask-out lane-read v_s_"),
         does.reads_scratch_base("salu valu"), 10, on=span(102, 2),
         clock="scalar-work mask-out lane-read v_s_", ended_by="sa_sdst(0)+va_sdst(0)",
         cure=Cure(ALU_WAIT, "sa_sdst va_sdst"), source="fixScratchBaseForwardingHazard"),
    Rule("tensor-then-tensor", Rdna.TENSOR_LIMIT, runs("tensor"), runs("tensor"), FOREVER,
         ended_by="few-tensors", cure=Cure(INSTRUCTION, f"s_wait_tensorcnt {TENSOR_LIMIT:#x}"),
         source="LLVM 24", strict=True),
    # The hardware drops the s_set_vgpr_msb. LLVM 22 does not know that.
    Rule("setreg-mode-then-set-banks", Rdna.MODE_BANKS, does.sets_mode("s_setreg_"), runs("s_set_vgpr_msb"),
         1, source="LLVM pull request 184904"),
    *_coexecution(Rdna.WMMA_OVERLAP, 1, False),
    *_coexecution(Rdna.WMMA_OVERLAP, 1, True),
    *_coexecution(Rdna.STRICT_WMMA, 0, False),
    *_coexecution(Rdna.SLOW_WMMA, 2, False),
    *_coexecution(Rdna.SLOW_WMMA, 2, True),
)
# fmt: on
