"""Better places for a wait than directly before its consumer.

A wait there holds up every path, though perhaps only one needs it. So a wait that only a loop's first
trip needs goes before the loop, and one that only one predecessor of a join needs goes on that edge if
an estimate says that this stalls less. Inside a clause, a wait goes ahead of it where that costs nothing.

All of this only proposes waits on edges. The planner then loosens whatever they have made needless and
checks the result, so a poor estimate can cost time but never safety.
"""

from typing import Final

from gcnasm_wait.edit.legality import Legality, clause_end
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import strongest
from gcnasm_wait.ir.function import AFTER, BEFORE, Block, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import State
from gcnasm_wait.waits.planner import Plan
from gcnasm_wait.waits.provenance import conflicts

# The estimate's model, in cycles.
_ISSUE: Final = 4
_MEMORY_LATENCY: Final = 300
_OTHER_LATENCY: Final = 60
#: How often a back edge is taken for each entry to its loop.
_TRIPS: Final = 3
#: The estimate is rough, so a move must promise this many times its cost.
_MARGIN: Final = 2
#: The instructions that a split clause would have to overlap to be worth more than a whole one.
_WORTH_A_SPLIT: Final = 8
_REBUILT: Final = r.FORMERLY_RETIRED | r.COPY_FORMERLY_RETIRED


class _Loop:
    """The blocks from a header to its last latch, in reverse post-order."""

    __slots__ = ("first_load", "header", "jumped_to", "last", "on_every_trip", "outer", "produced")

    def __init__(self, header: Block, last: int, outer: "_Loop | None") -> None:
        self.header = header
        self.last = last
        self.outer = outer
        #: The furthest of its blocks that any block seen so far leads to.
        self.jumped_to = header.index
        #: Whether the outer loop runs this one on every trip.
        self.on_every_trip = outer is not None and outer.jumped_to <= header.index
        #: Where its first load is, as the block's index times the size of the code plus the position.
        self.first_load = -1
        #: What its operations leave pending on each counter.
        self.produced = [0] * q.COUNTER_COUNT


