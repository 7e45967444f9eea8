"""The waits to add to a function, and the state that it would have with them."""

from collections.abc import Iterable, Iterator

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.flow.solver import replay
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.pending import Pending
from gcnasm_wait.waits.state import State


class Plan(Pending):
    """As an analysis it only reads its waits. `planner.plan_waits` chooses them."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.function = function
        self.every_age = bool(function.traits & op.REMOVED)
        #: The wait to add before each position.
        self.added: list[Counts | None] = [None] * len(function.code)
        #: The positions that have one.
        self.sites: list[int] = []
        #: By a block's index: the wait to add on the edge to its `onward` successor.
        self.leaving: dict[int, Counts] = {}
        #: The indices of the blocks of each region in which several blocks share one range of code.
        self.among_copies: set[int] = set()

    def across(self, start: int, end: int, state: State) -> State:
        brackets = self.brackets
        brackets.restore(state)
        for position in range(start, end):
            planned = self.added[position]
            if planned:
                brackets.wait(planned)
            brackets.step(self.code[position])
        return brackets.save()

    def along(self, block: Block, following: Block, state: State) -> State:
        counts = self.leaving.get(block.index) if self.leaving else None
        if counts is None or following is not onward(block):
            return state
        self.brackets.restore(state)
        self.brackets.wait(counts)
        return self.brackets.save()

    def replay(self, positions: Iterable[int]) -> Iterator[tuple[Block, int]]:
        """Stop at each of some positions, with `brackets` as they are ahead of its planned wait."""
        for block, position, state in replay(self.function, self, positions):
            self.brackets.restore(state)
            self.brackets.wait(self.code[position].counts or {})
            yield block, position


def onward(block: Block) -> Block | None:
    """The successor whose edge can have a line of its own: after the block, or ahead of its `s_branch`."""
    return block.fall_through or block.taken
