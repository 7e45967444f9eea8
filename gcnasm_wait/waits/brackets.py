"""The operations that may be unfinished at a point, and the weakest wait that an instruction needs.

The state has one tuple of register sets for each queue. `queue[k]` holds the registers whose producer
may have only k younger operations of its class behind it, so `count(k)` is the weakest wait that
proves it finished. Issue prepends, a wait truncates, and paths join by OR. A queue that finishes in
any order keeps everything at age 0, where only a wait for zero reaches it. On gfx9:

                                            vector loads    scalar loads
    global_load_dword v1, v[4:5], off       (v1)
    global_load_dword v2, v[6:7], off       (v2, v1)
    s_load_dword s4, s[0:1], 0              (v2, v1)        (s4)
    v_add_f32 v3, s4, v1                    (v2)

The addition finds v1 at age 1 and s4 at age 0, so it needs `vmcnt(1) lgkmcnt(0)`. That wait leaves
only v2 in flight.

An operation with as many younger ones as its counter can count has *overflown*. It is taken to have
finished, unless `trusts_full` is off: then all such operations share one last age, which the weakest
count that can be written retires.

Every step distributes over the join, so the state at a point is exactly the union over all paths to
it. (Two xcnt steps do not distribute, but every branch drains xcnt, so no two paths that hold anything
ever join.) There are two approximations: every path in the graph is taken to be possible (`values.splitting`
leaves out those that cannot run), and behind a flat load any type of load in the function is pending.

With the waits fixed, bits are only added and a counter's largest value bounds the ages, so loops converge.
"""

from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counters, Counts
from gcnasm_wait.encodings.events import Event
from gcnasm_wait.encodings.registers import either
from gcnasm_wait.ir.function import CALLED, Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.ages import EMPTY, Queue, prepend, union_of, youngest
from gcnasm_wait.waits.ignored import covered_by
from gcnasm_wait.waits.state import XCNT_QUEUES, State, used_queues

_COUNTED: Final[Queue] = (r.OUTSTANDING,)
_UNRELATED: Final[Queue] = (0,)
#: An entry that is less than this holds no mark. Comparing is cheaper than masking.
_FIRST_MARK: Final = 1 << r.MARK_BASE
_MARKING: Final = op.ASYNC_MARK | op.ASYNC_WAIT
#: One queue of each counter that a caller may leave busy, and of each that no call drains.
_LEFT_BY_CALLER: Final = (q.PLAIN, q.SAMPLER, q.RAY, q.DS, q.SCALAR, q.EXPORTS)
_SURVIVING_CALLS: Final = (q.STORES, q.ASYNC_LOADS, q.ASYNC_STORES, q.TENSORS)
#: The vector loads that return their results in order, whichever of them a flat load follows.
_VECTOR_LOADS: Final = (q.PLAIN, q.SAMPLER, q.POINT_SAMPLER, q.RAY)
#: xcnt tracks SMEM or VMEM, never both: issuing one kind drains the other.
_OTHER_XCNT_QUEUE: Final = {q.SCALAR_REPLAY: q.VECTOR_REPLAY, q.VECTOR_REPLAY: q.SCALAR_REPLAY}


class RemovedWait(Instruction):
    """Stands where `--rebuild` took a wait out. It retires nothing, but tags what that wait retired."""

    __slots__ = ("former",)

    def __init__(self, former: Instruction) -> None:
        super().__init__(
            former.opcode, former.operand_text, traits=former.opcode.traits | op.REMOVED, counts={}
        )
        self.former = former


