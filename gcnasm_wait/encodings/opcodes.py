"""What each mnemonic is: its unit, its effect on control flow, and the registers its text leaves out.

Rows match whole names without their encoding suffix. Sources: the instruction descriptions in
LLVM 22 (operands, implicit uses and definitions) and AMD's ISA guides.
"""

from functools import cache
from typing import Final

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.matching import matches
from gcnasm_wait.encodings.registers import EXEC, FLAT_SCRATCH, M0, SCC, VCC, span
from gcnasm_wait.encodings.targets import Target

# Units.
VALU: Final = 0
SALU: Final = 1
SMEM: Final = 2
VMEM: Final = 3
DS: Final = 4
LDS_DIRECT: Final = 5
EXPORT: Final = 6
TENSOR: Final = 7
PSEUDO: Final = 8  # a comment or data: no instruction, so no wait state either

# How control goes on.
NEXT: Final = 0
BRANCH: Final = 1
CONDITIONAL: Final = 2
CALL: Final = 3  # to a label
CALL_REGISTER: Final = 4
JUMP_REGISTER: Final = 5
JUMP_RELATIVE: Final = 6  # s_add_pc_i64
END: Final = 7
UNFOLLOWED: Final = 8  # through the branch stack, or into data
#: The flows whose operand names their destination.
DIRECT_FLOWS: Final = frozenset({BRANCH, CONDITIONAL, CALL})
#: The flows whose destination is computed.
INDIRECT_FLOWS: Final = frozenset({CALL_REGISTER, JUMP_REGISTER, JUMP_RELATIVE})
CALL_FLOWS: Final = frozenset({CALL, CALL_REGISTER})

# Traits.
COUNTER_WAIT: Final = 1 << 0
ALU_WAIT: Final = 1 << 1
NOP: Final = 1 << 2
CLAUSE: Final = 1 << 3
DELAY: Final = 1 << 4
GET_PC: Final = 1 << 5
SET_BANKS: Final = 1 << 6
SET_HWREG: Final = 1 << 7
GET_HWREG: Final = 1 << 8
INDEX_ON: Final = 1 << 9
INDEX_OFF: Final = 1 << 10
INDEXED_SOURCE: Final = 1 << 11
INDEXED_RESULT: Final = 1 << 12
TIED: Final = 1 << 13  # results are read as well
DUAL: Final = 1 << 14
LOW_HALF: Final = 1 << 15
HIGH_HALF: Final = 1 << 16
ENDS_REPLAY: Final = 1 << 17  # drains xcnt by itself
MESSAGE: Final = 1 << 18
BARRIER_WAIT: Final = 1 << 19
BARRIER_FIRST: Final = 1 << 20
PROLOGUE: Final = 1 << 21  # may stand ahead of a function's first wait
WAITS_FOR_EXPORTS: Final = 1 << 22  # has a wait_exp field
READS_VCCZ: Final = 1 << 23
ORDERS: Final = 1 << 24  # other waves or the host may rely on what has finished before it
ASYNC_MARK: Final = 1 << 25
ASYNC_WAIT: Final = 1 << 26
RETURNS: Final = 1 << 27  # set on an instruction, not its mnemonic, once its jump is understood
CALLS: Final = 1 << 28  # likewise: a call or tail call to a function that drains
COPY: Final = 1 << 29  # likewise, from its operands: a copy between memory and LDS
DPP: Final = 1 << 30  # likewise
SDWA: Final = 1 << 31  # likewise
EXEMPT: Final = 1 << 32  # from a comment: needs no counter wait
EXEMPT_FROM_HAZARDS: Final = 1 << 33  # likewise
EXEMPT_FROM_ALU_WAITS: Final = 1 << 35  # likewise
REMOVED: Final = 1 << 34  # a wait that `--rebuild` has taken out
TRAP: Final = 1 << 36
NEEDS_FOLLOWER: Final = 1 << 37  # only certain instructions may come directly after it
MAY_MISBEHAVE: Final = 1 << 38  # some processor has an erratum about it
WRITES_LDS: Final = 1 << 39  # a `ds_` write or atomic
FLAT: Final = 1 << 40
ASSUMED_GLOBAL: Final = 1 << 41  # set on a function: some flat access has an address from a kernel argument
#: From this bit up, traits single out hazard rules by name. See `hazards.names`.
FIRST_RULE_TRAIT: Final = 48
#: Instructions that do no work, so that a wait ahead of them counts as directly before the next.
FILLER: Final = COUNTER_WAIT | ALU_WAIT | NOP | CLAUSE | DELAY | ASYNC_MARK | ASYNC_WAIT

