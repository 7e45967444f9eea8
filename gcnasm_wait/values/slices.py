"""Which registers a later branch can use, and which instructions compute them.

This is liveness, through the instructions that `scalars` follows. Whatever it leaves out is never
evaluated, so the tests of a register that nothing tests again cannot part any paths.
"""

from gcnasm_wait.flow.solver import BitAnalysis, Solver
from gcnasm_wait.ir.function import Block
from gcnasm_wait.values.scalars import Scalars


class Slices(BitAnalysis):
    def __init__(self, scalars: Scalars) -> None:
        blocks = scalars.function.blocks
        self._scalars = scalars
        #: By the index of each block of the region in hand.
        self._steps: dict[int, list[tuple[int, int]]] = {}
        #: By a block's index: the registers wanted at its start, and the steps to evaluate in it.
        self.wanted = [0] * len(blocks)
        self.positions: list[tuple[int, ...]] = [()] * len(blocks)
        #: Those of the wanted registers that the block itself uses.
        self.used = [0] * len(blocks)

    def solved(self) -> "Slices":
        solver = Solver(self._scalars.function, self)
        for region in reversed(self._scalars.function.regions):
            solver.solve_region(region)
            self._steps.clear()
        return self

    def is_backward(self) -> bool:
        return True

    def transfer(self, block: Block, state: int) -> int:
        scalars, index = self._scalars, block.index
        steps = self._steps.get(index)
        if steps is None:
            steps = self._steps[index] = scalars.steps(block)
        used = scalars.tested[index] | scalars.assumed_on_edges(block)
        wanted = state | used
        positions: list[int] = []
        for position, written in reversed(steps):
            if written & wanted or position < 0:
                read, kept = scalars.read(position), ~written
                wanted, used = wanted & kept | read, used & kept | read
                positions.append(position)
        self.positions[index], self.used[index], self.wanted[index] = tuple(positions[::-1]), used, wanted
        return wanted
