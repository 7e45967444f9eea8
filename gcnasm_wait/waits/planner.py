"""The waits that a function lacks, each as weak as is safe.

Adding a wait shrinks the state, so planning is not monotone and cannot be left to the solver. Each
region is settled before any that follows it:

1. Solve, adding a wait wherever a consumer needs one. Waits only tighten and states only grow, so
   this ends. Outside loops, and in most loops, every wait is now exactly what its consumer needs.
2. A wait added on a later trip may have made earlier ones stronger than needed. Solve afresh to find
   those, loosen them all, and tighten again.
3. For any that is still stronger than its own consumer needs, keep the weakest count that a trial
   finds safe. A wait that failed its trial fails it after any later success too.

In the end the function is safe, and no single added wait can be loosened.

Several blocks may share one range of code if they lie in one region. A wait there serves them all, so
that region has neither checkpoints nor placement. The other regions keep both.
"""

from bisect import bisect_left
from functools import partial
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts, covers, strongest
from gcnasm_wait.encodings.registers import either
from gcnasm_wait.flow.loops import is_cyclic
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.clauses import with_clauses_as_consumers
from gcnasm_wait.waits.placement import CanInsert, Placement
from gcnasm_wait.waits.plan import Plan
from gcnasm_wait.waits.state import State
from gcnasm_wait.waits.trials import Conflict, Trial, weakest_safe

#: The distance between checkpoints.
_STRETCH: Final = 48
#: In blocks. Solving a larger region twice more costs much, and gains little over step 3 alone.
_LARGE_REGION: Final = 1000
#: The states of so few blocks take too little memory to be worth dropping early.
_FEW_BLOCKS: Final = 100


def plan_waits(
    function: Function, can_insert: CanInsert | None = None, on_edges: dict[int, Counts] | None = None
) -> Plan:
    """Each wait stands before its consumer, unless `can_insert` is given and allows a better place.

    `on_edges` has waits that are settled already, each by the end of the blocks on whose onward edges it is.
    """
    plan = Plan(function, every_age=function.traits & op.REMOVED != 0)
    plan.brackets.steps |= op.EXEMPT
    if on_edges:
        ending = [block for block in function.blocks if block.end in on_edges and block.end > block.start]
        plan.leaving = {block.index: on_edges[block.end] for block in ending}
    solver = Solver(function, plan)
    placement = None if can_insert is None else Placement(plan, solver.after, can_insert)
    if placement is not None and function.traits & op.CLAUSE:
        plan.code = with_clauses_as_consumers(function.code)
    planner = _Planner(plan, solver, placement)
    for region in function.regions:
        planner.settle(region)
        if len(function.blocks) > _FEW_BLOCKS:
            _release(solver, region)
    plan.sites = sorted([position for position in plan.sites if plan.added[position]])
    return plan


class _Checkpoints:
    """States along a long block, each of which leads to that block's outcome.

    Waits soon wipe out the difference between two visits, and the second then stops.
    """

    def __init__(self) -> None:
        self.states: dict[int, State] = {}
        self.outcomes: dict[int, State] = {}

    def forget_above(self, changed: dict[int, list[Block]]) -> None:
        """A checkpoint above a wait that is about to change no longer tells how its block ends."""
        if self.states:
            for position, holders in changed.items():
                for start in range(holders[0].start, position + 1, _STRETCH):
                    self.states.pop(start, None)


