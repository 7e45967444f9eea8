"""The nodes of the graph of runs, and how a group of waves runs through one."""

from typing import Final, NamedTuple

from gcnasm_wait.ir.function import Block
from gcnasm_wait.lds.footprints import Access, Footprints
from gcnasm_wait.lds.groups import Group, Waves
from gcnasm_wait.lds.launch import Launch
from gcnasm_wait.lds.machine import Machine, is_known
from gcnasm_wait.lds.slicing import Demand, Slice
from gcnasm_wait.lds.terms import Scalar

#: In steps.
_STRETCH_COST: Final = 8


class Stretch:
    """Some waves run `code[start:end]`. One with no waves only joins others, or releases a barrier."""

    def __init__(self, number: int, waves: Waves = (), start: int = 0, is_late: bool = False) -> None:
        self.number = number
        self.waves = waves
        self.start = self.end = start
        self.accesses: list[Access] = []
        #: Those of the stretches that follow, if waves may take different ways through them.
        self.beside: list[Access] = []
        #: Whether its last instruction signals the barrier.
        self.signals = False
        #: Whether it lies between a signal and its wait.
        self.is_late = is_late
        self.releases = False
        self.successors: list[Stretch] = []
        #: Waves that go on from here to a block after which they have no more to do with LDS.
        self.leaving: list[tuple[Waves, Block]] = []


class Way(NamedTuple):
    """Where a wave may go from the end of a block."""

    blocks: tuple[Block, ...]
    #: What decides between two, if it is known what that is.
    condition: Scalar | None = None


class Runner:
    def __init__(self, sliced: Slice, launch: Launch, footprints: Footprints) -> None:
        self.slice = sliced
        self.launch = launch
        self.footprints = footprints
        #: The first is the entry.
        self.stretches = [Stretch(0)]
        #: The work done, in steps.
        self.spent = 0
        #: Whether a path was dropped because it broke a premise.
        self.has_excluded = False
        #: The positions that have had unknown results, and those that have had known ones.
        self._outcomes: tuple[set[int], set[int]] = (set(), set())

    def __del__(self) -> None:
        """Loops are cycles, and the command runs without the cycle collector."""
        for stretch in self.stretches:
            stretch.successors.clear()

    @property
    def blurred(self) -> frozenset[int]:
        """The compares that only widening may have made unknown."""
        return frozenset(self._outcomes[0] & self._outcomes[1] & self.slice.compares)

    def add(self, after: Stretch | None, group: Group | None = None) -> Stretch:
        where = (group.waves, group.position, group.has_signalled) if group else ((), 0, False)
        self.stretches.append(Stretch(len(self.stretches), *where))
        self.spent += _STRETCH_COST
        if after is not None:
            after.successors.append(self.stretches[-1])
        return self.stretches[-1]

    def execute(self, group: Group, machine: Machine, stretch: Stretch, may_fork: bool) -> int:
        """Run to the end of the block or past a barrier. Returns what that barrier does."""
        for step in self.slice.steps[group.block.index]:
            if step.position >= group.position:
                self.spent += 1
                stretch.end = step.position
                if step.premise is not None and may_fork:
                    machine.require(step.premise)
                access = step.form and machine.access(step.position, step.form, self.footprints)
                if step.assignments:
                    self._outcomes[machine.run(step, may_fork)].add(step.position)
                if access and access.everywhere:
                    stretch.accesses.append(access)
                if step.barrier:
                    stretch.end += 1
                    return step.barrier
        stretch.end = group.block.end
        return 0

    def ways(self, block: Block, machine: Machine) -> tuple[list[Way], bool]:
        """For each wave; and whether the branch depends on an unknown, though the facts may settle it."""
        ahead, taken = block.fall_through, block.taken
        if block.index not in self.slice.conditions or ahead is None or taken is None:
            return [Way(tuple(block.successors))] * len(machine.waves), False
        sides = ahead, taken
        condition = machine.uniform(self.slice.conditions[block.index])
        self._outcomes[is_known(condition)].add(block.end - 1)
        truths = machine.layout.each(machine.settled(condition))
        ways = [Way((sides[each],)) if isinstance(each, int) else Way(sides, each) for each in truths]
        return ways, not is_known(condition)

    def demand(self, group: Group) -> Demand:
        return self.slice.demands[group.block.index, group.position]

    def pruned(self, group: Group) -> Group:
        held = group.registers
        return group._replace(registers={each: held[each] for each in self.demand(group) if each in held})

    def moved(self, group: Group, block: Block, source: Stretch) -> Group | None:
        """None if it has no more to do with LDS. A wave that ends retires all, and holds up no barrier."""
        if block.index not in self.slice.steps:
            source.leaving.append((group.waves, block))
            return None
        return self.pruned(group._replace(block=block, position=block.start))
