"""Which branches must go which way for a fault to happen.

A *turn* is one outcome of a conditional branch. It is needed if the fault is gone once its edges are closed,
in every copy of the branch. So neither arm of an if-else that only lies on the way is needed. A turn without
which neither producer nor consumer runs, such as an early exit, is needed but says nothing, and is left out.
So is a loop's only exit.

Whatever is not settled within the budget is taken not to be needed, so a limit can only shorten the list.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.ir.function import Block, Function

#: How many turns are tried between a producer and its consumer, and how many ahead of the producer.
_MOST_BETWEEN: Final = 16
_MOST_AHEAD: Final = 8
#: The blocks that all of a function's findings may visit, and so many more for each instruction.
_WORK: Final = 40_000
_WORK_FOR_EACH: Final = 4

#: Each by the indices of the block that it leaves and of the block that it enters.
Edges = frozenset[tuple[int, int]]
NO_EDGES: Final[Edges] = frozenset()


class Turn(NamedTuple):
    position: int
    is_taken: bool


class Turns:
    """Answers for one graph. `turns_of` makes one."""

    def __init__(self, graph: Function) -> None:
        self.graph = graph
        self.work_left = _WORK + _WORK_FOR_EACH * len(graph.code)
        #: Only for the branches that go both ways.
        self.edges: dict[Turn, Edges] = {}
        #: By a block's index: no block that it leads to has a lower index than this.
        self.floors: list[int] = []
        self.by_start: dict[int, list[Block]] = {}
        self.starts: list[int] = []

    def holders(self, position: int) -> list[Block]:
        """The copies of the block that has a position."""
        start = self.starts[bisect_right(self.starts, position) - 1]
        return [block for block in self.by_start[start] if block.start <= position < block.end]

    def is_conditional(self, producer: int, consumer: int) -> bool:
        """A quick test: if false, no turn is needed, or none can be tried."""
        if not self.edges or producer < 0 or self.work_left <= 0:
            return False
        return not any(block.start <= producer < consumer for block in self.holders(consumer)[:1])

    def turn(self, block: Block, successor: Block) -> Turn | None:
        turn = Turn(block.end - 1, successor.start != block.end)
        return turn if block.end > block.start and turn in self.edges else None

    def along(self, path: list[Block]) -> list[Turn]:
        """Some turns of a path, led by those on one way to its start."""
        between = [self.turn(path[at], path[at + 1]) for at in range(len(path) - 1)]
        turns = [turn for turn in between if turn is not None]
        if len(turns) > _MOST_BETWEEN:
            turns = turns[: _MOST_BETWEEN // 2] + turns[-_MOST_BETWEEN // 2 :]
        ahead: list[Turn] = []
        block = path[0]
        while not block.entry and len(ahead) < _MOST_AHEAD and self.spend(1):
            source = min(block.predecessors, key=_index)
            turn = self.turn(source, block)
            ahead += [] if turn is None else [turn]
            block = source
        return list(dict.fromkeys(ahead[::-1] + turns))

    def needed(
        self, turns: list[Turn], producer: int, consumer: int, remains: Callable[[Edges], bool]
    ) -> list[Turn]:
        """Those of some turns that are worth telling. `remains` says if the fault does without some edges."""
        found: list[Turn] = []
        ends = self.holders(producer) + self.holders(consumer)
        for turn in turns:
            closed = self.edges[turn]
            if self.is_reached(ends, closed) and self.work_left > 0 and not remains(closed):
                found += [turn] if self.work_left > 0 else []
        exits = {turn.position for turn in found if self._is_only_exit(turn)}
        return [turn for turn in found if turn.position not in exits]

    def _is_only_exit(self, turn: Turn) -> bool:
        """Whether going the other way always leads back to the branch."""
        blocks = self.graph.blocks
        reached = sorted({index for _, index in self.edges[Turn(turn.position, not turn.is_taken)]})
        seen = set(reached)
        last = max(
            [source for source, _ in self.edges[Turn(turn.position, not turn.is_taken)] | self.edges[turn]]
        )
        for index in reached:
            block = blocks[index]
            if not block.successors or self.floors[index] > last or not self.spend(1):
                return False
            if block.end != turn.position + 1:
                reached += [each.index for each in block.successors if each.index not in seen]
                seen.update([each.index for each in block.successors])
        return True

    def is_reached(self, blocks: list[Block], closed: Edges) -> bool:
        """Whether control can get to one of some blocks without some edges."""
        floor = min([self.floors[source] for source, _ in closed])
        walk = Walk(blocks, 0, 0, True)
        walk.closed = closed
        while walk.advance():
            if walk.block.entry or walk.block.index < floor or not self.spend(1):
                return True
            walk.go_on(0)
        return False

    def any_reached(self, paths: Iterable[list[Block]], closed: Edges) -> bool:
        return any(self.is_reached(path[:1], closed) for path in paths)

    def spend(self, work: int) -> bool:
        self.work_left -= work
        return self.work_left > 0


def _index(block: Block) -> int:
    return block.index


def turns_of(graph: Function) -> Turns:
    turns = Turns(graph)
    edges: dict[Turn, list[tuple[int, int]]] = {}
    for block in graph.blocks:
        if block.end > block.start:
            turns.by_start.setdefault(block.start, []).append(block)
            if graph.code[block.end - 1].opcode.flow == op.CONDITIONAL:
                for successor in block.successors:
                    turn = Turn(block.end - 1, successor.start != block.end)
                    edges.setdefault(turn, []).append((block.index, successor.index))
    turns.starts = sorted(turns.by_start)
    for turn, own in edges.items():
        if Turn(turn.position, not turn.is_taken) in edges:
            turns.edges[turn] = frozenset(own)
    # Only a retreating edge leads to a lower index, so a floor is the start of a run of overlapping ones.
    lowest = len(graph.blocks)
    is_floor: list[bool] = []
    for block in reversed(graph.blocks):
        lowest = min([lowest, block.index, *[each.index for each in block.successors]])
        is_floor.append(lowest == block.index)
    for index, is_own in enumerate(is_floor[::-1]):
        turns.floors.append(index if is_own else turns.floors[-1])
    return turns
