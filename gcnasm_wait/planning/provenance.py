"""Why a wait is needed: the producer behind a need, and a path from it to the consumer.

The state holds registers and ages only, so this searches backwards, and only once there is a finding.
The search carries how many more operations of the producer's class may lie on the path before the
producer would be older than the need says, or retired by a wait. A block is entered again only with
more such room than before, so the search ends.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gcnasm_wait.brackets import Brackets, youngest
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.function import Block
from gcnasm_wait.instruction import Instruction
from gcnasm_wait.planning.planner import Plan


class Cause(NamedTuple):
    """The youngest conflict on one counter."""

    queue: int
    age: int
    #: The registers and pseudo-registers at stake.
    registers: int
    #: The producer's position, or -1 if it lies before the function's entry.
    producer: int
    #: The operations of its class between it and the consumer, on `path`.
    younger: int
    #: The blocks from the producer's to the consumer's.
    path: list[Block]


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
    for block, position in plan.replay(set(plan.sites)):
        planned = plan.added[position] or {}
        found = conflicts(plan.brackets, plan.code[position])
        deciding = [conflict for counter, conflict in found.items() if planned.get(counter) == conflict[1]]
        if position not in reported and (deciding or (found and not plan.function.shares_code)):
            reported.add(position)
            yield (
                position,
                [trace(plan, block, position, *conflict) for conflict in deciding or found.values()],
            )
    for position in plan.sites:
        if position not in reported:  # it stands here for a later consumer in its loop
            yield position, []


def trace(plan: Plan, block: Block, position: int, queue: int, age: int, registers: int) -> Cause:
    counters = plan.brackets.counters
    counter = counters.counter_of[queue]
    # A pending flat gathers the registers of its whole counter, at whatever age they really are.
    anywhere = queue in q.DISORDERING.values()
    queues = counters.queues_of[counter] if anywhere else [queue]
    aging = [queue, *counters.same_class[queue]] if counters.ordered[queue] else []
    wanted = registers | (r.LDS_DATA if registers & r.DUE else 0)
    draining = op.CALLS if counter in q.CALL_COUNTERS else op.ENDS_REPLAY if counter == q.X else 0

    may_have_overflown = age == counters.largest[counter] - 1 and not plan.brackets.trusts_full
    reach = len(plan.code) + age if may_have_overflown else age

    rooms: dict[int, int] = {}
    work: list[tuple[Block, int, int, int, int]] = [(block, position, reach + 1, 0, -1)]
    for number, (block, end, room, younger, _) in enumerate(work):
        for at in range(end - 1, block.start - 1, -1):
            instruction = plan.code[at]
            event = instruction.event
            if event is not None:
                entered = event.queues if queue < q.FIRST_HOLDING else (event.hold_queue,)
                left = (
                    instruction.loads | event.tag
                    if queue < q.FIRST_HOLDING
                    else instruction.held | event.hold_tag
                )
                old_enough = younger >= age or not registers & r.DUE
                if left & wanted and old_enough and any(each in queues for each in entered):
                    return Cause(queue, age, registers, at, younger, _path(work, number))
                if any(each in aging for each in entered):
                    younger, room = younger + 1, room - 1
            for counts in instruction.counts, plan.added[at]:
                if counts and counter in counts:
                    room = min(room, counts[counter])
            if room <= 0 or instruction.traits & draining:
                break
        else:
            for predecessor in block.predecessors:
                if room > rooms.get(predecessor.index, 0):
                    rooms[predecessor.index] = room
                    work.append((predecessor, predecessor.end, room, younger, number))
    return Cause(queue, age, registers, -1, 0, [])


def _path(work: list[tuple[Block, int, int, int, int]], number: int) -> list[Block]:
    path: list[Block] = []
    while number >= 0:
        path.append(work[number][0])
        number = work[number][4]
    return path
