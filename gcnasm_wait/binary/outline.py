"""Where a section's functions begin and end, and where its branches lead.

Symbols say most of it. A stripped file has none for its local functions, and a listing does not say
which symbols are functions, so there the code decides. A wrong guess loses no path: control is followed
across the start of a function, and stops only at an end that the symbol's own size states.
"""

import re
from bisect import bisect_left
from itertools import accumulate
from typing import Final

from gcnasm_wait.binary.sections import PADDING, Kind, Section, Symbol

BRANCH: Final = re.compile(r"s_(?:branch|call_|subvector_loop_|cbranch_(?!g_fork|join))")
STOPS: Final = ("s_branch", "s_endpgm", "s_setpc", "s_set_pc", "s_add_pc", "s_rfe", "s_code_end")
_RETURN: Final = re.compile(r"s_set_?pc_[bi]64 s\[30:31\]")
_DRAIN: Final = re.compile(r"s_waitcnt vmcnt\(0\) expcnt\(0\) lgkmcnt\(0\)|s_wait_loadcnt_dscnt 0x0")
_UNRESOLVED_BRANCH: Final = 0xFFFF


class Outline:
    def __init__(self, section: Section) -> None:
        self.section = section
        self._offsets = list(section.instructions)
        #: The destination of each direct branch and call. None if it is left to the linker.
        self.branches: dict[int, int | None] = {}
        self.targets = set(section.entered)
        #: The symbol that begins each function or table.
        self.starts: dict[int, Symbol] = {}
        #: The offsets at which a function is known to end.
        self.ends: set[int] = set()

    @classmethod
    def of(cls, section: Section) -> "Outline":
        outline = cls(section)
        for offset, (code, _) in section.instructions.items():
            if BRANCH.match(code):
                outline.branches[offset] = outline._destination(offset)
        outline.targets.update(target for target in outline.branches.values() if target is not None)
        outline._from_symbols()
        outline._from_gaps()
        return outline

    def _destination(self, offset: int) -> int | None:
        words, relocations = self.section.word(offset) & 0xFFFF, self.section.relocations
        if relocations and offset in relocations:
            return relocations[offset].target
        if relocations is None and words == _UNRESOLVED_BRANCH:
            return None
        return offset + 4 + 4 * ((words ^ 0x8000) - 0x8000)

    def code_end(self, start: int, end: int) -> int:
        """Where the code between two offsets ends, without the padding that no path reaches."""
        last = end - end % 4
        while last > start and self.section.word(last - 4) in PADDING and last - 4 not in self.targets:
            last -= 4
        index = bisect_left(self._offsets, last) - 1
        if index < 0 or self._offsets[index] < start:
            return last
        code, size = self.section.instructions[self._offsets[index]]
        if self._offsets[index] + size >= last and code.startswith(STOPS):
            return self._offsets[index] + size
        return end

    def stops(self, offset: int) -> bool:
        """Whether control cannot go on to the next instruction."""
        return self.section.instructions[offset][0].startswith(STOPS)

    def _falls_into(self, start: int, offset: int) -> bool:
        end = self.code_end(start, offset)
        index = bisect_left(self._offsets, end) - 1
        return end > start and (index < 0 or not self.stops(self._offsets[index]))

    def _opens_with_drain(self, offset: int) -> bool:
        return _DRAIN.fullmatch(self.section.instructions.get(offset, ("", 0))[0]) is not None

    def _from_symbols(self) -> None:
        untyped = []
        for symbol in self.section.symbols:
            if symbol.kind == Kind.UNTYPED:
                untyped.append(symbol)
            elif (symbol.kind != Kind.LABEL or symbol.is_global) and symbol.offset % 4 == 0:
                self.starts.setdefault(symbol.offset, symbol)
        previous = 0
        found: dict[int, Symbol] = {}
        for symbol, crossed in zip(untyped, self._crossed([each.offset for each in untyped]), strict=True):
            offset = symbol.offset
            if not crossed and (self._opens_with_drain(offset) or not self._falls_into(previous, offset)):
                previous = offset
                found.setdefault(offset, symbol)
        bounds = sorted({*found, *self.starts, len(self.section.data)})
        for offset, symbol in found.items():
            end = bounds[bisect_left(bounds, offset) + 1]
            self.starts.setdefault(offset, symbol._replace(kind=self._kind(offset, end)))

    def _crossed(self, offsets: list[int]) -> list[bool]:
        """For each of some ascending offsets, whether a branch joins the code before it to the rest."""
        steps = [0] * (len(offsets) + 1)
        for origin, target in self.branches.items():
            if target is not None and not self.section.instructions[origin][0].startswith("s_call"):
                steps[bisect_left(offsets, min(origin, target) + 1)] += 1
                steps[bisect_left(offsets, max(origin, target) + 1)] -= 1
        return [count > 0 for count in accumulate(steps[:-1])]

    def _kind(self, start: int, end: int) -> Kind:
        inside = self._offsets[bisect_left(self._offsets, start) : bisect_left(self._offsets, end)]
        codes = [self.section.instructions[offset][0] for offset in inside]
        returns, drains = any(map(_RETURN.fullmatch, codes)), self._opens_with_drain(start)
        if "s_endpgm" in codes and not (returns and drains):
            return Kind.KERNEL
        return Kind.FUNCTION if returns or drains else Kind.LABEL

    def _from_gaps(self) -> None:
        """Find the functions in the bytes that no symbol covers."""
        size = len(self.section.data)
        named = sorted(self.starts)
        gaps = [(0, named[0] if named else size)]
        for start, following in zip(named, [*named[1:], size], strict=False):
            symbol = self.starts[start]
            end = start + symbol.size + -symbol.size % 4
            if symbol.size and end <= following:
                # A shader returns to its epilog by a branch to its end, where the padding begins.
                padded = end < following and self.section.word(end) in PADDING
                if symbol.kind != Kind.DATA and self._skip_padding(end + 4 * padded, following) == following:
                    self.ends.add(end)
                else:
                    gaps.append((end, following))
        labels = {each.offset: each.name for each in self.section.symbols if each.kind >= Kind.LABEL}
        for start, end in gaps:
            start = self._skip_padding(start, end)
            inside = self._offsets[bisect_left(self._offsets, start + 1) : bisect_left(self._offsets, end)]
            openings = {offset for offset in inside if self._opens_with_drain(offset)}
            candidates = sorted(openings | self._nameless_kernels(inside, end, labels))
            found = [start] if start < end else []
            for offset, crossed in zip(candidates, self._crossed(candidates), strict=True):
                if not crossed and not self._falls_into(found[-1], offset):
                    found.append(offset)
            for offset, following in zip(found, [*found[1:], end], strict=False):
                name = labels.get(offset, f"{self.section.name}+{offset:#x}")
                self.starts[offset] = Symbol(offset, self._kind(offset, following), name)

    def _nameless_kernels(self, inside: list[int], end: int, labels: dict[int, str]) -> set[int]:
        """Unlabelled code behind a jump or an end, with an `s_endpgm` to come: a stripped kernel."""
        codes, offsets = self.section.instructions, self._offsets
        last = max((offset for offset in inside if codes[offset][0] == "s_endpgm"), default=-1)
        before = [offsets[max(bisect_left(offsets, inside[0]) - 1, 0)]] if inside else []
        after_stops = (at + codes[at][1] for at in before + inside if at < last and self.stops(at))
        starts = {self._skip_padding(offset, end) for offset in after_stops}
        return {offset for offset in starts if offset <= last and offset not in labels}

    def _skip_padding(self, start: int, end: int) -> int:
        while start + 4 <= end and self.section.word(start) in PADDING and start not in self.targets:
            start += 4
        return start if start + 4 <= end else end
