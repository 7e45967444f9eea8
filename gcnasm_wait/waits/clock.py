"""One wave's clock, as the stall estimate runs it along a path.

The wave issues in order. A memory operation queues for its unit, and finishes a fixed latency after the
unit has taken it. A wait stalls until few enough are unfinished. A matrix instruction stalls while the
one before it holds the pipeline. Barriers, caches and dependences between ALU instructions are left out.

A wait does no work, so its own issue counts as stall, as it does in AMD's MI300 thread traces. Otherwise
needless waits ahead of a long one would seem to shorten the stall, by taking up some of its time.
"""

from collections.abc import Mapping
from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.timing import BACKLOG, MFMA_PASS, QUARTER_RATE, lane_bytes, timing_of
from gcnasm_wait.ir import shapes
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.instruction import Instruction

# The units for which operations queue.
_NO_UNIT: Final = -1
_LDS: Final = 0
_MEMORY: Final = 1
_MATRIX: Final = 2

_MFMA: Final = regex(r"v_(mfma|smfmac)_\w+_\d+x\d+x\d+")
_WMMA: Final = regex(r"v_(s?)wmma\w*_(\d+)x(\d+)x(\d+)_(\w+)")

#: For some positions, what is waited for in place of what the instruction there says.
Recounts = Mapping[int, Counts]


class Cost:
    """What an instruction takes, wherever it stands."""

    __slots__ = ("busy", "issue", "latency", "queues", "unit")

    def __init__(self, issue: int) -> None:
        self.issue = issue
        self.unit = _NO_UNIT
        #: How long it holds its unit.
        self.busy = 0
        self.latency = 0
        self.queues: tuple[int, ...] = ()


