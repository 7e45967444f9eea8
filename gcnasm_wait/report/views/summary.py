"""The view `summary`: a few lines of figures for a function, and for each of its loops."""

from collections import Counter
from collections.abc import Iterable
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.loops import find_loops
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.options import Options
from gcnasm_wait.report.views.schedule import is_barrier, is_matrix, is_nop
from gcnasm_wait.review.races import verdict_of

_UNITS: Final = {
    op.VALU: "VALU",
    op.SALU: "SALU",
    op.SMEM: "SMEM",
    op.VMEM: "VMEM",
    op.DS: "LDS",
    op.LDS_DIRECT: "LDS",
    op.TENSOR: "tensor",
    op.EXPORT: "export",
}
_KINDS: Final = ("matrix", *dict.fromkeys(_UNITS.values()), "branch", "barrier", "wait", "nop")


def summary_of(function: Function, options: Options) -> str:
    """A function's figures cover all its code, and a loop's leave out the loops inside it."""
    decoder = function.decoder
    kind = "function" if function.kernel is None else "kernel"
    lines = [
        f"{function.name}: {kind} for {decoder.target.processor}, wave{64 if decoder.wave64 else 32}",
        f"  registers: {_registers(function)}",
    ]
    verdict = verdict_of(function, options)
    if function.kernel is not None or verdict is not None:
        size = None if function.kernel is None else function.kernel.fixed_lds_size
        fixed = "size unknown" if size is None else f"{size} bytes"
        lines.append(f"  LDS: {fixed}" if verdict is None else f"  LDS: {fixed}, {verdict.status}")
    lines += [f"  {line}" for line in _figures(function.code, decoder)]
    # A loop in a subroutine is in the graph once for each call.
    loops = {loop.header.start: loop for loop in reversed(find_loops(function.blocks))}
    for number, start in enumerate(sorted(loops), 1):
        loop = loops[start]
        positions = {position for block in loop.blocks for position in range(block.start, block.end)}
        lines.append(f"  loop {number}{f', depth {loop.depth}' if loop.depth > 1 else ''}:")
        lines += [f"    {line}" for line in _figures([function.code[at] for at in positions], decoder)]
    return "".join(f"{line}\n" for line in lines)


def _registers(function: Function) -> str:
    """Up to the highest of each kind that is named. A code object's descriptor has only rounded counts."""
    named = 0
    for instruction in set(function.code):
        for registers in instruction.operand_registers:
            named |= registers
    vectors = (named & r.VECTORS) >> r.VGPR_BASE
    agprs = 0 if function.decoder.banked else vectors >> r.BANK_SIZE
    files = {"VGPR": vectors ^ agprs << r.BANK_SIZE, "AGPR": agprs, "SGPR": named & r.SGPRS}
    return _listed(f"{used.bit_length()} {name}" for name, used in files.items() if used)


def _figures(code: list[Instruction], decoder: Decoder) -> list[str]:
    kinds = Counter(_kind(each) for each in code if each.opcode.unit != op.PSEUDO)
    counts = Counter(wait for each in code for wait in (each.counts or {}).items())
    alu_counts = Counter(
        wait
        for each in code
        if each.traits & op.ALU_WAIT
        for wait in decoder.depctr.decode(each.value).items()
    )
    waits = [(decoder.counters.names[counter], count, n) for (counter, count), n in sorted(counts.items())]
    waits += [(field, count, n) for (field, count), n in sorted(alu_counts.items())]
    return [
        f"instructions: {_listed(f'{kinds[kind]} {kind}' for kind in _KINDS if kind in kinds)}",
        f"waits: {_listed(f'{name}({count}) x{n}' for name, count, n in waits)}",
    ]


def _kind(instruction: Instruction) -> str:
    if instruction.traits & (op.COUNTER_WAIT | op.ALU_WAIT):
        return "wait"
    if is_nop(instruction):
        return "nop"
    if is_barrier(instruction):
        return "barrier"
    if is_matrix(instruction):
        return "matrix"
    return _UNITS[instruction.opcode.unit] if instruction.opcode.flow in (op.NEXT, op.END) else "branch"


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"
