"""Which registers a later branch can use, and which instructions compute them.

This is liveness, through the instructions that `scalars` follows. Whatever it leaves out is never
evaluated, so the tests of a register that nothing tests again cannot part any paths.
"""

from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block
from gcnasm_wait.values.scalars import Scalars


class Slices(Analysis[int]):
    def __init__(self, scalars: Scalars) -> None:
        blocks = scalars.function.blocks
        self._scalars = scalars
        self._writers = [scalars.steps(block) for block in blocks]
        #: By a block's index: the registers wanted at its start, and the steps to evaluate in it.
        self.wanted = [0] * len(blocks)
        self.positions: list[list[int]] = [[] for _ in blocks]
        #: Those of the wanted registers that the block itself uses.
        self.used = [0] * len(blocks)

    def solved(self) -> "Slices":
        Solver(self._scalars.function, self).solve()
        return self

    def is_backward(self) -> bool:
        return True

    def initial(self, block: Block) -> int:
        return 0

    def join(self, old: int, new: int) -> int:
        return old | new

    def transfer(self, block: Block, state: int) -> int:
        used = self._scalars.tested(block) | self._scalars.assumed_on_edges(block)
        wanted = state | used
        positions: list[int] = []
        for position, written in reversed(self._writers[block.index]):
            if written & wanted or position < 0:
                read = self._scalars.read(position)
                wanted, used = wanted & ~written | read, used & ~written | read
                positions.append(position)
        self.positions[block.index], self.used[block.index] = positions[::-1], used
        self.wanted[block.index] = wanted
        return wanted
