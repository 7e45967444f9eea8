"""Sets of 32-bit values: intervals, with the bits that are known to be clear or set.

`s8 is neither 0 nor 5` is the intervals 1 to 4 and 6 to 0xffffffff. A signed comparison gives intervals
too, since the negative numbers are just those from 0x80000000 up. Every operation may return more values
than are exact, and never fewer.
"""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from typing import Final

from mypy_extensions import i64

LIMIT: Final = 1 << 32
MASK: Final = LIMIT - 1
SIGN: Final = 1 << 31
#: A set that its intervals or its bits hold to this many values is listed, and so is exact.
_FEW: Final = 16
_MOST_INTERVALS: Final = 16
#: The copies of a block ask the same questions.
_CACHED: Final = 4096


class Range:
    __slots__ = ("bounds", "digest", "ones", "outside", "zeros")

    def __init__(self, bounds: tuple[int, ...], zeros: int = 0, ones: int = 0) -> None:
        #: In ascending order: the first value of each interval, then the first one after it.
        self.bounds: Final = bounds
        self.zeros: Final = zeros
        self.ones: Final = ones
        self.digest: Final[i64] = hash((bounds, zeros, ones))
        #: Its `complement`, once that has been asked for.
        self.outside: Range | None = None

    def __hash__(self) -> int:
        return self.digest

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Range) or self.digest != other.digest:
            return False
        return self.zeros == other.zeros and self.ones == other.ones and self.bounds == other.bounds


ANY: Final = Range((0, LIMIT))
EMPTY: Final = Range(())


def signed(value: int, bits: int) -> int:
    """An unsigned number of that width, read as two's complement."""
    return value - (value >> bits - 1 << bits)


@lru_cache(_CACHED)
def exactly(value: int) -> Range:
    return Range((value, value + 1), MASK & ~value, value)


def between(low: int, high: int) -> Range:
    """From `low` to `high`, both included. The interval may wrap around."""
    if high - low >= MASK:
        return ANY
    if 0 <= low <= high <= MASK:
        return _tidy((low, high + 1), 0, 0)
    return shifted(_tidy((0, high - low + 1), 0, 0), low) if low <= high else EMPTY


def listed(values: list[int]) -> Range:
    bounds: list[int] = []
    zeros = ones = MASK
    for value in sorted(set(values)):
        zeros, ones = zeros & ~value, ones & value
        if bounds and bounds[-1] == value:
            bounds[-1] += 1
        else:
            bounds += (value, value + 1)
    return Range(tuple(bounds), zeros, ones) if bounds else EMPTY


def with_bits(zeros: int, ones: int) -> Range:
    return _tidy((ones, (MASK & ~zeros) + 1), zeros, ones)


@lru_cache(_CACHED)
def related(relation: str, constant: int, signed: bool) -> Range:
    """The values `x` for which `x relation constant` holds, where the relation is written as in C."""
    lowest = -SIGN if signed else 0
    pivot = constant - LIMIT if signed and constant >= SIGN else constant
    if relation == "!=":
        return complement(exactly(constant))
    low = lowest if "<" in relation else pivot + ("=" not in relation)
    high = lowest + MASK if ">" in relation else pivot - ("=" not in relation)
    return between(low, high)


def single(values: Range) -> int:
    """Its only value, or -1."""
    bounds = values.bounds
    return bounds[0] if len(bounds) == 2 and bounds[0] + 1 == bounds[1] else -1


def least(values: Range) -> int:
    return values.bounds[0]


def most(values: Range) -> int:
    return values.bounds[-1] - 1


def has(values: Range, value: int) -> bool:
    in_bounds = bisect_right(values.bounds, value) % 2 == 1
    return in_bounds and not value & values.zeros and value & values.ones == values.ones


def few(values: Range) -> list[int] | None:
    """All of its values, unless they are many."""
    bounds = values.bounds
    count = 0
    for at in range(0, len(bounds), 2):
        count += bounds[at + 1] - bounds[at]
    if count > _FEW:
        return None
    return [value for at in range(0, len(bounds), 2) for value in range(bounds[at], bounds[at + 1])]


