"""A program written out with nothing left to expand.

The main file's own lines are copied byte for byte wherever one holds a single statement or none.
Everything else is written afresh, with the indentation and trailing comment of the line it came from.
"""

import re
from array import array
from collections.abc import Iterator
from typing import Final

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.lexer import (
    ASSIGNMENT,
    ASSUME,
    CALL,
    COMMENT,
    INSTRUCTION,
    LABEL,
    METADATA,
    Frame,
    Source,
    Statement,
)
from gcnasm_wait.source import limits
from gcnasm_wait.source.names import assignment
from gcnasm_wait.source.pragmas import MARKER, inherited, without_assumptions
from gcnasm_wait.source.program import Program
from gcnasm_wait.textio import joined

_PLAIN_LABEL: Final = regex(r"[\w.$@?]+")


class Flat:
    """A source that assembles on its own, and has the program's statements at the same indices."""

    def __init__(self, program: Program) -> None:
        writer = _Writer(program)
        self._statements = program.statements
        self.source = Source(program.source.name, joined(writer.lines()))
        self.source.comments = ""  # Only the input's are ever searched, and these may be as long as the code.
        self._lines = writer.places
        #: The lines of the main file that were copied, and the lines of `source` that they became.
        self.copied_from, self.copied_to = writer.copied_from, writer.copied_to
        self.layout = None if program.layout is None else program.layout.one_instruction_a_line()
        self._frame = Frame(self.source)

    def statement(self, index: int) -> Statement:
        """A statement as this source has it. Few are ever asked for, so none is kept."""
        old = self._statements[index]
        return Statement(old.kind, old.name, old.operands, self._frame, self._lines[index])


def code_of(statement: Statement) -> str:
    """The statement as text that the assembler reads the same way. A call becomes a comment."""
    kind, name, operands = statement.kind, statement.name, statement.operands
    if kind == LABEL:
        return f"{name}:" if _PLAIN_LABEL.fullmatch(name) else f'"{name}":'
    if kind == ASSIGNMENT:
        return f"{name} = {operands}"
    if kind == METADATA:
        return operands
    if _is_assumption(statement):
        return f"; {MARKER} {name} {operands}"
    if kind == COMMENT:
        return f"; {name}({operands})" if operands else f"; {name}"
    code = f"{name} {operands}" if operands else name
    # The mark keeps a macro that is named asyncmark from turning into a mark.
    return f"; > {code}" if kind == CALL else code


def _is_assumption(statement: Statement) -> bool:
    return statement.kind == COMMENT and statement.name == ASSUME


def given_values(program: Program) -> list[str]:
    """Assignments for the `--defsym` values that the statements use and do not set themselves."""
    given = program.symbols.given
    if not given:
        return []
    texts: set[str] = set()
    assigned: set[str] = set()
    for statement in program.statements:
        if statement.kind != CALL:
            texts.add(statement.operands)
            parts = assignment(statement)
            if parts is not None:
                assigned.add(parts[0])
    used = set(re.findall(r"[\w.$]+", "\n".join(texts))) - assigned
    return [f".set {name}, {value}" for name, value in given.items() if name in used]


def _logical_line(source: Source, line: int) -> tuple[int, int]:
    """The half-open range of lines that block comments join to this one."""
    start = line
    while start - 1 in source.continued:
        start -= 1
    return start, source.last_line(line) + 1


