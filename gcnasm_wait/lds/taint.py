"""Whether a kernel makes any use of the y and z of its work-items."""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.registers import VGPR_BASE
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.lds.bits import ADD, BITWISE, EXACT, MUL, SHL, SHR, SUB, WORD, upwards
from gcnasm_wait.lds.effects import Effects
from gcnasm_wait.lds.expressions import READ_LANE, Expression, Node, Read
from gcnasm_wait.values.followed import numbers_of

#: By register, the bits that depend on the y or z of the work-item.
Taint = dict[int, int]

_PACKED_Y_AND_Z: Final = 0x3FFFFC00


def ignores_y_and_z(function: Function, entry: Block, kernel: Kernel) -> bool:
    """Compilers enable them freely. They are ignored if they reach no memory operation and no branch."""
    enabled = kernel.setting("system_vgpr_workitem_id")
    if not enabled:
        return enabled == 0
    separate = {VGPR_BASE + 1 + n: WORD for n in range(min(enabled, 2))}
    before = {entry.index: {VGPR_BASE: _PACKED_Y_AND_Z} if kernel.packs_work_item_ids else separate}
    effects, work = Effects(function), [entry]
    while work:
        block = work.pop()
        taint = dict(before[block.index])
        tainted = sum([1 << register for register in taint])
        constants: dict[int, int] = {}  # Before gfx10, VOP3 takes a wide mask from an SGPR.
        for position in range(block.start, block.end) if taint else ():
            instruction, results = function.code[position], {}
            is_hint = "prefetch" in instruction.opcode.name  # gfx1250 kernels open with one through v0
            if instruction.must_be_ready & tainted and instruction.reads & tainted and not is_hint:
                known = effects.of(position) if instruction.opcode.unit in (op.VALU, op.SALU) else {}
                if not known or not known.keys() >= set(numbers_of(instruction.writes)):
                    return False
                results = {
                    n: bits for n, each in known.items() if (bits := _taint_of(each, taint, constants))
                }
            written = instruction.writes | instruction.loads
            constants = {number: value for number, value in constants.items() if not written >> number & 1}
            if instruction.opcode.name in ("s_mov_b32", "s_movk_i32"):
                constants |= {n: each for n, each in effects.of(position).items() if isinstance(each, int)}
            if results or written & tainted:
                taint = {
                    number: bits for number, bits in taint.items() if not written >> number & 1
                } | results
                tainted = sum([1 << register for register in taint])
        for successor in block.successors:
            old = before.get(successor.index, {})
            joined = old | {number: bits | old.get(number, 0) for number, bits in taint.items()}
            if joined != old:
                before[successor.index] = joined
                work.append(successor)
    return True


def _taint_of(expression: Expression, taint: Taint, constants: dict[int, int]) -> int:
    if isinstance(expression, int | Read):
        return 0 if isinstance(expression, int) else taint.get(expression.register, 0)
    kind, arguments, union = expression.kind, expression.arguments, 0
    if kind in BITWISE:
        inputs = [each for each in dict.fromkeys(_inputs(expression)) if _number(each, constants) is None]
        for n, each in enumerate(inputs):
            if bits := _taint_of(each, taint, constants):
                union |= bits & _passing(expression, inputs, n, constants)
        return union
    for argument in arguments:
        union |= _taint_of(argument, taint, constants)
    if kind in (SHL, SHR) and (count := _number(arguments[1], constants)) is not None:
        return EXACT[kind](union, count)
    if kind == READ_LANE and len(arguments) == 1:
        return union
    return upwards(union) if kind in (ADD, SUB, MUL) else WORD * bool(union)


def _number(expression: Expression, constants: dict[int, int]) -> int | None:
    if isinstance(expression, Read):
        return constants.get(expression.register)
    return expression if isinstance(expression, int) else None


def _inputs(expression: Expression) -> list[Expression]:
    """Those of a tree of bitwise operations."""
    if isinstance(expression, Node) and expression.kind in BITWISE:
        return [each for argument in expression.arguments for each in _inputs(argument)]
    return [expression]


def _passing(tree: Node, inputs: list[Expression], n: int, constants: dict[int, int]) -> int:
    """The bits in which a bitwise tree depends on its nth input, as `a ^ b & 12` does on two bits of `b`."""

    def value(expression: Expression, row: int) -> int:
        if isinstance(expression, Node) and expression.kind in BITWISE:
            return EXACT[expression.kind](*[value(each, row) for each in expression.arguments])
        known = _number(expression, constants)
        return WORD * (row >> inputs.index(expression) & 1) if known is None else known

    bits = 0
    for row in range(1 << len(inputs)):
        bits |= value(tree, row) ^ value(tree, row ^ 1 << n) if row >> n & 1 else 0
    return bits
