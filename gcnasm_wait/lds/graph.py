"""One exploration of a kernel, with what conflicts in it. Only `shortfalls` and `missing` look at waits."""

from collections.abc import Callable

from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.ir.function import Function
from gcnasm_wait.lds.covers import WITHIN_A_PHASE, overlap
from gcnasm_wait.lds.footprints import Access
from gcnasm_wait.lds.ordering import Shortfall, shortfalls
from gcnasm_wait.lds.phases import Clash, Phases
from gcnasm_wait.lds.roles import Role
from gcnasm_wait.lds.stretches import Runner, Stretch
from gcnasm_wait.lds.usage import Usage

Counted = Callable[[Stretch, Access], bool]


class Graph:
    """`counted` picks the accesses to judge. With `usage`, reads whose results go unused are left out too."""

    def __init__(
        self, runner: Runner, trips: int | None, counted: Counted | None = None, usage: Usage | None = None
    ) -> None:
        self.runner = runner
        #: None if it holds every run. Else it holds those with up to so many trips of loops in all.
        self.trips = trips
        accesses = [
            [
                a
                for a in each.accesses
                if (not counted or counted(each, a)) and (not usage or usage.matters(each, a))
            ]
            for each in runner.stretches
        ]
        self.phases = Phases(runner.slice.function, runner.stretches, runner.launch.layout.waves, accesses)
        self.clashes = self.phases.clashes(lambda clash: usage is None or self._matters(clash, usage))
        self.needs = self.phases.needs()

    @property
    def barriers(self) -> list[int]:
        """The positions of the signals and waits of the workgroup's barrier."""
        return list(self.runner.slice.survey.barriers)

    @property
    def accesses(self) -> dict[int, Role]:
        """By position, all instructions that may touch LDS."""
        return self.runner.slice.survey.roles

    def shortfalls(self, function: Function, explain: bool = False) -> list[Shortfall]:
        """`function` is the explored one, or a variant of it in which only the counts of waits differ."""
        return [
            each
            for needs in self.needs
            for each in shortfalls(function, self.runner, self.phases, needs, explain)
        ]

    def missing(self, function: Function) -> dict[int, Counts]:
        """By position, the weakest waits that meet every need."""
        waits: dict[int, Counts] = {}
        for each in self.shortfalls(function):
            waits[each.position] = strongest(waits.get(each.position, {}), each.counts)
        return waits

    def _matters(self, clash: Clash, usage: Usage) -> bool:
        """A read may be used only if the loop goes on, and overwritten only if it ends."""
        first, (start, _), phases = clash.first, clash.stretches, self.phases
        if start.is_late or start.beside or start is clash.stretches[1]:
            return True

        def conflicts(stretch: Stretch) -> bool:
            rivals = [
                each for each in phases.in_or_beside(stretch) if each.role in WITHIN_A_PHASE[first.role]
            ]
            return any(overlap(first, each, range(phases.waves), phases.waves) for each in rivals)

        return usage.matters(start, first, conflicts)
