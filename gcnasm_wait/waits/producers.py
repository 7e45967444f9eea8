"""The instructions behind the entries of a state, which itself holds only registers and ages.

The search goes backwards, and only once there is something to report. A path carries how many
operations of the producer's class it has passed, and its *room*: how many more it may pass before the
producer would be older than the state says, or retired by a wait. It ends where there is no room left.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import Final, NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.events import Event
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.flow.loops import Loop, find_loops
from gcnasm_wait.flow.solver import replay
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.values.turns import Edges, Turns
from gcnasm_wait.waits.ages import Queue
from gcnasm_wait.waits.brackets import conflicts
from gcnasm_wait.waits.plan import Plan
from gcnasm_wait.waits.state import State

#: The room for a producer that may have overflown its counter.
_ANY_NUMBER: Final = 1 << 30
#: For this many blocks a search for a cause goes its own way, and so finds the shortest path.
_NEAR: Final = 16
#: How many blocks the searches for what is in flight may visit between them.
_FLIGHT_BLOCKS: Final = 2000

_FROM_OUTSIDE: Final = "what a caller or a called function left in flight"
_FURTHER_BACK: Final = "more operations, on paths from further back"

#: The operations that a path has passed, and its room.
_Path = tuple[int, int]


class Cause(NamedTuple):
    """The youngest conflict on one counter."""

    queue: int
    age: int
    #: The registers and pseudo-registers at stake.
    registers: int
    #: The producer's position, or -1 if it lies before the function's entry.
    producer: int
    #: The operations of its class between it and the consumer, on one path.
    younger: int
    #: Whether that path goes round a loop.
    wraps: bool = False
    #: The edges on which it does not fall through: of many, the first two and the last two.
    jumps: tuple[tuple[Block, Block], ...] = ()


class InFlight:
    def __init__(self, ages: dict[int, int], unlisted: str) -> None:
        #: By each producer's position, its least age.
        self.ages: Final = ages
        #: Words for any others.
        self.unlisted: Final = unlisted

    def youngest_first(self) -> list[int]:
        return sorted(self.ages, key=lambda at: (self.ages[at], -at))


def causes(producers: "Producers") -> Iterator[tuple[int, list[Cause]]]:
    """Each position that lacks a wait, with a cause for each counter of that wait."""
    reported: set[int] = set()
    plan = producers.plan
    for block, position in plan.replay(plan.sites):
        planned = plan.added[position] or {}
        found = conflicts(plan.brackets, plan.code[position])
        deciding = [conflict for counter, conflict in found.items() if planned.get(counter) == conflict[1]]
        if position not in reported and (deciding or (found and block.index not in plan.among_copies)):
            reported.add(position)
            yield position, [producers.cause(block, position, *each) for each in deciding or found.values()]
    for position in plan.sites:
        if position not in reported:  # The wait stands here for a later consumer in its loop.
            yield position, []


def in_flight(function: Function, positions: list[int]) -> dict[int, list[InFlight]]:
    """By position and then by counter: what may be unfinished under the waits as they are written."""
    plan = Plan(function)
    states: dict[int, list[tuple[Block, int, State]]] = {position: [] for position in positions}
    for block, position, state in replay(function, plan, states):
        states[position].append((block, position, state))
    producers, max_blocks = Producers(plan), _FLIGHT_BLOCKS // len(positions) + _NEAR
    return {
        position: [producers.retired_by(ahead, counter, 0, max_blocks) for counter in range(q.COUNTER_COUNT)]
        for position, ahead in states.items()
    }


class _Rounds:
    """The back edges of a function's own graph. A split graph has none for trips that it tells apart."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._loops: dict[tuple[int, int], Loop] | None = None
        self._holds: dict[tuple[Loop, int], bool] = {}

    def repeats(self, block: Block, successor: Block, position: int) -> bool:
        """Whether an edge of the split graph goes round a loop that holds a position."""
        if self._loops is None:
            self._loops = {
                (latch.end, loop.header.start): loop
                for loop in find_loops(self.function.blocks)
                for latch in loop.header.predecessors
                if latch.index >= loop.header.index
            }
        loop = self._loops.get((block.end, successor.start))
        if loop is None:
            return False
        if (loop, position) not in self._holds:
            self._holds[loop, position] = any(
                each.start <= position < each.end for each in self._blocks_within(loop)
            )
        return self._holds[loop, position]

    def _blocks_within(self, loop: Loop) -> list[Block]:
        last = max([latch.index for latch in loop.header.predecessors])
        return self.function.blocks[loop.header.index : last + 1] + loop.blocks