_SAVE_EXEC: Final = r"s_\w+_(save|wr)exec_b\d+"
_CARRY_IN: Final = r"v_(addc|subb|subbrev)(_co)?_u32|v_\w+_co_ci_u32"
_SWAP: Final = r"v_swap(rel)?_b\d+|v_permlane\d+_swap_b32"

# Aliases that no row below would match, and the names under which they are classified.
_RENAMED: Final = {
    **{f"bvh{kind}_intersect_ray": f"image_bvh{kind}_intersect_ray" for kind in ("", "64", "8", "_dual")},
    "v_interp_p2_new_f32": "v_interp_p2_f32",
}

# The first row that matches decides.
_UNITS: Final = (
    (r"v_.*", VALU),
    (r"l?ds_(param|direct)_load", LDS_DIRECT),
    (r"ds_.*", DS),
    (r"(t?buffer|image|flat|global|scratch|cluster)_.*", VMEM),
    (r"tensor_.*", TENSOR),
    (r"exp|export", EXPORT),
    (r"s_(buffer_|scratch_)?(load|store|atomic|prefetch)_.*|s_(dcache|gl1|atc)_.*", SMEM),
    (r"s_mem(real)?time|s_get_waveid_in_workgroup", SMEM),
    (r"s_.*", SALU),
)

_FLOWS: Final = (
    (r"s_branch", BRANCH),
    (r"s_cbranch_([gi]_fork|join)", UNFOLLOWED),
    (r"s_cbranch_.*|s_subvector_loop_.*", CONDITIONAL),
    (r"s_call_[bi]64", CALL),
    (r"s_swap_?pc_[bi]64", CALL_REGISTER),
    (r"s_set_?pc_[bi]64", JUMP_REGISTER),
    (r"s_add_pc_i64", JUMP_RELATIVE),
    (r"s_endpgm.*|s_rfe.*|s_code_end", END),
)

# How many leading operands an ALU instruction writes. The first row that matches decides; else one.
_RESULTS: Final = (
    (r"v_(nop|clrexcp|pipeflush|illegal|(mfma|wmma)_ld_scale.*)", 0),
    (rf"{_SWAP}|v_div_scale_.*|v_mad_(co_)?[iu]64_[iu]32", 2),
    (r"s_(cmpk?|bitcmp[01]|c?branch|set|barrier|wait|wakeup|endpgm|rfe|sleep|ttracedata).*", 0),
    (r"s_(nop|clause|delay_alu|trap|sendmsg(halt)?|(denorm|round)_mode|code_end|version)", 0),
    (r"s_((in|de)cperflevel|icache_inv|inst_prefetch|add_pc_i64|alloc_vgpr|monitor_sleep)", 0),
)

# Forms whose lane masks may be left out, which then mean vcc: the feature that the row needs, if any;
# the number of operands in the full form and its results; then the results and the hidden reads and
# writes of the short form. The last row that applies decides.
_SHORT_FORMS: Final = (
    (r"v_(dual_)?cndmask_.*", None, 4, 1, 1, VCC, 0),
    (r"v_cmps?x?_.*", None, 3, 1, 0, 0, VCC),
    (r"v_cmpx_.*", Feature.CMPX_EXEC_ONLY, 0, 0, 0, 0, 0),
    (_CARRY_IN, None, 5, 2, 1, VCC, VCC),
    (r"v_(add|sub|subrev)_co_u32", None, 4, 2, 1, 0, VCC),
    (r"v_(add|sub|subrev)_[iu]32", Feature.ADD_CARRIES, 4, 2, 1, 0, VCC),
    # No carry here, but old assemblers still took the gfx8 form.
    (r"v_(add|sub|subrev)_[iu]32", Feature.ADD_CO_NAMES, 4, 2, 1, 0, 0),
)

