"""Counter wait instructions: every spelling to counts, and counts to the fewest instructions.

Source: what llvm-mc 22 accepts and encodes. The tests round-trip each layout through it.
"""

from functools import cache
from typing import Final

from gcnasm_wait.encodings.counters import COUNTER_COUNT, COUNTER_NAMED, LDS, LOAD, STORE, Counters, Counts
from gcnasm_wait.encodings.immediates import Evaluate, split_fields
from gcnasm_wait.encodings.targets import Target

#: Each counter's bits in an immediate. They need not be neighbours: gfx9 widened vmcnt by bits 14 and 15.
_Layout = dict[int, int]
_PAIRED: Final[dict[str, _Layout]] = {
    "s_wait_loadcnt_dscnt": {LOAD: 0x3F00, LDS: 0x3F},
    "s_wait_storecnt_dscnt": {STORE: 0x3F00, LDS: 0x3F},
}
_OLD_NAMES: Final = ("vmcnt", "vscnt", "expcnt", "lgkmcnt")
_WITH_REGISTER: Final = {f"s_waitcnt_{name}": COUNTER_NAMED[name] for name in _OLD_NAMES}
_SINGLE: Final = {
    f"s_wait_{name}cnt": COUNTER_NAMED[f"{name}cnt"]
    for name in ("load", "store", "exp", "ds", "sample", "bvh", "km", "async", "tensor", "x")
}


class Waits:
    """Reads and writes the waits of one target."""

    def __init__(self, target: Target, counters: Counters) -> None:
        self.counters = counters
        #: That of `s_waitcnt`. Empty where the counters are split.
        self.layout: _Layout = {COUNTER_NAMED[name]: bits for name, bits in target.family.waitcnt.items()}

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
        return _pack(counts, self.layout)

    def immediate(self, mnemonic: str, counts: Counts) -> int:
        """The number that any wait takes, given a count for each of its fields."""
        layout = self.layout if mnemonic == "s_waitcnt" else _PAIRED.get(mnemonic)
        return counts[self.fields(mnemonic)[0]] if layout is None else _pack(counts, layout)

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
        if mnemonic in _SINGLE:
            return self.counters.largest[_SINGLE[mnemonic]] > 0
        return mnemonic in ("s_waitcnt", "s_waitcnt_vscnt") or mnemonic in _PAIRED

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
                value = _pack({counter: left.pop(counter) for counter in layout}, layout)
                written.append((mnemonic, f"{value:#x}"))
        written += [(name, f"{left[counter]:#x}") for name, counter in _SINGLE.items() if counter in left]
        return written


@cache
def _places(bits: int) -> list[tuple[int, int]]:
    """Each bit's place in a count, with its place in the immediate."""
    return list(enumerate(place for place in range(16) if bits >> place & 1))


def _pack(counts: Counts, layout: _Layout) -> int:
    """A counter that is absent gets all its bits set."""
    return sum((counts.get(c, -1) >> low & 1) << high for c in layout for low, high in _places(layout[c]))


def _unpack(value: int, layout: _Layout) -> Counts:
    return {c: sum((value >> high & 1) << low for low, high in _places(layout[c])) for c in layout}
