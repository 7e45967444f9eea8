"""Modes that change which register a name means: the VGPR banks of gfx12.5, and relative indexing.

Sources: AMDGPULowerVGPREncoding.cpp in LLVM for the banks; AMD's GCN3 and Vega guides for indexing.
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.immediates import HWREG_MODE, hwreg_bits
from gcnasm_wait.encodings.matching import matches
from gcnasm_wait.encodings.opcodes import Opcode

# Operand slots, in the order of the fields of `s_set_vgpr_msb`.
SOURCE_0: Final = 0
SOURCE_1: Final = 1
SOURCE_2: Final = 2
RESULT: Final = 3
ALL_SLOTS: Final = 15
ANY_INDEX: Final = r.span(0, r.VECTOR_COUNT)

_ANY_BANKS: Final = 0xFFFF
_BANKS_IN_MODE_REGISTER: Final = 0xFF000
#: For these, the slots of `s_set_gpr_idx_on` may not be the operands in order. So the named ones count too.
_ODDLY_INDEXED: Final = r"v_\w*(rev|mac|madmk|fmamk|lane|swap|pkaccum|mfma|interp|accvgpr|dot\dc).*"


class Mode(NamedTuple):
    """All that may hold at one point. Paths join by OR."""

    #: Bit `4 * slot + bank` is set if that slot may use that bank.
    banks: int
    #: Bit `slot` is set if a run-time index may be added to the VGPR in that slot.
    indexed: int
    #: Bit `slot` is set if it may also be that none is added.
    unindexed: int = ALL_SLOTS
    #: Bit n is set if the index may be n.
    indices: int = ANY_INDEX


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


def alu_registers(opcode: Opcode, fields: list[int], results: int, mode: Mode, banked: bool) -> list[int]:
    slots = [RESULT, SOURCE_0][:results] + [SOURCE_0, SOURCE_1, SOURCE_2]
    indexed = mode.indexed if opcode.unit == op.VALU else 0
    own = (bool(opcode.traits & op.INDEXED_RESULT) << RESULT) | bool(opcode.traits & op.INDEXED_SOURCE)
    certain = indexed & ~mode.unindexed if indexed and not matches(_ODDLY_INDEXED, opcode.name) else 0
    certain = own or certain
    indexed |= own
    placed = _placed(fields, slots, mode.banks)
    # An index is added to the whole register number, so it can carry into the next bank.
    file = r.VECTORS if banked else r.span(r.VGPR_BASE, r.BANK_SIZE)
    for index, slot in enumerate(slots[: len(fields)]):
        if indexed >> slot & 1:
            within = file if opcode.unit == op.VALU else r.SGPRS
            named, reached = placed[index], _moved(placed[index] & within, mode.indices)
            is_certain = certain >> slot & 1 and reached and not (named | reached) & ~within
            placed[index] = reached if is_certain else named | reached & within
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


def _moved(registers: int, indices: int) -> int:
    """All that the registers may stand for once one of the indices is added."""
    reached = 0
    while registers:
        reached |= indices << r.lowest(registers)
        registers &= registers - 1
    return reached
