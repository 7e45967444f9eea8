"""Bytes to text and back, and text to lines, so that whatever was read is written again byte for byte."""

import codecs
import re
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from io import StringIO
from itertools import chain, islice
from typing import Final


def decode(data: bytes) -> tuple[str, str]:
    """The text and the encoding to give `encode`. Bytes that are not UTF-8 survive as escapes."""
    for mark, encoding in (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"):
        if data.startswith(mark) and len(data) % 2 == 0:  # as PowerShell redirects output
            return data.decode(encoding, "surrogatepass"), encoding
    return data.decode("utf-8", "surrogateescape"), "utf-8"


def encode(text: str, encoding: str = "utf-8") -> bytes:
    return text.encode(encoding, "surrogateescape" if encoding == "utf-8" else "surrogatepass")


_BATCH: Final = 16_384
_BATCH_CHARACTERS: Final = 8192
_LINE_END: Final = re.compile(r"\r\n?|\n")


class Lines:
    """Lines keep their ends, so joining them gives the text back. They count from 0."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._starts = array("I")
        #: The line that was last asked for, and its number. An edit asks for the same one several times.
        self._last, self._last_number = "", -1

    def __len__(self) -> int:
        return len(self._offsets()) - 1

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(partial(StringIO, newline=""), self.batches()))

    def __getitem__(self, number: int) -> str:
        if number < 0:
            raise IndexError(number)
        if number != self._last_number:
            starts = self._offsets()
            self._last, self._last_number = self.text[starts[number] : starts[number + 1]], number
        return self._last

    def has(self, number: int) -> bool:
        return 0 <= number < len(self)

    def start_of(self, number: int) -> int:
        """Where a line begins in the text. All lines after the last begin at its end."""
        starts = self._offsets()
        return starts[min(number, len(starts) - 1)]

    def batches(self) -> Iterator[str]:
        """The text, a few whole lines at a time, since all its lines would take more memory than it does."""
        start = 0
        while start < len(self.text):
            found = _LINE_END.search(self.text, start + _BATCH_CHARACTERS)
            end = len(self.text) if found is None else found.end()
            yield self.text[start:end]
            start = end

    def _offsets(self) -> "array[int]":
        """The start of each line, then the end of the text. Clean code never asks for them."""
        if not self._starts:
            self._starts.append(0)
            for batch in self.batches():
                self._starts.fromlist(_ends_in(batch, self._starts[-1]))
        return self._starts


def _ends_in(batch: str, start: int) -> list[int]:
    """Where each line of a batch ends, if the batch begins at `start`."""
    if "\r" in batch:
        batch = batch.replace("\r\n", " \n").replace("\r", "\n")
    ends: list[int] = []
    end = 0
    while end < len(batch):
        end = batch.find("\n", end) + 1 or len(batch)
        ends.append(start + end)
    return ends


def with_line_feeds(text: str) -> str:
    """The same lines, each of which ends in LF."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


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
