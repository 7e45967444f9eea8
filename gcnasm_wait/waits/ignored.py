"""An `ignore` covers the loads that its line uses, and not only the registers that the line names.

    global_load_dwordx2 v[2:3], v[0:1], off
    v_mov_b32 v4, v2  ; gcnasm-wait: ignore
    v_mov_b32 v5, v3

The planner takes what an ignored instruction touches to have arrived, and here v3 is listed beside that.
A register is added only if, on every path, the last load of it is one that the instruction uses.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import Analysis, replay
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction

#: The last loads on all paths. Each is the registers that it writes and that no later load has.
_Loads = frozenset[int]
_NO_LOADS: Final[_Loads] = frozenset()


def covered_by(ignored: Instruction) -> int:
    """The registers that are taken to have arrived, in every form in which they may be pending."""
    touched = ignored.must_be_ready
    return (touched | touched >> r.COVERED_SHIFT) & ~r.CONDITIONS & ~r.MARKS


def cover_whole_loads(function: Function) -> None:
    code = function.code
    ignored = [position for position, each in enumerate(code) if each.traits & op.EXEMPT]
    touched = near = 0
    for position in ignored:
        touched |= code[position].must_be_ready & r.REGISTERS
    for each in code if touched else []:
        if each.loads & touched and each.loads.bit_count() > 1:
            near |= each.loads & r.REGISTERS
    if not near:
        return
    covered = dict.fromkeys(ignored, 0)
    foreign = dict.fromkeys(ignored, 0)
    for _, position, loads in replay(function, _LastLoads(function, near), ignored):
        for left in loads:
            (covered if left & code[position].must_be_ready else foreign)[position] |= left
    for position in ignored:
        more = covered[position] & ~foreign[position]
        if more:
            code[position] = code[position].replace(
                must_be_ready=code[position].must_be_ready | more << r.COVERED_SHIFT
            )


class _LastLoads(Analysis[_Loads]):
    """A load that a wait has retired is still listed, which can only keep a register from being added."""

    def __init__(self, function: Function, registers: int) -> None:
        self.code = function.code
        self.registers = registers

    def initial(self, block: Block) -> _Loads:
        return _NO_LOADS

    def join(self, old: _Loads, new: _Loads) -> _Loads:
        return old | new

    def across(self, start: int, end: int, state: _Loads) -> _Loads:
        for position in range(start, end):
            loads = self.code[position].loads
            if loads and (written := r.whole(loads) & self.registers):
                kept = [left & ~written for left in state if left & ~written]
                state = frozenset([*kept, written])
        return state
