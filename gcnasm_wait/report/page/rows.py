"""The rows of the listing: the lines of the main file, what each expands to, and what `fix` would insert."""

from dataclasses import dataclass, field

from gcnasm_wait import lexer
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Cure
from gcnasm_wait.ir.function import AFTER, AT, BEFORE
from gcnasm_wait.lexer import Statement
from gcnasm_wait.report.page.legible import legible, pieces

Json = dict[str, object]


@dataclass
class Rows:
    text: list[str | list[str]] = field(default_factory=list)
    #: The line number or offset of each row, in its own file.
    labels: list[str] = field(default_factory=list)
    #: For each row that comes from an expansion: the row that caused it.
    callers: dict[int, int] = field(default_factory=dict)
    #: For those of them whose text is in the main file: the row of that line.
    written: dict[int, int] = field(default_factory=dict)
    #: For the others: the name of their file.
    files: dict[int, str] = field(default_factory=dict)
    #: For each row that `fix` would insert: the row that it stands before or after.
    inserted: dict[int, int] = field(default_factory=dict)
    #: For each row of code that has no verdict: why.
    skipped: dict[int, str] = field(default_factory=dict)
    #: The row of each statement that has one.
    of: dict[int, int] = field(default_factory=dict)
    #: The row of each wait that is not written yet, by the statement that lacks it.
    of_wait: dict[int, int] = field(default_factory=dict)
    #: The first row of each line, by file name and line from 0.
    of_line: dict[tuple[str, int], int] = field(default_factory=dict)

    def add(self, text: str | list[str], label: str) -> int:
        self.text.append(text)
        self.labels.append(label)
        return len(self.text) - 1

    def as_json(self) -> Json:
        names = ("text", "labels", "callers", "written", "files", "inserted", "skipped")
        return {name: getattr(self, name) for name in names}


def list_rows(explanation: Explanation) -> Rows:
    return _Lister(explanation).run()


class _Lister:
    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation
        self.source = explanation.program.source
        self.rows = Rows()
        self.lines_done = 0
        #: By statement and side: what is inserted there, each with the statement of its wait.
        self.cures: dict[tuple[int, int], list[tuple[Cure, int]]] = {}
        #: The row of each call that an expansion holds.
        self.calls: dict[Statement, int] = {}
        #: The statement of each row that comes from an expansion.
        self.expanded: dict[int, Statement] = {}

    def run(self) -> Rows:
        explanation, rows = self.explanation, self.rows
        for wait in (wait for waits in explanation.lines() for wait in waits):
            for cure in wait.cures:
                if cure.side != AT:
                    owner = -1 if wait.is_written else wait.at
                    self.cures.setdefault((cure.at, cure.side), []).append((cure, owner))
        for index, statement in enumerate(explanation.program.statements):
            self._statement(index, statement)
        self._copy_lines(len(self.source.lines))
        for row, statement in self.expanded.items():
            source = statement.frame.source
            if source is not self.source:
                rows.files[row] = legible(source.name)
                rows.of_line.setdefault((source.name, statement.line), row)
            elif statement.frame.call is not None:
                rows.written[row] = rows.of_line[source.name, statement.line]
        _mark_skipped(explanation, rows)
        return rows

    def _statement(self, index: int, statement: Statement) -> None:
        explanation, rows = self.explanation, self.rows
        is_plain = explanation.origins.is_plain(index)
        if is_plain:
            self._copy_lines(statement.line)
        elif index in explanation.spots or statement.kind in (lexer.LABEL, lexer.INSTRUCTION):
            caller = self._caller(statement)
        else:
            return
        inserted = self._insert(index, BEFORE)
        if is_plain:
            row = self._line(statement.line)
        else:
            text = explanation.text(index) if index in explanation.spots else _spelt(statement)
            row = self._expansion(statement, text, caller)
        rows.of[index] = row
        for each in inserted + self._insert(index, AFTER):
            rows.inserted[each] = row

    def _copy_lines(self, end: int) -> None:
        offsets, source = self.explanation.offsets, self.source
        for line in range(self.lines_done, min(end, len(source.lines))):
            label = f"{offsets[line][1]:#x}" if line in offsets else "" if offsets else str(line + 1)
            self.rows.of_line[source.name, line] = self.rows.add(pieces(source, line), label)
        self.lines_done = max(self.lines_done, end)

    def _line(self, line: int) -> int:
        self._copy_lines(line + 1)
        return self.rows.of_line.get((self.source.name, line), len(self.rows.text) - 1)

    def _caller(self, statement: Statement) -> int:
        """The row that a statement hangs from. A call within an expansion gets one once it gives code."""
        unlisted = []
        call = statement.frame.call or statement  # Data words hang from their own line.
        while call.frame.call is not None and call not in self.calls:
            unlisted.append(call)
            call = call.frame.call
        row = self.calls[call] if call in self.calls else self._line(call.line)
        for call in reversed(unlisted):
            row = self.calls[call] = self._expansion(call, _spelt(call), row)
        return row

    def _expansion(self, statement: Statement, text: str, caller: int) -> int:
        indent = "" if statement.kind == lexer.LABEL else "\t"
        row = self.rows.add(legible(indent + text), str(statement.line + 1))
        self.rows.callers[row] = caller
        self.expanded[row] = statement
        return row

    def _insert(self, index: int, side: int) -> list[int]:
        made = []
        for cure, owner in self.cures.get((index, side), ()):
            for text in cure.code:
                made.append(self.rows.add(f"\t{text}", "+"))
                if owner >= 0:
                    self.rows.of_wait.setdefault(owner, made[-1])
        return made


def _spelt(statement: Statement) -> str:
    if statement.kind == lexer.LABEL:
        return f"{statement.name}:"
    return " ".join([statement.name, *statement.operands.split()])


def _mark_skipped(explanation: Explanation, rows: Rows) -> None:
    source = explanation.program.source
    assembled = set(source.continued) | {line + 1 for line in source.continued}
    for index, statement in enumerate(explanation.program.statements):
        if statement.frame.source is source:
            assembled.add(statement.line)
        is_analysed = index in explanation.spots
        if statement.kind == lexer.INSTRUCTION and not (is_analysed and explanation.is_reached(index)):
            is_dead = is_analysed or not explanation.problems
            rows.skipped[rows.of[index]] = "never reached" if is_dead else "not analysed"
    for line in range(0 if explanation.offsets else len(source.lines)):
        if line not in assembled:
            start, end = source.code_span(line)
            if start < end and not source.masked[line].startswith((".", "#"), start):
                rows.skipped[rows.of_line[source.name, line]] = "not assembled"
