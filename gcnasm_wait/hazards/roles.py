"""The parts that an instruction can play in a rule: `writes("valu")`, `reads_as_c("mfma")`.

A role picks registers from an instruction, and a hazard needs the producer's and the consumer's to
overlap. A role that is not about registers gives `ALL` if the instruction qualifies, and else 0.
"""

from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings import events
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.immediates import HWREG_MODE, hwreg_bits
from gcnasm_wait.encodings.matching import matches
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Register

ALL: Final = -1

_SCRATCH_BASES: Final = (("flat_scratch_base_lo", 20, 102), ("flat_scratch_base_hi", 21, 103))
_TRAPSTS: Final = 3
_VSKIP: Final = 1 << 28
_HAS_WIDE_SOURCES: Final = r".*_[bfiu]64.*|v_pk_\w+32.*"


class Role:
    """`verb` follows the mnemonic in a message, with `{}` for the register."""

    def __init__(self, verb: str, pick: Callable[[Instruction], int]) -> None:
        self.verb = verb
        self.pick = pick
        #: Whether all that it picks is among the instruction's `must_be_ready` and `loads`.
        self.names_registers = "{}" in verb

    def __call__(self, who: str) -> "Side":
        return Side(who, self)


class Side:
    """The instructions that match a `tags.Pattern`, in one role."""

    def __init__(self, who: str, role: Role) -> None:
        self.who = who
        self.role = role


def _written(instruction: Instruction) -> int:
    return instruction.loads or instruction.writes


def _used(instruction: Instruction) -> int:
    return instruction.must_be_ready | instruction.loads if instruction.loads else instruction.must_be_ready


def _field(instruction: Instruction, index: int) -> int:
    return instruction.operand_registers[index] if index < len(instruction.operand_registers) else 0


def _named_result(instruction: Instruction) -> int:
    return _written(instruction) & _field(instruction, 0)


def _data(instruction: Instruction) -> int:
    """The named sources, but for a lane mask."""
    registers, end = 0, len(instruction.operand_registers)
    if end == instruction.opcode.full_operands and instruction.opcode.short_reads:
        end -= 1
    for index in range(instruction.first_source, end):
        registers |= instruction.operand_registers[index]
    return registers


def lane_mask(instruction: Instruction) -> int:
    """The mask or carry that a `mask-in` instruction reads."""
    return instruction.hidden_reads & r.VCC or _field(instruction, instruction.opcode.full_operands - 1)


