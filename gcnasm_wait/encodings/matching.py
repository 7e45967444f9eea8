"""Whether a mnemonic matches the pattern of a row in some table.

Every mnemonic meets every row, and compiling a pattern costs as much as hundreds of matches. So a pattern
is compiled only once a mnemonic begins as one of its alternatives does.
"""

import re
from typing import Final


class _Row:
    def __init__(self, pattern: str) -> None:
        self.openings = tuple(_openings(pattern))
        self.compiled: re.Pattern[str] | None = None


_ROWS: Final[dict[str, _Row]] = {}


def matches(pattern: str, name: str) -> bool:
    """As `re.fullmatch`. A mnemonic holds no bracket or bar, so a pattern may use those only as syntax."""
    row = _ROWS.get(pattern)
    if row is None:
        row = _ROWS[pattern] = _Row(pattern)
    if not name.startswith(row.openings):
        return False
    if row.compiled is None:
        row.compiled = re.compile(pattern)
    return row.compiled.fullmatch(name) is not None


def _openings(pattern: str) -> list[str]:
    """Every match begins with one of these. For `s_(nop|wait.*)|l?ds_.*`: `s_nop`, `s_wait` and nothing."""
    found: list[str] = []
    depth = start = 0
    #: Where the plain letters of the alternative in hand end, and where the first group after them does.
    letters = group = -1
    for at, character in enumerate(pattern + "|"):
        if letters < 0 and not character.isalnum() and character != "_":
            letters = at
        depth += (character == "(") - (character == ")")
        if character == ")" and depth == 0 and group < 0:
            group = at
        elif character == "|" and depth == 0:
            head = pattern[start:letters]
            if _is_optional(pattern, letters):
                found.append(head[:-1])
            elif (
                group < 0
                or pattern[letters] != "("
                or pattern[letters + 1] == "?"
                or _is_optional(pattern, group + 1)
            ):
                found.append(head)
            else:
                found += [head + each for each in _openings(pattern[letters + 1 : group])]
            start, letters, group = at + 1, -1, -1
    return found


def _is_optional(pattern: str, after: int) -> bool:
    return pattern.startswith(("?", "*", "{"), after)
