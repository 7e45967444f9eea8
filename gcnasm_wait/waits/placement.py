"""Better places for a wait than directly before its consumer.

A wait there holds up every path, though perhaps only one needs it. So a wait that only a loop's first
trip needs goes before the loop, and one that only one predecessor of a join needs goes on that edge if
an estimate says that this stalls less.

All of this only proposes waits on edges. The planner then loosens whatever they have made needless and
checks the result, so a poor estimate can cost time but never safety.
"""

from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import strongest
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.flow.loops import Loop, find_loops
from gcnasm_wait.ir.function import AFTER, BEFORE, Block, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import conflicts
from gcnasm_wait.waits.plan import Move, Plan
from gcnasm_wait.waits.state import State

# The estimate's model, in cycles.
_ISSUE: Final = 4
_MEMORY_LATENCY: Final = 300
_OTHER_LATENCY: Final = 60
#: How often a back edge is taken for each entry to its loop.
_TRIPS: Final = 3
#: The estimate is rough, so a move must promise this many times its cost.
_MARGIN: Final = 2
#: What a wait may be moved for: registers, and the order that `--rebuild` keeps.
_MOVABLE: Final = r.REGISTERS | r.HALVES | r.LATE_SCC | r.FORMERLY_RETIRED | r.COPY_FORMERLY_RETIRED


#: Whether an edit that adds a line can be written.
CanInsert = Callable[[Function, Edit], bool]


