"""A program written out with nothing left to expand.

The main file's own lines are copied byte for byte wherever one holds a single statement or none.
Everything else is written afresh, with the indentation and trailing comment of the line it came from.
"""

import re
from typing import Final

from gcnasm_wait.lexer import (
    ASSIGNMENT,
    CALL,
    COMMENT,
    INSTRUCTION,
    LABEL,
    RAW,
    Frame,
    Source,
    Statement,
)
from gcnasm_wait.source import limits
from gcnasm_wait.source.names import assignment
from gcnasm_wait.source.program import Program

_PLAIN_LABEL: Final = re.compile(r"[\w.$@?]+")


def flatten(program: Program) -> Program:
    """The same statements at the same indices, in a new source that assembles on its own."""
    writer = _Writer(program)
    lines = writer.write()
    frame = Frame(Source(program.source.name, "".join(writer.lines)))
    statements = [
        Statement(old.kind, old.name, old.operands, frame, lines[index])
        for index, old in enumerate(program.statements)
    ]
    declared = program.declared
    if declared is not None:
        declared = declared[0], statements[program.statements.index(declared[1])]
    flat = Program(frame.source, statements, program.spans, program.symbols, program.target, declared)
    if program.layout is not None:
        flat.layout = program.layout.one_instruction_a_line()
    return flat


def code_of(statement: Statement) -> str:
    """The statement as text that the assembler reads the same way. A call becomes a comment."""
    kind, name, operands = statement.kind, statement.name, statement.operands
    if kind == LABEL:
        return f"{name}:" if _PLAIN_LABEL.fullmatch(name) else f'"{name}":'
    if kind == ASSIGNMENT:
        return f"{name} = {operands}"
    if kind == RAW:
        return operands
    if kind == COMMENT:
        return f"; {name}({operands})" if name == "wait_asyncmark" else f"; {name}"
    code = f"{name} {operands}" if operands else name
    # The mark keeps a macro that is named asyncmark from turning into a mark.
    return f"; > {code}" if kind == CALL else code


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
    if not source.continued:
        return line, line + 1
    start = end = line
    while start - 1 in source.continued:
        start -= 1
    while end in source.continued:
        end += 1
    return start, min(end + 1, len(source.lines))


class _Writer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._source = source = program.source
        self.lines: list[str] = []
        first = source.lines[0] if source.lines else ""
        self._newline = first[len(first.rstrip("\r\n")) :] or "\n"
        self._mark = "\ufeff" if first.startswith("\ufeff") else ""
        #: The first line of the main file that has been neither copied nor passed over.
        self._cursor = 0
        self._dropped: set[int] = set()
        for start, end in program.elided:
            self._dropped.update(range(_logical_line(source, start)[0], _logical_line(source, end - 1)[1]))
        self._trimmings: dict[Source, dict[int, tuple[str, str]]] = {}
        self._characters = 0

    def write(self) -> list[int]:
        """Fills `lines`, and returns the line of each statement."""
        statements, layout = self._program.statements, self._program.layout
        words = {} if layout is None else layout.words
        self.lines += [code + self._newline for code in given_values(self._program)]
        places: list[int] = []
        call: Statement | None = None
        for index, statement in enumerate(statements):
            following = statements[index + 1] if index + 1 < len(statements) else None
            last = following is None or not _share_a_line(statement, following)
            if statement.frame.call is None:
                start, end = _logical_line(self._source, statement.line)
                alone = last and start >= self._cursor and start not in self._dropped
                self._copy_up_to(start)
                self._cursor = max(self._cursor, end)
                if alone and statement.kind != CALL and index not in words:
                    places.append(len(self.lines) + statement.line - start)
                    self.lines += self._source.lines[start:end]
                    continue
            elif statement.frame.call is not call:
                call = statement.frame.call
                self._copy_up_to(_outermost(statement).line)
            if index in words:
                code = ".long " + ", ".join([f"0x{word:08x}" for word in words[index]])
            else:
                code = code_of(statement)
            places.append(len(self.lines))
            self._add(statement, code, last)
        self._copy_up_to(len(self._source.lines))
        self._mend_ends()
        return places

    def _copy_up_to(self, end: int) -> None:
        while self._cursor < end:
            if self._cursor not in self._dropped:
                self.lines.append(self._source.lines[self._cursor])
            self._cursor += 1

    def _add(self, statement: Statement, code: str, ends_its_line: bool) -> None:
        if statement.kind != RAW:
            indent, comment = self._trimming(statement.frame.source, statement.line)
            if statement.kind == COMMENT:
                if statement.name != "wait_asyncmark":
                    code = comment.lstrip("\ufeff \t")
                code = indent + code
            else:
                code = indent + code + (comment if ends_its_line else "")
                if self._source.has_pragmas and statement.kind == INSTRUCTION:
                    code += _inherited_pragmas(statement)
        self._characters += len(code)
        if self._characters > limits.EXPANDED_CHARACTERS:
            raise statement.error(limits.exceeded("expanded characters", limits.EXPANDED_CHARACTERS))
        self.lines.append(code + self._newline)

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

    def _mend_ends(self) -> None:
        """Keep the byte-order mark first, and keep every line from running into the next."""
        lines = self.lines
        if self._mark and lines:
            first = self._source.lines[0]
            if first in lines:
                lines[lines.index(first)] = first[1:]
            lines[0] = self._mark + lines[0]
        for index in range(len(lines) - 1):
            line = lines[index]
            if line[-1:] != "\n" and (line[-1:] != "\r" or lines[index + 1][:1] == "\n"):
                lines[index] = line + ("\n" if line[-1:] == "\r" else self._newline)


def _share_a_line(first: Statement, second: Statement) -> bool:
    return first.line == second.line and first.frame is second.frame


def _inherited_pragmas(statement: Statement) -> str:
    """A `keep` or `ignore` comment on a call holds for all that the call expands to."""
    comments = ""
    while statement.frame.call is not None:
        statement = statement.frame.call
        _, mark, pragma = statement.frame.source.comment(statement.line).partition("gcnasm-wait:")
        if mark:
            comments += f" ; {mark}{pragma.rstrip()}"
    return comments


def _outermost(statement: Statement) -> Statement:
    while statement.frame.call is not None:
        statement = statement.frame.call
    return statement
