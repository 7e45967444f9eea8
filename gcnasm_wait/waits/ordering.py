"""Where a wait may order memory, which no register shows. `--rebuild` and `explain` respect that order."""

from collections.abc import Iterable, Sequence
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.flow.solver import BitAnalysis, Solver, replay
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.plan import Plan

#: No register needs a wait on these.
ORDERING_COUNTERS: Final = (q.STORE, q.ASYNC, q.TENSOR)


def idle_above(code: list[Instruction], position: int) -> range:
    """The run of instructions that do no work directly above a position, nearest first."""
    return fillers(code, position - 1, -1, _is_idle)


def idle_from(code: list[Instruction], position: int) -> range:
    return fillers(code, position, len(code), _is_idle)


def idle_around(code: list[Instruction], positions: Iterable[int]) -> set[int]:
    """The positions with no work between them and one of some others."""
    return {at for each in positions for at in (*idle_above(code, each), *idle_from(code, each + 1))}


def _is_idle(instruction: Instruction) -> bool:
    return instruction.traits & (op.FILLER | op.PROLOGUE) != 0


def opening_fillers(function: Function) -> set[int]:
    """The positions ahead of the first work at each entry."""
    return {at for block in function.blocks if block.entry for at in idle_from(function.code, block.start)}


def in_inline_assembly(function: Function) -> set[int]:
    statements = function.program.statements
    found: set[int] = set()
    inside = False
    first = function.index(0)
    while first and statements[first - 1].kind != lexer.INSTRUCTION:
        first -= 1
    for position in range(len(function.code)):
        last = function.index(position)
        for index in range(first, last):
            if statements[index].kind == lexer.COMMENT and statements[index].name.startswith("#ASM"):
                inside = statements[index].name == "#ASMSTART"
        first = last
        if inside:
            found.add(position)
    return found


def beside_doubtful_flat(function: Function) -> set[int]:
    """Where a flat that is only assumed to be global may be pending, nothing is loosened."""
    if not function.decoder.assumed.doubtful_flat and not function.traits & op.ASSUMED_GLOBAL:
        return set()
    return waits_that_meet(function, [q.PERHAPS_MEMORY, q.PERHAPS_LDS], r.OUTSTANDING)


def waits_that_meet(function: Function, queues: Sequence[int], registers: int) -> set[int]:
    """The positions of the waits ahead of which one of some queues may hold one of some registers."""
    waits = [position for position, each in enumerate(function.code) if each.counts is not None]
    states = replay(function, Plan(function), waits)
    return {position for _, position, state in states if state.holds(queues, registers)}


def ordering_points(function: Function) -> dict[int, int]:
    """The tags that each such position must not find pending."""
    kinds = {each.event.kind for each in function.code if each.event is not None}
    after_unmarked = _AfterUnmarkedCopy(function)
    if function.traits & op.COPY:
        Solver(function, after_unmarked).solve()
    points: dict[int, int] = {}
    for position, instruction in enumerate(function.code):
        kind = instruction.event.kind if instruction.event is not None else ""
        # The scalar cache keeps no order between a store and a load.
        scalar = kind == "scalar load" and "scalar store" in kinds
        if (
            instruction.traits & (op.ORDERS | op.CALLS | op.COPY)
            or scalar
            or position in after_unmarked.accesses
        ):
            points[position] = r.FORMERLY_RETIRED
        elif _may_access_lds(instruction) and function.traits & op.COPY:
            points[position] = r.COPY_FORMERLY_RETIRED
    return points


def _may_access_lds(instruction: Instruction) -> bool:
    return instruction.opcode.unit in (op.DS, op.LDS_DIRECT) or instruction.opcode.name.startswith(
        ("flat_", "buffer_store_lds")
    )


class _AfterUnmarkedCopy(BitAnalysis):
    """The stages that on some path have a copy with no async mark since."""

    def __init__(self, function: Function) -> None:
        self.code = function.code
        self.accesses: set[int] = set()

    def across(self, start: int, end: int, state: int) -> int:
        for position in range(start, end):
            instruction = self.code[position]
            if state and _may_access_lds(instruction):
                self.accesses.add(position)
            if instruction.event is not None:
                state |= instruction.event.stage
            elif instruction.traits & op.ASYNC_MARK:
                state &= ~instruction.stages
        return state
