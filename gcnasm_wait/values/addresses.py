"""What the scalar registers may hold while the graph is being built, so that jumps and calls can be followed.

Between blocks each register has a set of options: addresses, distances, numbers and ranges. Paths join by
union, and a set that outgrows `MOST_OPTIONS` becomes unknown, so there are finitely many states.
"""

from functools import lru_cache
from typing import Final, NamedTuple

from gcnasm_wait.ir.listing import Listing
from gcnasm_wait.values.labels import LOST, Labels, Option, Value
from gcnasm_wait.values.ranges import ANY

Options = frozenset[Option]
#: An absent register may hold anything.
Registers = dict[int, Options]
UNKNOWN: Final[Options] = frozenset([ANY])

MOST_OPTIONS: Final = 64


class Destinations(NamedTuple):
    """Where a jump or call may lead: to some positions, and perhaps to three other kinds of place."""

    positions: list[int]
    #: Nothing is known of the address.
    unknown: bool = False
    #: It is known, and is no place in this file's code.
    outside: bool = False
    #: It points into this file's code, but at no instruction that is known.
    stray: bool = False

    def number(self) -> int:
        return len(self.positions) + self.unknown + self.outside + self.stray


def values_in(options: Options) -> list[Value]:
    return [each for each in options if isinstance(each, Value)]


@lru_cache(4096)
def has_labels(options: Options) -> bool:
    return not all(value.is_number() for value in values_in(options))


def is_doubtful(options: Options) -> bool:
    """Whether a jump that depends on it may be refused."""
    return LOST in options or len(values_in(options)) < len(options)


def kept(known: Registers, wanted: int) -> Registers:
    """The registers that are wanted, and those that hold labels."""
    return {number: held for number, held in known.items() if wanted >> number & 1 or has_labels(held)}


def blurred(options: Options) -> Options:
    """What stands for these options and any more of their kind."""
    return UNKNOWN | {LOST} if any(value.is_in_code() for value in values_in(options)) else UNKNOWN


def join(old: Registers, new: Registers) -> Registers:
    """`old` itself if it already covers `new`."""
    joined = old
    for register in old.keys() | new.keys():
        had = old.get(register, UNKNOWN)
        options = had | new.get(register, UNKNOWN)
        if ANY in options and not has_labels(options):
            options = UNKNOWN
        elif len(options) > MOST_OPTIONS:
            options = (had if len(had) > MOST_OPTIONS else options) | blurred(options)
        if options != had:
            joined = dict(old) if joined is old else joined
            joined[register] = options
    return joined


class Addresses:
    """What the blocks of one walk share."""

    def __init__(self, listing: Listing, wanted: int = 0, keeps_ranges: bool = False) -> None:
        self.listing = listing
        self.labels = Labels(listing)
        #: The registers in which any number may matter. In others, only a constant set after a getpc may.
        self.wanted = wanted
        #: Whether what is known of a number that is not known outlasts its block.
        self.keeps_ranges = keeps_ranges
        #: The scalar instructions that are known to decide no jump.
        self.idle: set[int] = set()
        #: How many instructions have been evaluated.
        self.steps = 0
