"""Counter wait instructions: every spelling to counts, and counts to the fewest instructions.

Source: what llvm-mc 22 accepts and encodes. The tests round-trip each layout through it.
"""

from typing import Final

from gcnasm_wait.encodings.counters import (
    ASYNC,
    BVH,
    COUNTER_COUNT,
    EXP,
    KM,
    LDS,
    LOAD,
    SAMPLE,
    STORE,
    TENSOR,
    Counters,
    Counts,
    X,
)
from gcnasm_wait.encodings.immediates import Evaluate, split_fields
from gcnasm_wait.encodings.targets import Target

# Where a counter lies in an immediate: first bit and width of each piece, low piece first.
_Layout = dict[int, tuple[tuple[int, int], ...]]
_WAITCNT: Final[dict[str, _Layout]] = {
    "gfx6-gfx8": {LOAD: ((0, 4),), EXP: ((4, 3),), LDS: ((8, 4),)},
    "gfx9-gfx950": {LOAD: ((0, 4), (14, 2)), EXP: ((4, 3),), LDS: ((8, 4),)},
    "gfx10.1-gfx10.3": {LOAD: ((0, 4), (14, 2)), EXP: ((4, 3),), LDS: ((8, 6),)},
    "gfx11-gfx11.5": {LOAD: ((10, 6),), EXP: ((0, 3),), LDS: ((4, 6),)},
}
_PAIRED: Final[dict[str, _Layout]] = {
    "s_wait_loadcnt_dscnt": {LOAD: ((8, 6),), LDS: ((0, 6),)},
    "s_wait_storecnt_dscnt": {STORE: ((8, 6),), LDS: ((0, 6),)},
}
_SINGLE: Final = {
    "s_wait_loadcnt": LOAD,
    "s_wait_storecnt": STORE,
    "s_wait_expcnt": EXP,
    "s_wait_dscnt": LDS,
    "s_wait_samplecnt": SAMPLE,
    "s_wait_bvhcnt": BVH,
    "s_wait_kmcnt": KM,
    "s_wait_asynccnt": ASYNC,
    "s_wait_tensorcnt": TENSOR,
    "s_wait_xcnt": X,
}
_WITH_REGISTER: Final = {
    "s_waitcnt_vmcnt": LOAD,
    "s_waitcnt_vscnt": STORE,
    "s_waitcnt_expcnt": EXP,
    "s_waitcnt_lgkmcnt": LDS,
}


class Waits:
    """Reads and writes the waits of one target."""

    __slots__ = ("counters", "layout")

    def __init__(self, target: Target, counters: Counters) -> None:
        self.counters = counters
        #: That of `s_waitcnt`. Empty where the counters are split.
        self.layout: _Layout = next((layout for among, layout in _WAITCNT.items() if target.among(among)), {})

    def drain(self) -> Counts:
        return {counter: 0 for counter in range(COUNTER_COUNT) if self.counters.largest[counter]}

    def decode(self, mnemonic: str, operands: str, evaluate: Evaluate) -> Counts:
        """Raises ValueError for an operand that the assembler would refuse."""
        if mnemonic == "s_wait_idle":
            return self.drain()
        if not operands:
            raise ValueError(f"{mnemonic} needs an operand")
        if mnemonic == "s_waitcnt":
            counts = self._named(operands, evaluate) or _unpack(evaluate(operands), self.layout)
        elif mnemonic in _PAIRED:
            counts = _unpack(evaluate(operands), _PAIRED[mnemonic])
        elif mnemonic in _SINGLE:
            counts = {_SINGLE[mnemonic]: evaluate(operands) & 0xFFFF}
        else:
            register, *count = operands.replace(",", " ", 1).split(None, 1)
            if not count:
                raise ValueError(f"{mnemonic} needs a register and a count, as in 'null, 0'")
            # Any other register adds its run-time value to the count.
            counts = {_WITH_REGISTER[mnemonic]: evaluate(count[0]) & 0xFFFF} if register == "null" else {}
        return {c: count for c, count in counts.items() if count < self.counters.largest[c]}

    def _named(self, operands: str, evaluate: Evaluate) -> Counts:
        known = {self.counters.names[counter]: counter for counter in self.layout}
        counts: Counts = {}
        for written, argument in split_fields(operands):
            name = written.removesuffix("_sat")
            if name not in known:
                raise ValueError(f"s_waitcnt takes {', '.join(known)}, not '{written}'")
            count, largest = evaluate(argument), self.counters.largest[known[name]]
            if not 0 <= count <= largest:
                if name == written:
                    raise ValueError(f"{name} takes 0 to {largest} on this target, not {count}")
                count = largest
            counts[known[name]] = count  # of a repeated field, the last counts
        return counts

    def number(self, counts: Counts) -> int:
        """The immediate of an `s_waitcnt`."""
        value = 0
        for counter, pieces in self.layout.items():
            count = counts.get(counter, -1)
            for first, width in pieces:
                value |= (count & (1 << width) - 1) << first
                count >>= width
        return value

    def fields(self, mnemonic: str) -> tuple[int, ...]:
        """The counters that an instruction can name."""
        if mnemonic == "s_waitcnt":
            return tuple(self.layout)
        if mnemonic in _PAIRED:
            return tuple(_PAIRED[mnemonic])
        counter = _SINGLE.get(mnemonic, _WITH_REGISTER.get(mnemonic))
        return () if counter is None else (counter,)

    def is_usual(self, mnemonic: str) -> bool:
        """Whether `encode` can write this instruction."""
        return mnemonic in ("s_waitcnt", "s_waitcnt_vscnt") or mnemonic in _PAIRED or mnemonic in _SINGLE

    def encode(self, counts: Counts) -> list[tuple[str, str]]:
        """The mnemonics and operands of the fewest instructions that wait for `counts`."""
        left = dict(sorted(counts.items()))
        written: list[tuple[str, str]] = []
        if self.layout:
            stores = left.pop(STORE, None)
            if left:
                written.append(("s_waitcnt", self.counters.describe(left)))
            if stores is not None:
                written.append(("s_waitcnt_vscnt", f"null, {stores:#x}"))
            return written
        for mnemonic, layout in _PAIRED.items():
            if all(counter in left for counter in layout):
                value = sum(left.pop(counter) << pieces[0][0] for counter, pieces in layout.items())
                written.append((mnemonic, f"{value:#x}"))
        written += [(name, f"{left[counter]:#x}") for name, counter in _SINGLE.items() if counter in left]
        return written


def _unpack(value: int, layout: _Layout) -> Counts:
    counts: Counts = {}
    for counter, pieces in layout.items():
        counts[counter] = done = 0
        for first, width in pieces:
            counts[counter] |= (value >> first & (1 << width) - 1) << done
            done += width
    return counts