class Costs:
    """The costs of one target's instructions."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.counters = decoder.counters
        self.timing = timing_of(decoder.target)
        self._known: dict[Instruction, Cost] = {}

    def of(self, instruction: Instruction) -> Cost:
        cost = self._known.get(instruction)
        if cost is None:
            cost = self._known[instruction] = self._work_out(instruction)
        return cost

    def slot(self, instruction: Instruction, recount: Counts | None) -> int:
        """The issue time of the wait at an instruction. A count that is a field of another has none."""
        is_wait = bool(instruction.traits & op.COUNTER_WAIT)
        if recount is None:
            return self.of(instruction).issue if is_wait else 0
        return self.timing.issue if recount and (is_wait or instruction.counts is None) else 0

    def _work_out(self, instruction: Instruction) -> Cost:
        timing, unit, event = self.timing, instruction.opcode.unit, instruction.event
        cost = Cost(0 if unit == op.PSEUDO or instruction.traits & (op.REMOVED | op.DELAY) else timing.issue)
        if instruction.traits & op.NOP:
            cost.issue *= (instruction.value & self.decoder.target.family.longest_nop) + 1
        elif unit == op.VALU:
            cost.issue = timing.wave64_valu if self.decoder.wave64 else timing.issue
            cost.busy = self._matrix_cycles(instruction)
            if cost.busy:
                cost.unit = _MATRIX
            elif QUARTER_RATE.match(instruction.opcode.name):
                cost.issue *= 4
        elif event is not None:
            cost.queues = event.queues
            lanes = timing.sharers * (64 if self.decoder.wave64 else 32)
            moved = lanes * lane_bytes(instruction.opcode.name)
            if unit in (op.DS, op.LDS_DIRECT):
                cost.unit, cost.busy, cost.latency = _LDS, moved // timing.lds_bytes, timing.lds
            elif unit in (op.VMEM, op.TENSOR):
                cost.unit, cost.busy, cost.latency = _MEMORY, moved // timing.memory_bytes, timing.memory
            else:
                cost.latency = timing.scalar
        return cost

    def _matrix_cycles(self, instruction: Instruction) -> int:
        name = instruction.opcode.name
        if _MFMA.match(name):
            return MFMA_PASS * shapes.passes(instruction, self.decoder.target)
        shape = _WMMA.match(name)
        if shape is None:
            return 0
        work = int(shape[2]) * int(shape[3]) * int(shape[4])
        # Narrow inputs and sparse ones each double the rate.
        rate = (2 if shape[5][-1] in "48" else 1) * (2 if shape[1] else 1)
        return max(self.timing.wmma * work // (16**3 * rate), 1)


class Pending:
    """An operation that no wait has retired yet, though it may have finished."""

    __slots__ = ("finish", "is_ordered", "number", "position")

    def __init__(self, position: int, number: int, finish: int, is_ordered: bool) -> None:
        self.position = position
        #: How many instructions the wave had issued, this one included.
        self.number = number
        self.finish = finish
        self.is_ordered = is_ordered


class Clock:
    """All of its numbers are totals since the function began."""

    __slots__ = ("costs", "free", "last", "matrix", "now", "number", "pending", "stalled")

    def __init__(self, costs: Costs) -> None:
        self.costs = costs
        self.now = 0
        self.number = 0
        #: The cycles spent in waits, and those for which the matrix pipeline was held.
        self.stalled = 0
        self.matrix = 0
        #: When each unit can take another operation.
        self.free = [0, 0, 0]
        #: By counter, in the order in which they finish. Copies of a clock share the tuples.
        self.pending: list[tuple[Pending, ...]] = [()] * q.COUNTER_COUNT
        #: Of the operations that the latest wait retired, the last to finish.
        self.last: Pending | None = None

    def copy(self) -> "Clock":
        twin = Clock(self.costs)
        twin.now, twin.number, twin.stalled, twin.matrix = self.now, self.number, self.stalled, self.matrix
        twin.free, twin.pending = self.free.copy(), self.pending.copy()
        return twin

    def done(self) -> int:
        """When the work so far ends. A stall while the matrix pipeline is busy may cost nothing."""
        return max(self.now, self.free[_MATRIX])

    def is_in_step_with(self, other: "Clock") -> bool:
        """Whether all that is unfinished lies equally far ahead of both, so that any code takes as long."""
        for own, others in zip(self.free, other.free, strict=True):
            if max(own - self.now, 0) != max(others - other.now, 0):
                return False
        return all(self._unfinished(each) == other._unfinished(each) for each in range(q.COUNTER_COUNT))

    def _unfinished(self, counter: int) -> list[tuple[int, bool]]:
        now = self.now
        return [(each.finish - now, each.is_ordered) for each in self.pending[counter] if each.finish > now]

    def step(self, position: int, instruction: Instruction, recount: Counts | None) -> None:
        """A `recount` that is empty deletes a wait. On any other instruction, it is a new wait ahead."""
        counts = instruction.counts if recount is None else recount
        if counts is not None:
            self._wait(counts)
        self.number += 1
        if counts is not None or instruction.traits & op.COUNTER_WAIT:
            slot = self.costs.slot(instruction, recount)
            self.now += slot
            self.stalled += slot
            if instruction.traits & op.COUNTER_WAIT:
                return
        cost = self.costs.of(instruction)
        if cost.unit == _MATRIX:
            self.now = self.done()
            self.free[_MATRIX] = self.now + cost.busy
            self.matrix += cost.busy
        elif cost.queues:
            self._issue(position, cost)
        self.now += cost.issue

    def _wait(self, counts: Counts) -> None:
        last: Pending | None = None
        for counter, count in counts.items():
            pending = self.pending[counter]
            retired = len(pending) - count
            if retired > 0:
                if last is None or pending[retired - 1].finish > last.finish:
                    last = pending[retired - 1]
                self.pending[counter] = pending[retired:]
        self.last = last
        if last is not None and last.finish > self.now:
            self.stalled += last.finish - self.now
            self.now = last.finish

    def _issue(self, position: int, cost: Cost) -> None:
        counters, taken = self.costs.counters, self.now
        if cost.unit != _NO_UNIT:
            self.now = max(self.now, self.free[cost.unit] - BACKLOG * cost.busy)
            taken = max(self.now, self.free[cost.unit])
            self.free[cost.unit] = taken + cost.busy
        for queue in cost.queues:
            counter = counters.counter_of[queue]
            pending = self.pending[counter]
            if pending and len(pending) >= counters.depth[queue]:  # A full counter holds back issue.
                self.now = max(self.now, pending[0].finish)
                pending = pending[1:]
            finish = max(taken, self.now) + cost.latency
            new = Pending(position, self.number, finish, counters.ordered[queue])
            place = len(pending)
            while place and pending[place - 1].finish > new.finish:
                if new.is_ordered and pending[place - 1].is_ordered:
                    new.finish = pending[place - 1].finish
                else:
                    place -= 1
            self.pending[counter] = (*pending[:place], new, *pending[place:])
