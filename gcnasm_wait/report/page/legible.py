"""Text of the input as the page shows it."""

import re
from typing import Final

from gcnasm_wait import lexer, textio
from gcnasm_wait.lexer import Source
from gcnasm_wait.report.text import printable

_BLANKS: Final = re.compile(r"\s+")


def legible(text: str) -> str:
    return printable(text if text.isascii() else textio.encode(text).decode(errors="replace"))


def pieces(source: Source, line: int) -> str | list[str]:
    """A line as code and comment by turns, as the lexer reads it. One with no comment is a plain string."""
    text = source.lines[line].rstrip()
    masked = source.masked[line][: len(text)]
    end = len(lexer.without_comment(masked))
    if "#" in masked and masked.startswith("#", start := source.code_span(line)[0]):
        end = start
    first = int(text.startswith("\ufeff"))
    cuts = [first]
    if masked != text:
        for run in _BLANKS.finditer(masked, first, end):
            if text[run.start() : run.end()].strip():
                cuts += run.span()
    if end < len(text):
        cuts.append(end)
    if len(cuts) == 1:
        return legible(text[first:])
    return [legible(text[start:stop]) for start, stop in zip(cuts, [*cuts[1:], len(text)], strict=True)]
