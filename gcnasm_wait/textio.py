"""Bytes to text and back, and text to lines, so that whatever was read is written again byte for byte."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Final

from mypy_extensions import i64


def decode(data: bytes) -> tuple[str, str]:
    """The text and the encoding to give `encode`. Bytes that are not UTF-8 survive as escapes."""
    for mark, encoding in (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"):
        if data.startswith(mark) and len(data) % 2 == 0:  # as PowerShell redirects output
            return data.decode(encoding, "surrogatepass"), encoding
    return data.decode("utf-8", "surrogateescape"), "utf-8"


def encode(text: str, encoding: str = "utf-8") -> bytes:
    return text.encode(encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")


_BETWEEN_MARKS: Final = 16
_BATCH: Final = 16_384
_BATCH_CHARACTERS: Final = 8192


class Lines:
    """Lines keep their ends, so joining them gives the text back. They count from 0."""

    __slots__ = ("_count", "_ends", "_line", "_line_number", "_marks", "_number", "_offset", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        has_lone_returns = "\r" in text and text.count("\r") != text.count("\r\n")
        self._ends = re.compile(r"\r\n|\r|\n") if has_lone_returns else None
        self._marks = [0]
        self._number: i64 = 0
        self._offset: i64 = 0
        self._count = self._line_number = -1
        self._line = ""

    def __len__(self) -> int:
        if self._count < 0:
            self._count = count_ends(self.text) + (self.text[-1:] not in "\r\n")
        return self._count

    def __iter__(self) -> Iterator[str]:
        for number in range(len(self)):
            yield self[number]

    def __getitem__(self, number: int) -> str:
        if number != self._line_number or number < 0:
            if not self.has(number):
                raise IndexError(number)
            start = self.start_of(number)
            self._line, self._line_number = self.text[start : self._end_of(start)], number
        return self._line

    def has(self, number: int) -> bool:
        """Unlike a comparison with the length, this does not count the whole text."""
        return number >= 0 and self.start_of(number) < len(self.text)

    def batch(self, number: int) -> list[str]:
        """Some lines from this one on, and none past the last. Their ends are cut off, or left as blanks."""
        start = self.start_of(number)
        piece = self.text[start : self._end_of(start + _BATCH_CHARACTERS)]
        lines = piece.split("\n") if self._ends is None else self._ends.split(piece)
        if not lines[-1]:
            lines.pop()
        for line in lines if self._ends is None else []:
            self._pass(min(self._offset + len(line) + 1, len(self.text)))
        return lines

    def start_of(self, number: i64) -> i64:
        """Where a line begins in the text. All lines after the last begin at its end."""
        marks = self._marks
        mark: i64 = min(number // _BETWEEN_MARKS, len(marks) - 1)
        if not mark * _BETWEEN_MARKS <= self._number <= number:
            self._number, self._offset = mark * _BETWEEN_MARKS, marks[mark]
        while self._number < number and self._offset < len(self.text):
            self._pass(self._end_of(self._offset))
        return self._offset

    def _pass(self, end: i64) -> None:
        """Move the cursor over one line."""
        self._offset = end
        self._number += 1
        if self._number == len(self._marks) * _BETWEEN_MARKS:
            self._marks.append(end)

    def _end_of(self, start: i64) -> i64:
        if self._ends is not None and (match := self._ends.search(self.text, start)):
            return match.end()
        end = self.text.find("\n", start)
        return len(self.text) if end < 0 else end + 1


def joined(pieces: Iterable[str]) -> str:
    """As `"".join`, in half the memory: the text grows in place, and the pieces are never all kept."""
    text = ""
    rest = iter(pieces)
    while batch := list(islice(rest, _BATCH)):
        text += "".join(batch)
    return text


def count_ends(text: str) -> int:
    """Only LF, CRLF and CR end a line, as in the assembler."""
    if "\r" in text:
        return text.count("\n") + text.count("\r") - text.count("\r\n")
    return text.count("\n")
