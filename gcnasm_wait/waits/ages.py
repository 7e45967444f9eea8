"""Queues of registers by age, the number of younger operations that finish in the same order.

An operation is prepended as it is issued, and paths join by `union_of`. A consumer needs the count that
`youngest` gives, and a wait for a count leaves `queue[:count]`.
"""

from typing import Final

#: A set of registers for each age, youngest first.
Queue = tuple[int, ...]

EMPTY: Final[Queue] = ()


def prepend(alone: Queue, entries: Queue, depth: int, trusts_full: bool) -> Queue:
    """Add an operation, given as the queue that holds only it.

    What reaches the age `depth` is taken to have finished if `trusts_full`, and else stays at that age.
    """
    if len(entries) < depth:
        return alone + entries
    younger = alone + entries[: depth - 1]
    return younger if trusts_full else (*younger, entries[depth - 1] | entries[-1])


def youngest(entries: Queue, registers: int) -> int:
    """The least age at which any of the registers is in a queue, or -1."""
    for age in range(len(entries)):
        if entries[age] & registers:
            return age
    return -1


def union_of(old: Queue, new: Queue) -> Queue:
    """`old` itself if it already covers `new`."""
    if not old:
        return new
    joined: list[int] | None = None
    for age in range(min(len(old), len(new))):
        entry = old[age] | new[age]
        if entry != old[age]:
            if joined is None:
                joined = list(old)
            joined[age] = entry
    if len(new) > len(old):
        return (old if joined is None else tuple(joined)) + new[len(old) :]
    return old if joined is None else tuple(joined)
