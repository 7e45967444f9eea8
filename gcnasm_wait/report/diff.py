"""A unified diff that `patch -p1` and `git apply` take.

It works on bytes and ends lines at LF alone, as those tools do, so any encoding and any line end
survive. What changed is known from the edits, so nothing is searched for.
"""

import io
import os
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Final, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.report.paths import from_working_directory
from gcnasm_wait.results import TextEdit

_CONTEXT: Final = 3

#: The number that a line had in the input, or -1 if it is new; and its text.
_Line = tuple[int, str]


class _Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def format_diff(name: str, text: str, passes: list[list[TextEdit]], encoding: str = "utf-8") -> bytes:
    """The patch that makes some passes of sorted edits to a text, which is empty if they change nothing."""
    edited: list[_Line] = list(enumerate(textio.Lines(text)))
    old, old_starts = _encoded(edited, encoding)
    for edits in passes:
        edited = _after(edited, edits)
    new, new_starts = _encoded(edited, encoding)
    kept = ((old_starts[origin], new_starts[at]) for at, (origin, _) in enumerate(edited) if origin >= 0)
    hunks: list[list[_Change]] = []
    for change in _changes(kept, old, new):
        if hunks and change.old_start - hunks[-1][-1].old_end <= 2 * _CONTEXT:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    if not hunks:
        return b""
    path = os.fsencode(from_working_directory(name).lstrip("/"))
    patch = [b"--- %s\n+++ %s\n" % (_header_name(b"a/" + path), _header_name(b"b/" + path))]
    for hunk in hunks:
        patch += _hunk_lines(hunk, old, new)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in patch
    )


def _after(lines: list[_Line], edits: list[TextEdit]) -> list[_Line]:
    """The lines after one pass. One that an edit writes again as it was counts as kept."""
    result: list[_Line] = []
    done = 0
    for edit in edits:
        result += lines[done : edit.line - 1]
        done = edit.end_line - 1
        first = lines[edit.line - 1 : done][:1]
        for text in textio.Lines(edit.text):
            result.append(first.pop() if first and first[0][1] == text else (-1, text))
    return result + lines[done:]


def _encoded(lines: list[_Line], encoding: str) -> tuple[list[bytes], Sequence[int]]:
    """The bytes, cut into lines as `patch` cuts them; and the offset at which each of `lines` begins."""
    stream = io.BytesIO()
    starts = _starts(stream.write(textio.encode(line, encoding)) for _, line in lines)
    stream.seek(0)
    return stream.readlines(), starts


def _starts(sizes: Iterable[int]) -> Sequence[int]:
    return array("Q", accumulate(sizes, initial=0))


def _changes(kept: Iterable[tuple[int, int]], old: list[bytes], new: list[bytes]) -> Iterator[_Change]:
    """All that lies between the kept lines, which are given by their offsets in bytes before and after.

    To `patch`, a lone CR or UTF-16 may join a kept line to a changed one, so each pair is compared.
    """
    old_starts, new_starts = _starts(map(len, old)), _starts(map(len, new))
    pairs = ((bisect_right(old_starts, a) - 1, bisect_right(new_starts, b) - 1) for a, b in kept)
    old_done = new_done = 0
    for i, j in chain(pairs, [(len(old), len(new))]):
        if i >= old_done and j >= new_done and old[i : i + 1] == new[j : j + 1]:
            if old[old_done:i] != new[new_done:j]:
                yield _Change(old_done, i, new_done, j)
            old_done, new_done = i + 1, j + 1


def _hunk_lines(hunk: list[_Change], old: list[bytes], new: list[bytes]) -> list[bytes]:
    first, last = hunk[0], hunk[-1]
    lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
    done = first.old_start - lead
    spans = _span(done, last.old_end + trail), _span(first.new_start - lead, last.new_end + trail)
    lines = [b"@@ -%s +%s @@\n" % spans]
    for change in hunk:
        lines += [b" " + line for line in old[done : change.old_start]]
        lines += [b"-" + line for line in old[change.old_start : change.old_end]]
        lines += [b"+" + line for line in new[change.new_start : change.new_end]]
        done = change.old_end
    return lines + [b" " + line for line in old[done : done + trail]]


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _header_name(path: bytes) -> bytes:
    awkward = {byte for byte in path if byte < 32 or byte in b'"\\'}
    if awkward:
        return b'"%s"' % b"".join(b"\\%03o" % byte if byte in awkward else bytes([byte]) for byte in path)
    return path + b"\t" if b" " in path else path
