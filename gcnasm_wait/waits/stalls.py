"""An estimate of the cycles that each wait stalls and that each loop takes.

Each block has one clock, which it takes from the predecessor with the most code behind it, so conditional
code is taken to run. A region with loops is swept a fixed number of times. From the second sweep on, a
loop's header takes the clock with which its last trip ended, so loads that are issued a trip or two ahead
are seen in their steady state. Time is therefore linear in the code, however deep the loops nest.

The estimate orders waits and guides edits that are safe either way. Nothing's safety depends on it.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

from gcnasm_wait.flow.loops import Loop, find_loops
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.clock import Clock, Costs, Recounts

#: The trips that a loop is taken to make for each entry, which weigh its waits against those outside.
TRIPS: Final = 16
#: Loops that nest deeper than this weigh no more.
_DEEPEST: Final = 4
#: The trips that fill a loop's pipeline, then those over which its times are averaged. Where loads are
#: issued two trips ahead, one trip may stall for long and the next not at all.
_WARM_UP: Final = 3
_AVERAGED: Final = 6
#: How many instructions a change of counts is followed for, past the last wait that is changed.
_HORIZON: Final = 400
_NONE: Final[Recounts] = {}


class Time(NamedTuple):
    """`stall` is the part of the cycles that is spent in waits, and `matrix` that in MFMA or WMMA."""

    cycles: int
    stall: int
    matrix: int


_NO_TIME: Final = Time(0, 0, 0)


class WaitTime(NamedTuple):
    #: For each execution. In a loop, `first` is for the first trip and `stall` for those long after.
    stall: int
    first: int
    #: The part of either that is the wait's own issue.
    slot: int
    #: Over a whole run of the function, if every loop makes `TRIPS` trips.
    total: int
    #: The position of the last to finish of the operations that it retires, or -1.
    producer: int
    #: The instructions from that operation to the wait.
    distance: int


class LoopTime(NamedTuple):
    loop: Loop
    header_position: int
    #: For one trip, with one trip of each inner loop.
    time: Time
    #: How many trips it makes in a run of the function.
    trips: int


class _Visit(NamedTuple):
    """A sweep's passage through a wait. `clock` is as the wave arrives."""

    clock: Clock
    stall: int
    producer: int
    distance: int


def estimate_stalls(function: Function, counts: Recounts = _NONE) -> "Estimate":
    estimate = Estimate(function, counts)
    for region in function.regions:
        estimate.add_region(region)
    return estimate


