"""One worklist solver, for every forward analysis.

A state is kept for the start of each block, and only ever grows by `join`. Every analysis has
finitely many states, so each block is visited finitely often, whether or not `transfer` is monotone.
If it is, the result is the least fixed point. Regions are solved in topological order, so code
outside every loop is visited exactly once, and code after a loop sees only the loop's final state.
"""

from typing import Generic, TypeVar

from gcnasm_wait.ir.function import Block, Function

State = TypeVar("State")


class Analysis(Generic[State]):
    """States are values: no method may change one that it is given."""

    def initial(self, block: Block) -> State:
        """The state in which control enters a block from outside the function."""
        raise NotImplementedError

    def transfer(self, block: Block, state: State) -> State:
        raise NotImplementedError

    def along(self, block: Block, successor: Block, state: State) -> State:
        """The state at the far end of an edge."""
        return state

    def join(self, old: State, new: State) -> State:
        """A state that covers both. It must be `old` itself if that already covers `new`."""
        raise NotImplementedError


class Solver(Generic[State]):
    """`before` and `after` hold each block's states by its index, or None until it is reached."""

    def __init__(self, function: Function, analysis: Analysis[State]) -> None:
        self.function = function
        self.analysis = analysis
        self.before: list[State | None] = [None] * len(function.blocks)
        self.after: list[State | None] = [None] * len(function.blocks)
        self._due = [False] * len(function.blocks)

    def solve(self) -> list[State | None]:
        for region in self.function.regions:
            self.solve_region(region)
        return self.before

    def solve_region(self, region: list[Block]) -> None:
        """Solve consecutive blocks afresh, from the states that the blocks ahead of them leave."""
        analysis, before, after, due = self.analysis, self.before, self.after, self._due
        first, last = region[0].index, region[-1].index
        for block in region:
            state = analysis.initial(block) if block.entry else None
            for predecessor in block.predecessors:
                left = after[predecessor.index]
                if predecessor.index < first and left is not None:
                    left = analysis.along(predecessor, block, left)
                    state = left if state is None else analysis.join(state, left)
            before[block.index], after[block.index] = state, None
            due[block.index] = state is not None

        # Sweeps in reverse post-order carry a change along a whole path at once.
        start = first
        while start <= last:
            again = last + 1
            for index in range(start, last + 1):
                state = before[index] if due[index] else None
                if state is None:
                    continue
                due[index] = False
                block = region[index - first]
                left = analysis.transfer(block, state)
                if left is after[index]:  # its successors have had this
                    continue
                after[index] = left
                for successor in block.successors:
                    target = successor.index
                    if target <= last:
                        old = before[target]
                        new = analysis.along(block, successor, left)
                        joined = new if old is None else analysis.join(old, new)
                        if joined is not old:
                            before[target] = joined
                            due[target] = True
                            if target <= index and target < again:
                                again = target
            start = again
