"""What a register holds across a group of waves, and operations on all their lanes at once."""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Final, NamedTuple

from gcnasm_wait.lds.bits import EXACT, MUL, SCALING, WORD, Bits, choose, combine, scale
from gcnasm_wait.lds.terms import Scalar, bits_of

_TO_DIGITS: Final = bytes.maketrans(b"\0\1", b"01")
_FROM_DIGITS: Final = bytes.maketrans(b"01", b"\0\1")
#: Exec changes far less often than it is read.
_RECENT_MASKS: Final = 64


class PerWave(NamedTuple):
    """The waves differ, but the lanes of each agree."""

    values: tuple[Scalar, ...]


class Lanes(NamedTuple):
    """A word for each lane of each wave, packed as `bits` describes."""

    bits: int
    unknown: int


Uniform = Scalar | PerWave
Value = Uniform | Lanes


class Guarded(NamedTuple):
    """A VGPR written under a partial exec: `value` in the lanes of `mask`, and `anywhere` in all."""

    mask: tuple[Uniform, ...]
    value: Value
    anywhere: Lanes


Held = Value | Guarded
#: By the number of the register. Nothing is known of one that is absent.
Registers = dict[int, Held]


def per_wave(values: Iterable[Scalar]) -> Uniform:
    every = tuple(values)
    return every[0] if every.count(every[0]) == len(every) else PerWave(every)


class Layout:
    """The lanes of so many waves."""

    def __init__(self, waves: int, wave_size: int) -> None:
        self.waves = waves
        self.wave_size = wave_size
        self.count = waves * wave_size
        self._words = struct.Struct(f"<{self.count}Q")
        self.ones = self.pack([1] * self.count)
        self.full = self.ones * WORD
        self.unknown = Lanes(0, self.full)
        self.lane_numbers = Lanes(self.pack([*range(wave_size)] * waves), 0)

    def pack(self, words: Iterable[int]) -> int:
        return int.from_bytes(self._words.pack(*words), "little")

    def unpack(self, packed: int) -> tuple[int, ...]:
        return self._words.unpack(packed.to_bytes(8 * self.count, "little"))

    def by_wave(self, packed: int) -> list[bytes]:
        data, size = packed.to_bytes(8 * self.count, "little"), 8 * self.wave_size
        return [data[start : start + size] for start in range(0, len(data), size)]

    def each(self, value: Uniform) -> tuple[Scalar, ...]:
        return value.values if isinstance(value, PerWave) else (value,) * self.waves

    def lanes(self, value: Held) -> Lanes:
        if isinstance(value, Lanes):
            return value
        if isinstance(value, Guarded):
            return value.anywhere
        if isinstance(value, PerWave):
            bits, unknown = zip(*map(bits_of, value.values), strict=True)
            return Lanes(self._repeat(bits), self._repeat(unknown))
        word = bits_of(value)
        return Lanes(word[0] * self.ones, word[1] * self.ones)

    def apply(self, operation: str, a: Value, b: Value) -> Lanes:
        if operation not in SCALING:
            return Lanes(*combine(operation, self.lanes(a), self.lanes(b), self.ones, self.full))
        if operation == MUL and isinstance(a, int):
            return Lanes(*scale(operation, self.lanes(b), a, self.ones, self.full))
        if isinstance(b, int):
            return Lanes(*scale(operation, self.lanes(a), b, self.ones, self.full))
        return self.call(EXACT[operation], (a, b))

    def call(self, compute: Callable[..., int], values: Sequence[Value]) -> Lanes:
        """Lane by lane, which is far slower than `apply`."""
        arguments = [self.lanes(value) for value in values]
        doubt = 0
        for argument in arguments:
            doubt |= argument.unknown
        unknown = (doubt + self.full >> 32 & self.ones) * WORD
        if unknown == self.full:
            return self.unknown
        results = self.pack(map(compute, *[self.unpack(argument.bits) for argument in arguments]))
        return Lanes(results & (self.full ^ unknown), unknown)

    def select(self, condition: Lanes, chosen: Held, other: Held) -> Lanes:
        """`condition` is 0 or 1 in each lane."""
        mask = condition.bits * WORD, condition.unknown * WORD
        return Lanes(*choose(mask, self.lanes(chosen), self.lanes(other)))

    def masks(self, mask: Sequence[Uniform]) -> tuple[Bits, ...]:
        """Each wave's lane mask, from the one or two registers that hold it."""
        return _masks(self, *mask)

    def spread(self, mask: Sequence[Uniform]) -> Lanes:
        """Each lane's bit of a lane mask."""
        return _spread(self, self.masks(mask))

    def gather(self, packed: int, half: int) -> list[int]:
        """For each wave, 32 lanes' zeros and ones as a word."""
        digits = packed.to_bytes(8 * self.count, "little")[::8].translate(_TO_DIGITS)
        return [int(digits[at : at + 32][::-1], 2) for at in range(32 * half, self.count, self.wave_size)]

    def _repeat(self, words: Sequence[int]) -> int:
        return int.from_bytes(
            b"".join([word.to_bytes(8, "little") * self.wave_size for word in words]), "little"
        )


layout_of: Final = cache(Layout)


@lru_cache(maxsize=_RECENT_MASKS)
def _masks(layout: Layout, low: Uniform, high: Uniform = 0) -> tuple[Bits, ...]:
    halves = zip(map(bits_of, layout.each(low)), map(bits_of, layout.each(high)), strict=True)
    return tuple([(a | b << 32, c | d << 32) for (a, c), (b, d) in halves])


@lru_cache(maxsize=_RECENT_MASKS)
def _spread(layout: Layout, masks: tuple[Bits, ...]) -> Lanes:
    packed = []
    for words in zip(*masks, strict=True):
        digits = "".join([f"{word:0{layout.wave_size}b}"[::-1] for word in words])
        data = bytearray(8 * layout.count)
        data[::8] = digits.encode().translate(_FROM_DIGITS)
        packed.append(int.from_bytes(data, "little"))
    return Lanes(*packed)
