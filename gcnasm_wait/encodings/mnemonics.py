"""Which mnemonics each processor has. The list itself is generated: see mnemonics.txt."""

import os
import re
from functools import cache, lru_cache
from typing import Final

from gcnasm_wait.encodings.targets import Target

ENCODING_SUFFIX: Final = re.compile(r"(?:_e32|_e64|_dpp|_sdwa)+$")

# Names that LLVM has retired and old sources still hold.
_ADDED: Final = {
    "gfx8": r"v_(add|sub|subrev)_i32",
    "gfx9-gfx950": r"v_(addc|subb|subbrev)_u32|v_subrev_i32",
}
# The assembler takes this on gfx12.0, but its operand means nothing there and LLVM gives it no credit.
_REFUSED: Final = {"gfx12-": "s_waitcnt"}


@cache
def _table() -> tuple[list[str], str]:
    """The groups of processors, and a line for each name with the groups that have it, as a mask."""
    with open(os.path.join(os.path.dirname(__file__), "mnemonics.txt"), encoding="ascii") as file:
        _, _, groups, names = file.read().split("\n", 3)
    return groups.split(), "\n" + names


@lru_cache(4096)
def _groups(name: str) -> int:
    """Searches the text of the table, which is faster than building a set from it."""
    names = _table()[1]
    start = names.find(f"\n{name} ")
    return int(names[start + len(name) + 2 : names.index("\n", start + 1)], 16) if start >= 0 else 0


class Mnemonics:
    __slots__ = ("bit", "target")

    def __init__(self, target: Target) -> None:
        self.target = target
        self.bit = next(1 << n for n, group in enumerate(_table()[0]) if target.processor in group.split(","))

    def has(self, name: str) -> bool:
        if any(name == refused and self.target.among(among) for among, refused in _REFUSED.items()):
            return False
        return bool(_groups(name) & self.bit) or any(
            self.target.among(among) and re.fullmatch(pattern, name) for among, pattern in _ADDED.items()
        )

    def names(self) -> list[str]:
        return [name for name in _table()[1].split()[::2] if self.has(name)]

    def complaint(self, name: str) -> str:
        """Why a name that the target lacks is wrong, and what may have been meant."""
        from difflib import get_close_matches

        processor = self.target.processor
        if not _groups(name):
            close = get_close_matches(name, self.names(), n=1, cutoff=0.7)
            return f"unknown instruction '{name}'" + (f"; did you mean {close[0]}?" if close else "")
        if name.startswith("s_waitcnt") and self.has("s_wait_loadcnt"):
            return (
                f"{name} is a wait of older targets; {processor} has s_wait_loadcnt, s_wait_dscnt and so on"
            )
        if name.startswith("s_wait_") and self.has("s_waitcnt"):
            return f"{name} is a wait of newer targets; {processor} has s_waitcnt"
        return f"{processor} has no instruction '{name}'; is the target right?"