class Estimate:
    def __init__(self, function: Function, counts: Recounts) -> None:
        self.function = function
        #: By position. A subroutine's wait has the figures of its costliest caller, and the total of all.
        self.waits: dict[int, WaitTime] = {}
        self.loops: list[LoopTime] = []
        #: For a whole run of the function, on its longest path.
        self.cycles = 0
        self._counts = counts
        self._costs = Costs(function.decoder)
        self._loop_of: dict[Block, Loop] = {}
        self._block_at: dict[int, Block] = {}
        #: The predecessor whose clock a block takes, and the number of instructions up to its end that way.
        self._source: dict[Block, Block] = {}
        self._length: dict[Block, int] = {}
        #: By a loop's header, the block in which a trip ends.
        self._latch: dict[Block, Block] = {}
        #: The most cycles in which a run may get to the end of a block.
        self._elapsed: dict[Block, int] = {}
        self._before: dict[Block, Clock] = {}
        self._after: dict[Block, Clock] = {}
        #: By the position of a wait: the clocks with which the latest trips arrived there.
        self._arrivals: dict[int, list[Clock]] = {}

    def add_region(self, region: list[Block]) -> None:
        loops = find_loops(region)
        for loop in loops:
            for block in loop.blocks:
                self._loop_of[block] = loop
        for block in region:
            source = self._source_of(block)
            self._length[block] = block.end - block.start + (0 if source is None else self._length[source])
            if source is not None:
                self._source[block] = source
        for loop in loops:
            header = loop.header
            latch = self._longest([each for each in header.predecessors if each.index >= header.index])
            self._latch[header] = latch or header

        spans: dict[Block, list[Time]] = {block: [] for block in region}
        visits: dict[Block, dict[int, list[_Visit]]] = {block: {} for block in region}
        for sweep in range(_WARM_UP + _AVERAGED if loops else 1):
            for block in region:
                source = self._latch[block] if sweep and block in self._latch else self._source.get(block)
                before = self._before[block] = Clock(self._costs) if source is None else self._after[source]
                self._after[block] = self._record(block, before.copy(), visits[block])
                spans[block].append(_between(before, self._after[block]))
        self._sum_up(region, loops, spans, visits)

    def _longest(self, blocks: list[Block]) -> Block | None:
        return max(blocks, key=lambda block: (self._length[block], block.index), default=None)

    def _source_of(self, block: Block) -> Block | None:
        """Where a loop has a second entry, the way from its header is preferred."""
        loop = self._loop_of.get(block)
        if loop is not None and loop.header is block:
            loop = loop.outer
        earlier = [each for each in block.predecessors if each.index < block.index]
        first = 0 if loop is None else loop.header.index
        return self._longest([each for each in earlier if each.index >= first] or earlier)

    def _follower(self, block: Block) -> Block | None:
        """Where a replay goes on. It stays in a loop once it is there."""
        loop = self._loop_of.get(block)
        if loop is None:
            return self._longest(block.successors)
        latch = self._latch[loop.header]
        if block is latch:
            return loop.header
        onward = [each for each in block.successors if block.index < each.index <= latch.index]
        chosen = self._longest([each for each in onward if self._source.get(each) is block] or onward)
        return chosen or loop.header

    def _record(self, block: Block, clock: Clock, visits: dict[int, list[_Visit]]) -> Clock:
        code = self.function.code
        for position in range(block.start, block.end):
            instruction, recount = code[position], self._counts.get(position)
            if instruction.counts is None and recount is None:
                clock.step(position, instruction, None)
                continue
            before = clock.copy()
            clock.step(position, instruction, recount)
            last = clock.last
            producer, distance = (-1, 0) if last is None else (last.position, before.number - last.number + 1)
            visit = _Visit(before, clock.stalled - before.stalled, producer, distance)
            visits.setdefault(position, []).append(visit)
        return clock

    def _sum_up(
        self,
        region: list[Block],
        loops: list[Loop],
        spans: dict[Block, list[Time]],
        visits: dict[Block, dict[int, list[_Visit]]],
    ) -> None:
        # Sums along the way from the region's entry give each loop's time without a walk through it.
        sums: dict[Block | None, Time] = {}
        for block in region:
            sums[block] = _sum([sums.get(self._source.get(block), _NO_TIME), *spans[block][-_AVERAGED:]])
        for loop in loops:
            start, end = sums.get(self._source.get(loop.header), _NO_TIME), sums[self._latch[loop.header]]
            trip = [round(max(last - first, 0) / _AVERAGED) for first, last in zip(start, end, strict=True)]
            self.loops.append(LoopTime(loop, loop.header.start, Time(*trip), _trips(loop)))
        self._add_cycles(region, loops, spans)
        for block in region:
            trips = _trips(self._loop_of.get(block))
            for position in range(block.start, block.end):
                self._block_at.setdefault(position, block)
            for position, own in visits[block].items():
                self._add_wait(block, position, own, trips)

    def _add_cycles(self, region: list[Block], loops: list[Loop], spans: dict[Block, list[Time]]) -> None:
        """Only one of a kernel's many epilogues runs, so paths are not added up. A loop counts whole."""
        outermost: dict[Loop, Block] = {}
        for each in loops:
            outermost[each] = each.header if each.outer is None else outermost[each.outer]
        own = dict.fromkeys(region, 0)
        for block in region:
            loop, late = self._loop_of.get(block), spans[block][-_AVERAGED:]
            cycles = spans[block][0].cycles + (_trips(loop) - 1) * round(_sum(late).cycles / len(late))
            own[block if loop is None else outermost[loop]] += cycles
        for block in region:
            earlier = [self._elapsed[each] for each in block.predecessors if each.index < block.index]
            self._elapsed[block] = own[block] + max(earlier, default=0)
            self.cycles = max(self.cycles, self._elapsed[block])

    def _add_wait(self, block: Block, position: int, visits: list[_Visit], trips: int) -> None:
        first, late = visits[0], visits[-_AVERAGED:]
        stall = round(sum([each.stall for each in late]) / len(late))
        entries = max(trips // TRIPS, 1)
        total = entries * first.stall + (trips - entries) * stall
        shown = late[-1] if late[-1].producer >= 0 else first
        slot = self._costs.slot(self.function.code[position], self._counts.get(position))
        time = WaitTime(stall, first.stall, slot, total, shown.producer, shown.distance)
        other = self.waits.get(position)
        if other is None or other.stall < stall:
            self._block_at[position] = block
            self._arrivals[position] = [each.clock for each in late[-2:]]
        else:
            time = other
        self.waits[position] = time if other is None else time._replace(total=other.total + total)

    def loop_at(self, position: int) -> Loop | None:
        """The innermost."""
        block = self._block_at.get(position)
        return None if block is None else self._loop_of.get(block)

    def extra_cycles(self, change: Recounts, given: Recounts = _NONE) -> int:
        """What one execution loses by a change of counts, on top of those `given`. A gain is negative.

        The clock is run on for a bounded way, since a stall that one wait sheds often falls to the next.
        """
        reached = [position for position in change if position in self._block_at]
        if not reached:
            return 0
        first = min(reached)
        block, start = self._block_at[first], first
        # The changes that are given alter the clock on the way here, so the replay begins ahead of them.
        floor = max(block.start, first - _HORIZON) if given else first
        for position in range(first, block.start - 1, -1):
            if position in self._arrivals and self._block_at[position] is block:
                start = position
                if position <= floor:
                    break
        is_kept = start in self._arrivals and self._block_at[start] is block
        clocks = self._arrivals[start] if is_kept else [self._before[block]]
        start = start if is_kept else block.start
        steps = max(reached) - start + _HORIZON
        extra = [self._replay(clock, self._way(block, start, steps), change, given) for clock in clocks]
        return round(sum(extra) / len(extra))

    def _way(self, first: Block, start: int, steps: int) -> Iterator[int]:
        """The positions of a number of instructions."""
        block: Block | None = first
        while block is not None and steps > 0:
            yield from range(start, min(block.end, start + steps))
            steps -= max(block.end - start, 1)
            block = self._follower(block)
            start = 0 if block is None else block.start

    def _replay(self, arrival: Clock, way: Iterator[int], change: Recounts, given: Recounts) -> int:
        """How much later a way ends with a change. In a loop, the change holds for the first trip alone.

        The clock forks at the first change. Once the two are in step again, the rest adds the same to both.
        """
        old, code, left = arrival.copy(), self.function.code, dict(change)
        new: Clock | None = None
        for position in way:
            instruction, recount = code[position], given.get(position, self._counts.get(position))
            if new is None and position in left:
                new = old.copy()
            old.step(position, instruction, recount)
            if new is not None:
                new.step(position, instruction, left.pop(position, recount))
                if not left and instruction.counts is not None and new.is_in_step_with(old):
                    break
        return 0 if new is None else new.done() - old.done()


def _trips(loop: Loop | None) -> int:
    return 1 if loop is None else int(TRIPS ** min(loop.depth, _DEEPEST))


def _between(before: Clock, after: Clock) -> Time:
    return Time(after.done() - before.done(), after.stalled - before.stalled, after.matrix - before.matrix)


def _sum(times: list[Time]) -> Time:
    return Time(*[sum(parts) for parts in zip(*times, strict=True)])
