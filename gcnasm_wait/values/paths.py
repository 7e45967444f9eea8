"""The graph of the paths that can run: a copy of each stop for each summary of facts that reaches it.

    s_cmp_eq_u32 s8, 1
    s_cbranch_scc1 one       ; the block `one` is reached with "s8 is 1" and with "s8 is not 1"
    global_load_dword ...
one:
    s_cmp_eq_u32 s8, 1       ; so it has two copies, and each has only one way out
    s_cbranch_scc1 done

A *stop* is a block that computes or tests a followed value (see `outline`). An edge is left out only if the
facts contradict it. Where a limit is reached, a summary is replaced by one that covers it, or by none at
all, so a limit can only add paths. A stop has a bounded number of copies, so the search ends. Waits and
nops count towards no limit, so adding or removing them changes no path.
"""

from heapq import heappop, heappush
from typing import Final

from gcnasm_wait.ir.function import Block
from gcnasm_wait.values.followed import FOLLOWED
from gcnasm_wait.values.outline import Outline
from gcnasm_wait.values.summaries import NOTHING_KNOWN, Summary, covering, summarise


class Limits:
    def __init__(self) -> None:
        #: Facts and instructions to evaluate: so many for each stop, but no more than the second.
        self.work_for_each = 2000
        self.work = 100_000
        #: A stop's copies in one turn are as many as the work allows for all stops, but within two bounds.
        self.work_of_copy = 30
        self.narrowest = 16
        self.widest = 256
        #: In a loop a stop has many turns, and may get so many times as many.
        self.rounds = 8
        #: Then it may get this many more, each for a summary that covers the one before.
        self.widenings = 24
        #: Trips of a loop that are told apart. While constants decide them more are, in a short loop.
        self.trips = 4
        self.constant_trips = 64
        self.unrolled = 2048
        #: The instructions by which the split graph may outgrow the function, besides half of its own.
        self.growth = 10_000
        #: In a crowded function of up to so many stops, so many registers get a small search of their own.
        self.stops_searched_again = 200
        self.further_searches = 4
        self.further_work = 6000
        #: The copies that those searches may have together, also as a multiple, and the growth they cause.
        self.combined = 20_000
        self.combined_times = 3
        self.combined_growth = 100_000


LIMITS: Final = Limits()


class Copy:
    """One stop under one summary."""

    def __init__(self, block: Block, summary: Summary, trips: "dict[int, _Trip]") -> None:
        self.block = block
        self.summary = summary
        #: For each of its `Outline.edges`: the copy of the stop ahead, or None if no run takes that edge.
        self.successors: list[Copy | None] = []
        #: By the index of the header of each loop around it, on the path by which it was first reached.
        self.trips = trips
        #: The working instructions in the stops on that path, and how many branches could go either way.
        self.length = 0
        self.forks = 0
        #: For a stop that ends the function: whether its summary breaks an assumption in it.
        self.is_impossible = False
        #: In the split graph, a stop has a block for each number that its copies have.
        self.number = 0


class _Trip:
    """How a path last entered a loop's header."""

    def __init__(self, number: int, header: Copy) -> None:
        self.number = number
        self.summary = header.summary
        self.length = header.length
        self.forks = header.forks