class Brackets:
    """A working state, stepped over one instruction at a time."""

    def __init__(self, function: Function) -> None:
        self.counters: Counters = function.decoder.counters
        self.used = used_queues(self.counters, _queues_of(function))
        self.queues = [EMPTY] * q.QUEUE_COUNT
        self.unions = [0] * q.FIRST_HOLDING
        self.all_pending = 0
        self.war_registers = 0
        #: The traits, beside having an event, that make `advance` do anything. With `EXEMPT` among them,
        #: what an ignored consumer touches is no longer pending, so that its finding does not recur.
        self.steps = _MARKING | op.CALLS | op.BARRIER_WAIT | op.REMOVED
        if self.counters.largest[q.X]:
            self.steps |= op.ENDS_REPLAY
        self.code = function.code
        self.other_load_types: dict[int, int] = {}
        #: Whether a full counter retires its oldest operation. No wait is taken out on that ground.
        self.trusts_full = not function.decoder.assumed.strict and not function.traits & op.REMOVED
        #: The counts of marks that some wait tells from the next.
        self.counted_marks = r.UNMARKED
        if function.traits & op.ASYNC_WAIT:
            largest = max([each.value for each in function.code if each.traits & op.ASYNC_WAIT], default=0)
            self.counted_marks = r.span(r.MARK_BASE, (largest + 1) * r.STAGE_COUNT)

    def save(self) -> State:
        used, queues, unions = self.used, self.queues, self.unions
        return State(
            used.all,
            tuple(queues[queue] for queue in used.all),
            tuple(unions[queue] for queue in used.results),
            self.all_pending,
            self.war_registers,
        )

    def restore(self, state: State) -> None:
        used, queues, unions = self.used.all, self.queues, self.unions
        for slot in range(len(used)):
            queues[used[slot]] = state.queues[slot]
        for slot in range(len(state.unions)):
            unions[used[slot]] = state.unions[slot]
        self.all_pending = state.all_pending
        self.war_registers = state.war_registers

    def is_at(self, state: State) -> bool:
        used = self.used.all
        return all(self.queues[used[slot]] == state.queues[slot] for slot in range(len(used)))

    def initial(self, block: Block) -> State:
        if block.entry != CALLED:
            return self.used.nothing
        self.restore(self.used.nothing)
        for queue in _LEFT_BY_CALLER:
            self._fill(queue, r.OUTSTANDING | r.ENTRY)
        for queue in _SURVIVING_CALLS:
            self._fill(queue, r.OUTSTANDING)
        return self.save()

    def _fill(self, queue: int, tag: int) -> None:
        """Add an unknown number of operations."""
        depth = self.counters.depth[queue]
        if depth:
            ages = depth if self.counters.ordered[queue] else 1
            self.queues[queue] = union_of(self.queues[queue], (tag,) * ages)
            self._cover(queue, tag)

    def _cover(self, queue: int, registers: int) -> None:
        if queue < q.FIRST_HOLDING:
            self.unions[queue] = either(self.unions[queue], registers)
            self.all_pending = either(self.all_pending, registers)
        else:
            self.war_registers |= registers

    def _recount(self, queue: int) -> None:
        """Make a queue's union exact, and `all_pending` no more than the unions."""
        union = 0
        for entry in self.queues[queue]:
            union = either(union, entry)
        self.unions[queue] = union
        for other in self.used.results:
            if other != queue and self.queues[other]:
                union = either(union, self.unions[other])
        self.all_pending = union

    def conflicts(self, instruction: Instruction) -> bool:
        """A quick test: if false, the instruction needs no wait."""
        if self.war_registers:
            return True
        if not self.all_pending:
            return False
        return instruction.must_be_ready & self.all_pending != 0 or (
            instruction.waw_registers != 0 and instruction.waw_registers & self.all_pending != 0
        )

    def blocking(self, instruction: Instruction, queue: int) -> int:
        """What must not be in a queue when the instruction is issued."""
        event = instruction.event
        if queue < q.FIRST_HOLDING:
            if event is None or queue == event.in_order_with:
                return instruction.must_be_ready
            if queue == q.FLAT_MEMORY and event.in_order_with in _VECTOR_LOADS:
                # A flat disorders counts but not results, so only loads of another type can cause a WAW.
                others = self._other_load_types(event.in_order_with)
                return instruction.must_be_ready | instruction.waw_registers & others
            return either(instruction.must_be_ready, instruction.waw_registers)
        if queue in XCNT_QUEUES:
            # Hardware drains one group of accesses as the other begins, and translates vector ones in order.
            own = -1 if event is None else event.hold_queue
            drains = instruction.traits & op.ENDS_REPLAY or own not in (-1, queue)
            if drains or own == q.VECTOR_REPLAY:
                return 0
        return instruction.writes | instruction.waw_registers | instruction.must_be_ready & r.CONDITIONS

    def _other_load_types(self, queue: int) -> int:
        """What vector loads of other kinds write anywhere, since a flat hides which kind is pending."""
        registers = self.other_load_types.get(queue, -1)
        if registers < 0:
            registers = 0
            for each in self.code:
                if each.loads and each.event is not None and each.event.queues:
                    own = q.PLAIN if each.event.queues[0] == q.FLAT_MEMORY else each.event.queues[0]
                    if own in _VECTOR_LOADS and own != queue:
                        registers |= each.loads
            self.other_load_types[queue] = registers
        return registers

    def satisfy(self, instruction: Instruction) -> Counts | None:
        """Take the weakest wait that lets the instruction run, and return it. The result may be shared."""
        if instruction.traits & op.EXEMPT:
            return None
        need: Counts | None = None
        for queue in self.used.results:
            if self.queues[queue]:
                blocking = self.blocking(instruction, queue) & self.unions[queue]
                if blocking:
                    need = self._clear(queue, blocking, need)
        if self.war_registers:
            for queue in self.used.holds:
                if self.queues[queue]:
                    need = self._clear(queue, self.blocking(instruction, queue), need)
        return need

    def _clear(self, queue: int, registers: int, need: Counts | None) -> Counts | None:
        age = youngest(self.queues[queue], registers)
        if age < 0:
            if queue < q.FIRST_HOLDING:
                self._recount(queue)
            return need
        counter = self.counters.counter_of[queue]
        age = min(age, self.counters.largest[counter] - 1)
        self.retire(counter, age)
        if need is None:
            return q.SINGLE_WAITS[counter][age]
        both = need.copy()
        both[counter] = age  # an earlier wait has cut every queue of the counter, so this is less
        return both

    def wait(self, counts: Counts) -> None:
        for counter, count in counts.items():
            self.retire(counter, count)

    def retire(self, counter: int, count: int) -> None:
        queues = self.queues
        for queue in self.used.on[counter]:
            entries = queues[queue]
            if len(entries) > count and count < self.counters.depth[queue]:  # the largest waits for nothing
                queues[queue] = entries[:count] if count else EMPTY
                if queue < q.FIRST_HOLDING:
                    self._recount(queue)
        if self.war_registers:
            self._release(counter, count)

    def _release(self, counter: int, count: int) -> None:
        """What has finished cannot be replayed, and nor can anything translated before it."""
        queues = self.queues
        if counter == q.KM and count == 0:
            queues[q.SCALAR_REPLAY] = EMPTY
        elif counter == q.LOAD or (counter == q.STORE and count == 0):
            tag = r.LOADING if counter == q.LOAD else r.STORING
            entries = queues[q.VECTOR_REPLAY]
            for age in range(len(entries)):
                if entries[age] & tag:
                    if count == 0:
                        queues[q.VECTOR_REPLAY] = entries[:age]
                        break
                    count -= 1
        self._forget_released()

    def _forget_released(self) -> None:
        for queue in self.used.holds:
            if self.queues[queue]:
                return
        self.war_registers = 0

    def retires_anything(self, counter: int, count: int) -> bool:
        before = self.save()
        self.retire(counter, count)
        changed = not self.is_at(before)
        self.restore(before)
        return changed

    def step(self, instruction: Instruction) -> None:
        """Run an instruction as it stands, whether or not it is safe."""
        counts = instruction.counts
        if counts is not None:
            self.wait(counts)
        if instruction.event is not None or instruction.traits & self.steps:
            self.advance(instruction)

    def advance(self, instruction: Instruction) -> None:
        """All that an instruction does once any wait is over."""
        traits = instruction.traits & self.steps
        if traits & op.ENDS_REPLAY and self.war_registers:
            self.queues[q.SCALAR_REPLAY] = self.queues[q.VECTOR_REPLAY] = EMPTY
            self._forget_released()
        if traits & op.EXEMPT and self.all_pending & instruction.must_be_ready:
            self._forgive(covered_by(instruction))
        event = instruction.event
        if event is not None:
            self._issue(instruction, event)
        elif traits & op.CALLS:
            self._call()
        elif traits & op.ASYNC_MARK:
            self._mark(instruction.stages)
        elif traits & op.ASYNC_WAIT:
            self._tag(r.marks_of(instruction.stages, instruction.value + 1), r.DUE)
        elif traits & op.BARRIER_WAIT:
            delivered = r.late_scc(instruction.value) & ~r.UNNAMED_BARRIER_SCC
            self.queues[q.SCALAR] = tuple([entry & ~delivered for entry in self.queues[q.SCALAR]])
        elif isinstance(instruction, RemovedWait):
            self._tag_formerly_retired(instruction.former.counts or {})

    def _forgive(self, registers: int) -> None:
        """Their loads still count, and still hold their sources."""
        for queue in self.used.results:
            if self.unions[queue] & registers:
                self.queues[queue] = tuple([entry & ~registers for entry in self.queues[queue]])
                self._recount(queue)

    def _issue(self, instruction: Instruction, event: Event) -> None:
        if event.queues:
            alone = instruction.queue_entry(event)
            for queue in event.queues:  # a return waits for no store, but does for a flat one's LDS side
                self._enter(queue, _COUNTED if queue == q.STORES else alone)
        for queue in event.may_count_on:
            self._enter(queue, _COUNTED)
        queue = event.hold_queue
        if queue >= 0:
            if queue in XCNT_QUEUES:
                self.queues[_OTHER_XCNT_QUEUE[queue]] = EMPTY
                overwritten = youngest(self.queues[q.VECTOR_REPLAY], instruction.waw_registers)
                if overwritten >= 0:
                    self.queues[q.VECTOR_REPLAY] = self.queues[q.VECTOR_REPLAY][:overwritten]
            self._enter(queue, (instruction.war_registers | event.hold_tag,))

    def _enter(self, queue: int, alone: Queue) -> None:
        """Add an operation, given as the queue that holds only it."""
        queues, order = self.queues, self.used.orders[queue]
        if self.used.has_flat:
            alone = (self._mix_with_flat(queue, alone[0]),)
        entry = alone[0]
        self._cover(queue, entry)
        entries = queues[queue]
        if order is None:
            queues[queue] = (entries[0] | entry,) if entries else alone
            return
        queues[queue] = prepend(alone, entries, order.depth, self.trusts_full)
        for other in order.same_class:
            if queues[other]:
                queues[other] = prepend(_UNRELATED, queues[other], order.depth, self.trusts_full)

    def _mix_with_flat(self, queue: int, entry: int) -> int:
        """While a flat is pending, all on its counter finishes in any order. Returns the entry to add."""
        counters, queues = self.counters, self.queues
        flat = counters.disordering[queue]
        if queue == flat:
            for other in self.used.on[counters.counter_of[queue]]:
                if counters.ordered[other]:
                    for older in queues[other]:
                        entry |= older
        elif flat >= 0 and queues[flat] and counters.ordered[queue]:
            queues[flat] = (queues[flat][0] | entry,)
            self._cover(flat, entry)
        return entry

    def _call(self) -> None:
        for counter in q.CALL_COUNTERS:
            self.retire(counter, 0)
        for queue in _SURVIVING_CALLS:
            self._fill(queue, r.OUTSTANDING)

    def _mark(self, stages: int) -> None:
        """Count one more mark after each copy of some stages, up to the most that any wait asks about."""
        moving = self.counted_marks & r.marks_of(stages, 0)
        for queue in self.used.results:
            present = self.unions[queue] & moving
            if present:
                entries: list[int] = []
                last = marked = 0  # the copies of one group have equal entries
                for entry in self.queues[queue]:
                    if entry >= _FIRST_MARK and entry != last:
                        counted = entry & present
                        last, marked = entry, (entry ^ counted) | counted << r.STAGE_COUNT
                    entries.append(marked if entry == last else entry)
                self.queues[queue] = tuple(entries)
                self._cover(queue, present << r.STAGE_COUNT)

    def _tag(self, having: int, tag: int) -> None:
        for queue in self.used.results:
            if self.unions[queue] & having:
                self.queues[queue] = tuple([e | tag if e & having else e for e in self.queues[queue]])
                self._cover(queue, tag)

    def _tag_formerly_retired(self, counts: Counts) -> None:
        for counter, count in counts.items():
            for queue in self.counters.queues_of[counter]:
                entries = list(self.queues[queue])
                for age in range(count, len(entries)):
                    if entries[age] & r.LDS_DATA:
                        entries[age] |= r.COPY_FORMERLY_RETIRED
                    if entries[age]:
                        entries[age] |= r.FORMERLY_RETIRED
                if len(entries) > count:
                    self.queues[queue] = tuple(entries)
                    self._cover(queue, r.FORMERLY_RETIRED | r.COPY_FORMERLY_RETIRED)


def _queues_of(function: Function) -> int:
    """A bit for each queue that a function's own operations enter, or that its callers and callees fill."""
    queues = 0
    for instruction in function.code:
        if instruction.event is not None:
            queues |= instruction.event.entered()
    if function.traits & op.CALLS or any(block.entry == CALLED for block in function.blocks):
        depth = function.decoder.counters.depth
        queues |= sum([1 << queue for queue in _LEFT_BY_CALLER + _SURVIVING_CALLS if depth[queue]])
    return queues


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
