"""The view `schedule`: the order of memory operations, waits and matrix instructions, without registers."""

from itertools import groupby
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.flow.loops import find_loops
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import Edge, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant
from gcnasm_wait.lexer import split_mark

_MATRIX: Final = ("v_mfma_", "v_smfmac_", "v_wmma_", "v_swmmac_")
_MEMORY_UNITS: Final = (op.SMEM, op.VMEM, op.DS, op.LDS_DIRECT, op.EXPORT, op.TENSOR)
#: The modifiers that decide where data goes, who sees it, or what is waited for. Offsets are left out,
#: since those of spills follow the allocation of registers.
_FLAGS: Final = ("lds", "gds", "glc", "slc", "dlc", "sc0", "sc1", "nt")
_VALUED: Final = ("th", "scope", "wait_exp", "wait_vdst", "wait_va_vdst", "wait_vm_vsrc")


def is_matrix(instruction: Instruction) -> bool:
    name = instruction.opcode.name
    return name.startswith(_MATRIX) and "_ld_scale" not in name


def is_barrier(instruction: Instruction) -> bool:
    return instruction.opcode.name.startswith("s_barrier")


def is_nop(instruction: Instruction) -> bool:
    return instruction.opcode.name in ("s_nop", "v_nop")


def schedule_of(function: Function) -> str:
    """Equal lines in a row are given once, as `ds_read_b128 x4`. Each function numbers its own labels."""
    jumps = _jumps(function)
    starts = sorted({start for destinations in jumps.values() for start in destinations})
    labels = {start: f".L{number}" for number, start in enumerate(starts)}
    headers = {loop.header.start for loop in find_loops(function.blocks)}
    lines = []
    for position, instruction in enumerate(function.code):
        if position in labels:
            lines.append(f"{labels[position]}:{' ; loop' if position in headers else ''}")
        if shown := _shown(instruction, function.decoder):
            destinations = ", ".join(labels[start] for start in sorted(jumps.get(position, ())))
            lines.append(f"\t{shown} {destinations}".rstrip())
    runs = [(line, len(list(run))) for line, run in groupby(lines)]
    return f"{function.name}:\n" + "".join(f"{line} x{n}\n" if n > 1 else f"{line}\n" for line, n in runs)


def _jumps(function: Function) -> dict[int, set[int]]:
    """For the position of each branch, call or jump, the positions in this function that it leads to."""
    jumps: dict[int, set[int]] = {}
    for block in function.blocks:
        for successor in block.successors:
            if block.edge_to(successor) not in (Edge.FALL_THROUGH, Edge.RETURN):
                jumps.setdefault(block.end - 1, set()).add(successor.start)
    return jumps


def _shown(instruction: Instruction, decoder: Decoder) -> str:
    """Its line in the view, or nothing. A count is spelt one way, whichever way it was written."""
    opcode, traits = instruction.opcode, instruction.traits
    name = opcode.name
    if traits & op.COUNTER_WAIT:
        return f"{name} {decoder.counters.describe(instruction.counts or {})}"
    if traits & op.ALU_WAIT:
        return f"{name} {decoder.depctr.text(decoder.depctr.decode(instruction.value))}"
    if traits & (op.ASYNC_MARK | op.ASYNC_WAIT):
        count = f"({instruction.value})" if traits & op.ASYNC_WAIT else ""
        return f"; {name}{count} {split_mark(name, instruction.operand_text)[1].replace(' ', '')}"
    if opcode.unit == op.PSEUDO:
        return ""
    if traits & op.NOP:
        return f"{name} {instruction.value}"
    if is_barrier(instruction):
        ids = [each.value for each in instruction.operands.positional if isinstance(each, Constant)]
        return " ".join([name, *(str((number + 0x8000 & 0xFFFF) - 0x8000) for number in ids)])
    if opcode.unit in _MEMORY_UNITS or traits & op.WAITS_FOR_EXPORTS:
        return " ".join([name, *_modifiers(instruction)])
    # The operand of a bank switch is a part of the numbers of registers.
    is_kept = traits & (op.SET_BANKS | op.MESSAGE) or is_matrix(instruction) or is_nop(instruction)
    return name if is_kept or (opcode.flow != op.NEXT and name != "s_code_end") else ""


def _modifiers(instruction: Instruction) -> list[str]:
    values = {name: instruction.modifier_value(name) for name in _FLAGS + _VALUED}
    return [
        f"{name}:{value}" if name in _VALUED else name for name, value in values.items() if value is not None
    ]
