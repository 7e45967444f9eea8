"""The one walk backwards from an instruction, over every path that leads to it.

The walk hands out blocks, and its user looks at their instructions and says whether to go on:

    walk = Walk([block], position, state)
    while walk.advance():
        for at in walk.positions():
            if ends_the_search(at):
                break
        else:
            walk.go_on(walk.state)

A path carries a state and a cost, such as a distance. An earlier visit to a block covers a later one
that has the same state at no lower cost, so the walk ends if there are finitely many states and the
costs have a lower bound.
"""

from typing import Generic, TypeVar

from gcnasm_wait.ir.function import Block

State = TypeVar("State")


class Walk(Generic[State]):
    """Starts just ahead of position `end` in each of `blocks`, and takes the nearest blocks first.

    After `advance`, the visit is to `code[block.start:end]`, which the path enters with `state` and `cost`.
    """

    __slots__ = (
        "_cheapest",
        "_depth_first",
        "_due",
        "_number",
        "_visits",
        "block",
        "closed",
        "cost",
        "end",
        "state",
    )

    def __init__(self, blocks: list[Block], end: int, state: State, depth_first: bool = False) -> None:
        self.block = blocks[0]
        self.end = end
        self.state = state
        self.cost = 0
        #: Edges that no path takes, each by the indices of the blocks that it leaves and enters.
        self.closed: frozenset[tuple[int, int]] | None = None
        self._depth_first = depth_first
        #: The block, end, state and cost of each visit, and the number of the visit that led to it.
        self._visits = [(block, end, state, 0, -1) for block in blocks]
        self._number = -1
        self._due = list(range(len(blocks))) if depth_first else []
        self._cheapest: dict[tuple[int, object], int] = {}

    def advance(self) -> bool:
        """Move to the next visit, if there is one."""
        if self._due:
            self._number = self._due.pop()
        elif not self._depth_first and self._number + 1 < len(self._visits):
            self._number += 1
        else:
            return False
        self.block, self.end, self.state, self.cost, _ = self._visits[self._number]
        return True

    def positions(self) -> range:
        """The positions of this visit, nearest first."""
        return range(self.end - 1, self.block.start - 1, -1)

    def go_on(self, state: State, cost: int = 0, by_cost_alone: bool = False) -> None:
        """Take the path on into each predecessor where no earlier visit covers it."""
        for predecessor in self.block.predecessors:
            if self.closed is not None and (predecessor.index, self.block.index) in self.closed:
                continue
            key = predecessor.index, None if by_cost_alone else state
            if cost < self._cheapest.get(key, cost + 1):
                self._cheapest[key] = cost
                if self._depth_first:
                    self._due.append(len(self._visits))
                self._visits.append((predecessor, predecessor.end, state, cost, self._number))

    def path(self) -> list[tuple[Block, State]]:
        """The visits that led here, in the order in which control passes them, from this one on."""
        found: list[tuple[Block, State]] = []
        number = self._number
        while number >= 0:
            block, _, state, _, number = self._visits[number]
            found.append((block, state))
        return found
