"""The brackets' state as a value."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from mypy_extensions import mypyc_attr

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings.counters import Counters
from gcnasm_wait.encodings.registers import either
from gcnasm_wait.waits.ages import EMPTY, Queue

XCNT_QUEUES: Final = (q.SCALAR_REPLAY, q.VECTOR_REPLAY)


class Order:
    """How many ages a queue has, and the others that grow older when an operation enters it."""

    def __init__(self, depth: int, same_class: list[int]) -> None:
        self.depth = depth
        self.same_class = same_class


class Used:
    """The few queues that one function uses, so that loops and states can skip the rest."""

    def __init__(self, counters: Counters, bits: int) -> None:
        #: In order, so that `results` come first.
        self.all = queues = [queue for queue in range(q.QUEUE_COUNT) if bits >> queue & 1]
        #: The queues of results, which cause RAW and WAW, and those of sources, which cause WAR.
        self.results = [queue for queue in self.all if queue < q.FIRST_HOLDING]
        self.holds = self.all[len(self.results) :]
        #: By counter.
        self.on = [[queue for queue in each if queue in queues] for each in counters.queues_of]
        #: By queue. None for one whose operations finish in any order.
        self.orders = [
            Order(depth, [other for other in others if other in queues]) if is_ordered else None
            for is_ordered, depth, others in zip(
                counters.ordered, counters.depth, counters.same_class, strict=True
            )
        ]
        self.has_flat = any(queue in queues for queue in q.DISORDERING.values())
        self.nothing = State(queues, (EMPTY,) * len(queues), (0,) * len(self.results), 0, 0)


#: Most functions of a file use the same queues.
used_queues: Final = lru_cache(maxsize=32)(Used)


@mypyc_attr(acyclic=True)
class State:
    """Never changed once made. It holds only the queues in `used`, in that order.

    For quick tests, `unions` covers each queue of results, `all_pending` covers all of those, and
    `war_registers` all the other queues. Each may cover more.
    """

    __slots__ = ("all_pending", "queues", "unions", "used", "war_registers")

    def __init__(
        self,
        used: list[int],
        queues: tuple[Queue, ...],
        unions: tuple[int, ...],
        all_pending: int,
        war_registers: int,
    ) -> None:
        self.used = used
        self.queues = queues
        self.unions = unions
        self.all_pending = all_pending
        self.war_registers = war_registers

    def entries(self, queue: int) -> Queue:
        return self.queues[self.used.index(queue)] if queue in self.used else EMPTY

    def holds(self, queues: Iterable[int], registers: int, least_age: int = 0) -> bool:
        """Whether any of the registers may be in one of some queues."""
        return any(entry & registers for queue in queues for entry in self.entries(queue)[least_age:])


def youngest_union(old: Queue, new: Queue) -> Queue:
    """As `union_of`, but `old` also covers a register that it has at a younger age."""
    if not old:
        return new
    joined: list[int] | None = None
    seen = counted = 0  # all of `old` below the age `counted`, and all that was added
    depth = len(old)
    for age, entry in enumerate(new):
        if not entry or (age < depth and entry == old[age]):
            continue
        while counted <= age and counted < depth:
            seen = either(seen, old[counted])
            counted += 1
        more = seen | entry
        if more != seen:
            if joined is None:
                joined = list(old)
            while len(joined) <= age:
                joined.append(0)
            joined[age] = either(joined[age], entry)
            seen = more
    return old if joined is None else tuple(joined)
