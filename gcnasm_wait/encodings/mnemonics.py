"""Which mnemonics each processor has. The list itself is generated: see mnemonics.txt."""

import os
import re
from functools import cache, lru_cache
from typing import Final

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.targets import Target

ENCODING_SUFFIX: Final = regex(r"(?:_e32|_e64|_dpp|_sdwa)+$")

# Names that LLVM has retired and old sources still hold.
_ADDED: Final = {
    Feature.ADD_U32_NAMES: r"v_(add|sub|subrev)_i32",
    Feature.ADD_CO_NAMES: r"v_(addc|subb|subbrev)_u32|v_subrev_i32",
}
#: The search for the nearest name is slow, so only the first unknown names of a file get one.
_MOST_SUGGESTIONS: Final = 10


@cache
def _table() -> tuple[list[str], str]:
    """The groups of processors, and a line for each name with the groups that have it, as a mask."""
    with open(os.path.join(os.path.dirname(__file__), "mnemonics.txt"), encoding="ascii") as file:
        _, _, groups, names = file.read().split("\n", 3)
    return groups.split(), "\n" + names


@cache
def _masks() -> dict[str, int]:
    words = _table()[1].split()
    return {name: int(mask, 16) for name, mask in zip(words[::2], words[1::2], strict=True)}


@lru_cache(4096)
def _groups(name: str) -> int:
    """Searches the text of the table, which for a few names is faster than building `_masks`."""
    names = _table()[1]
    start = names.find(f"\n{name} ")
    return int(names[start + len(name) + 2 : names.index("\n", start + 1)], 16) if start >= 0 else 0


def is_mnemonic(written: str) -> bool:
    """Whether any processor has it."""
    return _groups(ENCODING_SUFFIX.sub("", written.lower())) != 0


class Mnemonics:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._complaints: dict[str, str] = {}
        self.bit = next(1 << n for n, group in enumerate(_table()[0]) if target.llvm_name in group.split(","))

    def has(self, name: str) -> bool:
        return self._has(name, _groups(name))

    def _has(self, name: str, groups: int) -> bool:
        # The assembler takes this on gfx12.0, but its operand means nothing there and LLVM ignores it.
        if name == "s_waitcnt" and not self.target.family.waitcnt:
            return False
        # LLVM writes this into every callable for gfx13, which has no such counter. It waits for nothing.
        if name == "s_wait_bvhcnt":
            groups |= _groups("s_wait_samplecnt")
        return bool(groups & self.bit) or any(
            self.target.has(feature) and re.fullmatch(pattern, name) for feature, pattern in _ADDED.items()
        )

    def names(self) -> list[str]:
        return [name for name, groups in _masks().items() if self._has(name, groups)]

    def complaint(self, name: str) -> str:
        """Why a name that the target lacks is wrong, and what may have been meant."""
        if name not in self._complaints:
            self._complaints[name] = self._complaint(name, len(self._complaints) < _MOST_SUGGESTIONS)
        return self._complaints[name]

    def _complaint(self, name: str, suggest: bool) -> str:
        from difflib import get_close_matches

        processor = self.target.processor
        if name not in _masks():
            close = get_close_matches(name, self.names(), n=1, cutoff=0.7) if suggest else []
            return f"unknown instruction '{name}'" + (f"; did you mean {close[0]}?" if close else "")
        if name.startswith("s_waitcnt") and self.has("s_wait_loadcnt"):
            return (
                f"{name} is a wait of older targets; {processor} has s_wait_loadcnt, s_wait_dscnt and so on"
            )
        if name.startswith("s_wait_") and self.has("s_waitcnt"):
            return f"{name} is a wait of newer targets; {processor} has s_waitcnt"
        return f"{processor} has no instruction '{name}'; is the target right?"
