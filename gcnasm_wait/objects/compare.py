"""Whether two objects are one program but for their waits."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import zip_longest
from typing import Final

from gcnasm_wait.binary.outline import BRANCH
from gcnasm_wait.binary.sections import Kind
from gcnasm_wait.objects.destinations import Destinations
from gcnasm_wait.objects.steps import Contents, Patch, Spot, Step

_OWN_WAITS: Final = re.compile(r" wait_\w+:\d+")
_NUMBERS: Final = re.compile(r"(?<= )(?:lit(?:64)?\()?-?(?:0x[0-9a-f]+|\d+)\b\)?| offset:\S+")
_RELATIVE_DATA: Final = ("REL32", "REL64")
#: Kernels start at multiples of this, and firmware that preloads arguments enters this far in.
_KERNEL_ALIGNMENT: Final = 256
#: From gfx11, bytes 44 and 45 of a descriptor hold a prefetch hint that may be computed from the code's size.
_PREFETCH_SIZE: Final = 44, 0xFF0


def differences(old: Contents, new: Contents) -> Iterator[str]:
    """Each is a clause, at a place in `old`. Only the first is sure to make sense."""
    if old.names != new.names or old.code.keys() != new.code.keys():
        yield "the sections are not the same"
        return
    comparison = _Comparison(old, new)
    for number in old.code:
        yield from comparison.code(number)
    yield from comparison.entries()
    for number in old.data:
        yield from comparison.data(number)


class _Comparison:
    def __init__(self, old: Contents, new: Contents) -> None:
        self.old, self.new = old, new
        #: For each section of code, the new offsets of the labels at each old one.
        self.moves: dict[int, dict[int, set[int]]] = {number: {} for number in old.code}
        for name, (number, offset) in old.symbols.items():
            if number in self.moves and name in new.symbols:
                self.moves[number].setdefault(offset, set()).add(new.symbols[name][1])

    def code(self, number: int) -> Iterator[str]:
        old, new = self.old, self.new
        before, after = Destinations(old, number).find(), Destinations(new, number).find()
        pairs: list[tuple[Step, Step]] = []
        for index, (was, now) in enumerate(zip_longest(old.steps[number], new.steps[number])):
            if was is None:
                yield f"'{now.text}' was added at the end of {old.names[number]}"
            elif now is None:
                yield f"'{was.text}' at {old.where(number, was.offset)} was lost"
            elif self._is_same(number, was, now, index in before.counted and index in after.counted):
                pairs.append((was, now))
            else:
                change = "refers to something else" if was.text == now.text else f"became '{now.text}'"
                yield f"'{was.text}' at {old.where(number, was.offset)} {change}"
        for index, (was, _) in enumerate(pairs):
            if before.places.get(index) != after.places.get(index):
                what = "branch target" if BRANCH.match(was.text) else "PC-relative address"
                yield f"the {what} of '{was.text}' at {old.where(number, was.offset)} moved"

    def _is_same(self, number: int, was: Step, now: Step, is_counted: bool) -> bool:
        had, has = self.old.patch_in(number, was), self.new.patch_in(number, now)
        if had or has:
            if not (had and has and had[1][:2] == has[1][:2]):
                return False
            if not is_counted and _aim(self.old, had[1]) != _aim(self.new, has[1]):
                return False
        if was.data == now.data:
            return True
        if is_counted or had:
            return _NUMBERS.sub("", was.text) == _NUMBERS.sub("", now.text)
        if " wait_" in was.text + now.text:
            return _OWN_WAITS.sub("", was.text) == _OWN_WAITS.sub("", now.text)
        return len(was.data) == len(now.data) and self._first_change(was.data, now.data) is None

    def _first_change(self, was: bytes, now: bytes) -> int | None:
        """The offset of the first word that differs, and neither is a distance nor holds two short ones."""
        if was == now:
            return None
        for at in range(0, len(was), 4):
            a, b = was[at : at + 4], now[at : at + 4]
            if not self._is_kept(a, b) and not (self._is_kept(a[:2], b[:2]) and self._is_kept(a[2:], b[2:])):
                return at
        return None

    def _is_kept(self, was: bytes, now: bytes) -> bool:
        """Whether it is unchanged, or is the distance between the same two labels, in bytes or words."""
        had, has = (int.from_bytes(data, "little", signed=True) for data in (was, now))
        return had == has or any(
            moved + has * unit in moves.get(offset + had * unit, ())
            for unit in (1, 4)
            for moves in self.moves.values()
            for offset, places in moves.items()
            for moved in places
        )

    def entries(self) -> Iterator[str]:
        old, new = self.old, self.new
        for name, symbol in old.symbols.items():
            if not name.startswith(".L"):
                if name not in new.symbols or old.place(*symbol) != new.place(*new.symbols[name]):
                    yield f"the symbol {name} moved"
        for number, section in old.code.items():
            for kernel in section.symbols:
                if kernel.kind == Kind.KERNEL and kernel.descriptor and kernel.name in new.symbols:
                    was, now = old.symbols[kernel.name][1], new.symbols[kernel.name][1]
                    if was % _KERNEL_ALIGNMENT == 0 and now % _KERNEL_ALIGNMENT:
                        yield f"the kernel {kernel.name} lost its alignment: put '.p2align 8' ahead of it"
                    preloads = kernel.descriptor.get("user_sgpr_kernarg_preload_length")
                    body = old.place(number, was + _KERNEL_ALIGNMENT)
                    if preloads and body != new.place(number, now + _KERNEL_ALIGNMENT):
                        yield f"the entry behind the preload header of {kernel.name} moved"

    def data(self, number: int) -> Iterator[str]:
        if len(self.old.data[number]) != len(self.new.data[number]):
            yield f"the size of {self.old.names[number]} changed"
            return
        (was, had), (now, has) = _data(self.old, number), _data(self.new, number)
        at = min((each[0] for each in had ^ has), default=self._first_change(was, now))
        if at is not None:
            yield f"the data at {self.old.where(number, at)} changed"


def _aim(contents: Contents, patch: Patch) -> Spot:
    return contents.place(patch.base, patch.offset)


def _data(contents: Contents, number: int) -> tuple[bytes, set[tuple[int, str, Spot]]]:
    """The bytes of a section without addends and hints, and where its relocations lead."""
    data, aims = bytearray(contents.data[number]), set()
    tables = sorted({0, *(offset for section, offset in contents.symbols.values() if section == number)})
    for (section, at), patch in contents.patches.items():
        if section == number:
            data[at : at + 4] = bytes(4)
            # `.long case - table` has the entry's own offset in its addend, and a descriptor's pointer too.
            lead = at - tables[bisect_right(tables, at) - 1] if patch.kind in _RELATIVE_DATA else 0
            aims.add((at, patch.kind, contents.place(patch.base, patch.offset - lead)))
    offset, mask = _PREFETCH_SIZE
    for name, (section, at) in contents.symbols.items():
        if section == number and name.endswith(".kd") and at + offset + 2 <= len(data):
            field = slice(at + offset, at + offset + 2)
            data[field] = (int.from_bytes(data[field], "little") & ~mask).to_bytes(2, "little")
    return bytes(data), aims
