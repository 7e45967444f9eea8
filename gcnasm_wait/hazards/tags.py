"""The words by which rules name instructions.

A *tag* is a unit (`valu`), a class of mnemonics (`trans`), or something that the operands show
(`dpp`, `va_vdst(0)`). Sources: the instruction flags of LLVM 22, as its hazard recognizer uses them.
"""

from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.immediates import Depctr
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.ir.instruction import Instruction

_UNITS: Final = ("valu", "salu", "smem", "vmem", "ds", "direct", "export", "tensor", "pseudo")

_TRANSCENDENTALS: Final = ("exp", "log", "rcp", "rsq", "sqrt", "sin", "cos", "tanh")
_CARRY_IN: Final = ("v_addc_", "v_subb_", "v_subbrev_", "v_add_co_ci_", "v_sub_co_ci_", "v_subrev_co_ci_")

# Tag: how its mnemonics begin.
_BY_PREFIX: Final[dict[str, tuple[str, ...]]] = {
    "trans": (*[f"v_{name}_" for name in _TRANSCENDENTALS], "v_s_"),
    "mfma": ("v_mfma_f", "v_mfma_i", "v_mfma_scale_", "v_smfmac_"),
    "dgemm": ("v_mfma_f64",),
    "wmma": ("v_wmma_f", "v_wmma_bf", "v_wmma_i", "v_wmma_scale", "v_swmmac_"),
    "cmpx": ("v_cmpx_", "v_cmpsx_"),
    "mask-out": ("v_cmp", "v_div_scale_"),
    "mask-in": (*_CARRY_IN, "v_cndmask_", "v_div_fmas_"),
    "lane-read": ("v_readlane_", "v_readfirstlane_"),
    "packed": ("v_pk_", "v_dot", "v_fma_mix", "v_mad_mix", "v_mfma_scale_"),
    "buffer": ("buffer_", "tbuffer_"),
    "branch": ("s_branch", "s_cbranch_", "s_setpc_", "s_set_pc_", "s_subvector_loop_"),
    "ordered-gds": ("ds_gws_", "ds_ordered_count", "ds_add_gs_reg_", "ds_sub_gs_reg_"),
}

# What never reaches the scalar ALU: the SOPP format and a few more. All else there is `scalar-work`.
_CONTROL: Final = (
    *("s_nop", "s_branch", "s_cbranch_", "s_wait", "s_wakeup", "s_barrier", "s_endpgm", "s_clause"),
    *("s_setkill", "s_sethalt", "s_setprio", "s_setvskip", "s_sleep", "s_sendmsg", "s_trap", "s_delay_alu"),
    *("s_icache_inv", "s_incperflevel", "s_decperflevel", "s_ttracedata", "s_inst_prefetch"),
    *("s_round_mode", "s_denorm_mode", "s_code_end", "s_version", "s_set_vgpr_msb"),
)

# Tag: the units that it is limited to, and what their mnemonics contain.
_BY_INFIX: Final[dict[str, tuple[tuple[int, ...], tuple[str, ...]]]] = {
    "store": ((op.VMEM, op.SMEM), ("_store", "_atomic_", "s_dcache_discard")),
    "wide": ((op.VMEM,), ("x3", "x4", "_xyz", "cmpswap_x2")),
    "float-atomic": ((op.VMEM,), ("_atomic_f", "_f16", "_f32", "_f64", "_bf16")),
    "addtid": ((op.DS,), ("_addtid_",)),
    "narrow": ((op.VALU,), ("16", "fp8", "bf8", "fp4")),
    "double": ((op.VALU,), ("_f64",)),
}

_OF_WAITS: Final = (
    *("lgkmcnt(0)", "vscnt(0)", "drain", "few-tensors", "wait_vm_vsrc:0"),
    *("sa_sdst(0)", "va_sdst(0)", "va_vdst(0)", "va_vcc(0)", "vm_vsrc(0)"),
)
#: Every tag. `xdl` marks the matrix instructions that run on the XDL pipeline, and comes from `shapes`.
KNOWN: Final = (
    *(*_UNITS, *_BY_PREFIX, *_BY_INFIX, *_OF_WAITS),
    *("any", "scalar-work", "counter-wait", "dpp", "sdwa", "copy", "gds", "xdl"),
)

#: The tags of an instruction with one of these traits depend on its operands.
VARYING_TRAITS: Final = op.DPP | op.SDWA | op.COPY | op.ORDERS | op.COUNTER_WAIT | op.ALU_WAIT
#: The most tensor operations that may be in flight when another is issued.
TENSOR_LIMIT: Final = 10


def of_opcode(opcode: Opcode) -> set[str]:
    name, unit = opcode.name, opcode.unit
    tags = {tag for tag, prefixes in _BY_PREFIX.items() if name.startswith(prefixes)}
    for tag, (units, infixes) in _BY_INFIX.items():
        if unit in units and any(infix in name for infix in infixes):
            tags.add(tag)
    tags.add(_UNITS[unit])
    if unit != op.PSEUDO:
        tags.add("any")
    if unit == op.SALU and not name.startswith(_CONTROL):
        tags.add("scalar-work")
    if opcode.traits & op.COUNTER_WAIT:
        tags.add("counter-wait")
    if opcode.results == 2 and not opcode.traits & op.TIED:
        tags.add("mask-out")
    return tags


def of_operands(instruction: Instruction, depctr: Depctr) -> list[str]:
    traits, event, counts = instruction.traits, instruction.event, instruction.counts
    if traits & op.ALU_WAIT:
        return [f"{name}(0)" for name, count in depctr.decode(instruction.value).items() if count == 0]
    tags: list[str] = []
    if traits & op.COUNTER_WAIT and counts is not None:
        if counts.get(q.LDS) == 0:
            tags.append("lgkmcnt(0)")
            if counts.get(q.LOAD) == 0 and counts.get(q.EXP) == 0:
                tags.append("drain")
        if counts.get(q.STORE) == 0:
            tags.append("vscnt(0)")
        if counts.get(q.TENSOR, TENSOR_LIMIT + 1) <= TENSOR_LIMIT:
            tags.append("few-tensors")
    if traits & op.DPP:
        tags.append("dpp")
    if traits & op.SDWA:
        tags.append("sdwa")
    if traits & op.COPY:
        tags += ["copy", "store"]
    if event is not None and q.GDS in event.queues:
        tags.append("gds")
    if instruction.opcode.unit == op.LDS_DIRECT and instruction.operands.number("wait_vm_vsrc") == 0:
        tags.append("wait_vm_vsrc:0")
    return tags


class Pattern:
    """Words such as `valu vmem -mfma`: any of the plain ones, and none of those with a minus.

    A word is a tag, the beginning of a mnemonic, or several of these joined by `+` for all at once.
    """

    __slots__ = ("excluded", "options", "words")

    def __init__(self, text: str) -> None:
        self.excluded = frozenset([word[1:] for word in text.split() if word[0] == "-"])
        self.options = [frozenset(word.split("+")) for word in text.split() if word[0] != "-"]
        self.words = self.excluded.union(*self.options)

    def matches(self, tags: frozenset[str]) -> bool:
        for option in self.options:
            if option <= tags:
                return tags.isdisjoint(self.excluded)
        return False


def is_mnemonic(word: str) -> bool:
    return "_" in word and "(" not in word and ":" not in word
