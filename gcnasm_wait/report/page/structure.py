"""The page's graph of each function, and its ranking of loops."""

from bisect import bisect_right
from collections import Counter

from gcnasm_wait import lexer
from gcnasm_wait.explain import timing_wording, wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import LoopCost, Status
from gcnasm_wait.flow.loops import Loop, find_loops
from gcnasm_wait.ir.function import Function
from gcnasm_wait.report.page.legible import legible
from gcnasm_wait.report.page.rows import Json, Rows

#: Loops that stall most come first, by a trace and then by the estimate. Then come those with the most
#: over-strong waits, the deepest, and those that lack the most.
_Rank = tuple[int, int, int, int, int]
#: For the statement of each wait: the number of its line, and that line's status.
_Lines = dict[int, tuple[int, Status]]


def structure(explanation: Explanation, rows: Rows) -> Json:
    lines: _Lines = {}
    for number, waits in enumerate(explanation.lines()):
        lines |= dict.fromkeys([wait.at for wait in waits], (number, wording.line_status(waits)))
    loops = {function: find_loops(function.blocks) for function in explanation.functions}
    ranked = []
    for function, own in loops.items():
        costs = {cost.header: cost for cost in explanation.loops_of(function)}
        for start, loop in {loop.header.start: loop for loop in own}.items():
            ranked.append(_loop(explanation, rows, lines, function, loop, costs.get(start)))
    return {
        "functions": [_graph(rows, function, own) for function, own in loops.items()],
        "loops": [loop for _, loop in sorted(ranked, key=lambda each: each[0])],
    }


def _graph(rows: Rows, function: Function, loops: list[Loop]) -> Json:
    """A function's blocks, in the order of the text."""
    # The copies of a subroutine's block, one for each caller, are drawn as one.
    ends = {block.start: block.end for block in function.blocks if block.end > block.start}
    starts = sorted(ends)
    nesting = {block.start: loop.depth for loop in loops for block in loop.blocks}
    successors: dict[int, set[int]] = {start: set() for start in starts}
    for block in function.blocks:
        if block.start in ends:
            successors[block.start].update(
                bisect_right(starts, each.start) - 1 for each in block.successors if each.start in ends
            )
    blocks = [
        {
            "name": _name(function, start),
            "first": rows.of[function.index(start)],
            "last": rows.of[function.index(ends[start] - 1)],
            "size": ends[start] - start,
            "depth": nesting.get(start, 0),
            "successors": sorted(successors[start]),
        }
        for start in starts
    ]
    return {"name": legible(function.name), "blocks": blocks}


def _name(function: Function, position: int) -> str:
    """The label ahead of an instruction, if there is one but those of debug information."""
    first = function.index(position - 1) if position else -1
    for index in range(function.index(position) - 1, first, -1):
        statement = function.program.statements[index]
        if statement.kind == lexer.LABEL and not statement.name.startswith((".Ltmp", ".Lfunc_")):
            return legible(statement.name)
    return ""


def _loop(
    explanation: Explanation, rows: Rows, lines: _Lines, function: Function, loop: Loop, cost: LoopCost | None
) -> tuple[_Rank, Json]:
    positions = sorted({position for block in loop.blocks for position in range(block.start, block.end)})
    waits = [at for at in map(function.index, positions) if at in lines]
    statuses = Counter(status for _, status in sorted({lines[at] for at in waits}))
    header = function.index(loop.header.start)
    first = next((at for at in waits if lines[at][1] == "over-strong"), header)
    measured, estimated = cost.measured.stall if cost and cost.measured else 0, cost.weight if cost else 0
    return (-measured, -estimated, -statuses["over-strong"], -loop.depth, -statuses["missing"]), {
        "name": _name(function, loop.header.start),
        "function": legible(function.name),
        "header": rows.of[header],
        "row": rows.of[first],
        "depth": loop.depth,
        "size": len(positions),
        "cost": timing_wording.loop_sentence(explanation, cost) if cost else "",
        "waits": dict(statuses),
    }
