"""The sides of a kernel's workgroup, which its descriptor does not hold.

Failing the user's word and `.reqd_workgroup_size`, a kernel that ignores y and z is taken to be launched
as one row of `.max_flat_workgroup_size`. That is not so for 1024, which compilers write when nobody said.
"""

from math import prod
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.registers import VGPR_BASE
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.lds.bits import ADD, AND, BITWISE, EXACT, MUL, SHL, SHR, SUB, WORD, upwards
from gcnasm_wait.lds.effects import Effects, numbers
from gcnasm_wait.lds.expressions import READ_LANE, Expression, Read
from gcnasm_wait.lds.forms import Unchecked
from gcnasm_wait.options import LARGEST_WORKGROUP

Shape = tuple[int, int, int]
#: By register, the bits that depend on the y or z of the work-item.
Taint = dict[int, int]

_PACKED_Y_AND_Z: Final = 0x3FFFFC00


def shape_of(function: Function, entry: Block, kernel: Kernel, given: tuple[int, ...] | None) -> Shape:
    """`given` is the user's word, or Triton's."""
    sides, most = given or kernel.metadata.required_workgroup_size, kernel.metadata.max_workgroup_size
    if sides is None and most and most < LARGEST_WORKGROUP and _ignores_y_and_z(function, entry, kernel):
        sides = (most,)
    if sides is None or min(sides) < 1 or prod(sides) > LARGEST_WORKGROUP:
        remedy = "give it with --workgroup-size, or a comment such as `; gcnasm-wait: workgroup-size 256`"
        raise Unchecked(entry.start, "the size of the workgroup is not known", remedy)
    x, y, z = (*sides, 1, 1)[:3]
    return x, y, z


def _ignores_y_and_z(function: Function, entry: Block, kernel: Kernel) -> bool:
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
        for position in range(block.start, block.end) if taint else ():
            instruction, results = function.code[position], {}
            is_hint = "prefetch" in instruction.opcode.name  # gfx1250 kernels open with one through v0
            if instruction.must_be_ready & tainted and instruction.reads & tainted and not is_hint:
                known = effects.of(position) if instruction.opcode.unit in (op.VALU, op.SALU) else {}
                if not known or not known.keys() >= set(numbers(instruction.writes)):
                    return False
                results = {number: bits for number, each in known.items() if (bits := _taint_of(each, taint))}
            if results or (instruction.writes | instruction.loads) & tainted:
                written = instruction.writes | instruction.loads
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


def _taint_of(expression: Expression, taint: Taint) -> int:
    if isinstance(expression, int | Read):
        return 0 if isinstance(expression, int) else taint.get(expression.register, 0)
    kind, arguments = expression.kind, expression.arguments
    union = 0
    for argument in arguments:
        union |= _taint_of(argument, taint)
    constants = [argument for argument in arguments[kind != AND :] if isinstance(argument, int)]
    if kind in (AND, SHL, SHR) and constants:
        return EXACT[kind](union, constants[0])
    if kind in BITWISE or (kind == READ_LANE and len(arguments) == 1):
        return union
    return upwards(union) if kind in (ADD, SUB, MUL) else WORD * bool(union)
