"""A unified diff that `patch -p1` and `git apply` take.

It works on bytes and ends lines at LF alone, as those tools do, so any encoding and any line end
survive. Repairs are small and scattered through code that repeats itself, where difflib takes
quadratic time. Here each difference ends at the nearest line that both sides share, which is linear.
"""

import io
import os
from collections.abc import Iterator
from typing import Final, NamedTuple

from gcnasm_wait.report.paths import from_working_directory

_CONTEXT: Final = 3


class _Change(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def format_diff(name: str, before: bytes, after: bytes) -> bytes:
    """The patch from `before` to `after`, which is empty if they are the same."""
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    hunks: list[list[_Change]] = []
    for change in _changes(old, new):
        if hunks and change.old_start - hunks[-1][-1].old_end <= 2 * _CONTEXT:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    if not hunks:
        return b""
    path = os.fsencode(from_working_directory(name).lstrip("/"))
    lines = [b"--- %s\n+++ %s\n" % (_header_name(b"a/" + path), _header_name(b"b/" + path))]
    for hunk in hunks:
        lines += _hunk_lines(hunk, old, new)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )


def _changes(old: list[bytes], new: list[bytes]) -> Iterator[_Change]:
    i = j = 0
    while i < len(old) or j < len(new):
        if i < len(old) and j < len(new) and old[i] == new[j]:
            i += 1
            j += 1
        else:
            old_end, new_end = _next_shared(old, new, i, j)
            yield _Change(i, old_end, j, new_end)
            i, j = old_end, new_end


def _next_shared(old: list[bytes], new: list[bytes], i: int, j: int) -> tuple[int, int]:
    """The nearest equal pair from `old[i]` and `new[j]` on. An insertion wins a tie."""
    old_seen: dict[bytes, int] = {}
    new_seen: dict[bytes, int] = {}
    while i < len(old) or j < len(new):
        if i < len(old):
            old_seen.setdefault(old[i], i)
        if j < len(new):
            if new[j] in old_seen:
                return old_seen[new[j]], j
            new_seen.setdefault(new[j], j)
        if i < len(old) and old[i] in new_seen:
            return i, new_seen[old[i]]
        i += 1
        j += 1
    return len(old), len(new)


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