def has_descriptor(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    return opcode.unit == op.VMEM and opcode.name.startswith(("buffer_", "tbuffer_", "image_"))


def _first_source(instruction: Instruction) -> int:
    opcode = instruction.opcode
    short = len(instruction.operand_registers) < opcode.full_operands
    return _field(instruction, opcode.short_results if short else opcode.results)


def _accumulator(instruction: Instruction) -> int:
    return _field(instruction, 0 if instruction.traits & op.TIED else 3)


def _factors(instruction: Instruction) -> int:
    """A and B, with the index of a sparse form, whose result is its own accumulator."""
    factors = _field(instruction, 1) | _field(instruction, 2)
    return factors | _field(instruction, 3) if instruction.traits & op.TIED else factors


def _factors_and_scales(instruction: Instruction) -> int:
    factors = _factors(instruction)
    if len(instruction.operand_registers) > 4:
        factors |= _field(instruction, 4) | _field(instruction, 5)
    return factors


def _wide_data(instruction: Instruction) -> int:
    data = _field(instruction, events.data_operand(instruction.opcode.name, instruction.loads != 0))
    return data if data.bit_count() > 2 else 0


def _wide_data_at_once(instruction: Instruction) -> int:
    """A buffer store whose offset is in an SGPR is a cycle slower to issue, which is one wait state."""
    if "buffer_" in instruction.opcode.name and instruction.operand_registers[-1]:
        return 0
    return _wide_data(instruction)


def _wide_data_later(instruction: Instruction) -> int:
    return 0 if _wide_data_at_once(instruction) else _wide_data(instruction)


def dual_sources(pair: Instruction) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The named sources of a dual-issue pair's X half, and of its Y half."""
    end = 1 + len(pair.operands.positional)
    return pair.operand_registers[2:end], pair.operand_registers[end:]


def _sources_of_one_parity(pair: Instruction) -> int:
    """The two SRC0, or the two SRC1, if they are distinct VGPRs that are both even or both odd."""
    registers = 0
    first, second = dual_sources(pair)
    for slot in range(min(len(first), len(second), 2)):
        x, y = first[slot] & r.VECTORS, second[slot] & r.VECTORS
        if x != 0 and y != 0 and x != y and (r.lowest(x) - r.lowest(y)) % 2 == 0:
            registers |= x | y
    return registers


def _in_half(instruction: Instruction, half: str, written: bool) -> int:
    """The registers of which it writes, or reads, the half `l` or `h`."""
    registers = instruction.writes if written else instruction.reads
    if "." not in instruction.operand_text or instruction.traits & op.DUAL:
        return registers
    fields, operands = instruction.operand_registers, instruction.operands.positional
    used = other = 0
    for index in range(0 if written else int(instruction.first_source), 1 if written else len(fields)):
        named = operands[index] if index < len(operands) else None
        if isinstance(named, Register) and named.half not in ("", half):
            other |= fields[index]
        else:
            used |= fields[index]
    return registers & (~other | used)


def result_is_read(first: Instruction, then: Instruction) -> bool:
    """With the halves of a VGPR apart: a read of v3.h does not depend on a write of v3.l."""
    shared = 0
    for half in ("l", "h"):
        shared |= _in_half(first, half, True) & _in_half(then, half, False)
    return shared & (r.VECTORS | r.SGPRS) != 0


def source_is_written(first: Instruction, then: Instruction) -> bool:
    return result_is_read(then, first)


def _selects(instruction: Instruction, name: str) -> list[bool]:
    """The bits of a list such as `op_sel:[0,1]`. If their values are unknown, all count as set."""
    bits = instruction.modifier_value(name)
    return [bit != 0 for bit in bits] if isinstance(bits, tuple) else [] if bits is None else [True] * 4


def _partial_result(instruction: Instruction) -> int:
    name = instruction.opcode.name
    if instruction.traits & op.SDWA:
        partial = instruction.modifier_value("dst_sel") not in (None, "DWORD")
    elif name.startswith("v_cvt_scalef32_sr_pk_fp4"):
        partial = True
    elif "op_sel" not in instruction.operand_text:
        partial = False
    elif name.startswith(("v_fma_mixlo", "v_fma_mixhi")):
        partial = any(_selects(instruction, "op_sel_hi")[:1])
    else:  # one bit for each source comes first, except where two bits choose a byte of the result
        bytewise = name.startswith("v_cvt_") and ("fp8_" in name or "bf8_" in name or "fp4_" in name)
        partial = any(
            _selects(instruction, "op_sel")[2 if bytewise else len(instruction.operand_registers) - 1 :]
        )
    return instruction.writes if partial else 0


def _packed_result(instruction: Instruction) -> int:
    """LLVM keeps `op_sel_hi[0]` in the bit that elsewhere selects the high half of the result."""
    name = instruction.opcode.name
    high = _selects(instruction, "op_sel_hi")
    if name.startswith(("v_fma_mixlo", "v_fma_mixhi")):
        return instruction.writes
    by_default = name.startswith(("v_pk_", "v_dot")) and not instruction.traits & op.TIED
    return instruction.writes if (high[0] if high else by_default) else 0


def _hardware_register(instruction: Instruction) -> int:
    return 1 << (instruction.value & 63)


def _mode_register(instruction: Instruction) -> int:
    return ALL if instruction.value & 63 == HWREG_MODE else 0


def _vskip(instruction: Instruction) -> int:
    return _mode_register(instruction) if hwreg_bits(instruction.value) & _VSKIP else 0


def _lds_direct(instruction: Instruction) -> int:
    return r.M0 if "lds_direct" in instruction.operand_text else 0


def _zero_flags(instruction: Instruction) -> int:
    text = instruction.operand_text
    return (r.VCC if "vccz" in text else 0) | (r.EXEC if "execz" in text else 0)


def _many_addresses(instruction: Instruction) -> int:
    """Six listed addresses make the instruction 16 bytes long."""
    operands = instruction.operands.positional
    return ALL if len(operands) > 1 and operands[1].text.count(",") >= 5 else 0


def _misaligned_offset(instruction: Instruction) -> int:
    offset = instruction.operands.number("offset")
    return ALL if offset is None or offset & 6 else 0


def _scratch_base(instruction: Instruction) -> int:
    """The SGPRs whose forwarding path the scratch base shares."""
    shared = 0
    if instruction.traits & op.GET_HWREG or "flat_scratch_base" in instruction.operand_text:
        for name, hwreg, sgpr in _SCRATCH_BASES:
            if name in instruction.operand_text or instruction.value & 63 == hwreg:
                shared |= 1 << sgpr
    # As a 64-bit source, the name of either half gives the whole base.
    return r.span(102, 2) if shared and matches(_HAS_WIDE_SOURCES, instruction.opcode.name) else shared


runs: Final = Role("runs", lambda each: ALL)
writes: Final = Role("writes {}", _written)
writes_by_name: Final = Role("writes {}", _named_result)
writes_part: Final = Role("writes part of {}", _partial_result)
writes_packed: Final = Role("writes {}", _packed_result)
reads: Final = Role("reads {}", lambda each: each.reads)
reads_as_data: Final = Role("reads {}", _data)
uses: Final = Role("uses {}", _used)
reads_as_mask: Final = Role("reads {} as a lane mask", lane_mask)
permutes: Final = Role("reads {} from other lanes", _first_source)
selects_lane: Final = Role("selects a lane by {}", lambda each: _field(each, 2))
reads_with_one_parity: Final = Role("reads {} as one of two sources of one parity", _sources_of_one_parity)
reads_as_c: Final = Role("reads {} as its accumulator", _accumulator)
reads_as_ab: Final = Role("reads {} as a factor", _factors)
reads_as_ab_or_scale: Final = Role("reads {} as a factor", _factors_and_scales)
stores_later: Final = Role("stores {}", _wide_data_later)
stores_at_once: Final = Role("stores {}", _wide_data_at_once)
sets_hwreg: Final = Role("sets the hardware register", _hardware_register)
gets_hwreg: Final = Role("reads a hardware register", _hardware_register)
sets_mode: Final = Role("sets MODE", _mode_register)
gets_mode: Final = Role("reads MODE", _mode_register)
sets_vskip: Final = Role("sets MODE.vskip", _vskip)
needs_trap_status: Final = Role("relies on TRAPSTS", lambda each: 1 << _TRAPSTS)
reads_lds_direct: Final = Role("reads lds_direct through m0", _lds_direct)
reads_zero_flag: Final = Role("reads {} as vccz or execz", _zero_flags)
lists_addresses: Final = Role("runs with six or more listed addresses", _many_addresses)
has_odd_offset: Final = Role("runs with bit 1 or 2 of its offset set", _misaligned_offset)
reads_scratch_base: Final = Role("reads the scratch base", _scratch_base)