class _Tighten(Analysis[State]):
    """Solving with this adds each wait that is lacking, and records what each consumer needs."""

    def __init__(self, plan: Plan, after: list[State | None]) -> None:
        self.plan = plan
        self.checkpoints = _Checkpoints()
        #: What the consumer at each position needed on the last visit, or on any visit to any copy.
        self.needed: list[Counts | None] = [None] * len(plan.code)
        #: How many waits were tightened, and how many of those after other states had relied on them.
        self.changes = self.late_changes = 0
        self._after = after
        self._in_loop = self._has_copies = self._known_safe = False

    def begin(self, region: list[Block], known_safe: bool) -> None:
        """If the waits are known to be enough, only their own consumers are asked what they need."""
        self.changes = self.late_changes = 0
        self._in_loop = is_cyclic(region)
        self._has_copies = region[0].index in self.plan.among_copies
        self._known_safe = known_safe

    def initial(self, block: Block) -> State:
        return self.plan.initial(block)

    def along(self, block: Block, following: Block, state: State) -> State:
        return self.plan.along(block, following, state)

    def join(self, old: State, new: State) -> State:
        return self.plan.join(old, new)

    def transfer(self, block: Block, state: State) -> State:
        brackets, checkpoints = self.plan.brackets, self.checkpoints
        brackets.restore(state)
        if block.end - block.start < 2 * _STRETCH or self._has_copies:
            self._walk(block, block.start, block.end)
            left = self._after[block.index]
            return left if left is not None and brackets.is_at(left) else brackets.save()

        for start in range(block.start, block.end, _STRETCH):
            seen = checkpoints.states.get(start)
            if seen is not None and brackets.is_at(seen):
                return checkpoints.outcomes[block.index]
            if self._in_loop:
                checkpoints.states[start] = brackets.save()
            self._walk(block, start, min(start + _STRETCH, block.end))
        outcome = brackets.save()
        if self._in_loop:
            checkpoints.outcomes[block.index] = outcome
        return outcome

    def _walk(self, block: Block, start: int, end: int) -> None:
        brackets, code, added = self.plan.brackets, self.plan.code, self.plan.added
        steps, asks_all = brackets.steps, not self._known_safe
        for position in range(start, end):
            instruction = code[position]
            counts = instruction.counts
            if counts is not None:
                brackets.wait(counts)
            planned = added[position]
            if (asks_all or planned is not None) and brackets.conflicts(instruction):
                need = self._satisfy(position, instruction)
                if planned is not None or need is not None:
                    self._require(block, position, planned, need)
            elif planned is not None:
                self._require(block, position, planned, None)
            if instruction.event is not None or instruction.traits & steps:
                brackets.advance(instruction)

    def _satisfy(self, position: int, instruction: Instruction) -> Counts | None:
        brackets, awaited = self.plan.brackets, self.plan.awaited
        pending = brackets.all_pending
        need = brackets.satisfy(instruction)
        if need is not None and (instruction.event is not None or instruction.traits & op.CLAUSE):
            awaited[position] = either(awaited.get(position, 0), pending & instruction.must_be_ready)
        return need

    def _require(self, block: Block, position: int, planned: Counts | None, need: Counts | None) -> None:
        plan = self.plan
        earlier = self.needed[position] if self._has_copies else None
        self.needed[position] = need if earlier is None else strongest(earlier, need or {})
        if planned is need:
            return
        if planned is not None:
            plan.brackets.wait(planned)
        if need is None or (planned is not None and covers(planned, need)):
            return
        if planned is None:
            plan.sites.append(position)
        plan.added[position] = need if planned is None or covers(need, planned) else strongest(planned, need)
        self.changes += 1
        if self._has_copies or self._after[block.index] is not None:
            self.late_changes += 1


class _Loosened(Trial):
    """A trial of a plan in which one count has just been raised."""

    def __init__(self, plan: Plan, counter: int, checkpoints: _Checkpoints) -> None:
        super().__init__(plan, counter)
        self._solved = checkpoints.states

    def arrive(self, block: Block, position: int) -> bool:
        plan = self.plan
        if position in self._solved and self.is_covered_by(self._solved[position]):
            return False
        counts, planned = plan.code[position].counts, plan.added[position]
        if counts is not None:
            plan.brackets.wait(counts)
        if planned is not None:
            plan.brackets.wait(planned)
        return True

    def excused(self, position: int, queue: int) -> int:
        return -1 if self.plan.code[position].traits & op.EXEMPT else 0


