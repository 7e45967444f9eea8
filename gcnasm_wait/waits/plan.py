"""The waits to add to a function, and the brackets' state at each block once they are added.

Only a register's youngest age decides a wait. So where nothing asks what else is outstanding, a join
leaves out what it already has at a younger age, and a loop converges in two trips and not in sixty.
"""

from collections.abc import Iterable, Iterator

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.encodings.registers import either
from gcnasm_wait.flow.solver import Analysis, replay
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.ages import Queue, union_of
from gcnasm_wait.waits.brackets import Brackets
from gcnasm_wait.waits.state import State, youngest_union


class Move:
    """A count that the consumer at `position` needed, and the block on whose onward edge it was put."""

    def __init__(self, position: int, counter: int, count_needed: int, edge: Block) -> None:
        self.position = position
        self.counter = counter
        self.count_needed = count_needed
        self.edge = edge


class Plan(Analysis[State]):
    """A new plan adds nothing, so it gives the state as written. `planner.plan_waits` chooses waits."""

    def __init__(self, function: Function, every_age: bool = True) -> None:
        self.function = function
        self.code = function.code
        self.brackets = Brackets(function)
        #: Whether joins keep every age of a register, and not only its youngest.
        self.every_age = every_age
        #: The wait to add before each position.
        self.added: list[Counts | None] = [None] * len(function.code)
        #: The positions that have one.
        self.sites: list[int] = []
        #: By a block's index: the wait to add on the edge to its onward successor.
        self.leaving: dict[int, Counts] = {}
        self.moves: list[Move] = []
        #: By the position of each access or clause that needed a wait: its sources that were pending.
        self.awaited: dict[int, int] = {}
        #: The indices of the blocks of each region in which several blocks share one range of code.
        self.among_copies: set[int] = set()

    def initial(self, block: Block) -> State:
        return self.brackets.initial(block)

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
        if counts is None or not self.is_onward(block, following):
            return state
        self.brackets.restore(state)
        self.brackets.wait(counts)
        return self.brackets.save()

    def is_onward(self, block: Block, successor: Block) -> bool:
        """Whether an edge can have a line of its own: after the block, or ahead of its `s_branch`."""
        return successor.start == block.end or self.code[block.end - 1].opcode.flow == op.BRANCH

    def join(self, old: State, new: State) -> State:
        used = old.used
        queues: list[Queue] | None = None
        unions: list[int] | None = None
        for slot in range(len(used)):
            entries, known = new.queues[slot], old.queues[slot]
            if entries and entries is not known:
                # On xcnt, how many loads there are decides what a load wait releases.
                every_age = self.every_age or used[slot] == q.VECTOR_REPLAY
                entries = union_of(known, entries) if every_age else youngest_union(known, entries)
                if entries is not known:
                    if queues is None or unions is None:
                        queues, unions = list(old.queues), list(old.unions)
                    queues[slot] = entries
                    if slot < len(unions):
                        unions[slot] = either(unions[slot], new.unions[slot])
        if queues is None or unions is None:
            return old
        return State(
            used,
            tuple(queues),
            tuple(unions),
            either(old.all_pending, new.all_pending),
            old.war_registers | new.war_registers,
        )

    def replay(self, positions: Iterable[int]) -> Iterator[tuple[Block, int]]:
        """Stop at each of some positions, with `brackets` as they are ahead of its planned wait."""
        for block, position, state in replay(self.function, self, positions):
            self.brackets.restore(state)
            self.brackets.wait(self.code[position].counts or {})
            yield block, position