class Placement:
    """`after` holds the state in which each solved block ends."""

    def __init__(self, plan: Plan, after: list[State | None], can_insert: CanInsert) -> None:
        self.plan = plan
        self.brackets = plan.brackets
        self.after = after
        self.can_insert = can_insert
        #: For each loop, what its operations leave pending on each counter.
        self._produced: dict[Loop, list[int]] = {}
        #: For each loop that has a load, the first one's block index and position.
        self._first_load: dict[Loop, tuple[int, int]] = {}

    def propose(self, region: list[Block]) -> list[Block]:
        """Put waits on edges within or into a solved region. Returns the blocks that these edges leave."""
        if region[0].index in self.plan.among_copies or (
            len(region) == 1 and len(region[0].predecessors) < 2
        ):
            return []
        loops = find_loops(region)
        self._survey(loops)
        on_every_trip = {block.index: loop for loop in loops for block in loop.on_every_trip}
        moved: dict[int, Block] = {}
        for block in region:
            tried = 0  # This has a bit for each counter, since later waits of the block depend on the first.
            for position in range(block.start, block.end):
                planned = self.plan.added[position]
                if planned and self._may_move(block, position):
                    for counter in planned:
                        edge = self._before_loop(on_every_trip.get(block.index), block, position, counter)
                        if edge is None and not tried >> counter & 1:
                            edge = self._on_one_edge(block, position, counter)
                        tried |= 1 << counter
                        if edge is not None:
                            moved[edge.index] = edge
                            self.plan.moves.append(Move(position, counter, planned[counter], edge))
        return list(moved.values())

    def _may_move(self, block: Block, position: int) -> bool:
        """Not if there is a wait to tighten instead, nor if an async mark says where it belongs."""
        if position == block.start or not self.plan.code[position - 1].traits & op.FILLER:
            return True
        for at in fillers(self.plan.code, position - 1, block.start - 1):
            traits = self.plan.code[at].traits
            if traits & op.ASYNC_WAIT or (traits & op.COUNTER_WAIT and not traits & op.REMOVED):
                return False
        return True

    def _survey(self, loops: list[Loop]) -> None:
        """Note what each loop issues, its inner loops included."""
        counter_of, code = self.brackets.counters.counter_of, self.plan.code
        self._produced = {loop: [0] * q.COUNTER_COUNT for loop in loops}
        for loop in reversed(loops):
            produced = self._produced[loop]
            for block in loop.blocks:
                for position in range(block.start, block.end):
                    instruction = code[position]
                    event = instruction.event
                    if event is None:
                        continue
                    if event.returns:
                        self._note_load(loop, (block.index, position))
                    for queue in event.queues:
                        produced[counter_of[queue]] |= instruction.queue_entry(event)[0]
                    if event.hold_queue >= 0:
                        produced[counter_of[event.hold_queue]] |= instruction.war_registers | event.hold_tag
            if loop.outer is not None:
                if loop in self._first_load:
                    self._note_load(loop.outer, self._first_load[loop])
                for counter in range(q.COUNTER_COUNT):
                    self._produced[loop.outer][counter] |= produced[counter]

    def _note_load(self, loop: Loop, load: tuple[int, int]) -> None:
        if not self._loads_before(loop, load):
            self._first_load[loop] = load

    def _loads_before(self, loop: Loop, point: tuple[int, int]) -> bool:
        return self._first_load.get(loop, point) < point

    def _before_loop(self, loop: Loop | None, block: Block, position: int, counter: int) -> Block | None:
        """Wait ahead of the outermost loop that produces nothing that the consumer could be waiting for."""
        consumer = self.plan.code[position]
        stakes = consumer.must_be_ready | consumer.waw_registers
        chosen: Block | None = None
        count = -1
        while loop is not None and not self._produced[loop][counter] & stakes:
            entries = [each for each in loop.header.predecessors if each.index < loop.header.index]
            if len(entries) == 1 and self._can_hold(entries[0], loop.header):
                need = self._need(self._state_on(entries[0], loop.header), consumer, counter)
                if need >= 0 and self._pays_to_hoist(loop, block, position, counter):
                    chosen, count = entries[0], need
            if not loop.is_on_every_outer_trip or self._loads_before(loop, (block.index, position)):
                break
            loop = loop.outer
        if chosen is not None:
            self._leave_with(chosen, counter, count)
        return chosen

    def _pays_to_hoist(self, loop: Loop, block: Block, position: int, counter: int) -> bool:
        """Not if it would hold up the first trip's loads, and the wait costs later trips nothing."""
        if not self._loads_before(loop, (block.index, position)):
            return True
        if block is not loop.header:
            return False
        count = (self.plan.added[position] or {})[counter]
        for latch in block.predecessors:
            if latch.index >= block.index:
                self.plan.across(block.start, position, self._state_on(latch, block))
                if self.brackets.retires_anything(counter, count):
                    return True
        return False

    def _on_one_edge(self, block: Block, position: int, counter: int) -> Block | None:
        if len(block.predecessors) < 2 or block.entry:
            return None
        ahead, behind = self._work(block.start, position, counter), self._work_after(block, position, counter)
        most_trips = sum(self._weight(predecessor, block) for predecessor in block.predecessors) - 1
        if most_trips * behind <= _MARGIN * ahead:  # No edge could pay.
            return None
        consumer = self.plan.code[position]
        count = (self.plan.added[position] or {})[counter]
        needing: Block | None = None
        gain = 0
        for predecessor in reversed(block.predecessors):  # A back edge often needs it, and cannot hold it.
            state = self.plan.across(block.start, position, self._state_on(predecessor, block))
            need = self._need(state, consumer, counter)
            if need >= 0:
                is_latch = predecessor.index >= block.index
                if needing is not None or (is_latch and not self._can_hold(predecessor, block)):
                    return None
                needing = predecessor
            elif self.brackets.retires_anything(counter, count):
                gain += self._weight(predecessor, block) * behind
        if needing is None or not gain or not self._can_hold(needing, block):
            return None
        need = self._need(self._state_on(needing, block), consumer, counter)
        cost = self._weight(needing, block) * ahead
        if need < 0 or gain <= _MARGIN * cost:
            return None
        self._leave_with(needing, counter, need)
        return needing

    def _leave_with(self, block: Block, counter: int, count: int) -> None:
        self.plan.leaving[block.index] = strongest(self.plan.leaving.get(block.index, {}), {counter: count})

    def _can_hold(self, block: Block, successor: Block) -> bool:
        """Whether a line can be written that only this edge passes."""
        function, last = self.plan.function, block.end - 1
        if (
            last < block.start
            or not self.plan.is_onward(block, successor)
            or block.index in self.plan.among_copies
        ):
            return False
        flow = function.code[last].opcode.flow
        if flow != op.BRANCH and (flow not in (op.NEXT, op.CONDITIONAL) or successor.start != block.end):
            return False
        if flow == op.CONDITIONAL and successor is block.taken:  # Taken, the branch would jump over the line.
            return False
        return self.can_insert(function, Edit(last, BEFORE if flow == op.BRANCH else AFTER, ()))

    def _state_on(self, block: Block, successor: Block) -> State:
        state = self.after[block.index]
        return self.brackets.initial(successor) if state is None else self.plan.along(block, successor, state)

    def _need(self, state: State, consumer: Instruction, counter: int) -> int:
        """The count that a consumer asks for on a ground for which a wait may be moved; or -1."""
        self.brackets.restore(state)
        found = conflicts(self.brackets, consumer).get(counter)
        return found[1] if found is not None and found[2] & _MOVABLE else -1

    def _weight(self, block: Block, successor: Block) -> int:
        return _TRIPS if block.index >= successor.index else 1

    def _work_after(self, block: Block, position: int, counter: int) -> int:
        """What could overlap with an operation in flight, from a position up to the next wait like it."""
        end = position + 1
        while end < block.end:
            counts = self.plan.added[end] or self.plan.code[end].counts
            if counts is not None and counter in counts:
                break
            end += 1
        return self._work(position, end, counter)

    def _work(self, start: int, end: int, counter: int) -> int:
        """The cycles that a range gains by running while an operation is in flight, rather than after it."""
        cycles = 0
        counter_of = self.brackets.counters.counter_of
        for position in range(start, end):
            event = self.plan.code[position].event
            cycles += _ISSUE
            if event is not None and event.returns:
                cycles += _latency(counter_of[event.queues[0]])
        return min(cycles, _latency(counter))


def _latency(counter: int) -> int:
    return _MEMORY_LATENCY if counter in (q.LOAD, q.SAMPLE, q.BVH) else _OTHER_LATENCY
