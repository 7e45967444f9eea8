"""The questions that every record in `families` answers with yes or no. Ask with `Target.has`.

Sources: the subtarget features of LLVM's AMDGPU.td and GCNSubtarget.h; what llvm-mc 22 accepts, for
the encodings. Each hazard rule names the member that switches it on, and has its own source beside it.
"""

from enum import StrEnum, auto


class Feature(StrEnum):
    """What the instruction set has, and how its memory instructions behave."""

    WAVE32 = auto()
    WAVE64 = auto()
    XNACK = auto()  # A memory access can be replayed after a page fault.
    GLOBAL = auto()  # It has `global_`. Without it, `flat_` is how global memory is reached.
    ORDERED_FLAT = auto()  # A flat access finishes in order with the others on both its counters.
    ORDERED_LOADS = auto()  # Vector loads of one type write their VGPRs in order, so WAW needs no wait.
    POINT_SAMPLES = auto()  # A simple sample may be accelerated, and return as a plain load.
    STORE_HOLDS_DATA = auto()  # A store's data may not be overwritten before an expcnt wait.
    SMEM_SPOILS_VCCZ = auto()
    GS_DONE = auto()  # Message 3 is MSG_GS_DONE, which must follow all vector memory.
    BARRIER_DRAINS = auto()  # A wave cannot leave a barrier for an exception, so LLVM drains first.
    DS_READS_M0 = auto()
    TRAP_READS_QUEUE = auto()  # HSA's handler for `s_trap 2` takes the queue's address from s[0:1].
    ADD_CARRIES = auto()  # `v_add_u32` and `v_add_i32` write a carry.
    ADD_U32_NAMES = auto()  # Additions with a carry were renamed to `_u32`; old sources say `_i32`.
    ADD_CO_NAMES = auto()  # They were renamed again, to `_co_u32`; old sources have the earlier forms.
    CMPX_EXEC_ONLY = auto()  # `v_cmpx` writes no lane mask but exec.
    INTERP_WAITS = auto()  # `v_interp` has a `wait_exp` field.
    UNPACKED_D16 = auto()  # A `d16` image load gives each channel a whole VGPR.
    TRUE16 = auto()  # Compilers allocate the halves of a VGPR apart.
    KEEPS_HIGH_HALF = auto()  # Every 16-bit result leaves the other half of its VGPR as it was.
    VGPR_BANKS = auto()  # `s_set_vgpr_msb` chooses among banks of 256 VGPRs.
    UNIFIED_VGPRS = auto()  # AGPRs lie behind the VGPRs, and a descriptor can split a work-group.
    PACKED_IDS = auto()  # A kernel gets all three work-item ids in v0.
    TTMP_IDS = auto()  # It gets its work-group ids in trap registers.
    WGP_MODE = auto()  # A work-group may be spread over two compute units.
    MANY_USER_SGPRS = auto()  # The descriptor counts user SGPRs in six bits.
    CLAUSES = auto()  # It has `s_clause`.
    HOLD_COUNT = auto()  # Its ALU wait has the field `hold_cnt`.
    PC_PREFETCH = auto()  # It can prefetch at an offset from the program counter.
    OPENING_SETTINGS = auto()  # An entry may have to open by setting its priority or mode.
    LONG_SMEM = auto()  # Scalar memory instructions always take 8 bytes.
    LONG_VMEM = auto()  # Vector memory instructions take 12 bytes.
    VOP3_LITERAL = auto()  # An 8-byte VALU instruction may add a literal.
    LITERAL64 = auto()
    SHORT_DUALS = auto()  # Dual-issue pairs have only the 8-byte form, which restricts their registers.
    IMAGE_DIM = auto()  # An image instruction encodes how many address registers it has.
    UNUSED_BITS = auto()  # AMD's kernels leave bits clear that LLVM's disassembler needs set.
    DISASSEMBLER = auto()  # LLVM can disassemble its code.
    SMEM_REPLAY = auto()  # XNACK replays a whole run of scalar memory instructions.
    ORDERED_GDS = auto()  # It has ordered GDS instructions, which may not directly precede the end.


