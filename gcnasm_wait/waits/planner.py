"""The waits that a function lacks, each as weak as is safe.

Adding a wait shrinks the state, so planning is not monotone and cannot be left to the solver. Each
region is settled before any that follows it:

1. Solve, adding a wait wherever a consumer needs one. Waits only tighten and states only grow, so
   this ends. Outside loops, and in most loops, every wait is now exactly what its consumer needs.
2. A wait added on a later trip may have made earlier ones stronger than needed. Solve afresh to find
   those, loosen them all, and tighten again.
3. For any that is still stronger than its own consumer needs, try each weaker count in turn, and keep
   the first that leaves the region safe. A trial only adds to the state, so it starts from the solved
   one, and a wait that failed its trial fails it after any later success too.

In the end the function is safe, and no single added wait can be loosened.
"""

from collections.abc import Iterator
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts, covers, strongest
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.brackets import State
from gcnasm_wait.waits.pending import Pending

#: The distance between checkpoints.
_STRETCH: Final = 48
#: In blocks. Solving a larger region twice more costs much, and gains little over step 3 alone.
_LARGE_REGION: Final = 1000


class Plan(Pending):
    """Running this analysis adds the waits that it finds lacking."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.function = function
        self.every_age = bool(function.traits & op.REMOVED)
        self.solver: Solver[State] = Solver(function, self)
        #: The wait to add before each position.
        self.added: list[Counts | None] = [None] * len(function.code)
        #: The positions that have, or had, one.
        self.sites: list[int] = []
        #: By a block's index: the wait to add on the edge to its first successor.
        self.leaving: dict[int, Counts] = {}
        #: What each consumer needed on the last visit.
        self._needed: list[Counts | None] = [None] * len(function.code)
        #: States at some positions of long blocks, each of which leads to that block's outcome.
        self._checkpoints: dict[int, State] = {}
        self._outcomes: dict[int, State] = {}
        self._in_loop = False
        self._tightened = False
        self._tightened_again = False
        self._trying = False
        #: Whether the waits as they stand are enough, so that only their own consumers need be asked.
        self._known_safe = False
        self._visited = [False] * len(function.blocks)

    def run(self) -> "Plan":
        function = self.function
        for region in [function.blocks] if function.shares_code else function.regions:
            self._settle(region)
            self._release(region)
        self.solver.analysis = Analysis()  # else the two would keep each other, and all states, alive
        self.sites = sorted([position for position in self.sites if self.added[position]])
        return self

    def replay(self, positions: set[int]) -> Iterator[tuple[Block, int]]:
        """Stop at each of some positions, with `brackets` as they are ahead of its planned wait."""
        brackets = self.brackets
        states = Solver(self.function, self).solve()
        for block in self.function.blocks:
            state = states[block.index]
            if state is None:
                continue
            brackets.restore(state)
            for position in range(block.start, block.end):
                instruction = self.code[position]
                if position in positions:
                    brackets.wait(instruction.counts or {})
                    state = brackets.save()
                    yield block, position
                    brackets.restore(state)
                planned = self.added[position]
                if planned is not None:
                    brackets.wait(planned)
                brackets.step(instruction)

    def improve(self, region: list[Block], sites: list[int]) -> list[Block]:
        """May put waits on edges within or into a solved region. Returns the blocks that these leave."""
        return []

    def along(self, block: Block, successor: Block, state: State) -> State:
        if not self.leaving or successor is not block.successors[0]:
            return state
        counts = self.leaving.get(block.index)
        if counts is None:
            return state
        self.brackets.restore(state)
        self.brackets.wait(counts)
        return self.brackets.save()

    def transfer(self, block: Block, state: State) -> State:
        brackets = self.brackets
        brackets.restore(state)
        if block.end - block.start < 2 * _STRETCH or self.function.shares_code:
            self._walk(block, block.start, block.end)
            self._visited[block.index] = True
            left = self.solver.after[block.index]
            return left if left is not None and brackets.is_at(left) else brackets.save()

        # Waits soon wipe out the difference between two visits to a long block.
        for start in range(block.start, block.end, _STRETCH):
            seen = self._checkpoints.get(start)
            if seen is not None and brackets.is_at(seen):
                return self._outcomes[block.index]
            if not self._trying and (self._in_loop or seen is not None):
                self._checkpoints[start] = brackets.save()
            self._walk(block, start, min(start + _STRETCH, block.end))
        self._visited[block.index] = True
        outcome = brackets.save()
        if not self._trying:
            self._outcomes[block.index] = outcome
        return outcome

    def _walk(self, block: Block, start: int, end: int) -> None:
        brackets, code, added = self.brackets, self.code, self.added
        for position in range(start, end):
            instruction = code[position]
            counts = instruction.counts
            if counts is not None:
                brackets.wait(counts)
            planned = added[position]
            may_need = (planned is not None or not self._known_safe) and brackets.conflicts(instruction)
            need = brackets.satisfy(instruction) if may_need else None
            if planned is not None or need is not None:
                self._require(block, position, planned, need)
            if instruction.event is not None or instruction.traits & brackets.steps:
                brackets.advance(instruction)

    def _require(self, block: Block, position: int, planned: Counts | None, need: Counts | None) -> None:
        if not self._trying:
            earlier = self._needed[position] if self.function.shares_code else None
            self._needed[position] = need if earlier is None else strongest(earlier, need or {})
        if planned is need:
            return
        if planned is not None:
            self.brackets.wait(planned)
        if need is None or (planned is not None and covers(planned, need)):
            return
        self._tightened = True
        if self._trying:
            return
        if planned is None:
            self.sites.append(position)
        self.added[position] = need if planned is None or covers(need, planned) else strongest(planned, need)
        if self._visited[block.index] or self.function.shares_code:
            self._tightened_again = True

    def _release(self, region: list[Block]) -> None:
        """Drop the states that no later region starts from."""
        before, after, last = self.solver.before, self.solver.after, region[-1].index
        for block in region:
            before[block.index] = None
            for predecessor in block.predecessors:
                for successor in predecessor.successors:
                    if successor.index > last:
                        break
                else:
                    after[predecessor.index] = None

    def _forget(self, region: list[Block], changed: list[int]) -> None:
        """A checkpoint above a wait that is about to change no longer tells how its block ends."""
        for block in region if self._checkpoints else []:
            if block.end - block.start >= 2 * _STRETCH:
                last = max([at for at in changed if block.start <= at < block.end], default=-1)
                for start in range(block.start, last + 1, _STRETCH):
                    self._checkpoints.pop(start, None)

    def _settle(self, region: list[Block]) -> None:
        first = len(self.sites)
        self._in_loop = len(region) > 1 or region[0] in region[0].successors
        self._solve(region)
        if len(self.sites) == first:
            return
        moved = self.improve(region, self.sites[first:])
        if not moved and not self._tightened_again:
            return
        slack = self._slack(region, first)
        if slack and len(region) <= _LARGE_REGION:
            self._forget(region, slack)
            for position in slack:
                self.added[position] = self._needed[position] or {}
            self._solve(region)
            slack = self._slack(region, first) if self._tightened else []
        if slack or moved:
            self._forget(region, slack)
            self._loosen_each(region, slack, moved)

    def _solve(self, region: list[Block]) -> None:
        self._tightened = self._tightened_again = False
        if self.function.shares_code:
            self._needed = [None] * len(self.code)
        self.solver.solve_region(region)

    def _slack(self, region: list[Block], first: int) -> list[int]:
        """Solve with the waits as they stand, and list those that are stronger than their consumers need."""
        self._known_safe = True
        self._solve(region)
        self._known_safe = False
        added, needed = self.added, self._needed
        return [
            at for at in self.sites[first:] if added[at] is not needed[at] and added[at] != (needed[at] or {})
        ]

    def _loosen_each(self, region: list[Block], slack: list[int], moved: list[Block]) -> None:
        holders: dict[int, list[Block]] = {position: [] for position in slack}
        for block in region if slack else []:
            for position in range(block.start, block.end):
                if position in holders:
                    holders[position].append(block)
        for position in slack:
            wait = dict(self.added[position] or {})
            self.added[position] = wait
            self._loosen(wait, self._needed[position] or {}, region, holders[position])
        for block in moved:
            self._loosen(self.leaving[block.index], {}, region, [block])

    def _loosen(self, wait: Counts, needed: Counts, region: list[Block], starts: list[Block]) -> None:
        """Weaken a planned wait in place. A weaker count is never safer, so bisection finds the limit."""
        largest = self.brackets.counters.largest
        for counter in sorted(wait):
            safe = wait[counter]
            unsafe = needed[counter] + 1 if counter in needed else largest[counter] + 1
            trial = safe + 1
            while trial < unsafe:
                wait[counter] = trial
                if self._is_safe(region, starts):
                    safe = trial
                else:
                    unsafe = trial
                trial = (safe + unsafe + 1) // 2
            wait[counter] = safe
            if safe == largest[counter]:
                del wait[counter]

    def _is_safe(self, region: list[Block], starts: list[Block]) -> bool:
        """Carry a loosened wait's effect through the region. If that uncovers a need, undo it."""
        before, after = self.solver.before, self.solver.after
        first, last = region[0].index, region[-1].index
        saved: dict[int, tuple[State | None, State | None]] = {}
        work = list(starts)
        self._trying, self._tightened = True, False
        done = 0
        while done < len(work) and not self._tightened:
            block = work[done]
            done += 1
            state, left = before[block.index], after[block.index]
            if block.index >= first and state is not None:
                saved.setdefault(block.index, (state, left))
                earlier, left = left, self.transfer(block, state)
                after[block.index] = left
                if left is earlier and done > len(starts):
                    continue
            if left is None:
                continue
            for successor in block.successors:
                old = before[successor.index]
                if first <= successor.index <= last and old is not None:
                    joined = self.join(old, self.along(block, successor, left))
                    if joined is not old:
                        saved.setdefault(successor.index, (old, after[successor.index]))
                        before[successor.index] = joined
                        work.append(successor)
        self._trying = False
        if self._tightened:
            for index, states in saved.items():
                before[index], after[index] = states
        return not self._tightened
