"""The wait states of gfx6 to gfx9, matrix instructions aside.

A source that begins with `check` is a function of LLVM's GCNHazardRecognizer. `ACO` is
aco_insert_NOPs.cpp in Mesa, and `ISA` the table of required wait states in AMD's CDNA3 guide.
"""

from typing import Final

from gcnasm_wait.encodings.features import Gcn
from gcnasm_wait.encodings.registers import EXEC, M0, SCALARS, SGPRS, VCC, VECTORS, lowest
from gcnasm_wait.hazards import roles as does
from gcnasm_wait.hazards.roles import reads, runs, uses, writes
from gcnasm_wait.hazards.rule import Rule
from gcnasm_wait.ir.instruction import Instruction

_WRITES_SCALAR: Final = "mask-out lane-read"
_SENDS_M0: Final = "s_sendmsg s_ttracedata gds"
_INDEXES_BY_M0: Final = "s_movrel v_interp_ addtid global_+copy scratch_+copy buffer_store_lds"
_WIDE_STORE: Final = "wide+store"


def _is_next_of_tuple(first: Instruction, then: Instruction) -> bool:
    if (
        min(len(first.operand_registers), len(then.operand_registers)) < 2
        or first.operand_registers[0] != then.operand_registers[0]
    ):
        return False
    return (
        then.operand_registers[1] == first.operand_registers[1] << 1
        and lowest(first.operand_registers[1]) % 2 == 0
    )


