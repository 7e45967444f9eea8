"""How each instruction that touches LDS finds its bytes.

Sources: chapters 9 to 11 of AMD's CDNA4 guide; for gfx1250's copies and the tensor descriptor, the
emulator rocjitsu in ROCm/rocm-systems, which cites the CDNA5 guide.
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Operands
from gcnasm_wait.lds.bits import ADD, AND, MUL, WORD
from gcnasm_wait.lds.effects import ANYTHING, M0, words_of
from gcnasm_wait.lds.expressions import LANE, Expression, Node, Read, Words, field, node
from gcnasm_wait.lds.roles import Role, refuse_unmodelled


class Form(NamedTuple):
    """Each active lane touches `size` bytes at its address plus each of the offsets."""

    role: Role
    address: Expression
    size: int = 0
    offsets: tuple[int, ...] = (0,)
    #: Nothing from this address on is touched.
    limit: Expression = WORD
    #: For a tensor copy, which ignores lanes and exec: the values of `TENSOR_FIELDS`.
    tensor: Words = ()


#: The descriptor's group, and the first bit and width in it.
TENSOR_FIELDS: Final = {
    "count": (0, 0, 2),
    "gather": (0, 31, 1),
    "multicast": (1, 0, 16),
    "element": (1, 16, 2),
    "arrives": (1, 18, 1),
    "iterates": (1, 19, 1),
    "pads": (1, 20, 1),
    "pad_interval": (1, 22, 3),
    "pad_amount": (1, 25, 7),
    "tile0": (1, 112, 16),
    "tile1": (1, 128, 16),
    "tile2": (1, 144, 16),
    "increment": (2, 32, 32),
    "tile3": (2, 112, 16),
    "tile4": (3, 80, 16),
}
_GROUP_SIZES: Final = (4, 8, 4, 4)

_TWO_ADDRESSES: Final = regex(r"ds_(read|write|wrxchg)2.*|.*_2addr_.*")
_BITS: Final = regex(r"_(?:[biuf]|bf)(8|16|32|64|96|128)(?!\d)")
#: Through M0: the bytes that a lane writes, and the distance between lanes. Narrow values fill a dword.
_COPIED: Final = {
    **dict.fromkeys(("ubyte", "sbyte", "ushort", "sshort", "dword", "x"), (4, 4)),
    "dwordx3": (12, 16),
    "dwordx4": (16, 16),
}


def form_of(function: Function, position: int, role: Role) -> Form:
    refuse_unmodelled(function, position)
    instruction = function.code[position]
    name, operands, target = instruction.opcode.name, instruction.operands, function.decoder.target
    offset = operands.number("offset")
    if offset is None or name.startswith("flat_"):
        return Form(role, ANYTHING, 1)
    if name.startswith("tensor_"):
        return _tensor(role, operands)
    if instruction.opcode.unit == op.DS:
        return _direct(role, instruction, operands, offset, target)
    if "_async_" in name:
        return Form(role, _word(operands, int(role is Role.READ)), _size(name), (offset,))
    if role is Role.READ or (copied := _COPIED.get(name.rpartition("_")[2])) is None:
        return Form(role, ANYTHING, 1)
    # M0 gives as many bits of the address as the size of LDS takes.
    kept = (1 << (target.family.lds_bytes - 1).bit_length()) - 1 & (WORD if name.startswith("buffer") else ~3)
    return Form(role, _by_lane(kept, copied[1]), copied[0], (offset,))


def _direct(role: Role, instruction: Instruction, operands: Operands, offset: int, target: Target) -> Form:
    name = instruction.opcode.name
    if name in ("ds_append", "ds_consume"):
        return Form(role, ANYTHING, 1)
    address = _by_lane(0xFFFF, 4) if "addtid" in name else _word(operands, int(bool(instruction.loads)))
    size, offsets = 4 if "_pk_" in name else _size(name), [offset]
    if _TWO_ADDRESSES.fullmatch(name):
        first, second = operands.number("offset0"), operands.number("offset1")
        if first is None or second is None:
            return Form(role, ANYTHING, 1)
        unit = size * (64 if "st64" in name or "stride64" in name else 1)
        offsets = sorted({first * unit, second * unit})
    return Form(role, address, size, tuple(offsets), Read(M0) if target.has(Feature.DS_READS_M0) else WORD)


def _tensor(role: Role, operands: Operands) -> Form:
    groups = [words_of(each, size) for each, size in zip(operands.positional, _GROUP_SIZES, strict=False)]
    groups += [(0,) * 8] * (4 - len(groups))
    fields = [
        field(groups[group][first // 32], first % 32, width) for group, first, width in TENSOR_FIELDS.values()
    ]
    return Form(role, groups[0][1], tensor=tuple(fields))


def _by_lane(bits_of_m0: int, stride: int) -> Expression:
    return node(ADD, node(AND, Read(M0), bits_of_m0), node(MUL, Node(LANE), stride))


def _word(operands: Operands, index: int) -> Expression:
    return words_of(operands.positional[index], 1)[0] if index < len(operands.positional) else ANYTHING


def _size(name: str) -> int:
    """The first width in a name is the lane's: `ds_read_b64_tr_b16` reads eight bytes."""
    return int(_BITS.findall(name)[0]) // 8
