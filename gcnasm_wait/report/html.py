"""An explanation as one self-contained page.

The page holds its data as JSON, and its script draws only the rows in view. Text from the input
reaches the document through `textContent` alone, and the page's policy lets nothing else run or load.
"""

import base64
import hashlib
import json
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from string import Template
from typing import Final

from gcnasm_wait import lexer, textio
from gcnasm_wait.explain import wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.flow.loops import Loop, find_loops
from gcnasm_wait.ir.function import Function
from gcnasm_wait.report.text import printable
from gcnasm_wait.waits.depths import Depth, depths

_SCRIPTS: Final = ("listing.js", "graph.js", "page.js")

Json = dict[str, object]
#: Loops with the most over-strong waits come first, then the deepest, then those that lack the most.
_Rank = tuple[int, int, int]


def format_html(explanation: Explanation, selected: int = -1) -> str:
    """`selected` is the statement at which the page opens."""
    rows = _rows(explanation)
    loops = {function: find_loops(function.blocks) for function in explanation.functions}
    ranked = [
        _loop(explanation, rows, function, loop)
        for function, own in loops.items()
        for loop in {loop.header.start: loop for loop in own}.values()
    ]
    data = {
        "target": explanation.program.target.processor,
        "text": rows.text,
        "labels": rows.labels,
        "expanded": rows.expanded,
        "counters": _counters(explanation, rows),
        "waits": _waits(explanation, rows),
        "functions": [_graph(rows, function, own) for function, own in loops.items()],
        "loops": [loop for _, loop in sorted(ranked, key=lambda each: each[0])],
        "problems": [
            f"{explanation.place_of_line(each.file, each.line - 1)}: {each.message}"
            for each in explanation.problems
        ],
        "selected": rows.of.get(selected, -1),
    }
    script = "\n".join(_asset(name) for name in _SCRIPTS)
    return Template(_asset("page.html")).substitute(
        title=escape(_legible(explanation.program.source.name)),
        style=_asset("page.css"),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files("gcnasm_wait.report.page") / name).read_text(encoding="utf-8")


def _legible(text: str) -> str:
    return printable(text if text.isascii() else textio.encode(text).decode(errors="replace"))


@dataclass
class _Rows:
    text: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    #: The rows that are no line of the file.
    expanded: list[int] = field(default_factory=list)
    #: The row of each statement that has one.
    of: dict[int, int] = field(default_factory=dict)


def _rows(explanation: Explanation) -> _Rows:
    """The lines of the main file. What a call or a line of data words gives follows it, a row each."""
    rows, program, offsets = _Rows(), explanation.program, explanation.offsets

    def copy_lines(end: int) -> None:
        for line in range(len(rows.text) - len(rows.expanded), min(end, len(program.source.lines))):
            rows.text.append(_legible(program.source.lines[line].rstrip().removeprefix("\ufeff")))
            rows.labels.append(
                f"{offsets[line][1]:#x}" if line in offsets else "" if offsets else str(line + 1)
            )

    for index, statement in enumerate(program.statements):
        is_code = index in explanation.spots
        outermost = statement
        while outermost.frame.call is not None:
            outermost = outermost.frame.call
        copy_lines(outermost.line + 1)
        if explanation.origins.is_plain(index):
            rows.of[index] = len(rows.text) - 1
        elif is_code or statement.kind == lexer.LABEL:
            rows.of[index] = len(rows.text)
            rows.expanded.append(len(rows.text))
            rows.text.append(_legible(f"\t  {explanation.text(index)}" if is_code else f"{statement.name}:"))
            rows.labels.append(str(statement.line + 1) if statement.frame.source is program.source else "")
    copy_lines(len(program.source.lines))
    return rows


def _counters(explanation: Explanation, rows: _Rows) -> list[Json]:
    """For each counter that is ever busy, its depth at each row. Comments within a block continue it."""
    by_row: dict[int, Depth] = {}
    for function in explanation.functions:
        starts = {block.start for block in function.blocks}
        for position, depth in depths(function).items():
            row = rows.of[function.index(position)]
            goes_on = position + 1 not in starts and position + 1 < len(function.code)
            end = rows.of[function.index(position + 1)] if goes_on else 0
            by_row.update(dict.fromkeys(range(row, max(end, row + 1)), depth))
    names = explanation.functions[0].decoder.counters.names if explanation.functions else []
    counters: list[Json] = []
    for counter, name in enumerate(names):
        column = (
            [by_row[row][counter] if row in by_row else 0 for row in range(len(rows.text))] if name else [0]
        )
        if max(column) > 0:
            counters.append({"name": name, "most": max(column), "depths": column})
    return counters


def _waits(explanation: Explanation, rows: _Rows) -> list[Json]:
    found: dict[int, Json] = {}
    for waits in explanation.lines():
        copies = len(explanation.origins.copies(waits[0].at))
        expansions = wording.expansions(waits, copies) if copies > 1 else ""
        for wait in waits:
            found[rows.of[wait.at]] = {
                "row": rows.of[wait.at],
                "status": wait.status,
                "summary": wording.summary([wait]),
                "expansions": expansions,
                "paragraphs": [
                    [heading, [[role, rows.of.get(at, -1), text] for role, at, text in remarks]]
                    for heading, remarks in wording.paragraphs(explanation, wait)
                ],
            }
    return [found[row] for row in sorted(found)]


def _graph(rows: _Rows, function: Function, loops: list[Loop]) -> Json:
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
    return {"name": _legible(function.name), "blocks": blocks}


def _name(function: Function, position: int) -> str:
    """The label ahead of an instruction, if there is one but those of debug information."""
    first = function.index(position - 1) if position else -1
    for index in range(function.index(position) - 1, first, -1):
        statement = function.program.statements[index]
        if statement.kind == lexer.LABEL and not statement.name.startswith((".Ltmp", ".Lfunc_")):
            return _legible(statement.name)
    return ""


def _loop(explanation: Explanation, rows: _Rows, function: Function, loop: Loop) -> tuple[_Rank, Json]:
    waits = explanation.waits_of(function)
    positions = sorted({position for block in loop.blocks for position in range(block.start, block.end)})
    statuses = Counter(waits[position].status for position in positions if position in waits)
    slack = [at for at in positions if at in waits and waits[at].status == "over-strong"]
    return (-len(slack), -loop.depth, -statuses["missing"]), {
        "name": _name(function, loop.header.start),
        "function": _legible(function.name),
        "header": rows.of[function.index(loop.header.start)],
        "row": rows.of[function.index(slack[0] if slack else loop.header.start)],
        "depth": loop.depth,
        "size": len(positions),
        "waits": dict(statuses),
    }
