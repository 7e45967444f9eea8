"""What would happen if one count of one wait were weaker.

A weaker count only adds to the state. So a trial starts from the solved function, at the wait, and
carries the difference forward until it meets a consumer or until the solved state covers it, which
is usually at the next wait. States only grow, so a trial ends, and its verdict on safety is exact.
"""

from collections.abc import Callable
from typing import NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block
from gcnasm_wait.waits.ages import youngest
from gcnasm_wait.waits.plan import Plan
from gcnasm_wait.waits.state import State


class Conflict(NamedTuple):
    """An instruction that would meet some registers at an age in a queue."""

    position: int
    queue: int
    age: int
    registers: int


class Trial(Analysis[State]):
    """Looks for up to `wanted` conflicts on one counter. A subclass says which count is weaker."""

    def __init__(self, plan: Plan, counter: int, wanted: int = 1) -> None:
        self.plan = plan
        self.counter = counter
        self.wanted = wanted
        counters = plan.brackets.counters
        self.queues = counters.queues_of[counter]
        if counters.largest[q.X] and counter != q.X:  # What has finished cannot be replayed.
            self.queues = self.queues + counters.queues_of[q.X]
        self.conflicts: list[Conflict] = []

    def arrive(self, block: Block, position: int) -> bool:
        """Take the waits ahead of an instruction. Returns False if the solved state covers what is left."""
        raise NotImplementedError

    def excused(self, position: int, queue: int) -> int:
        """The registers whose conflicts at a position do not count against the trial."""
        raise NotImplementedError

    def run(
        self, solver: Solver[State], starts: list[tuple[Block, int, State]], region: list[Block], keep: bool
    ) -> list[Conflict]:
        """Try from some positions, as far as a region goes. With `keep`, a safe trial's states stay."""
        first, last = region[0].index, region[-1].index
        solved, solver.analysis = solver.analysis, self
        solver.begin_trial()
        for block, position, state in starts:
            solver.resume(block, self._walk(block, position, state), first, last)
        solver.run(first, last)
        solver.end_trial(keep and not self.conflicts)
        solver.analysis = solved
        return self.conflicts

    def transfer(self, block: Block, state: State) -> State | None:
        return self._walk(block, block.start, state)

    def along(self, block: Block, following: Block, state: State) -> State | None:
        return self.plan.along(block, following, state)

    def join(self, old: State, new: State) -> State:
        return self.plan.join(old, new)

    def _walk(self, block: Block, start: int, state: State) -> State | None:
        brackets, code = self.plan.brackets, self.plan.code
        brackets.restore(state)
        for position in range(start, block.end):
            if len(self.conflicts) >= self.wanted or not self.arrive(block, position):
                return None
            instruction = code[position]
            if brackets.conflicts(instruction):
                self._check(position)
            if instruction.event is not None or instruction.traits & brackets.steps:
                brackets.advance(instruction)
        return brackets.save() if len(self.conflicts) < self.wanted else None

    def _check(self, position: int) -> None:
        brackets = self.plan.brackets
        for queue in self.queues:
            entries = brackets.queues[queue]
            if entries:
                blocking = brackets.blocking(self.plan.code[position], queue) & ~self.excused(position, queue)
                age = youngest(entries, blocking)
                if age >= 0 and self.counts_against(Conflict(position, queue, age, entries[age] & blocking)):
                    # Only the first consumer of a register is of interest.
                    brackets.queues[queue] = tuple([entry & ~blocking for entry in entries])

    def counts_against(self, conflict: Conflict) -> bool:
        """Record a conflict, unless the trial lets it pass."""
        self.conflicts.append(conflict)
        return True

    def beyond(self, solved: State, queue: int) -> int:
        """The registers that the brackets hold in a queue at an age at which a solved state does not."""
        entries, known = self.plan.brackets.queues[queue], solved.entries(queue)
        added = 0
        if entries != known:
            for age in range(len(entries)):
                added |= entries[age] & ~known[age] if age < len(known) else entries[age]
        return added

    def is_covered_by(self, solved: State) -> bool:
        return not any(self.beyond(solved, queue) for queue in self.queues)


def weakest_safe(
    safe: int, loosest: int, attempt: Callable[[int], list[Conflict]]
) -> tuple[int, Conflict | None]:
    """How far a safe count can be raised, up to `loosest`, and what the next count runs into.

    A weaker count is never safer, so bisection finds the limit.
    """
    count, unsafe = safe + 1, loosest + 1
    conflict: Conflict | None = None
    while safe < count < unsafe:
        found = attempt(count)
        if found:
            unsafe, conflict = count, found[0]
        else:
            safe = count
        # The age of a conflict is nearly always the answer, so it is tried ahead of the midpoint.
        count = loosest if conflict is None else max(safe + 1, min((safe + unsafe) // 2, conflict.age))
    return safe, conflict