class _Planner:
    def __init__(self, plan: Plan, solver: Solver[State], placement: Placement | None) -> None:
        self.plan = plan
        self.solver = solver
        self.placement = placement
        self.tighten = _Tighten(plan, solver.after)
        #: Where the sites of the region in hand begin in `plan.sites`.
        self._first_site = 0

    def settle(self, region: list[Block]) -> None:
        plan, tighten = self.plan, self.tighten
        self._first_site = len(plan.sites)
        if len(region) > 1 and _has_copies(region):
            plan.among_copies.update([block.index for block in region])
        self._solve(region, known_safe=False)
        if not tighten.changes:
            return
        moved = [] if self.placement is None else self.placement.propose(region)
        if not moved and not tighten.late_changes:
            return
        slack = self._slack(region)
        if slack and len(region) <= _LARGE_REGION:
            for position in slack:
                plan.added[position] = tighten.needed[position] or {}
            self._solve(region, known_safe=False)
            slack = self._slack(region) if tighten.changes else {}
        for position, holders in slack.items():
            wait = dict(plan.added[position] or {})
            plan.added[position] = wait
            self._loosen(wait, tighten.needed[position] or {}, region, holders)
        for block in moved:
            self._loosen(plan.leaving[block.index], {}, region, [block])

    def _solve(self, region: list[Block], known_safe: bool) -> None:
        if region[0].index in self.plan.among_copies:
            for position in self.plan.sites[self._first_site :]:
                self.tighten.needed[position] = None
        self.tighten.begin(region, known_safe)
        self.solver.analysis = self.tighten
        self.solver.solve_region(region)

    def _slack(self, region: list[Block]) -> dict[int, list[Block]]:
        """The waits that are stronger than their consumers need, each with the blocks that hold it."""
        self._solve(region, known_safe=True)
        added, needed = self.plan.added, self.tighten.needed
        slack: dict[int, list[Block]] = {
            position: []
            for position in self.plan.sites[self._first_site :]
            if added[position] is not needed[position] and added[position] != (needed[position] or {})
        }
        if slack:
            in_order = sorted(slack)
            for block in region:
                for position in in_order[
                    bisect_left(in_order, block.start) : bisect_left(in_order, block.end)
                ]:
                    slack[position].append(block)
            self.tighten.checkpoints.forget_above(slack)
        return slack

    def _loosen(self, wait: Counts, needed: Counts, region: list[Block], holders: list[Block]) -> None:
        """Weaken a planned wait in place, one counter at a time."""
        largest = self.plan.brackets.counters.largest
        for counter in sorted(wait):
            wait[counter], _ = weakest_safe(
                wait[counter],
                needed.get(counter, largest[counter]),
                partial(self._attempt, wait, counter, region, holders),
            )
            if wait[counter] == largest[counter]:
                del wait[counter]

    def _attempt(
        self, wait: Counts, counter: int, region: list[Block], holders: list[Block], count: int
    ) -> list[Conflict]:
        wait[counter] = count
        starts: list[tuple[Block, int, State]] = []
        for block in holders:
            is_on_edge = wait is self.plan.leaving.get(block.index)
            state = self.solver.after[block.index] if is_on_edge else self.solver.before[block.index]
            if state is not None:
                starts.append((block, block.end if is_on_edge else block.start, state))
        trial = _Loosened(self.plan, counter, self.tighten.checkpoints)
        return trial.run(self.solver, starts, region, keep=True)


def _has_copies(region: list[Block]) -> bool:
    starts = [block.start for block in region if block.start < block.end]
    return len(set(starts)) < len(starts)


def _release(solver: Solver[State], region: list[Block]) -> None:
    """Drop the states that no later region starts from."""
    last = region[-1].index
    for block in region:
        solver.before[block.index] = None
        for predecessor in block.predecessors:
            for successor in predecessor.successors:
                if successor.index > last:
                    break
            else:
                solver.after[predecessor.index] = None
