"""The brackets as an analysis: their state at each block, joined over all paths.

Only a register's youngest age decides a wait. So where nothing asks what else is outstanding, a join
leaves out what it already has at a younger age, and a loop converges in two trips and not in sixty.
"""

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings.registers import either
from gcnasm_wait.flow.solver import Analysis
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.brackets import Brackets
from gcnasm_wait.waits.state import Queue, State, union_of, youngest_union


class Pending(Analysis[State]):
    """The state under a function's own waits."""

    def __init__(self, function: Function) -> None:
        self.code = function.code
        self.brackets = Brackets(function)
        #: Whether joins keep every age of a register, and not only its youngest.
        self.every_age = True

    def initial(self, block: Block) -> State:
        return self.brackets.initial(block)

    def across(self, start: int, end: int, state: State) -> State:
        self.brackets.restore(state)
        for position in range(start, end):
            self.brackets.step(self.code[position])
        return self.brackets.save()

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
