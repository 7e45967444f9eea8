"""Why a wait is needed: the producer behind a need, and a path from it to the consumer.

The state holds registers and ages only, so this searches backwards, and only once there is a finding.
The search carries how many more operations of the producer's class may lie on the path before the
producer would be older than the need says, or retired by a wait. A block is entered again only with
more such room than before, so the search ends. A long search takes up where an earlier one passed, so
that many consumers of one load cost no more each than a few do.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Block
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import Brackets, youngest
from gcnasm_wait.waits.planner import Plan

#: The room for a producer that may have overflown its counter.
ANY_NUMBER: Final = 1 << 30
#: For this many blocks a search goes its own way, and so finds the shortest path.
_NEAR: Final = 16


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
    wraps: bool
    #: The edges on which it does not fall through: of many, the first two and the last two.
    jumps: tuple[tuple[Block, Block], ...]


class _Visit(NamedTuple):
    block: Block
    end: int
    max_younger: int
    younger: int
    #: The number of the visit that led here.
    parent: int


def conflicts(brackets: Brackets, instruction: Instruction) -> dict[int, tuple[int, int, int]]:
    """For each counter that an instruction needs: the queue, the count and the registers that set it."""
    found: dict[int, tuple[int, int, int]] = {}
    for queue in brackets.used.all:
        entries = brackets.queues[queue]
        if entries:
            blocking = brackets.blocking(instruction, queue)
            age = youngest(entries, blocking)
            counter = brackets.counters.counter_of[queue]
            count = min(age, brackets.counters.largest[counter] - 1)
            if age >= 0 and (counter not in found or count < found[counter][1]):
                found[counter] = queue, count, entries[age] & blocking
    return found


def causes(plan: Plan) -> Iterator[tuple[int, list[Cause]]]:
    """Each position that lacks a wait, with a cause for each counter of that wait."""
    reported: set[int] = set()
    tracer = _Tracer(plan)
    for block, position in plan.replay(set(plan.sites)):
        planned = plan.added[position] or {}
        found = conflicts(plan.brackets, plan.code[position])
        deciding = [conflict for counter, conflict in found.items() if planned.get(counter) == conflict[1]]
        if position not in reported and (deciding or (found and not plan.function.shares_code)):
            reported.add(position)
            yield (
                position,
                [tracer.trace(block, position, *conflict) for conflict in deciding or found.values()],
            )
    for position in plan.sites:
        if position not in reported:  # it stands here for a later consumer in its loop
            yield position, []


class _Tracer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        #: By what is sought, then by a block's index and the room at its end: what lies behind it.
        self._known: dict[tuple[int, int, int], dict[tuple[int, int], Cause]] = {}

    def trace(self, block: Block, position: int, queue: int, age: int, registers: int) -> Cause:
        plan = self.plan
        counters = plan.brackets.counters
        counter = counters.counter_of[queue]
        # A pending flat gathers the registers of its whole counter, at whatever age they really are.
        anywhere = queue in q.DISORDERING.values()
        queues = counters.queues_of[counter] if anywhere else [queue]
        aging = [queue, *counters.same_class[queue]] if counters.ordered[queue] else []
        wanted = registers | (r.LDS_DATA if registers & r.DUE else 0)
        draining = op.CALLS if counter in q.CALL_COUNTERS else op.ENDS_REPLAY if counter == q.X else 0
        may_have_overflown = age == counters.largest[counter] - 1 and not plan.brackets.trusts_full
        least = age if registers & r.DUE else 0
        known = self._known.setdefault((queue, registers, least), {})

        found = Cause(queue, age, registers, -1, 0, False, ())
        rooms: dict[int, int] = {}
        work = [_Visit(block, position, ANY_NUMBER if may_have_overflown else age + 1, 0, -1)]
        for number, (block, end, max_younger, younger, _) in enumerate(work):
            earlier = known.get((block.index, max_younger)) if number >= _NEAR else None
            if earlier is not None:
                if earlier.producer < 0:
                    continue
                return _along(
                    work, number, earlier._replace(age=age, younger=younger + earlier.younger), known
                )
            for at in range(end - 1, block.start - 1, -1):
                instruction = plan.code[at]
                event = instruction.event
                if event is not None:
                    entered = event.queues if queue < q.FIRST_HOLDING else (event.hold_queue,)
                    left = (
                        instruction.loads | event.tag
                        if queue < q.FIRST_HOLDING
                        else instruction.war_registers | event.hold_tag
                    )
                    if left & wanted and younger >= least and any(each in queues for each in entered):
                        return _along(work, number, found._replace(producer=at, younger=younger), known)
                    if any(each in aging for each in entered):
                        younger, max_younger = younger + 1, max_younger - (max_younger != ANY_NUMBER)
                for counts in instruction.counts, plan.added[at]:
                    if counts and counter in counts:
                        max_younger = min(max_younger, counts[counter])
                if max_younger <= 0 or instruction.traits & draining:
                    break
            else:
                for predecessor in block.predecessors:
                    if max_younger > rooms.get(predecessor.index, 0):
                        rooms[predecessor.index] = max_younger
                        work.append(_Visit(predecessor, predecessor.end, max_younger, younger, number))
        for visit in work[1:]:
            known[visit.block.index, visit.max_younger] = found
        return found


def _along(work: list[_Visit], number: int, cause: Cause, known: dict[tuple[int, int], Cause]) -> Cause:
    """Carry a cause from the visit that found it to the consumer, and leave it known at each block."""
    while number > 0:
        block, _, max_younger, younger, number = work[number]
        known[block.index, max_younger] = cause._replace(younger=cause.younger - younger)
        successor = work[number].block
        if successor.index <= block.index:
            cause = cause._replace(wraps=True)
        if block.end > block.start and successor.start != block.end:
            earlier = cause.jumps if len(cause.jumps) < 4 else cause.jumps[:2] + cause.jumps[3:]
            cause = cause._replace(jumps=(*earlier, (block, successor)))
    return cause