class Gcn(StrEnum):
    """The hazards that are cured by wait states, in GCN and CDNA."""

    STALE_VCCZ = auto()  # A write of half of vcc does not update vccz.
    SGPR_CONTROLS = auto()  # A VALU write of an SGPR is late for lane selects and `v_div_fmas`.
    SGPR_SMEM = auto()  # An ALU write of an SGPR is late for scalar memory.
    SGPR_VMEM = auto()  # A VALU write of an SGPR is late for vector memory.
    ACO_ONLY = auto()  # Only Mesa's ACO asks for SGPR_VMEM and M0_MESSAGE here.
    INTERP = auto()
    DPP = auto()
    GETREG = auto()  # A write of a hardware register is late for what reads it.
    FAST_SETREG = auto()  # Two writes of a hardware register need one wait state between.
    SLOW_SETREG = auto()  # They need two, and `s_rfe` needs one.
    M0_MESSAGE = auto()
    M0_INDEX = auto()
    M0_LDS_DIRECT = auto()
    WIDE_STORE = auto()  # A store of more than 64 bits holds its data for one wait state.
    SLOW_STORE = auto()  # It holds its data for two.
    FORWARDING = auto()  # Transcendental, partial and scalar results are late for the VALU.
    PERMLANE = auto()
    VMEM_REPLAY = auto()  # XNACK replays a whole run of vector memory instructions.
    CDNA1 = auto()  # These four are the tables of wait states after an MFMA.
    CDNA2 = auto()
    CDNA3 = auto()
    CDNA4 = auto()
    MFMA_IN_VALU = auto()  # MFMA and DOT instructions share their registers with other VALU work.
    SGEMM = auto()  # An f32 MFMA runs outside the XDL pipeline.
    LAST_VGPR_SHIFT = auto()  # An erratum, as is the next.
    PACKED_OP_SEL = auto()


class Rdna(StrEnum):
    """The hazards of gfx10 and later."""

    VMEM_SGPR_WAR = auto()
    SMEM_SGPR_WAR = auto()
    EXEC_WAR = auto()
    LDS_BRANCH_VMEM = auto()
    SCALAR_STORE = auto()
    LONG_IMAGE = auto()
    BRANCH_OFFSET = auto()  # A branch of 0x3f words goes wrong. For a label, the assembler avoids it.
    DENORM_MODE = auto()
    CMPX_PERMLANE = auto()
    DIRECT_VDST = auto()  # LDS-direct loads have hazards, and the field `wait_vdst`.
    DIRECT_VSRC = auto()  # They have hazards, and the fields `wait_va_vdst` and `wait_vm_vsrc`.
    TRANS_USE = auto()
    DUAL_PARITY = auto()
    EXEC_FORWARDING = auto()  # Partial forwarding. In wave64 only, as is the next.
    LANE_MASK = auto()
    SGPR_READ = auto()
    EXPORT_PRIORITY = auto()
    DEALLOC_NOP = auto()
    EXPERT_MODE = auto()
    WMMA_FACTOR = auto()
    WMMA_OVERLAP = auto()  # A WMMA runs beside later VALU instructions.
    STRICT_WMMA = auto()  # The longer counts of LLVM 22 still hold for that.
    SLOW_WMMA = auto()  # WMMAs run at the lowest rate, and need the longest counts.
    ORDERED_WMMA = auto()  # On `va_vdst`, a WMMA keeps its place among all VALU instructions.
    TRANS_OVERLAP = auto()  # A transcendental runs beside the next VALU instruction.
    SCRATCH_BASE = auto()
    TENSOR_LIMIT = auto()
    MODE_BANKS = auto()  # `s_set_vgpr_msb` is dropped directly after a write of MODE.
    MODE_NOPS = auto()
    GETREG_IDLE = auto()
    ASYNC_ARRIVE = auto()
    PERM_PK16 = auto()
    FIRST_PREFETCH = auto()
    LAST_VGPR_DUAL = auto()  # An erratum.
