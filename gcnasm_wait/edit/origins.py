"""What may be done to the source line behind a statement.

One line may be assembled many times, may lie in a file that is not ours to edit, and may not read as
the statement does once macro arguments are filled in.
"""

from collections.abc import Mapping, Sequence
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.edit.scope import OUTSIDE, Scope
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.function import Function, Place, index_of, place_of, side_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.lexer import Source, Statement
from gcnasm_wait.results import TextEdit
from gcnasm_wait.source.flatten import Flat
from gcnasm_wait.source.pragmas import governing
from gcnasm_wait.source.program import Program

_ONE_WORD: Final = regex(r"\.(?:long|int|4byte)\s+(0[xX][0-9a-fA-F]+|[1-9]\d*)")


class Origins:
    """The text that gets edited is the input and its named includes or, with `expand`, all they expand to."""

    def __init__(self, program: Program, expand: bool = False, scope: Scope | None = None) -> None:
        self.program = program
        #: What `--lines` confines the edits to.
        self.scope = scope
        self._flat = flat = Flat(program) if expand else None
        self.is_expanded = expand
        self.source = program.source if flat is None else flat.source
        self.layout = layout = program.layout if flat is None else flat.layout
        self._copies: dict[tuple[Source, int], list[int]] = {}
        statements = program.statements
        for index in range(len(statements) if program.has_expansions and not expand else 0):
            statement = statements[index]
            if statement.frame.call is not None and statement.kind in (lexer.INSTRUCTION, lexer.CALL):
                if layout is None or index not in layout.inner:
                    self._copies.setdefault((statement.frame.source, statement.line), []).append(index)
        #: Whether every instruction has a line to itself, in the main file, that may be edited.
        self.is_flat = scope is None and not self._copies and (layout is None or not layout.encoded)
        #: Whether any edit can be written as it is, since no line counts bytes either.
        self.is_literal = self.is_flat and layout is None

    def statement(self, index: int) -> Statement:
        """As the text that gets edited has it."""
        return self.program.statements[index] if self._flat is None else self._flat.statement(index)

    def copies(self, index: int) -> list[int]:
        """All the statements that one line gives, this one included."""
        statement = self.statement(index)
        if statement.frame.call is None:
            return [index]
        return self._copies.get((statement.frame.source, statement.line), [index])

    def twins(self, place: Place) -> list[Place]:
        """The same place in every expansion of its line."""
        return [place_of(index, side_of(place)) for index in self.copies(index_of(place))]

    def disagreeing(self, codes: Mapping[Place, Sequence[Instruction]]) -> list[Place]:
        """The places, in all expansions, of each line that would not get the same code in every one."""
        found: list[Place] = []
        seen: set[Place] = set()
        for place, code in codes.items():
            if place not in seen:
                twins, texts = self.twins(place), [each.text for each in code]
                seen.update(twins)
                if any(twin not in codes or [each.text for each in codes[twin]] != texts for twin in twins):
                    found += [place, *twins]
        return found

    def expanding_edits(self) -> list[TextEdit]:
        """The edits that turn the input into the text that gets edited."""
        if self._flat is None:
            return []
        old, new = self.program.source.lines, self.source.lines
        copied = zip(self._flat.copied_from, self._flat.copied_to, strict=True)
        edits: list[TextEdit] = []
        old_done = new_done = 0
        for old_line, new_line in [*[(a, b) for a, b in copied if old[a] == new[b]], (len(old), len(new))]:
            text = new.text[new.start_of(new_done) : new.start_of(new_line)]
            if text or old_line > old_done:
                edits.append(TextEdit(self.source.name, old_done + 1, old_line + 1, text))
            old_done, new_done = old_line + 1, new_line + 1
        return edits

    def is_encoded(self, index: int) -> bool:
        """Whether it is an instruction written as data words."""
        return self.layout is not None and index in self.layout.encoded

    def is_plain(self, index: int) -> bool:
        """Whether it is text at the top level of the main file, or of a named one that is included once."""
        frame = self.statement(index).frame
        if frame.call is not None and not (frame.source.is_named and frame.name == ".include"):
            return False
        return len(self.copies(index)) == 1 and not self.is_encoded(index)

    def is_outside(self, index: int) -> bool:
        """Whether `--lines` leaves a fault at this statement alone."""
        return self.scope is not None and index not in self.scope.inside

    def out_of_bounds(self, index: int) -> str:
        """Why a statement's line is not ours to edit at all; empty if it is."""
        source = self.statement(index).frame.source
        if self.scope is not None and index not in self.scope.writable:
            return (
                OUTSIDE
                if index not in self.scope.inside
                else "its repair would change a line outside --lines"
            )
        if source is not self.source and not source.is_named:
            return "this line is in an included file; name that file too, or use --expand"
        return ""

    def obstacle(self, index: int) -> str:
        """Why no line can be put ahead of a statement; empty if one can."""
        if reason := self.out_of_bounds(index):
            return reason
        if self.layout is not None and index in self.layout.inner:
            return "this instruction begins in the middle of a line of data words; use --expand"
        return ""

    def can_rewrite(self, index: int) -> bool:
        """Whether its line says just what the statement says, so that other text can take its place."""
        statement = self.statement(index)
        source = statement.frame.source
        if self.out_of_bounds(index) or self.is_encoded(index):
            return False
        if statement.line in source.continued:
            return False
        if self.is_plain(index):
            return True
        start, end = source.code_span(statement.line)
        return source.masked[statement.line][start:end].split() == [
            statement.name,
            *statement.operands.split(),
        ]

    def can_change(self, function: Function, position: int) -> bool:
        """Whether an instruction's operands may be replaced by others."""
        if function.is_inserted(position):
            return True
        index = function.index(position)
        return not function.code[position].symbolic and self.can_rewrite(index) and not self.is_pinned(index)

    def can_recount(self, function: Function, position: int) -> bool:
        """Whether a wait's numbers may be changed, be it text or a data word."""
        index = function.index(position)
        if function.is_inserted(position) or not self.is_wait_word(index):
            return self.can_change(function, position)
        return not self.is_pinned(index)

    def is_wait_word(self, index: int) -> bool:
        """Whether it is an `s_waitcnt` with a line and a number of its own, as in `.long 0xBF8C0F70`."""
        if self.layout is None or not self.is_encoded(index) or self.out_of_bounds(index):
            return False
        statement = self.statement(index)
        if self.program.statements[index].name != "s_waitcnt" or len(self.copies(index)) > 1:
            return False
        source = statement.frame.source
        start, end = source.code_span(statement.line)
        word = _ONE_WORD.fullmatch(source.lines[statement.line][start:end])
        return word is not None and (int(word[1], 0),) == self.layout.words[index]

    def can_drop(self, function: Function, position: int) -> bool:
        """Whether it may be weakened or deleted too: its presence must not depend on a `--defsym`."""
        optional = self.statement(function.index(position)).frame.optional
        return self.can_change(function, position) and (function.is_inserted(position) or not optional)

    def is_pinned(self, index: int) -> bool:
        return any(pragma.keep for _, pragma in governing(self.statement(index)))