# fmt: off
RULES: Final[tuple[Rule, ...]] = (
    Rule("valu-sgpr-then-smem", Gcn.SGPR_SMEM, writes(_WRITES_SCALAR), reads("smem"), 4,
         on=SCALARS, source="checkSMRDHazards"),
    Rule("salu-sgpr-then-buffer-smem", Gcn.SGPR_SMEM, writes("salu"), reads("s_buffer_"), 4,
         on=SCALARS, source="checkSMRDHazards"),
    Rule("valu-sgpr-then-vmem", Gcn.SGPR_VMEM, writes(_WRITES_SCALAR), reads("vmem"), 5,
         on=SCALARS & ~EXEC, source="checkVMEMHazards"),
    # AMD's guides do not ask for this, and its own kernels do without.
    Rule("valu-exec-then-vmem", Gcn.SGPR_VMEM, writes(_WRITES_SCALAR), reads("vmem"), 5,
         on=EXEC, source="checkVMEMHazards", strict=True),
    Rule("valu-sgpr-then-vmem", Gcn.ACO_ONLY, writes(_WRITES_SCALAR), reads("vmem"), 5,
         on=SCALARS, source="ACO", strict=True),

    Rule("valu-vgpr-then-dpp", Gcn.DPP, writes("valu"), does.permutes("dpp"), 2,
         on=VECTORS, source="checkDPPHazards"),
    # LLVM also counts loads as producers, and the operands that stay in their lanes, the result included.
    Rule("load-then-dpp", Gcn.DPP, writes("vmem ds"), uses("dpp"), 2,
         on=VECTORS, source="checkDPPHazards", strict=True),
    Rule("valu-vgpr-then-dpp-operand", Gcn.DPP, writes("valu"), uses("dpp"), 2,
         on=VECTORS, source="checkDPPHazards", strict=True),
    Rule("valu-exec-then-dpp", Gcn.DPP, writes(_WRITES_SCALAR), reads("dpp"), 5,
         on=EXEC, source="checkDPPHazards"),
    Rule("valu-vcc-then-div-fmas", Gcn.SGPR_CONTROLS, writes(_WRITES_SCALAR), reads("v_div_fmas_"), 4,
         on=VCC, source="checkDivFMasHazards"),
    Rule("valu-sgpr-then-lane-select", Gcn.SGPR_CONTROLS, writes(_WRITES_SCALAR),
         does.selects_lane("v_readlane_ v_writelane_"), 4, on=SCALARS, source="checkRWLaneHazards"),
    Rule("valu-mask-then-zero-flag", Gcn.SGPR_CONTROLS, writes(_WRITES_SCALAR), does.reads_zero_flag("valu"),
         5, on=SCALARS, source="ISA", strict=True),
    Rule("interp-then-lane-read", Gcn.INTERP, writes("v_interp_"), reads("lane-read"), 1,
         on=VECTORS, source="ACO", strict=True),

    Rule("setreg-then-getreg", Gcn.GETREG, does.sets_hwreg("s_setreg_"), does.gets_hwreg("s_getreg_"), 2,
         source="checkGetRegHazards"),
    Rule("setreg-then-setreg", Gcn.FAST_SETREG, does.sets_hwreg("s_setreg_"), does.sets_hwreg("s_setreg_"), 1,
         source="checkSetRegHazards"),
    Rule("setreg-then-setreg", Gcn.SLOW_SETREG, does.sets_hwreg("s_setreg_"), does.sets_hwreg("s_setreg_"), 2,
         source="checkSetRegHazards"),
    Rule("setreg-then-rfe", Gcn.SLOW_SETREG, does.sets_hwreg("s_setreg_"), does.needs_trap_status("s_rfe_"),
         1, source="checkRFEHazards"),
    Rule("setvskip-then-getreg", Gcn.GETREG, runs("s_setvskip"), does.gets_mode("s_getreg_"), 2,
         source="ISA", strict=True),
    Rule("setreg-vskip-then-vector", Gcn.GETREG, does.sets_vskip("s_setreg_"), runs("valu vmem ds export"), 2,
         source="ISA", strict=True),

    Rule("salu-m0-then-message", Gcn.M0_MESSAGE, writes("salu"), reads(_SENDS_M0), 1,
         on=M0, source="checkReadM0Hazards"),
    Rule("salu-m0-then-message", Gcn.ACO_ONLY, writes("salu"), reads(_SENDS_M0), 1,
         on=M0, source="ACO", strict=True),
    Rule("salu-m0-then-index", Gcn.M0_INDEX, writes("salu"), reads(_INDEXES_BY_M0), 1,
         on=M0, source="checkReadM0Hazards"),
    # AMD's guides leave buffer loads out of that list, and its own kernels do without.
    Rule("salu-m0-then-buffer-copy", Gcn.M0_INDEX, writes("salu"), reads("buffer+copy"), 1,
         on=M0, source="checkReadM0Hazards", strict=True),
    Rule("salu-m0-then-lds-direct", Gcn.M0_LDS_DIRECT, writes("salu"), does.reads_lds_direct("valu"), 1,
         on=M0, source="checkReadM0Hazards"),

    # More than 64 bits of data take more than one cycle to leave the register file.
    Rule("wide-store-then-valu-write", Gcn.WIDE_STORE, does.stores_at_once(_WIDE_STORE), writes("valu"), 1,
         on=VECTORS, source="checkVALUHazards"),
    Rule("wide-store-then-valu-write", Gcn.SLOW_STORE, does.stores_at_once(_WIDE_STORE), writes("valu"), 2,
         on=VECTORS, source="checkVALUHazards"),
    # LLVM 22 does not pad this, but corrupt data was reproduced on gfx950.
    Rule("offset-store-then-valu-write", Gcn.SLOW_STORE, does.stores_later(_WIDE_STORE), writes("valu"), 1,
         on=VECTORS, source="LLVM pull request 197267"),
    Rule("wide-store-then-load", Gcn.SLOW_STORE, does.stores_at_once(_WIDE_STORE), writes("vmem ds"), 1,
         on=VECTORS, source="ISA", strict=True),

    Rule("trans-then-valu", Gcn.FORWARDING, writes("trans"), reads("valu -trans"), 1,
         on=VECTORS, source="checkVALUHazards"),
    Rule("partial-write-then-valu", Gcn.FORWARDING, does.writes_part("sdwa narrow -mfma -v_pk_ -v_dot"),
         uses("valu"), 1, on=VECTORS, source="checkVALUHazards"),
    Rule("packed-write-then-valu", Gcn.FORWARDING, does.writes_packed("packed"), uses("valu"), 1,
         on=VECTORS, source="checkVALUHazards", strict=True),
    Rule("valu-sgpr-then-valu", Gcn.FORWARDING, writes(_WRITES_SCALAR), does.reads_as_data("valu"), 2,
         on=SCALARS, ended_by_rewrite=True, source="checkVALUHazards"),
    # AMD's guide asks for no wait state before a carry, and its kernels have none before any lane mask.
    Rule("valu-sgpr-then-lane-mask", Gcn.FORWARDING, writes(_WRITES_SCALAR), does.reads_as_mask("mask-in"), 2,
         on=SCALARS, source="checkVALUHazards", strict=True),
    # LLVM takes the first lane write of a spilled tuple for a write of all its SGPRs.
    Rule("spill-then-spill", Gcn.FORWARDING, reads("v_writelane_"), runs("v_writelane_"), 2,
         on=SGPRS, only_if=_is_next_of_tuple, source="checkVALUHazards", strict=True),
    Rule("valu-vgpr-then-lane-read", Gcn.FORWARDING, writes("valu"), reads("lane-read"), 1,
         on=VECTORS, source="checkVALUHazards"),
    Rule("valu-exec-then-lane-access", Gcn.FORWARDING, writes(_WRITES_SCALAR),
         runs("lane-read v_writelane_"), 4, on=EXEC, ended_by_rewrite=True, source="checkVALUHazards"),
    Rule("valu-vgpr-then-permlane", Gcn.PERMLANE, writes("valu"), reads("v_permlane"), 2,
         on=VECTORS, source="checkPermlaneHazards"),
    Rule("cmpx-then-permlane", Gcn.PERMLANE, writes("cmpx"), reads("v_permlane"), 4,
         on=EXEC, source="checkPermlaneHazards"),
)
# fmt: on