class _Arrival:
    """A summary that has reached a stop, and the edges by which it came."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.edges: list[tuple[Copy, int]] = []


class Paths:
    """Of the registers that are not `heeded`, nothing is kept from one stop to the next."""

    def __init__(self, outline: Outline, limits: Limits, heeded: int = FOLLOWED, work: int = 0) -> None:
        self.outline = outline
        self.scalars = outline.scalars
        self.slices = outline.slices
        self.limits = limits
        self._heeded = heeded
        #: Whether some stop had more summaries than room for them, so that facts were lost.
        self.is_crowded = False
        #: By a stop's index, and then by the summary.
        self.copies: dict[int, dict[object, Copy]] = {index: {} for index in self.outline.edges}
        #: Stands for whatever enters the function: it has a successor for each entry.
        self.outside = Copy(Block(0, 0), NOTHING_KNOWN, {})
        stops = len(self.copies)
        #: Once this is spent, the rest of the function is taken with all its paths.
        self.work_left = min(limits.work_for_each * stops, work or limits.work)
        #: This much of it is kept for going on with fewer copies, where the rest is not enough.
        self.reserve = self.work_left // 2
        self._most_copies = self._room() * limits.rounds + limits.widenings
        self._widest: dict[int, Summary] = {}
        #: Stops that do the same to the same registers share a number. By what they do, and by their indices.
        self._meanings: dict[object, int] = {}
        self._meaning_of: dict[int, int] = {}
        self._outcomes: dict[object, list[Summary | None]] = {}
        self._covers: dict[object, Summary] = {}
        self._arrivals: dict[int, dict[Summary, _Arrival]] = {}
        self._queue: list[int] = []

    def explore(self) -> "Paths":
        """The earliest stop goes first, so outside loops all that reaches a stop is there in its one turn."""
        wanted, blocks = self.slices.wanted, self.scalars.function.blocks
        self.outside.block.index = -1
        entries = [block for block in blocks if block.entry]
        summaries = [summarise(self.scalars.at_entry(each), wanted[each.index]) for each in entries]
        self._send(self.outside, entries, list(summaries))
        while self._queue:
            block = blocks[heappop(self._queue)]
            arrivals = list(self._arrivals.pop(block.index).values())
            width = self._room() if len(arrivals) > 1 else 1
            for arrival in self._fewer(block, arrivals, width) if len(arrivals) > width else arrivals:
                copy = self._copy(block, arrival.summary, arrival.edges[0][0])
                for source, edge in arrival.edges:
                    source.successors[edge] = copy
        return self

    def every_copy(self) -> list[Copy]:
        """In the order of their stops."""
        return [copy for index in sorted(self.copies) for copy in self.copies[index].values()]

    def removes_edges(self) -> bool:
        return any(None in copy.successors for each in self.copies.values() for copy in each.values())

    def _send(self, source: Copy, successors: list[Block], summaries: list[Summary | None]) -> None:
        source.successors = [None] * len(successors)
        for edge, summary in enumerate(summaries):
            if summary is None:
                continue
            index = self.outline.ahead[successors[edge].index].index
            trip = source.trips.get(index) if index <= source.block.index else None
            if trip is not None and summary not in self.copies[index] and self._is_last(trip, source):
                summary = self._cover(trip.summary, summary, True)
            copy = source.successors[edge] = self.copies[index].get(summary)
            if copy is None:
                self._arrival(index, summary).edges.append((source, edge))

    def _arrival(self, index: int, summary: Summary) -> _Arrival:
        arrivals = self._arrivals.get(index)
        if arrivals is None:
            arrivals = self._arrivals[index] = {}
            heappush(self._queue, index)
        arrival = arrivals.get(summary)
        if arrival is None:
            arrival = arrivals[summary] = _Arrival(summary)
        return arrival

    def _is_last(self, trip: _Trip, latch: Copy) -> bool:
        """Whether a loop's further trips are to be taken together."""
        limits, unrolled = self.limits, (latch.length - trip.length) * trip.number
        is_constant = latch.forks == trip.forks and unrolled <= limits.unrolled
        trips = limits.constant_trips if is_constant else limits.trips
        return trip.number >= trips or self.work_left <= self.reserve

    def _fewer(self, block: Block, arrivals: list[_Arrival], width: int) -> list[_Arrival]:
        """Merge too many arrivals, but keep apart those that differ in the registers to be used soonest."""
        self.is_crowded = True
        groups = [0] * len(arrivals)
        registers = self.outline.soonest(block) if width > 1 else []
        self.work_left -= len(registers) * (len(arrivals) // 4)
        for register in registers:
            numbers: dict[object, int] = {}
            finer: list[int] = []
            for group, arrival in zip(groups, arrivals, strict=True):
                finer.append(numbers.setdefault((group, arrival.summary.about(register)), len(numbers)))
                if len(numbers) > width:
                    break
            else:
                groups = finer
                if len(numbers) == width:
                    break
        merged: dict[int, _Arrival] = {}
        for group, arrival in zip(groups, arrivals, strict=True):
            first = merged.setdefault(group, arrival)
            if first is not arrival:
                first.summary = self._cover(first.summary, arrival.summary, False)
                first.edges += arrival.edges
        return list(merged.values())

    def _cover(self, old: Summary, new: Summary, widens: bool) -> Summary:
        if old is NOTHING_KNOWN or new is NOTHING_KNOWN or self.work_left <= 0:
            return NOTHING_KNOWN
        key = old, new, widens
        if key not in self._covers:
            self.work_left -= old.weight + new.weight
            self._covers[key] = covering(old, new, self.scalars.bounds if widens else [])
        return self._covers[key]

    def _room(self) -> int:
        """How many copies a stop may get in one turn."""
        limits, spare = self.limits, self.work_left - self.reserve
        share = spare // (limits.work_of_copy * len(self.copies))
        return min(max(share, limits.narrowest), limits.widest) if spare > 0 else 1

    def _copy(self, block: Block, summary: Summary, source: Copy) -> Copy:
        index = block.index
        copies = self.copies[index]
        if copies and summary not in copies and len(copies) >= self._room() * self.limits.rounds:
            self.is_crowded = True
            summary = self._widest[index] = self._cover(self._widest.get(index, summary), summary, True)
            if summary not in copies and len(copies) >= self._most_copies:
                summary = self._widest[index] = NOTHING_KNOWN
        if summary in copies:
            return copies[summary]
        copy = copies[summary] = Copy(block, summary, source.trips)
        copy.length, copy.forks = source.length, source.forks
        if index in self.outline.headers and self.work_left > 0:
            is_again = source.block.index >= index and index in copy.trips
            trip = _Trip(copy.trips[index].number + 1 if is_again else 1, copy)
            latches = self.outline.headers
            copy.trips = {
                header: each for header, each in copy.trips.items() if header < index <= latches[header]
            }
            copy.trips[index] = trip
        summaries = self._summaries(copy)
        copy.length += self.outline.lengths[index]
        copy.forks += len([each for each in summaries if each is not None]) > 1
        self._send(copy, self.outline.edges[index], summaries)
        return copy

    def _summaries(self, copy: Copy) -> list[Summary | None]:
        """What is known on each edge. Generated code repeats itself, and is then evaluated only once."""
        scalars, block = self.scalars, copy.block
        edges, positions = self.outline.edges[block.index], self.slices.positions[block.index]
        if not edges and self.work_left > 0 and any(position < 0 for position in positions):
            facts = copy.summary.facts()
            copy.is_impossible = not all(scalars.step(facts, position) for position in positions)
        if self.work_left <= 0 or not edges:
            return [NOTHING_KNOWN if scalars.may_take(block, edge) else None for edge in range(len(edges))]
        if block.index not in self._meaning_of:
            meaning = scalars.meaning(block, positions), tuple(self._wanted(block))
            self._meaning_of[block.index] = self._meanings.setdefault(meaning, len(self._meanings))
        key = copy.summary, self._meaning_of[block.index]
        self.work_left -= 3 + len(positions) // 4
        outcome = self._outcomes.get(key)
        if outcome is None:
            self.work_left -= 3 * len(positions) + copy.summary.weight * len(edges)
            outcome = self._outcomes[key] = self._evaluate(copy, positions, self._wanted(block))
        return outcome

    def _wanted(self, stop: Block) -> list[int]:
        return [self.slices.wanted[each.index] & self._heeded for each in self.outline.edges[stop.index]]

    def _evaluate(self, copy: Copy, positions: tuple[int, ...], wanted: list[int]) -> list[Summary | None]:
        facts = copy.summary.facts()
        for position in positions:
            if not self.scalars.step(facts, position):
                return [None] * len(wanted)
        summaries: list[Summary | None] = []
        flags = self.scalars.flags(facts, copy.block)
        for edge, registers in enumerate(wanted):
            on_edge = facts.copy() if edge + 1 < len(wanted) else facts
            can_run = self.scalars.follow(on_edge, flags, copy.block, edge)
            summaries.append(summarise(on_edge, registers) if can_run else None)
        return summaries