class _Writer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._source = source = program.source
        #: The line of each statement.
        self.places = array("I")
        self.copied_from, self.copied_to = array("I"), array("I")
        self._count = 0
        first = source.lines[0] if len(source.lines) else ""
        self._newline = first[len(first.rstrip("\r\n")) :] or "\n"
        self._mark = "\ufeff" if first.startswith("\ufeff") else ""
        #: The first line of the main file that has been neither copied nor passed over.
        self._cursor = 0
        self._dropped: set[int] = set()
        for start, end in program.elided:
            self._dropped.update(range(_logical_line(source, start)[0], _logical_line(source, end - 1)[1]))
        self._trimmings: dict[Source, dict[int, tuple[str, str]]] = {}
        self._characters = 0

    def lines(self) -> Iterator[str]:
        """Keeps the byte-order mark first, and every line from running into the next."""
        last = ""
        for line in self._unended():
            if not self._count:
                yield self._mark
            elif not last.endswith("\n") and (not last.endswith("\r") or line.startswith("\n")):
                yield "\n" if last.endswith("\r") else self._newline
            yield line
            last = line
            self._count += 1

    def _unended(self) -> Iterator[str]:
        statements, layout = self._program.statements, self._program.layout
        words = {} if layout is None else layout.words
        for code in given_values(self._program):
            yield code + self._newline
        call: Statement | None = None
        for index, statement in enumerate(statements):
            following = statements[index + 1] if index + 1 < len(statements) else None
            last = following is None or not _share_a_line(statement, following) or _is_assumption(following)
            if statement.frame.call is None:
                start, end = _logical_line(self._source, statement.line)
                if _is_assumption(statement) and self.copied_from and self.copied_from[-1] == end - 1:
                    self.places.append(self._count - 1)  # It was copied with its line.
                    continue
                alone = last and start >= self._cursor and start not in self._dropped
                yield from self._copies_up_to(start)
                self._cursor = max(self._cursor, end)
                if alone and statement.kind != CALL and index not in words:
                    self.places.append(self._count + statement.line - start)
                    for line in range(start, end):
                        yield self._copy(line)
                    continue
            elif statement.frame.call is not call:
                call = statement.frame.call
                if (outermost := _outermost(statement).line) > self._cursor:
                    yield from self._copies_up_to(outermost)
            if index in words:
                code = ".long " + ", ".join([f"0x{word:08x}" for word in words[index]])
            else:
                code = code_of(statement)
            self.places.append(self._count)
            yield self._line(statement, code, last)
        yield from self._copies_up_to(len(self._source.lines))

    def _copies_up_to(self, end: int) -> Iterator[str]:
        while self._cursor < end:
            if self._cursor not in self._dropped:
                yield self._copy(self._cursor)
            self._cursor += 1

    def _copy(self, line: int) -> str:
        self.copied_from.append(line)
        self.copied_to.append(self._count)
        text = self._source.lines[line]
        return text if line else text.removeprefix(self._mark)

    def _line(self, statement: Statement, code: str, ends_its_line: bool) -> str:
        if statement.kind != METADATA:
            indent, comment = self._trimming(statement.frame.source, statement.line)
            if statement.kind == COMMENT:
                if not statement.operands and not _is_assumption(statement):
                    code = comment.lstrip("\ufeff \t")
                code = indent + code
            else:
                code = indent + code + (without_assumptions(comment) if ends_its_line else "")
                if self._source.has_pragmas and statement.kind == INSTRUCTION:
                    code += _inherited_pragmas(statement)
        self._characters += len(code)
        if self._characters > limits.EXPANDED_CHARACTERS:
            raise statement.error(limits.exceeded("expanded characters", limits.EXPANDED_CHARACTERS))
        return code + self._newline

    def _trimming(self, source: Source, line: int) -> tuple[str, str]:
        """The indentation of a line, and the comment after its code."""
        known = self._trimmings.get(source)
        if known is None:
            known = self._trimmings[source] = {}
        trimming = known.get(line)
        if trimming is None:
            text = source.lines[line]
            comment = source.comment(line).rstrip()
            if line - 1 in source.continued and source.code_span(line)[1] == 0:
                comment = source.masked[line].rstrip()
            if line in source.continued:
                comment += " */"
            trimming = known[line] = text[: len(text) - len(text.lstrip(" \t"))], comment
        return trimming


def _share_a_line(first: Statement, second: Statement) -> bool:
    return first.line == second.line and first.frame is second.frame


def _inherited_pragmas(statement: Statement) -> str:
    """A `keep` or `ignore` comment on a call holds for all that the call expands to."""
    comments = ""
    while statement.frame.call is not None:
        statement = statement.frame.call
        comments += inherited(statement.frame.source.comment(statement.line))
    return comments


def _outermost(statement: Statement) -> Statement:
    while statement.frame.call is not None:
        statement = statement.frame.call
    return statement