class Producers:
    def __init__(self, plan: Plan, whole: Function | None = None) -> None:
        """`whole` is the planned function with its own graph, if the plan may be for a split one."""
        self.plan = plan
        self._rounds = None if whole is None or whole is plan.function else _Rounds(whole)
        self.counters = plan.brackets.counters
        #: The only positions that a search need look at.
        self._stops = [
            position
            for position, each in enumerate(plan.code)
            if each.event is not None
            or each.counts
            or plan.added[position]
            or each.traits & (op.CALLS | op.ENDS_REPLAY)
        ]
        #: By what is sought, then by a block's index and the room at its end: what lies behind it.
        self._known: dict[tuple[int, int, int], dict[tuple[int, int], Cause]] = {}

    def _operations(self, walk: Walk[_Path], queue: int, every_age: bool) -> Iterator[tuple[int, Event, int]]:
        """The operations of one visit that may be pending, each with its age. Then the walk is sent on.

        With `every_age` a block is entered at each age that a state tells apart, and otherwise only with
        more room than before.
        """
        plan, counters, stops = self.plan, self.counters, self._stops
        counter = counters.counter_of[queue]
        aging = {queue, *counters.same_class[queue]} if counters.ordered[queue] else set()
        draining = op.CALLS if counter in q.CALL_COUNTERS else op.ENDS_REPLAY if counter == q.X else 0
        oldest = counters.depth[queue] if every_age else _ANY_NUMBER
        younger, room = walk.state
        for number in range(bisect_left(stops, walk.end) - 1, bisect_left(stops, walk.block.start) - 1, -1):
            at = stops[number]
            instruction = plan.code[at]
            event = instruction.event
            if event is not None:
                yield at, event, younger
                if event.hold_queue in aging or not aging.isdisjoint(event.queues + event.may_count_on):
                    younger = min(younger + 1, oldest)
                    room -= room != _ANY_NUMBER
            for counts in instruction.counts, plan.added[at]:
                if counts and counter in counts:
                    room = min(room, counts[counter])
            if room <= 0 or instruction.traits & draining:
                return
        walk.go_on((younger, room), -room, by_cost_alone=not every_age)

    def cause(self, block: Block, position: int, queue: int, age: int, registers: int) -> Cause:
        """One producer of a conflict, and a path from it.

        A long search takes up where an earlier one passed, so that many consumers of one load cost no
        more each than a few do.
        """
        counter = self.counters.counter_of[queue]
        # A pending flat gathers the registers of its whole counter, at whatever age they really are.
        queues = set(self.counters.queues_of[counter]) if queue in q.DISORDERING.values() else {queue}
        wanted = registers | (r.LDS_DATA if registers & r.DUE else 0)
        may_have_overflown = age == self.counters.largest[counter] - 1 and not self.plan.brackets.trusts_full
        least = age if registers & r.DUE else 0
        known = self._known.setdefault((queue, registers, least), {})

        passed: list[tuple[int, int]] = []
        walk = Walk([block], position, (0, _ANY_NUMBER if may_have_overflown else age + 1))
        while walk.advance():
            passed.append((walk.block.index, walk.state[1]))
            earlier = known.get(passed[-1]) if len(passed) > _NEAR else None
            if earlier is None:
                for at, event, younger in self._operations(walk, queue, every_age=False):
                    if younger >= least and self._left_in(at, event, queue, queues) & wanted:
                        return self._along(walk, Cause(queue, age, registers, at, younger), known)
            elif earlier.producer >= 0:
                younger = walk.state[0] + earlier.younger
                return self._along(walk, earlier._replace(age=age, younger=younger), known)
        unknown = Cause(queue, age, registers, -1, 0)
        known.update(dict.fromkeys(passed[1:], unknown))
        return unknown

    def _along(self, walk: Walk[_Path], cause: Cause, known: dict[tuple[int, int], Cause]) -> Cause:
        """Carry a cause from the visit that found it to the consumer, and leave it known at each block."""
        for (block, (younger, room)), (successor, _) in pairwise(walk.path()):
            known[block.index, room] = cause._replace(younger=cause.younger - younger)
            if self._rounds is None:
                wraps = successor.index <= block.index
            else:
                wraps = self._rounds.repeats(block, successor, cause.producer)
            if wraps:
                cause = cause._replace(wraps=True)
            if block.end > block.start and successor.start != block.end:
                earlier = cause.jumps if len(cause.jumps) < 4 else cause.jumps[:2] + cause.jumps[3:]
                cause = cause._replace(jumps=(*earlier, (block, successor)))
        return cause

    def paths(self, turns: Turns, position: int, found: list[Cause], closed: Edges) -> Iterator[list[Block]]:
        """Paths without some edges from any producer that a position must wait for, at whatever age."""
        brackets, consumer = self.plan.brackets, self.plan.code[position]
        due = r.LDS_DATA if any(cause.registers & r.DUE for cause in found) else 0
        counters = {self.counters.counter_of[cause.queue] for cause in found}
        own = [cause.queue for cause in found]
        for queue in dict.fromkeys(
            own + [each for counter in counters for each in brackets.used.on[counter]]
        ):
            is_gathered = queue in q.DISORDERING.values() and queue in own
            queues = set(self.counters.queues_of[self.counters.counter_of[queue]]) if is_gathered else {queue}
            wanted = brackets.blocking(consumer, queue) | due
            room = (consumer.counts or {}).get(self.counters.counter_of[queue], _ANY_NUMBER)
            walk = Walk(turns.holders(position), position, (0, room))
            walk.closed = closed
            while walk.advance() and turns.spend(1):
                for at, event, _ in self._operations(walk, queue, every_age=False):
                    turns.spend(1)
                    if self._left_in(at, event, queue, queues) & wanted:
                        yield [block for block, _ in walk.path()]
                        break

    def _left_in(self, position: int, event: Event, queue: int, queues: set[int]) -> int:
        """What an operation leaves pending in some queues, which are of the same kind as `queue`."""
        instruction = self.plan.code[position]
        if queue < q.FIRST_HOLDING:
            return 0 if queues.isdisjoint(event.queues) else instruction.loads | event.tag
        return instruction.war_registers | event.hold_tag if event.hold_queue in queues else 0

    def retired_by(
        self, ahead: list[tuple[Block, int, State]], counter: int, count: int, max_blocks: int
    ) -> InFlight:
        """All that a count would retire, given the state ahead of a position in each block that holds it."""
        found: dict[int, int] = {}
        unlisted = ""
        for block, position, state in ahead:
            disordered = bool(state.entries(q.DISORDERING.get(counter, -1)))
            for queue in self.counters.queues_of[counter]:
                entries = state.entries(queue)
                if any(entries[count:]) and not (disordered and count):
                    flight = self._in_queue(block, position, queue, entries, count, max_blocks)
                    unlisted = flight.unlisted or unlisted
                    for at, age in flight.ages.items():
                        found[at] = 0 if disordered else min(age, found.get(at, age))
        return InFlight(found, unlisted)

    def _in_queue(
        self, block: Block, position: int, queue: int, entries: Queue, count: int, max_blocks: int
    ) -> InFlight:
        counter = self.counters.counter_of[queue]
        gathered = set(self.counters.queues_of[counter]) if queue == q.DISORDERING.get(counter) else set()
        oldest = self.counters.depth[queue]  # All that has overflown shares this age.
        ages: dict[int, int] = {}
        walk = Walk([block], position, (0, _ANY_NUMBER if len(entries) > oldest else len(entries)))
        while walk.advance():
            if max_blocks == 0:
                return InFlight(ages, _FURTHER_BACK)
            max_blocks -= 1
            for at, event, younger in self._operations(walk, queue, every_age=True):
                instruction = self.plan.code[at]
                entered = (*event.queues, *event.may_count_on, event.hold_queue)
                left = instruction.loads if queue < q.FIRST_HOLDING else instruction.war_registers
                left = 0 if queue in event.may_count_on else left
                is_there = queue in entered and (left == 0 or entries[younger] & left != 0)
                is_gathered = instruction.loads & entries[0] != 0 and not gathered.isdisjoint(entered)
                if younger >= count and (is_there or is_gathered):
                    ages[at] = min(younger, oldest - 1, ages.get(at, younger))
        from_outside = not ages or any(entry & r.ENTRY for entry in entries[count:])
        return InFlight(ages, _FROM_OUTSIDE if from_outside else "")