# Registers read and written without being named. Every row that matches adds to them.
_HIDDEN: Final = (
    (r"(?!v_(read|write)lane)(v|l?ds|t?buffer|image|flat|global|scratch|cluster|exp).*", EXEC, 0),
    (r"s_cbranch_exec.*|s_sendmsg(halt)?|tensor_(save|stop)", EXEC, 0),
    (r"v_cmps?x_.*", 0, EXEC),
    (rf"{_SAVE_EXEC}|s_subvector_loop_.*", EXEC, EXEC),
    (r"v_div_fmas_.*|s_cbranch_vcc.*", VCC, 0),
    (r"(flat|scratch|s_scratch)_.*", FLAT_SCRATCH, 0),
    (r"[sv]_(movrel|swaprel).*|s_sendmsg(halt)?|s_ttracedata|l?ds_(param|direct)_load", M0, 0),
    (r"ds_(\w+_addtid_b32|append|consume)|cluster_.*|\w+_block|s_barrier_init", M0, 0),
    (r"v_interp_.*", M0, 0),
    (r"s_set_gpr_idx_(on|idx|mode)", M0, M0),
    (r"s_(cbranch_scc|cselect|cmov|addc|subb|\w+_co_ci).*", SCC, 0),
    (r"s_(cmpk?|bitcmp[01]|lsh[lr]\d?|ashr|bfe|absdiff|abs|bcnt[01]|quadmask|wqm|not)_.*", 0, SCC),
    (r"s_(n?and|n?or|xn?or|andn[12]|orn[12])_.*|s_alloc_vgpr", 0, SCC),
    (r"s_(add[ck]?|subb?|min|max)(_co)?(_ci)?_[iu]32", 0, SCC),
)

# Every row that matches adds its traits.
_TRAITS: Final = (
    (r"s_waitcnt(_\w+cnt)?|s_wait_(\w+cnt|idle)", COUNTER_WAIT),
    (r"s_waitcnt_depctr|s_wait_alu", ALU_WAIT),
    (r"s_nop", NOP),
    (r"s_clause", CLAUSE),
    (r"s_delay_alu", DELAY),
    (r"s_get_?pc_[bi]64", GET_PC),
    (r"s_set_vgpr_msb", SET_BANKS),
    (r"s_setreg_.*", SET_HWREG),
    (r"s_getreg_b32", GET_HWREG),
    (r"s_set_gpr_idx_(on|mode)", INDEX_ON),
    (r"s_set_gpr_idx_off", INDEX_OFF),
    (r"[sv]_(movrelsd?|swaprel)_.*", INDEXED_SOURCE),
    (r"[sv]_(movrels?d|swaprel)_.*", INDEXED_RESULT),
    (rf"{_SWAP}|v_(dual_|pk_)?(f?mac|dot\d(c|acc))_.*|v_(smfmac|swmmac|writelane|cvt_pkaccum)_.*", TIED),
    (r"v_permlanex?16(_var)?_b32|v_(mad|fma)_mix(lo|hi)_.*", TIED),
    # These convert into one part of a register and keep the rest.
    (r"v_cvt_(?!pk_(fp|bf)8_f16)(scalef32_)?(sr_)?(pk_)?(fp|bf)[48]_.*", TIED),
    (r"v_cvt_(scalef32_f16_(fp|bf)8|sr_b?f16_f32)", TIED),
    (r"s_(addk|mulk|cmovk?|bitset[01]|fmac|subvector_loop)_.*", TIED),
    (r"v_dual_.*", DUAL),
    (r"\w+_(load|read)_(d16_[biu]\d+|\w+_d16|d16_format_x|format_d16_x)", LOW_HALF),
    (r"\w+_(store|write)_(b8|b16|byte|short|d16_format_x|format_d16_x)", LOW_HALF),
    (r"\w+_d16_hi.*", HIGH_HALF),
    (r"s_(c?branch|barrier_(signal|wait)|[gs]etreg|set_vgpr_msb|sendmsg|trap|call|swap_?pc).*", ENDS_REPLAY),
    (r"s_((set_?|add_)pc_[bi]64|endpgm.*|rfe.*)", ENDS_REPLAY),
    (r"s_sendmsg(halt)?", MESSAGE),
    (r"s_barrier_wait", BARRIER_WAIT),
    (r"s_barrier_signal_isfirst", BARRIER_FIRST),
    (r"s_(setprio|setreg_imm32_b32|set_vgpr_msb|inst_prefetch|set_inst_prefetch_distance)", PROLOGUE),
    (r"v_interp_p(10|2)(_rtz)?_f(32|16_f32)", WAITS_FOR_EXPORTS),
    (r"s_cbranch_vcc.*", READS_VCCZ),
    (r"s_trap", TRAP),
    (r"flat_.*", FLAT),
    (r"v_perm_pk16_.*", NEEDS_FOLLOWER),
    (r"v_(lsh[lr]rev_b|ashrrev_i)64|v_pk_(add|mul|fma)_f32|v_dual_\w+_f64", MAY_MISBEHAVE),
    (r"s_(buffer_|scratch_)?(store|atomic)_.*", MAY_MISBEHAVE),
    (r".*(barrier|atomic|_inv|_wb|sendmsg|_gws_|ordered_count|_gs_reg_|_monitor).*|s_dcache_.*", ORDERS),
    (r"s_(mem(real)?time|get_shader_cycles_u64|trap|sethalt|sleep.*|wakeup|ttracedata.*|rfe.*)", ORDERS),
    (r"ds_(?!read|load|write|store_|swizzle|b?permute|nop|param|direct|bvh).*|ds_write_src2.*", ORDERS),
    (r"ds_(?!read|load|swizzle|b?permute|nop|param|direct|gws_|ordered_count|\w+_gs_reg_).*", WRITES_LDS),
)