class PlacedPlan(Plan):
    def __init__(self, function: Function, legality: Legality) -> None:
        super().__init__(function)
        self.legality = legality
        if function.traits & op.CLAUSE:
            self.code = _with_clauses_as_consumers(function.code)

    def improve(self, region: list[Block], sites: list[int]) -> list[Block]:
        if self.function.shares_code or (len(region) == 1 and len(region[0].predecessors) < 2):
            return []
        moved: dict[int, Block] = {}
        loops = self._loops(region)
        for number, block in enumerate(region):
            tried = 0  # a bit for each counter: later waits of the block depend on the first
            for position in range(block.start, block.end):
                planned = self.added[position]
                if planned and self._may_move(block, position):
                    for counter in planned:
                        edge = self._before_loop(loops[number], block, position, counter)
                        if edge is None and not tried >> counter & 1:
                            edge = self._on_one_edge(block, position, counter)
                        tried |= 1 << counter
                        if edge is not None:
                            moved[edge.index] = edge
        return list(moved.values())

    def _may_move(self, block: Block, position: int) -> bool:
        """Not if there is a wait to tighten instead, nor if an async mark says where it belongs."""
        while position > block.start and self.code[position - 1].traits & op.FILLER:
            position -= 1
            traits = self.code[position].traits
            if traits & op.ASYNC_WAIT or (traits & op.COUNTER_WAIT and not traits & op.REMOVED):
                return False
        return True

    def _loops(self, region: list[Block]) -> list[_Loop | None]:
        """The innermost loop of each block, if the block runs on its every trip."""
        innermost: list[_Loop | None] = []
        loop: _Loop | None = None
        counter_of = self.brackets.counters.counter_of
        for block in region:
            last = -1
            for predecessor in block.predecessors:
                last = max(last, predecessor.index)
            if last >= block.index:
                loop = _Loop(block, last, loop)
            innermost.append(loop if loop is not None and loop.jumped_to <= block.index else None)
            if loop is not None:
                for successor in block.successors:
                    if successor.index <= loop.last:
                        loop.jumped_to = max(loop.jumped_to, successor.index)
                for position in range(block.start, block.end):
                    instruction = self.code[position]
                    event = instruction.event
                    if event is not None:
                        if event.returns and loop.first_load < 0:
                            loop.first_load = block.index * len(self.code) + position
                        for queue in event.queues:
                            loop.produced[counter_of[queue]] |= instruction.queue_entry(event)[0]
                        if event.hold_queue >= 0:
                            loop.produced[counter_of[event.hold_queue]] |= (
                                instruction.war_registers | event.hold_tag
                            )
            while loop is not None and loop.last <= block.index:
                if loop.outer is not None:
                    if loop.outer.first_load < 0:
                        loop.outer.first_load = loop.first_load
                    for counter in range(q.COUNTER_COUNT):
                        loop.outer.produced[counter] |= loop.produced[counter]
                loop = loop.outer
        return innermost

    def _before_loop(self, loop: _Loop | None, block: Block, position: int, counter: int) -> Block | None:
        """Wait ahead of the outermost loop that produces nothing that the consumer could be waiting for."""
        consumer = self.code[position]
        stakes = consumer.must_be_ready | consumer.waw_registers
        chosen: Block | None = None
        count = -1
        here = block.index * len(self.code) + position
        while loop is not None and not loop.produced[counter] & stakes:
            entries = [each for each in loop.header.predecessors if each.index < loop.header.index]
            if len(entries) == 1 and self._can_hold(entries[0], loop.header):
                need = self._need(self._state_on(entries[0], loop.header), consumer, counter)
                if need >= 0 and self._pays_to_hoist(loop, block, position, counter):
                    chosen, count = entries[0], need
            loop = loop.outer if loop.on_every_trip and not 0 <= loop.first_load < here else None
        if chosen is not None:
            self._leave_with(chosen, counter, count)
        return chosen

    def _pays_to_hoist(self, loop: _Loop, block: Block, position: int, counter: int) -> bool:
        """Not if it would hold up the first trip's loads, and the wait costs later trips nothing."""
        if not 0 <= loop.first_load < block.index * len(self.code) + position:
            return True
        count = (self.added[position] or {})[counter]
        for latch in loop.header.predecessors if block is loop.header else []:
            if latch.index >= block.index:
                self._state_at(self._state_on(latch, block), block, position)
                if self.brackets.retires_anything(counter, count):
                    return True
        return False

    def _on_one_edge(self, block: Block, position: int, counter: int) -> Block | None:
        if len(block.predecessors) < 2 or block.entry:
            return None
        ahead, behind = self._work(block.start, position, counter), self._work_after(block, position, counter)
        most_trips = sum(self._weight(predecessor, block) for predecessor in block.predecessors) - 1
        if most_trips * behind <= _MARGIN * ahead:  # no edge could pay, so the states need not be looked at
            return None
        consumer = self.code[position]
        count = (self.added[position] or {})[counter]
        needing: Block | None = None
        gain = 0
        for predecessor in block.predecessors:
            state = self._state_at(self._state_on(predecessor, block), block, position)
            need = self._need(state, consumer, counter)
            if need >= 0:
                if needing is not None:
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
        self.leaving[block.index] = strongest(self.leaving.get(block.index, {}), {counter: count})

    def _can_hold(self, block: Block, successor: Block) -> bool:
        """Whether a line can be written that only this edge passes."""
        function, last = self.function, block.end - 1
        if last < block.start or successor is not block.successors[0]:
            return False
        flow = function.code[last].opcode.flow
        if flow != op.BRANCH and (flow not in (op.NEXT, op.CONDITIONAL) or successor.start != block.end):
            return False
        if flow == op.CONDITIONAL and len(block.successors) == 1:  # taken, it would jump over the line
            return False
        if not self.legality.origins.is_plain(function.index(last)) or function.is_inserted(last):
            return False
        return not self.legality.obstacle(function, Edit(last, BEFORE if flow == op.BRANCH else AFTER, ()))

    def _state_on(self, block: Block, successor: Block) -> State:
        state = self.solver.after[block.index]
        return self.brackets.initial(successor) if state is None else self.along(block, successor, state)

    def _state_at(self, state: State, block: Block, end: int) -> State:
        self.brackets.restore(state)
        for position in range(block.start, end):
            if planned := self.added[position]:
                self.brackets.wait(planned)
            self.brackets.step(self.code[position])
        return self.brackets.save()

    def _need(self, state: State, consumer: Instruction, counter: int) -> int:
        """The count that registers, or the order that `--rebuild` keeps, ask for; or -1."""
        self.brackets.restore(state)
        found = conflicts(self.brackets, consumer).get(counter)
        return found[1] if found is not None and (r.whole(found[2]) or found[2] & _REBUILT) else -1

    def _weight(self, block: Block, successor: Block) -> int:
        return _TRIPS if block.index >= successor.index else 1

    def _work_after(self, block: Block, position: int, counter: int) -> int:
        """What could overlap with an operation in flight, from a position up to the next wait like it."""
        end = position + 1
        while end < block.end:
            counts = self.added[end] or self.code[end].counts
            if counts is not None and counter in counts:
                break
            end += 1
        return self._work(position, end, counter)

    def _work(self, start: int, end: int, counter: int) -> int:
        """The cycles that a range gains by running while an operation is in flight, rather than after it."""
        cycles = 0
        counter_of = self.brackets.counters.counter_of
        for position in range(start, end):
            event = self.code[position].event
            cycles += _ISSUE
            if event is not None and event.returns:
                cycles += _latency(counter_of[event.queues[0]])
        return min(cycles, _latency(counter))


def _latency(counter: int) -> int:
    return _MEMORY_LATENCY if counter in (q.LOAD, q.SAMPLE, q.BVH) else _OTHER_LATENCY


def _with_clauses_as_consumers(original: list[Instruction]) -> list[Instruction]:
    """The code with each `s_clause` touching what its members do, so that their waits go ahead of it."""
    code = original.copy()
    for position in range(len(code)):
        if code[position].traits & op.CLAUSE:
            end = clause_end(code, position)
            must_be_ready = loaded = 0
            for member in range(position + 1, end):
                if code[member].counts is not None:
                    break
                if not code[member].traits & op.EXEMPT and not _gains_by_a_split(code, member, end, loaded):
                    must_be_ready |= code[member].must_be_ready & ~loaded & ~r.CONDITIONS
                loaded |= code[member].loads
            code[position] = code[position].copy()
            code[position].must_be_ready = must_be_ready
    return code


def _gains_by_a_split(code: list[Instruction], member: int, end: int, earlier: int) -> bool:
    """Whether much work needs only the earlier members' results, and so could start before this one's."""
    first_use = -1
    for position in range(end, len(code) if earlier else end):
        instruction = code[position]
        if instruction.opcode.flow != op.NEXT or instruction.must_be_ready & code[member].loads:
            break
        if first_use < 0 and instruction.must_be_ready & earlier:
            first_use = position
        if position - (end if first_use < 0 else first_use) > (64 if first_use < 0 else _WORTH_A_SPLIT):
            return first_use >= 0
    return False
