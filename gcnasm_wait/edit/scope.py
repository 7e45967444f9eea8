"""`--lines`: the part of a program to which a repair is confined.

A range is text, so only its lines are edited, even where they call a macro that is defined elsewhere.
A loop is code, so a line of a macro is edited too if nothing outside the loop expands it.
"""

import os
import re
from typing import Final, NamedTuple

from gcnasm_wait import lexer
from gcnasm_wait.flow.loops import Loop, find_loops
from gcnasm_wait.ir.function import Function
from gcnasm_wait.lexer import Source, Statement
from gcnasm_wait.results import InputError, TextEdit
from gcnasm_wait.source.program import Program

OUTSIDE: Final = "this line is outside --lines"

_RANGE: Final = r"(?:(.+):)?([0-9]{1,12})(?:-([0-9]{1,12}))?"
_LABEL: Final = r'[A-Za-z_.$][\w.$@]*:?|".+"'


class LineRange(NamedTuple):
    """Lines count from 1, and `last` is included. An empty `file` is the main one."""

    file: str
    first: int
    last: int


class Scope(NamedTuple):
    """Sets of statement indices."""

    #: Those whose faults are repaired.
    inside: set[int]
    #: Those whose lines may be edited.
    writable: set[int]


def parse_lines(text: str) -> LineRange | str:
    """A range or a label. Raises ValueError for anything else."""
    match = re.fullmatch(_RANGE, text)
    if match is None:
        if not re.fullmatch(_LABEL, text):
            raise ValueError(f"--lines takes a range such as 120-180, or the label of a loop, not '{text}'")
        return text.removesuffix(":")
    first, last = int(match[2]), int(match[3] or match[2])
    if first < 1:
        raise ValueError(f"--lines {text}: lines count from 1")
    if last < first:
        raise ValueError(f"--lines {text}: the range ends before it begins")
    return LineRange(match[1] or "", first, last)


def scope_of(program: Program, functions: list[Function], lines: str | None) -> Scope | None:
    """None stands for the whole program. Raises InputError if it has no such part."""
    if lines is None:
        return None
    part = parse_lines(lines)
    return _of_loop(program, functions, part) if isinstance(part, str) else _of_range(program, part, lines)


def shifted(lines: str | None, name: str, edits: list[TextEdit]) -> str | None:
    """The same part once some edits have been made in it. `name` is that of the main file."""
    part = "" if lines is None else parse_lines(lines)
    if isinstance(part, str):
        return lines
    own = [edit for edit in edits if _is_same(edit.file, part.file or name)]
    growth = sum([len(edit.text.splitlines()) - (edit.end_line - edit.line) for edit in own])
    return f"{part.file}:{part.first}-{max(part.first, part.last + growth)}".removeprefix(":")


def _is_same(first: str, second: str) -> bool:
    return first == second or os.path.realpath(first) == os.path.realpath(second)


def _of_range(program: Program, part: LineRange, written: str) -> Scope:
    main = program.source
    named = [main, *[each for each in main.included if each.is_named]]
    source = next((each for each in named if _is_same(each.name, part.file or main.name)), None)
    if source is None:
        raise InputError(f"--lines {written}: name {part.file} beside the file that includes it", main.name)
    if part.last > len(source.lines):
        raise InputError(f"--lines {written}: the file has {len(source.lines)} lines", source.name)
    scope = Scope(set(), set())
    has_code = False
    for index, statement in enumerate(program.statements):
        around: Statement | None = statement
        while around is not None and not (
            around.frame.source is source and part.first <= around.line + 1 <= part.last
        ):
            around = around.frame.call
        if around is not None:
            scope.inside.add(index)
            has_code = has_code or statement.kind == lexer.INSTRUCTION
            if around is statement:
                scope.writable.add(index)
    if not has_code:
        raise InputError(f"--lines {written}: no instruction is assembled from these lines", source.name)
    return scope


def _of_loop(program: Program, functions: list[Function], label: str) -> Scope:
    statements = program.statements
    names = (label, label.strip('"'))
    at = next((n for n, each in enumerate(statements) if each.kind == lexer.LABEL and each.name in names), -1)
    if at < 0:
        raise InputError(f"--lines {label}: there is no such label", program.source.name)
    first = at
    while first < len(statements) and statements[first].kind != lexer.INSTRUCTION:
        first += 1
    inside: set[int] = set()
    for function in functions:
        for loop in _loops_at(function, first):
            for block in loop.blocks:
                inside.update([function.index(position) for position in range(block.start, block.end)])
    if not inside:
        raise statements[at].error(f"--lines {label}: no loop that was analysed begins here; give a range")

    # A call belongs to the loop if the first instruction after it does. A wait at one whose expansion
    # holds the loop's label would stand ahead of the loop.
    follows = False
    for index in range(len(statements) - 1, -1, -1):
        kind = statements[index].kind
        if kind == lexer.INSTRUCTION:
            follows = index in inside
        elif index == at:
            follows = False
        elif follows:
            inside.add(index)
    shared: set[tuple[Source, int]] = {
        (statement.frame.source, statement.line)
        for index, statement in enumerate(statements)
        if statement.kind in (lexer.INSTRUCTION, lexer.CALL) and index not in inside
    }
    return Scope(
        inside, {n for n in inside if (statements[n].frame.source, statements[n].line) not in shared}
    )


def _loops_at(function: Function, first: int) -> list[Loop]:
    """The loop that begins at a statement, and those within it.

    A rotated loop begins at two: where it is entered, and further up, where it branches back to.
    """
    blocks = [
        each for each in function.blocks if each.start < each.end and function.index(each.start) == first
    ]
    targets = [each for each in blocks if any(other.start >= each.start for other in each.predecessors)]
    found: dict[Loop, None] = {}
    for loop in find_loops(function.blocks) if blocks else []:
        if loop.outer in found or loop.header in blocks or any(block in targets for block in loop.blocks):
            found[loop] = None
    return list(found)
