"""What would happen if one count of one wait were weaker.

The function is solved once, and what is unsafe as it stands is left out of account. No trial trusts a
full counter to retire anything. A weaker count only adds to the state, so a
trial starts at the wait and carries the difference forward with the very steps that `check` takes. A
path is dropped once its state is covered by the solved one, which is usually at the next wait, or
once nothing that it adds is live. States only grow, so a trial ends, and its verdict on safety is exact.
"""

from heapq import heappop, heappush
from typing import Final, NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.flow.solver import Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import RemovedWait, State, youngest
from gcnasm_wait.waits.liveness import Liveness
from gcnasm_wait.waits.pending import Pending
from gcnasm_wait.waits.variants import with_counts

#: A trial that ends within this many blocks is cheaper than finding what is live.
_SHORT_TRIAL: Final = 4
#: How many consumers a survey lists, and through how many blocks it looks for them.
_MOST_CONSUMERS: Final = 16
_SURVEY_BLOCKS: Final = 32
#: What is still live this many blocks on is taken to reach an ordering point, which errs towards keeping.
_ORDERING_BLOCKS: Final = 64


class Conflict(NamedTuple):
    position: int
    queue: int
    age: int
    registers: int


class Limit(NamedTuple):
    """The weakest safe count, and what the next one runs into. None for both if no count is needed."""

    weakest: int | None
    conflict: Conflict | None


