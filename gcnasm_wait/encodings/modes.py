"""Modes that change which register a name means: the VGPR banks of gfx12.5, and relative indexing.

Sources: AMDGPULowerVGPREncoding.cpp in LLVM for the banks; AMD's GCN3 and Vega guides for indexing.
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.immediates import HWREG_MODE, hwreg_bits
from gcnasm_wait.encodings.opcodes import Opcode

BANKED: Final = "gfx12.5"
#: Where compilers allocate the halves of a VGPR apart.
SEPARATE_HALVES: Final = "gfx11-"

# Operand slots, in the order of the fields of `s_set_vgpr_msb`.
SOURCE_0: Final = 0
SOURCE_1: Final = 1
SOURCE_2: Final = 2
RESULT: Final = 3

_ANY_BANKS: Final = 0xFFFF
_BANKS_IN_MODE_REGISTER: Final = 0xFF000


class Mode(NamedTuple):
    """All that may hold at one point. Paths join by OR."""

    #: Bit `4 * slot + bank` is set if that slot may use that bank.
    banks: int
    #: Bit `slot` is set if a run-time index may be added to the VGPR in that slot.
    indexed: int


def banks_of(value: int) -> int:
    """`Mode.banks` for the operand of `s_set_vgpr_msb`."""
    return sum(1 << 4 * slot + (value >> 2 * slot & 3) for slot in range(4))


PLAIN: Final = Mode(banks_of(0), 0)


def banks_after_setreg(value: int, has_literal: bool) -> int | None:
    """None if the instruction leaves the banks alone. `value` is as in `Instruction.value`."""
    if value & 63 != HWREG_MODE:
        return None
    if has_literal:  # these bits of the literal are taken whatever range the operand names
        bits = value >> 16 + 12 & 0xFF
        return banks_of(bits >> 2 | (bits & 3) << 6)
    return _ANY_BANKS if hwreg_bits(value) & _BANKS_IN_MODE_REGISTER else None


def alu_registers(opcode: Opcode, fields: list[int], results: int, mode: Mode) -> list[int]:
    slots = [RESULT, SOURCE_0][:results] + [SOURCE_0, SOURCE_1, SOURCE_2]
    indexed = mode.indexed if opcode.unit == op.VALU else 0
    fields = _placed(fields, slots, Mode(mode.banks, indexed))
    for index, trait in enumerate((op.INDEXED_RESULT, op.INDEXED_SOURCE)):
        if opcode.traits & trait and index < len(fields):
            fields[index] = _and_above(fields[index])
    return fields


def memory_registers(opcode: Opcode, fields: list[int], returns: bool, mode: Mode) -> list[int]:
    name = opcode.name
    if "buffer_" in name or "_async_to_lds" in name:
        slots = [RESULT, SOURCE_0]
    elif "addtid" in name and not returns:
        slots = [SOURCE_1]
    else:
        slots = ([RESULT] if returns else []) + [SOURCE_0, SOURCE_1, SOURCE_2]
    return _placed(fields, slots, Mode(mode.banks, 0))


def _placed(fields: list[int], slots: list[int], mode: Mode) -> list[int]:
    placed = list(fields)
    for index, slot in enumerate(slots[: len(fields)]):
        named = fields[index]
        if named & r.VECTORS:
            banks = [bank for bank in range(r.BANK_COUNT) if mode.banks >> 4 * slot + bank & 1]
            placed[index] = 0
            for bank in banks:
                placed[index] |= named << r.BANK_SIZE * bank & r.VECTORS
            if mode.indexed >> slot & 1:
                placed[index] = _and_above(placed[index])
    return placed


def _and_above(registers: int) -> int:
    """The text does not show the index, so any register from the named one up may be meant."""
    if not registers & (r.SGPRS | r.VECTORS):
        return registers
    first = r.lowest(registers)
    if registers & r.SGPRS:
        return r.span(first, r.SGPR_COUNT - first)
    bank_end = r.VGPR_BASE + ((registers.bit_length() - 1 - r.VGPR_BASE) // r.BANK_SIZE + 1) * r.BANK_SIZE
    return r.span(first, bank_end - first)
