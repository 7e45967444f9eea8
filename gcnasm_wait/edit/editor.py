"""Changes to the lines of one source. Whatever is not changed comes back byte for byte."""

from collections.abc import Iterable, Iterator
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.instruction import Code, Instruction
from gcnasm_wait.lexer import Source, meaning
from gcnasm_wait.results import TextEdit
from gcnasm_wait.textio import Lines, joined

_MNEMONIC: Final = regex(r"[\w.]+\s*")
_BLOCK_COMMENT: Final = regex(r"/\*.*?\*/")


class Editor:
    """A new line takes its neighbour's indentation and line end."""

    def __init__(self, source: Source) -> None:
        self.source = source
        #: By line: the instructions to put ahead of it.
        self.before: dict[int, Code] = {}
        #: By line: the text that follows it.
        self.after: dict[int, str] = {}
        #: By line: the code to put in place of its own, between its labels and its comment.
        self.codes: dict[int, str] = {}
        #: After `text`: whether no edit shared its line with a label or a comment that spans lines.
        self.has_whole_lines = True
        #: For the main file: an editor for each included one that has been changed.
        self.included: dict[Source, Editor] = {}

    def of(self, source: Source) -> "Editor":
        """The editor of the main file or of one that it includes."""
        if source is not self.source and source not in self.included:
            self.included[source] = Editor(source)
        return self.included.get(source, self)

    def insert_after(self, line: int, code: Code) -> None:
        self.has_whole_lines = self.has_whole_lines and self._is_simple(line)
        end = self._end(line)
        added = self._lines(line, code, self._indent(line), end)
        line = self.source.last_line(line)
        ended = self.source.lines[line].endswith(("\n", "\r"))
        self.after[line] = self.after.get(line, "") + (added if ended else end + added.removesuffix(end))

    def code(self, line: int) -> str:
        """The code of a line as edited so far, without its labels and comment."""
        start, end = self.source.code_span(line)
        return self.codes.get(line, self.source.lines[line][start:end])

    def replace(self, line: int, instruction: Instruction) -> None:
        old = self.code(line)
        mnemonic = _MNEMONIC.match(old)
        same = mnemonic is not None and (
            mnemonic.group().strip().lower() == instruction.opcode.name or not instruction.traits & op.FILLER
        )
        new = self._spelt(line, instruction)
        if mnemonic and same:
            new = mnemonic.group() + new.partition(" ")[2]
        self.codes[line] = " ".join([new, *_BLOCK_COMMENT.findall(old)])

    def delete(self, line: int) -> None:
        self.codes[line] = " ".join(_BLOCK_COMMENT.findall(self.code(line)))

    def text(self) -> str:
        return joined(self._pieces()) if self.before or self.codes or self.after else self.source.lines.text

    def edits(self) -> dict[tuple[Source, int], TextEdit]:
        """The changes to all files as values, in order, by the line that each is made at."""
        edits: dict[tuple[Source, int], TextEdit] = {}
        for editor in self.included.values():
            edits.update(editor.edits())
        for line in self._changed_lines():
            old, new = self.source.lines[line], self._edited(line)
            if (
                line not in self.codes
                and line not in self.after
                and new.endswith(old)
                and self._is_simple(line)
            ):
                edits[self.source, line] = TextEdit(
                    self.source.name, line + 1, line + 1, new.removesuffix(old)
                )
            elif new != old:
                edits[self.source, line] = TextEdit(self.source.name, line + 1, line + 2, new)
        return edits

    def _changed_lines(self) -> list[int]:
        return sorted({*self.before, *self.codes, *self.after})

    def _pieces(self) -> Iterator[str]:
        lines = self.source.lines
        done = 0
        for line in self._changed_lines():
            start = lines.start_of(line)
            yield lines.text[done:start] + self._edited(line)
            done = start + len(lines[line])
        yield lines.text[done:]

    def _edited(self, line: int) -> str:
        text, code = self.source.lines[line], self.before.get(line)
        if line in self.codes or (code is not None and not self._is_simple(line)):
            text = self._rewritten(line)
        elif code is not None:
            text = self._lines(line, code, _indentation(text), self._end(line)) + text
        added = self.after.get(line)
        return text if added is None else text + added

    def _lines(self, line: int, code: Code, indent: str, end: str) -> str:
        return "".join([indent + self._spelt(line, instruction) + end for instruction in code])

    def _spelt(self, line: int, instruction: Instruction) -> str:
        if not self.source.macro_names and not self.source.bare_names:
            return instruction.text
        return instruction.spelling(self.source, line) or instruction.text

    def _is_simple(self, line: int) -> bool:
        """Whether the line surely opens with its instruction, and ends outside any comment."""
        source = self.source
        text = source.lines[line]
        if source.masked is not source.lines and text != source.masked[line]:
            if line in source.continued or line - 1 in source.continued or source.masked[line][0] != text[0]:
                return False
        colon = text.find(":")
        if colon < 0:
            return True
        in_operands = 0 <= text.find("[") < colon or 0 <= text.find(",") < colon
        if in_operands and '"' not in text and source.masked is source.lines:
            return True
        return not source.masked[line][: source.code_span(line)[0]].strip()

    def _rewritten(self, line: int) -> str:
        self.has_whole_lines = self.has_whole_lines and self._is_simple(line)
        text = self.source.lines[line]
        start, stop = self.source.code_span(line)
        head, code, tail = text[:start], self.codes.get(line, text[start:stop]), text[stop:]
        mark = "\ufeff" if head.startswith("\ufeff") else ""
        head = head.removeprefix(mark)
        added = self._lines(line, self.before.get(line, ()), self._indent(line), self._end(line))
        if added and (self.source.masked[line][:start].strip() or line - 1 in self.source.continued):
            added, head = head.rstrip(" \t") + self._end(line) + added, self._indent(line)
        if code:
            return mark + added + head + code + tail
        if tail.strip():  # Alone on its line, a comment such as `; asyncmark` would begin to count.
            return mark + added + head + ("; > " if meaning(tail) else "") + tail.lstrip(" \t")
        return mark + added + (head.rstrip(" \t") + tail.lstrip(" \t") if head.strip() else "")

    def _indent(self, line: int) -> str:
        """That of the line or, if a label opens it, of the nearest line that has no label."""
        source = self.source
        for near in (line, line + 1, line - 1, line + 2, line - 2):
            if 0 <= near < len(source.lines):
                start, end = source.code_span(near)
                if start < end and not source.masked[near][:start].strip():
                    return _indentation(source.lines[near].removeprefix("\ufeff"))
        return "\t"

    def _end(self, line: int) -> str:
        text = self.source.lines[line]
        if text.endswith("\n"):
            return "\r\n" if text.endswith("\r\n") else "\n"
        return "\r" if text.endswith("\r") else self._end(line - 1) if line else "\n"


def applied(text: str, edits: Iterable[TextEdit]) -> str:
    """The text after some edits, which must be sorted and must not overlap."""
    lines, done = Lines(text), 0
    pieces: list[str] = []
    for edit in edits:
        pieces += [text[done : lines.start_of(edit.line - 1)], edit.text]
        done = lines.start_of(edit.end_line - 1)
    return "".join(pieces) + text[done:]


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
