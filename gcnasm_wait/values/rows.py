"""The form of a row in the table of integer instructions, and how an instruction's operands feed it."""

from collections.abc import Callable
from enum import Enum, auto

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Operand, Register
from gcnasm_wait.values.ranges import signed


class Operation(Enum):
    """What `compute(a, b, c)` is, for an analysis that does not know the arguments."""

    MOVE = auto()  # a
    ADD = auto()  # a + b, wrapping; the flag is overflow if `signed`, else the carry
    SUB = auto()  # a - b, likewise
    MULTIPLY = auto()  # the low half of a * b
    AND = auto()
    OR = auto()
    XOR = auto()
    ANDN2 = auto()  # a & ~b
    ORN2 = auto()  # a | ~b
    NOT = auto()
    SELECT = auto()  # a if c else b
    SHIFT_LEFT = auto()  # a by b modulo the width
    SHIFT_RIGHT = auto()  # likewise; arithmetic if `signed`
    MIN = auto()
    MAX = auto()
    ABS = auto()  # the most negative number stays as it is
    COMPARE = auto()  # a `relation` b
    BIT_TEST = auto()  # bit b of a, modulo its width, `relation` 0
    SAVE_EXEC = auto()  # exec takes the result, and the destination the old exec
    WRITE_EXEC = auto()  # both take the result
    OTHER = auto()


class Input(Enum):
    """An argument that is not simply a source operand."""

    OLD = auto()  # the destination before the instruction
    SCC = auto()
    EXEC = auto()
    MASK = auto()  # the lane's bit of the last operand, or of vcc if the short form leaves that out
    LANE = auto()  # the lane's number in its wave
    TABLE = auto()  # the `bitop3` modifier


class Row:
    """A vector row is what an active lane computes with no SDWA, DPP, `op_sel`, `clamp` or input modifier."""

    def __init__(
        self,
        sources: tuple[int, ...],
        inputs: tuple[int | Input, ...],
        width: int,
        compute: Callable[..., int],
        operation: Operation,
        signed: bool,
    ) -> None:
        #: The width in bits of each argument. Arguments and results are unsigned.
        self.sources = sources
        #: Where each argument comes from. A number counts source operands, so `v_lshlrev_b32` has (1, 0).
        self.inputs = inputs
        #: Of the result: 0 for a scalar compare, whose outcome is its flag, and 1 for a vector compare.
        self.width = width
        self.compute = compute
        self.operation = operation
        self.signed = signed
        #: SCC, or a lane's carry. If this is None, any that the instruction writes is unknown.
        self.flag: Callable[..., bool] | None = None
        #: `==`, `!=`, `<`, `<=`, `>` or `>=`.
        self.relation = ""
        #: For `SAVE_EXEC` and `WRITE_EXEC`: the operation that gives the result.
        self.combines = Operation.OTHER
        #: Whether the flag says that the result is not zero.
        self.flags_nonzero = False
        #: Whether its constant is a 16-bit field, which is extended as `signed` says.
        self.has_short_constant = False

    def replace(self, **changed: object) -> "Row":
        twin = Row(self.sources, self.inputs, self.width, self.compute, self.operation, self.signed)
        twin.flag, twin.relation, twin.combines = self.flag, self.relation, self.combines
        twin.flags_nonzero, twin.has_short_constant = self.flags_nonzero, self.has_short_constant
        for name, value in changed.items():
            setattr(twin, name, value)
        return twin

    def sets_exec(self) -> bool:
        return self.operation is Operation.SAVE_EXEC or self.operation is Operation.WRITE_EXEC


def is_plain(instruction: Instruction) -> bool:
    """Whether a VALU instruction computes just what its row says."""
    if instruction.traits & (op.DPP | op.SDWA):
        return False
    operands = instruction.operands
    return not operands.modifiers and not any(
        isinstance(each, Register) and (each.is_modified or bool(each.half)) for each in operands.positional
    )


def arguments(row: Row, positional: tuple[Operand, ...]) -> tuple[Operand | Input, ...] | None:
    """What feeds each argument, or None if operands are missing. `MASK` stays only where it means vcc."""
    count = len([source for source in row.inputs if isinstance(source, int)])
    mask: Operand | Input = Input.MASK
    if len(positional) > count + (2 if row.flag else 1) and Input.MASK in row.inputs:
        mask, positional = positional[-1], positional[:-1]
    first = len(positional) - count
    if first < (row.width > 1):
        return None
    fed = [
        positional[first + source] if isinstance(source, int) else mask if source is Input.MASK else source
        for source in row.inputs
    ]
    return tuple(fed)


def constant_argument(row: Row, index: int, constant: Constant) -> int | None:
    """What the hardware sees of a constant as argument `index`, or None if that is in doubt."""
    value, bits = constant.value, 16 if row.has_short_constant else row.sources[index]
    if row.inputs[index] is Input.MASK:
        return {0: 0, -1: 1}.get(value)
    if bits == 64:
        return _wide(row, constant)
    field = 16 if bits == 16 else 32
    if not -(1 << field - 1) <= value < 1 << field:
        return None
    if row.has_short_constant and row.signed:
        return signed(value & 0xFFFF, 16) & 0xFFFFFFFF
    return value & (1 << bits) - 1


def _wide(row: Row, constant: Constant) -> int | None:
    """Guides and assemblers differ on how a 32-bit literal with its top bit set is extended.

    LLVM relies on zeros for `s_mov_b64`. A larger value is an inline constant or a 64-bit literal.
    """
    value = constant.value
    if 0 <= value < 1 << (32 if row.operation is Operation.MOVE else 31):
        return value
    if "lit(" in constant.text.replace(" ", "") or -(1 << 31) <= value < -16 or 0 < value < 1 << 32:
        return None
    return value & (1 << 64) - 1
