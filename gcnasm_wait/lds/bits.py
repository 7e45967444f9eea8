"""The few operations to which addresses are reduced, on words of which only some bits are known.

A word is a pair `(bits, unknown)`, with `bits` zero where it is unknown. The same formulas serve one
word and a whole workgroup: lanes lie 64 bits apart in one integer, and `ones` has a 1 in each. The
upper half of a lane takes its carries, so no lane disturbs the next.
"""

import operator
from collections.abc import Callable
from typing import Final

WORD: Final = 0xFFFFFFFF
Bits = tuple[int, int]

AND: Final = "&"
OR: Final = "|"
XOR: Final = "^"
ADD: Final = "+"
SUB: Final = "-"
MUL: Final = "*"
SHL: Final = "<<"
SHR: Final = ">>"
LESS: Final = "<"  # unsigned
EQUAL: Final = "=="

BITWISE: Final = (AND, OR, XOR)
COMPARES: Final = (LESS, EQUAL)
#: `scale` takes these, and `combine` the others.
SCALING: Final = (MUL, SHL, SHR)

EXACT: Final[dict[str, Callable[[int, int], int]]] = {
    AND: operator.and_,
    OR: operator.or_,
    XOR: operator.xor,
    ADD: lambda a, b: a + b & WORD,
    SUB: lambda a, b: a - b & WORD,
    MUL: lambda a, b: a * b & WORD,
    SHL: lambda a, b: a << (b & 31) & WORD,
    SHR: lambda a, b: a >> (b & 31),
    LESS: lambda a, b: int(a < b),
    EQUAL: lambda a, b: int(a == b),
}


def combine(operation: str, first: Bits, second: Bits, ones: int = 1, full: int = WORD) -> Bits:
    """`full` is `ones * WORD`."""
    (a, unknown_a), (b, unknown_b) = first, second
    either = unknown_a | unknown_b
    if operation == AND:
        least, most = a & b, (a | unknown_a) & (b | unknown_b)
    elif operation == OR:
        least, most = a | b, a | b | either
    elif operation == LESS:
        least = b + full - (a | unknown_a) >> 32 & ones
        most = (b | unknown_b) + full - a >> 32 & ones
    elif operation == EQUAL:
        differing = a ^ b | either
        least = differing + full >> 32 & ones ^ ones
        most = (differing ^ either) + full >> 32 & ones ^ ones
    elif operation == XOR:
        return (a ^ b | either) ^ either, either
    else:
        # A carry is known where it is the same for the least and the greatest result.
        exact = a + b if operation == ADD else a + (ones << 34) - b
        if not either:
            return exact & full, 0
        least = exact if operation == ADD else exact - unknown_b
        unknown = (least ^ least + unknown_a + unknown_b | either) & full
        return exact & (full ^ unknown), unknown
    return least, least ^ most


def scale(operation: str, word: Bits, by: int, ones: int = 1, full: int = WORD) -> Bits:
    bits, unknown = word
    if operation == SHL:
        return bits << (by & 31) & full, unknown << (by & 31) & full
    if operation == SHR:
        return bits >> (by & 31) & full, unknown >> (by & 31) & full
    unknown = (unknown if by & by - 1 == 0 else upwards(unknown, ones, full)) * (by & -by) & full
    return bits * by & (full ^ unknown), unknown


def choose(mask: Bits, chosen: Bits, other: Bits) -> Bits:
    """Bit by bit, `chosen if mask else other`."""
    (picks, doubt), (a, unknown_a), (b, unknown_b) = mask, chosen, other
    unknown = unknown_b ^ (unknown_a ^ unknown_b) & picks | doubt & (a ^ b | unknown_a | unknown_b)
    return (b ^ (a ^ b) & picks | unknown) ^ unknown, unknown


def upwards(mask: int, ones: int = 1, full: int = WORD) -> int:
    """In each lane, the lowest bit of the mask and all above it."""
    return (mask | (ones << 32) - mask) & full
