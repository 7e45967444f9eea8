"""One worklist solver, for forward and backward analyses.

Each block has a state on the side where the analysis enters it, which only ever grows by `join`. So if
an analysis has finitely many states, or `widen` cuts its chains short, each block is visited finitely
often, whether or not `transfer` is monotone. If it is, and nothing is widened, the result is the least
fixed point. Regions are solved in topological order, so code outside every loop is visited exactly
once, and code after a loop sees only the loop's final state.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import Final, Generic, TypeVar

from mypy_extensions import mypyc_attr

from gcnasm_wait.ir.function import Block, Function

State = TypeVar("State")

#: A block's turn is the number of its sweep times this, plus its rank within a sweep.
_SWEEP: Final = 1 << 28


@mypyc_attr(allow_interpreted_subclasses=True)
class Analysis(Generic[State]):
    """States are values: no method may change one that it is given, and `==` says that nothing grew."""

    def is_backward(self) -> bool:
        return False

    def initial(self, block: Block) -> State:
        """The state in which control enters the function at a block.

        A backward analysis is asked for the least state at the end of every block.
        """
        raise NotImplementedError

    def across(self, start: int, end: int, state: State) -> State:
        """The state on the far side of `code[start:end]`, which is all or part of a block."""
        raise NotImplementedError

    def transfer(self, block: Block, state: State) -> State | None:
        """The state on the far side of a block, or None if there is nothing to pass on."""
        return self.across(block.start, block.end, state)

    def along(self, block: Block, following: Block, state: State) -> State | None:
        """The state at the far end of an edge, in the direction of the analysis. None if the edge is dead."""
        return state

    def join(self, old: State, new: State) -> State:
        """A state that covers both."""
        raise NotImplementedError

    def widen(self, block: Block, old: State, joined: State) -> State:
        """A state that covers `joined`, asked for when a block's state grows along a retreating edge."""
        return joined


@mypyc_attr(allow_interpreted_subclasses=True)
class BitAnalysis(Analysis[int]):
    """The state is a set of bits that starts empty, and paths join by OR."""

    def initial(self, block: Block) -> int:
        return 0

    def join(self, old: int, new: int) -> int:
        return old | new


class Solver(Generic[State]):
    """`before` and `after` hold the states on which `transfer` begins and ends, by the block's index.

    They are None until the block is reached. Going backward, `before` is thus the state at a block's end.
    """

    def __init__(self, function: Function, analysis: Analysis[State]) -> None:
        self.function = function
        self.analysis = analysis
        self.before: list[State | None] = [None] * len(function.blocks)
        self.after: list[State | None] = [None] * len(function.blocks)
        self._backward = analysis.is_backward()
        #: The turns of the blocks that are due, as a heap.
        self._turns: list[int] = []
        self._is_due = [False] * len(function.blocks)
        self._turn = -1
        #: During a trial, the former states of the blocks that it has touched.
        self._saved: dict[int, tuple[State | None, State | None]] | None = None

    def solve(self) -> list[State | None]:
        regions = self.function.regions
        for region in regions[::-1] if self._backward else regions:
            self.solve_region(region)
        return self.before

    def solve_region(self, region: list[Block]) -> None:
        """Solve consecutive blocks afresh, from the states that the blocks solved ahead of them leave."""
        analysis, after = self.analysis, self.after
        for block in region:
            self.before[block.index] = after[block.index] = None
        for block in region:
            if block.entry or self._backward:
                self._reach(block, analysis.initial(block))
            for source in block.successors if self._backward else block.predecessors:
                left = after[source.index]
                if left is not None:
                    self._reach(block, analysis.along(source, block, left))
        self.run(region[0].index, region[-1].index)

    def _reach(self, block: Block, state: State | None) -> None:
        """Join a state into a block's own, and make the block due if that adds anything."""
        if state is None:
            return
        index = block.index
        rank = _SWEEP - 1 - index if self._backward else index
        retreats = self._turn >= 0 and rank <= self._turn % _SWEEP
        old = self.before[index]
        if old is not None:
            state = self.analysis.join(old, state)
            if state is old or state == old:
                return
            if retreats:
                state = self.analysis.widen(block, old, state)
        if self._saved is not None:
            self._saved.setdefault(index, (old, self.after[index]))
        self.before[index] = state
        # A sweep carries a change along a whole path at once, so a retreating edge waits for the next.
        # A trial takes it at once, since what a trial looks for is usually in the nearest loop.
        sweep = 0 if self._turn < 0 or self._saved is not None else self._turn // _SWEEP + retreats
        if not self._is_due[index]:
            self._is_due[index] = True
            _push(self._turns, sweep * _SWEEP + rank)

    def run(self, first: int = 0, last: int = _SWEEP) -> None:
        """Visit the blocks that are due until none is. No state goes beyond the indices given."""
        while self._turns:
            self._turn = _pop(self._turns)
            rank = self._turn % _SWEEP
            index = _SWEEP - 1 - rank if self._backward else rank
            self._is_due[index] = False
            block, state = self.function.blocks[index], self.before[index]
            left = None if state is None else self.analysis.transfer(block, state)
            if left is not None and left is not self.after[index]:
                self._leave(block, left, first, last)
        self._turn = -1

    def _leave(self, block: Block, state: State, first: int, last: int) -> None:
        self.after[block.index] = state
        for following in block.predecessors if self._backward else block.successors:
            if first <= following.index <= last:
                self._reach(following, self.analysis.along(block, following, state))

    def begin_trial(self) -> None:
        """Record all changes from here on, so that `end_trial` can take them back."""
        self._saved = {}

    def resume(self, block: Block, state: State | None, first: int = 0, last: int = _SWEEP) -> None:
        """In a trial, have a solved block leave another state. `run` then carries that onward."""
        if state is not None and self._saved is not None:
            self._saved.setdefault(block.index, (self.before[block.index], self.after[block.index]))
            self._leave(block, state, first, last)

    def end_trial(self, keep: bool) -> None:
        if self._saved is not None and not keep:
            for index, states in self._saved.items():
                self.before[index], self.after[index] = states
        self._saved = None

    def replay(self, positions: Iterable[int]) -> Iterator[tuple[Block, int, State]]:
        """The solved state in which the analysis meets each of some positions, in each block that has it."""
        stops, analysis = sorted(positions), self.analysis
        for block in self.function.blocks:
            state = self.before[block.index]
            if state is None:
                continue
            inside = stops[bisect_left(stops, block.start) : bisect_left(stops, block.end)]
            done = block.end if self._backward else block.start
            for position in inside[::-1] if self._backward else inside:
                if self._backward:
                    state, done = analysis.across(position + 1, done, state), position + 1
                else:
                    state, done = analysis.across(done, position, state), position
                yield block, position, state


def _push(heap: list[int], turn: int) -> None:
    """Most regions are one block, and compiled code pays more for a call of `heapq` than for all else."""
    if heap:
        heappush(heap, turn)
    else:
        heap.append(turn)


def _pop(heap: list[int]) -> int:
    return heappop(heap) if len(heap) > 1 else heap.pop()


def replay(
    function: Function, analysis: Analysis[State], positions: Iterable[int]
) -> Iterator[tuple[Block, int, State]]:
    """Solve an analysis, then replay it at some positions."""
    solver = Solver(function, analysis)
    solver.solve()
    return solver.replay(positions)
