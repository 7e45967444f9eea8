"""The lines of a text, split a page at a time.

A list of lines takes three times the memory of its text. Nearly every reader goes through the lines
in order, so only a few pages are kept.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Final

#: In characters.
_PAGE: Final = 32_768
_MOST_PAGES: Final = 16


class Lines:
    """Lines keep their ends, so joining them gives the text back. They count from 0."""

    __slots__ = ("_current", "_first", "_firsts", "_kept", "_offsets", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        #: Where each page begins, and its first line. Each list closes with the end of the text.
        self._offsets = [0]
        self._firsts = [0]
        start = 0
        while start < len(text):
            end = text.find("\n", start + _PAGE) + 1 or len(text)
            page = text[start:end]
            self._firsts.append(self._firsts[-1] + count_ends(page) + (not page.endswith(("\n", "\r"))))
            self._offsets.append(end)
            start = end
        self._kept: dict[int, list[str]] = {}
        self._current: list[str] = []
        self._first = 0

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[str]:
        for page in range(self.pages):
            yield from self.page_lines(page)

    def __getitem__(self, number: int) -> str:
        if not 0 <= number - self._first < len(self._current):
            if not 0 <= number < len(self):
                raise IndexError(number)
            page = bisect_right(self._firsts, number) - 1
            self._current, self._first = self.page_lines(page), self._firsts[page]
        return self._current[number - self._first]

    @property
    def pages(self) -> int:
        return len(self._offsets) - 1

    def page_text(self, page: int) -> str:
        return self.text[self._offsets[page] : self._offsets[page + 1]]

    def page_lines(self, page: int) -> list[str]:
        if page not in self._kept:
            if len(self._kept) == _MOST_PAGES:
                self._kept.clear()
            self._kept[page] = self._split(page)
        return self._kept[page]

    def first_of(self, page: int) -> int:
        """The first line of a page. The page after the last begins at the number of lines."""
        return self._firsts[page]

    def _split(self, page: int) -> list[str]:
        text = self.page_text(page)
        lines = text.splitlines(True)
        if len(lines) != self._firsts[page + 1] - self._firsts[page]:  # it also splits at form feeds
            return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
        return lines


def count_ends(text: str) -> int:
    """Only LF, CRLF and CR end a line, as in the assembler."""
    if "\r" in text:
        return text.count("\n") + text.count("\r") - text.count("\r\n")
    return text.count("\n")
