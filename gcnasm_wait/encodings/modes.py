"""Modes that change which register a name means: the VGPR banks of gfx12.5, and relative indexing.

Sources: AMDGPULowerVGPREncoding.cpp in LLVM for the banks; AMD's GCN3 and Vega guides for indexing.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.immediates import HWREG_MODE, hwreg_bits
from gcnasm_wait.encodings.opcodes import Opcode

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
    #: The most that such an index can be.
    reach: int = r.VECTOR_COUNT


def banks_of(value: int) -> int:
    """`Mode.banks` for the operand of `s_set_vgpr_msb`."""
    return sum(1 << 4 * slot + (value >> 2 * slot & 3) for slot in range(4))


PLAIN: Final = Mode(banks_of(0), 0)

#: For a scalar instruction, the most that its result can be, given the same of its two sources.
#: A move is given its one source twice.
INDEX_BOUNDS: Final[dict[str, Callable[[int, int], int]]] = {
    **dict.fromkeys(("s_mov_b32", "s_and_b32", "s_min_u32"), min),
    **dict.fromkeys(("s_add_i32", "s_add_u32", "s_add_co_i32", "s_add_co_u32"), lambda a, b: a + b),
    "s_lshl_b32": lambda value, shift: value << min(shift, 31),
    "s_lshr_b32": lambda value, shift: value,
    "s_cselect_b32": max,
}


def banks_after_setreg(value: int, has_literal: bool) -> int | None:
    """None if the instruction leaves the banks alone. `value` is as in `Instruction.value`."""
    if value & 63 != HWREG_MODE:
        return None
    if has_literal:  # these bits of the literal are taken whatever range the operand names
        bits = value >> 16 + 12 & 0xFF
        return banks_of(bits >> 2 | (bits & 3) << 6)
    return _ANY_BANKS if hwreg_bits(value) & _BANKS_IN_MODE_REGISTER else None


def alu_registers(opcode: Opcode, fields: list[int], results: int, mode: Mode, banked: bool) -> list[int]:
    slots = [RESULT, SOURCE_0][:results] + [SOURCE_0, SOURCE_1, SOURCE_2]
    indexed = mode.indexed if opcode.unit == op.VALU else 0
    indexed |= (bool(opcode.traits & op.INDEXED_RESULT) << RESULT) | bool(opcode.traits & op.INDEXED_SOURCE)
    placed = _placed(fields, slots, mode.banks)
    # An index is added to the whole register number, so it can carry into the next bank.
    file = r.VECTORS if banked else r.span(r.VGPR_BASE, r.BANK_SIZE)
    for index, slot in enumerate(slots[: len(fields)]):
        if indexed >> slot & 1:
            within = file if opcode.unit == op.VALU else r.SGPRS
            placed[index] |= _and_above(placed[index] & within, mode.reach) & within
    return placed


def memory_registers(opcode: Opcode, fields: list[int], returns: bool, mode: Mode) -> list[int]:
    name = opcode.name
    if "buffer_" in name or "_async_to_lds" in name:
        slots = [RESULT, SOURCE_0]
    elif "addtid" in name and not returns:
        slots = [SOURCE_1]
    else:
        slots = ([RESULT] if returns else []) + [SOURCE_0, SOURCE_1, SOURCE_2]
    return _placed(fields, slots, mode.banks)


def _placed(fields: list[int], slots: list[int], banks: int) -> list[int]:
    placed = list(fields)
    for index, slot in enumerate(slots[: len(fields)]):
        named = fields[index]
        if named & r.VECTORS:
            placed[index] = 0
            for bank in range(r.BANK_COUNT):
                if banks >> 4 * slot + bank & 1:
                    placed[index] |= named << r.BANK_SIZE * bank & r.VECTORS
    return placed


def _and_above(registers: int, reach: int) -> int:
    """All that the registers may stand for once an index from 0 to `reach` is added."""
    if not registers:
        return 0
    first = r.lowest(registers)
    return r.span(first, registers.bit_length() - first + reach)
