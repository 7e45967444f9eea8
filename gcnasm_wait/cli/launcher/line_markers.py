"""Moving findings from the preprocessor's output back to the lines of a `.S` file and its headers."""

import os
import re
from bisect import bisect_left
from dataclasses import replace
from typing import Final, TypeVar

from gcnasm_wait.results import Finding, Note

_MARKER: Final = re.compile(rb'# (\d+) "((?:[^"\\]|\\.)*)"')
_ESCAPE: Final = re.compile(rb"\\([0-3][0-7]{2}|.)")

_Placed = TypeVar("_Placed", Finding, Note)


def to_source_lines(findings: list[Finding], data: bytes, name: str) -> list[Finding]:
    """The findings, with each place in `data`, called `name`, moved to where its line marker says."""
    if not findings or not _MARKER.match(data):
        return findings
    markers = {
        number: match for number, line in enumerate(data.splitlines(), 1) if (match := _MARKER.match(line))
    }
    numbers = list(markers)

    def moved(item: _Placed) -> _Placed:
        if item.file != name or item.line <= numbers[0]:
            return item
        number = numbers[bisect_left(numbers, item.line) - 1]
        line, file = markers[number].groups()
        file = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if match[1][1:] else match[1], file)
        return replace(item, file=os.fsdecode(file), line=int(line) + item.line - number - 1)

    return [replace(moved(finding), notes=tuple(map(moved, finding.notes))) for finding in findings]