def complement(values: Range) -> Range:
    """What lies outside its intervals. That is exact only if the bits exclude nothing more."""
    if values.outside is None:
        bounds = values.bounds
        bounds = bounds[1:] if bounds and bounds[0] == 0 else (0, *bounds)
        values.outside = _tidy(bounds[:-1] if bounds[-1] == LIMIT else (*bounds, LIMIT), 0, 0)
    return values.outside


def intersection(first: Range, second: Range) -> Range:
    return second if first == ANY else first if second == ANY else _intersection(first, second)


@lru_cache(_CACHED)
def _intersection(first: Range, second: Range) -> Range:
    return _tidy(_covered(first, second, 2), first.zeros | second.zeros, first.ones | second.ones)


@lru_cache(_CACHED)
def union(first: Range, second: Range) -> Range:
    if not first.bounds or not second.bounds:
        return first if first.bounds else second
    return _tidy(_covered(first, second, 1), first.zeros & second.zeros, first.ones & second.ones)


@lru_cache(_CACHED)
def shifted(values: Range, offset: int) -> Range:
    """Each value plus `offset`, wrapped. Of the bits, only a known run from bit 0 up stays known."""
    offset &= MASK
    if not offset or not values.bounds:
        return values
    moved = {bound + offset & MASK for bound in values.bounds[::2]}
    moved ^= {bound + offset & MASK for bound in values.bounds[1::2]}
    if bisect_right(values.bounds, LIMIT - offset) % 2:  # some value lands on zero
        moved.add(0)
    else:
        moved.discard(0)
    known = values.zeros | values.ones
    low = known & ~(known + 1)
    ones = values.ones + offset & low
    return _tidy(tuple(sorted(moved) + [LIMIT] * (len(moved) % 2)), low & ~ones, ones)


def widened(values: Range, limits: list[int]) -> Range:
    """Each interval stretched to the nearest of some sorted bounds, which include 0 and `LIMIT`."""
    bounds = values.bounds
    wide = EMPTY
    for at in range(0, len(bounds), 2):
        low, end = limits[bisect_right(limits, bounds[at]) - 1], limits[bisect_left(limits, bounds[at + 1])]
        wide = union(wide, Range((low, end)))
    known = values.zeros | values.ones
    low_bits = known & ~(known + 1)
    return _tidy(wide.bounds, values.zeros & low_bits, values.ones & low_bits)


def _covered(first: Range, second: Range, times: int) -> tuple[int, ...]:
    """The bounds of what at least so many of the two sets hold."""
    bounds: list[int] = []
    one, other = (*first.bounds, LIMIT + 1), (*second.bounds, LIMIT + 1)
    passed = other_passed = 0
    while (bound := min(one[passed], other[other_passed])) <= LIMIT:
        passed += one[passed] == bound
        other_passed += other[other_passed] == bound
        if (passed % 2 + other_passed % 2 >= times) != len(bounds) % 2:
            bounds.append(bound)
    return tuple(bounds)


def _tidy(bounds: tuple[int, ...], zeros: int, ones: int) -> Range:
    """Let the intervals and the bits tell each other what they know."""
    if not bounds or zeros & ones or bounds[0] >= bounds[-1]:
        return EMPTY
    zeros |= MASK & -(1 << (bounds[-1] - 1).bit_length())
    values = Range(bounds, zeros, ones)
    candidates = few(values)
    free = MASK & ~zeros & ~ones
    if candidates is None and 1 << free.bit_count() <= _FEW:
        candidates = [ones]
        for bit in range(32):
            candidates += [value | 1 << bit for value in candidates if free >> bit & 1]
    if candidates is not None:
        return listed([value for value in candidates if has(values, value)])
    if ones and not bounds[0]:
        return intersection(values, Range((ones, LIMIT)))
    return values if len(bounds) <= 2 * _MOST_INTERVALS else Range((bounds[0], bounds[-1]), zeros, ones)


ZERO: Final = exactly(0)
NONZERO: Final = complement(ZERO)
