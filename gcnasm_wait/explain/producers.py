"""The instructions behind the entries of a state, which itself holds only registers and ages.

The search goes backwards, counting the operations of the class that it passes. It leaves a path at
the wait, or the age, past which nothing can still be pending. No block is entered twice with the same
counts, so it ends; where a great many paths remain, it stops early and says that there are more.
"""

from bisect import bisect_left
from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.brackets import State
from gcnasm_wait.waits.provenance import ANY_NUMBER

_FROM_OUTSIDE: Final = "what a caller or a called function left in flight"
_MORE: Final = "more operations, on paths from further back"
_STEPS: Final = op.CALLS | op.ENDS_REPLAY


class Producers:
    """`max_blocks` is how many blocks one search may visit."""

    def __init__(self, function: Function, max_blocks: int) -> None:
        self.code = function.code
        self.counters = function.decoder.counters
        self.max_blocks = max_blocks
        self._marks = [
            position
            for position, each in enumerate(function.code)
            if each.event is not None or each.counts or each.traits & _STEPS
        ]

    def find(
        self, states: list[tuple[Block, State]], position: int, counter: int, count: int
    ) -> tuple[dict[int, int], str]:
        """What `count` would retire at a position: each producer's least age, and words for any others."""
        found: dict[int, int] = {}
        unlisted = ""
        for block, state in states:
            flat = q.DISORDERING.get(counter, -1)
            disordered = flat >= 0 and bool(state.entries(flat))
            for queue in self.counters.queues_of[counter]:
                entries = state.entries(queue)
                if any(entries[count:]) and not (disordered and count):
                    ages: dict[int, int] = {}
                    unlisted = self._search(block, position, queue, entries, count, ages) or unlisted
                    for at, age in ages.items():
                        found[at] = 0 if disordered else min(age, found.get(at, age))
        return found, unlisted

    def _search(
        self, block: Block, end: int, queue: int, entries: tuple[int, ...], count: int, found: dict[int, int]
    ) -> str:
        counters, marks = self.counters, self._marks
        counter = counters.counter_of[queue]
        aging = [queue, *counters.same_class[queue]] if counters.ordered[queue] else []
        gathers = queue == q.DISORDERING.get(counter)
        unlisted = _FROM_OUTSIDE if any(entry & r.ENTRY for entry in entries[count:]) else ""
        oldest = counters.depth[queue]  # all that has overflown shares this age
        work = [(block, end, 0, ANY_NUMBER if len(entries) > oldest else len(entries))]
        seen: set[tuple[int, int, int]] = set()
        for visits, (block, end, younger, max_younger) in enumerate(work):
            if visits == self.max_blocks:
                return _MORE
            number = bisect_left(marks, end)
            while number and marks[number - 1] >= block.start and max_younger > 0:
                number -= 1
                at = marks[number]
                instruction = self.code[at]
                event = instruction.event
                if event is not None:
                    entered = (*event.queues, *event.may_count_on, event.hold_queue)
                    gathered = gathers and instruction.loads & entries[0] and self._is_on(entered, counter)
                    left = instruction.war_registers if queue >= q.FIRST_HOLDING else instruction.loads
                    is_there = not left or entries[younger] & left
                    if younger >= count and (gathered or (queue in entered and is_there)):
                        found[at] = min(younger, oldest - 1, found.get(at, younger))
                    if any(each in aging for each in entered):
                        younger, max_younger = (
                            min(younger + 1, oldest),
                            max_younger - (max_younger != ANY_NUMBER),
                        )
                if instruction.counts and counter in instruction.counts:
                    max_younger = min(max_younger, instruction.counts[counter])
                if instruction.traits & op.CALLS and counter in q.CALL_COUNTERS:
                    max_younger = 0
                if instruction.traits & op.ENDS_REPLAY and counter == q.X:
                    max_younger = 0
            for predecessor in block.predecessors if max_younger > 0 else ():
                if (predecessor.index, younger, max_younger) not in seen:
                    seen.add((predecessor.index, younger, max_younger))
                    work.append((predecessor, predecessor.end, younger, max_younger))
        return unlisted if found else _FROM_OUTSIDE

    def _is_on(self, queues: tuple[int, ...], counter: int) -> bool:
        return any(queue in self.counters.queues_of[counter] for queue in queues)