class Opcode:
    """One mnemonic of one target."""

    def __init__(self, name: str, unit: int, flow: int = NEXT, traits: int = 0) -> None:
        #: In lower case, without an encoding suffix. Most aliases keep their own name.
        self.name = name
        self.unit = unit
        self.flow = flow
        self.traits = traits
        self.results = 0
        self.hidden_reads = 0
        self.hidden_writes = 0
        #: With fewer operands than this, the `short_` fields apply.
        self.full_operands = 0
        self.short_results = 0
        self.short_reads = 0
        self.short_writes = 0


class _Rows:
    """What the tables say of a name on any target. A folder of files meets the same names on many."""

    def __init__(self, name: str) -> None:
        self.unit = next(unit for pattern, unit in _UNITS if matches(pattern, name))
        self.flow = next((flow for pattern, flow in _FLOWS if matches(pattern, name)), NEXT)
        self.results = next((count for pattern, count in _RESULTS if matches(pattern, name)), 1)
        self.short_forms = [row for row in _SHORT_FORMS if matches(row[0], name)]
        self.hidden = [row for row in _HIDDEN if matches(row[0], name)]
        self.traits = 0
        for pattern, traits in _TRAITS:
            if matches(pattern, name):
                self.traits |= traits


_rows_of: Final = cache(_Rows)


def classify(name: str, target: Target, wave64: bool) -> Opcode:
    """The opcode of a mnemonic that the target has."""
    name = _RENAMED.get(name, name)
    rows = _rows_of(name)
    opcode = Opcode(name, rows.unit, rows.flow, rows.traits)
    # In wave32 the high halves of vcc and exec are not part of a lane mask.
    lanes = -1 if wave64 else ~((VCC | EXEC) & (VCC | EXEC) << 1)

    if rows.unit in (VALU, SALU):
        opcode.results = rows.results
    for _, feature, full, results, short_results, reads, writes in rows.short_forms:
        if feature is None or target.has(feature):
            opcode.full_operands, opcode.results, opcode.short_results = full, results, short_results
            opcode.short_reads, opcode.short_writes = reads & lanes, writes & lanes
    for _, reads, writes in rows.hidden:
        opcode.hidden_reads |= reads & lanes
        opcode.hidden_writes |= writes & lanes
    if target.has(Feature.DS_READS_M0) and matches(r"ds_(?!nop|swizzle|b?permute).*", name):
        opcode.hidden_reads |= M0
    if opcode.traits & WAITS_FOR_EXPORTS and not target.has(Feature.INTERP_WAITS):
        opcode.traits ^= WAITS_FOR_EXPORTS | TIED  # the older v_interp_p2_f32 accumulates instead
    return opcode


def read_by_trap(number: int, target: Target) -> int:
    """The registers that the handler for `s_trap number` reads."""
    return span(0, 2) if number == 2 and target.has(Feature.TRAP_READS_QUEUE) else 0