class Trials:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.pending = Pending(function)
        self.brackets = brackets = self.pending.brackets
        brackets.trusts_full = False
        self.entering = Solver(function, self.pending).solve()
        #: By a wait's position: the state ahead of it, in each block that holds it.
        self.ahead: dict[int, list[tuple[Block, State]]] = {}
        #: By a block's index and a wait's position: the state once the wait is over.
        self.behind: dict[tuple[int, int], State] = {}
        #: By position and queue: what is in conflict as the function stands.
        self.standing: dict[tuple[int, int], int] = {}
        self._liveness: dict[int, Liveness] = {}
        self._overflowing: dict[int, bool] = {}
        self.has_flat = any(
            each.event is not None and q.FLAT_LDS in each.event.queues for each in function.code
        )
        for block, state in zip(function.blocks, self.entering, strict=True):
            if state is None:
                continue
            brackets.restore(state)
            for position in range(block.start, block.end):
                instruction = function.code[position]
                if instruction.counts is not None:
                    self.ahead.setdefault(position, []).append((block, brackets.save()))
                    brackets.wait(instruction.counts)
                    self.behind[block.index, position] = brackets.save()
                for queue in brackets.used.all if brackets.conflicts(instruction) else ():
                    blocking = brackets.blocking(instruction, queue)
                    for entry in brackets.queues[queue]:
                        if entry & blocking:
                            key = position, queue
                            self.standing[key] = self.standing.get(key, 0) | entry & blocking
                brackets.step(instruction)

    def acts(self, position: int, counter: int, count: int) -> bool:
        """Whether a count retires anything on any path."""
        for _, state in self.ahead[position]:
            self.brackets.restore(state)
            if self.brackets.retires_anything(counter, count):
                return True
        return False

    def limit(self, position: int, counter: int, loosest: int, tagged: bool = False) -> Limit:
        """How far a count can be raised, up to `loosest`.

        With `tagged`, what the present count retires gets the tags that `--rebuild` would leave on it.
        The conflict's position is then -1 if it is too far away to be sure of.
        """
        safe, unsafe = (self.function.code[position].counts or {})[counter], loosest + 1
        count, conflict = safe + 1, None
        while safe < count < unsafe:
            found = _Trial(self, position, counter, count, tagged, 1).run()
            if found:
                unsafe, conflict = count, found[0]
            else:
                safe = count
            # The age of a conflict is nearly always the answer, so it is tried ahead of the midpoint.
            count = loosest if conflict is None else max(safe + 1, min((safe + unsafe) // 2, conflict.age))
        return Limit(None if safe == self.brackets.counters.largest[counter] else safe, conflict)

    def survey(self, position: int, counter: int) -> tuple[list[Conflict], int]:
        """Without the count: the first consumers of each register, and a later wait that takes over."""
        largest = self.brackets.counters.largest[counter]
        trial = _Trial(self, position, counter, largest, False, _MOST_CONSUMERS)
        return trial.run(), trial.cover

    def is_spare_if_full(self, position: int, counter: int) -> bool:
        """Whether a count is needed, but only for operations that a full counter would have retired."""
        if not self._can_overflow(counter):
            return False
        trial = _Trial(self, position, counter, self.brackets.counters.largest[counter], False, 1)
        trial.passes_overflown = True
        return not trial.run() and trial.met_overflown

    def _can_overflow(self, counter: int) -> bool:
        if counter not in self._overflowing:
            self._overflowing[counter] = can_overflow(self.function, counter)
        return self._overflowing[counter]

    def liveness(self, queue: int) -> Liveness:
        if queue not in self._liveness:
            self._liveness[queue] = Liveness(self.function, self.brackets, queue)
        return self._liveness[queue]


def can_overflow(function: Function, counter: int) -> bool:
    """Whether every path between two points could pass enough operations to fill a counter."""
    counters = function.decoder.counters
    queues = counters.queues_of[counter]
    room = counters.largest[counter]
    for block in function.blocks:
        for position in range(block.start, block.end):
            event = function.code[position].event
            if event is not None and (event.hold_queue in queues or any(n in queues for n in event.queues)):
                room -= 1
    return room < 0


class _Trial:
    def __init__(
        self, trials: Trials, position: int, counter: int, count: int, tagged: bool, wanted: int
    ) -> None:
        self.trials = trials
        self.position = position
        self.counter = counter
        self.wanted = wanted
        wait = trials.function.code[position]
        counts = wait.counts or {}
        self.counts = {**counts, counter: count}
        self.tagger = RemovedWait(with_counts(wait, {counter: counts[counter]})) if tagged else None
        counters = trials.brackets.counters
        self.queues = counters.queues_of[counter]
        if counters.largest[q.X] and counter != q.X:  # what has finished cannot be replayed
            self.queues = self.queues + counters.queues_of[q.X]
        self.conflicts: list[Conflict] = []
        self.cover = -1
        self.passes_overflown = self.met_overflown = False
        self.states: dict[int, State] = {}
        self.work: list[int] = []
        self.due: set[int] = set()
        self.visits = 0

    def run(self) -> list[Conflict]:
        for block, state in self.trials.ahead[self.position]:
            self._walk(block, self.position, state)
        while self.work and len(self.conflicts) < self.wanted:
            self.visits += 1
            if self.wanted > 1 and self.visits > _SURVEY_BLOCKS:
                break
            if self.tagger is not None and self.visits > _ORDERING_BLOCKS:
                return [Conflict(-1, self.queues[0], 0, 0)]
            block = self.trials.function.blocks[heappop(self.work)]
            self.due.remove(block.index)
            self._walk(block, block.start, self.states[block.index])
        return self.conflicts

    def _walk(self, block: Block, start: int, state: State) -> None:
        trials = self.trials
        brackets, code = trials.brackets, trials.function.code
        brackets.restore(state)
        for position in range(start, block.end):
            instruction = code[position]
            if instruction.counts is not None:
                if position == self.position and self.tagger is not None:
                    brackets.advance(self.tagger)
                brackets.wait(self.counts if position == self.position else instruction.counts)
                if not self._adds(trials.behind[block.index, position], brackets.queues, -1):
                    if self.cover < 0 and position != self.position and self.counter in instruction.counts:
                        self.cover = position
                    return
            if brackets.conflicts(instruction):  # a consumer needs its wait even if findings are ignored
                self._check(position, instruction)
                if len(self.conflicts) >= self.wanted:
                    return
            if instruction.event is not None or instruction.traits & brackets.steps:
                brackets.advance(instruction)
        left, queues = brackets.save(), brackets.queues.copy()
        for successor in block.successors:
            index = successor.index
            old = self.states.get(index) or trials.entering[index]
            if old is not None and self._adds(old, queues, index if self.visits >= _SHORT_TRIAL else -1):
                self.states[index] = trials.pending.join(old, left)
                if index not in self.due:
                    self.due.add(index)
                    heappush(self.work, index)

    def _check(self, position: int, instruction: Instruction) -> None:
        brackets = self.trials.brackets
        for queue in self.queues:
            entries = brackets.queues[queue]
            if entries:
                blocking = brackets.blocking(instruction, queue)
                blocking &= ~self.trials.standing.get((position, queue), 0)
                age = youngest(entries, blocking)
                if self.passes_overflown and age == brackets.counters.depth[queue]:
                    self.met_overflown = True
                elif age >= 0:
                    self.conflicts.append(Conflict(position, queue, age, entries[age] & blocking))
                    brackets.queues[queue] = tuple([entry & ~blocking for entry in entries])

    def _adds(self, old: State, queues: list[tuple[int, ...]], block: int) -> bool:
        """Whether the queues hold more than `old`; with a block's index, more that is live there."""
        for queue in self.queues:
            entries, known = queues[queue], old.entries(queue)
            if entries and entries != known:
                added = 0
                for age in range(len(entries)):
                    added |= entries[age] & ~known[age] if age < len(known) else entries[age]
                if added and (block < 0 or queue >= q.SCALAR_REPLAY or added & self._live(queue, block)):
                    return True
        return False

    def _live(self, queue: int, block: int) -> int:
        # A flat may yet move what is in this queue into its own.
        flat = q.DISORDERING.get(self.counter, queue)
        live = 0
        for each in {queue, flat} if self.trials.has_flat else (queue,):
            liveness = self.trials.liveness(each)
            live |= liveness.before[block] | liveness.after.get(self.position, 0)
        return live
