"""Looks for arguments with which a suspected race really happens.

The graph holds every run, and perhaps paths that none takes. So a race is reported only once one run
shows it: the kernel is run on made-up inputs, and that one path is judged as the graph was. An access
whose lanes or address were unknown in the graph is left out, since it might race only for inputs that no
caller passes; unless its address comes out as one that the kernel is known to use, as a ring's slot does.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Final

from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.ir.function import Block
from gcnasm_wait.lds import races
from gcnasm_wait.lds.bits import WORD
from gcnasm_wait.lds.explore import explore
from gcnasm_wait.lds.footprints import Access
from gcnasm_wait.lds.graph import Graph
from gcnasm_wait.lds.launch import Input, Launch
from gcnasm_wait.lds.races import Race
from gcnasm_wait.lds.roles import Unchecked
from gcnasm_wait.lds.stretches import Runner, Stretch
from gcnasm_wait.lds.usage import Usage

#: Trip counts, and sizes that give a few trips with the usual tiles; and the workgroup ids that go with them.
_USUAL: Final = (7, 256, 1, 64, 2, 512, 3, 128, 4, 192, 2048, 320, 0, 32, 12)
_IDS: Final = (3, 0, 0, 1, 0, 2, 0, 9)
_MIXED_RUNS: Final = 16
_LARGEST_TRIED: Final = 1 << 16
#: For unknown addresses, where the graph cannot say what to look for.
_BLIND_RUNS: Final = 3
#: In steps: for a run, and for all together. Each grows with the code.
_RUN_BUDGET: Final = 3_000
_SEARCH_BUDGET: Final = 60_000


class Search:
    def __init__(self, graph: Graph, entry: Block, usage: Usage) -> None:
        self.entry, self.runner = entry, graph.runner
        self.function = function = graph.runner.slice.function
        accesses = graph.phases.by_number.values()
        #: The positions of the accesses whose address or lanes are not always known.
        self.doubtful = {each.position for each in accesses if not each.is_sure}
        self._masked = {each.position for each in accesses if not each.has_known_lanes}
        self._places = {each.everywhere for each in accesses if each.is_sure} if self.doubtful else set()
        if self.doubtful:
            graph = Graph(
                graph.runner, graph.trips, lambda _, each: each.position not in self.doubtful, usage
            )
        #: The graph of the other accesses, and what it suspects.
        self.sure = graph
        self.clashes, self.waits = graph.clashes, graph.missing(function)
        self._usage = Usage(function, doubts=False)

    def run(self) -> list[Race]:
        """It stops once runs have shown all that the graph suspects."""
        found: list[Race] = []
        judged: set[object] = set()
        size, blind = len(self.function.code), self.doubtful - self._masked
        left, budget = _SEARCH_BUDGET + 20 * size, _RUN_BUDGET + 4 * size
        for number, (choose, decide) in enumerate(_choices(self.runner.launch)):
            if left <= 0 or (self._has_shown_all(found) and not (blind and number < _BLIND_RUNS)):
                break
            launch = self.runner.launch.again(choose)
            runner = Runner(self.runner.slice, launch, self.runner.footprints)
            try:
                trips = explore(runner, self.entry, budget, decide)
            except Unchecked:
                continue
            finally:
                left -= runner.spent
            if runner.has_excluded:
                continue
            blind -= {each.position for s in runner.stretches for each in s.accesses if not each.is_sure}
            path = tuple([(each.start, each.waves, *each.accesses) for each in runner.stretches])
            if path not in judged:
                judged.add(path)
                left -= 2 * runner.spent
                inputs = {name: value for name, value in launch.inputs.items() if isinstance(value, int)}
                found = races.folded(
                    [*found, *[replace(each, inputs=inputs) for each in self._races(runner)]]
                )
            elif trips is not None:  # other inputs changed nothing, so a long loop has a constant count
                budget = min(4 * budget, left)
        found = [replace(race, waits=self._for_every_run(race)) for race in found]
        return sorted(found, key=lambda race: race.second.position)

    def _has_shown_all(self, found: list[Race]) -> bool:
        cures = {position for race in found for position in race.waits}
        clashing = {position for race in found if not race.waits for position in race.positions}
        return self.waits.keys() <= cures and all(clash.first.position in clashing for clash in self.clashes)

    def _for_every_run(self, race: Race) -> dict[int, Counts]:
        return {at: strongest(counts, self.waits.get(at, {})) for at, counts in race.waits.items()}

    def _counted(self, _: Stretch, access: Access) -> bool:
        if access.position not in self.doubtful:
            return access.is_sure
        return access.is_sure and access.position not in self._masked and access.everywhere in self._places

    def _races(self, runner: Runner) -> list[Race]:
        graph = Graph(runner, None, self._counted, self._usage)
        return races.of_run(graph.phases, graph.clashes, graph.shortfalls(self.function, explain=True))


def _choices(launch: Launch) -> Iterator[tuple[Callable[[Input], int], Callable[[], bool]]]:
    """For each run: what gives each input its value, and what decides any other unknown branch."""
    edges = {test.first + n & WORD for test in launch.terms.tests.values() for n in (0, test.length)}
    near = sorted({n for edge in edges for n in (edge - 1, edge) if 0 < n <= _LARGEST_TRIED} - set(_USUAL))
    rng = random.Random(0)
    near = rng.sample(near, min(len(near), len(_USUAL)))

    def decide() -> bool:
        return rng.random() < 0.5

    def at_random(name: Input) -> int:
        return rng.choice((*_IDS, *near[:3]) if _is_id(name) else (*_USUAL, *near, 0, 1))

    for n, number in enumerate((*_USUAL, *near)):
        yield partial(_alike, number, _IDS[n % len(_IDS)]), decide
        if n >= len(_USUAL) // 2 and n - len(_USUAL) // 2 < _MIXED_RUNS:
            yield at_random, decide


def _alike(number: int, first_id: int, name: Input) -> int:
    return number if not _is_id(name) else first_id if name == "workgroup_id_x" else 0


def _is_id(name: Input) -> bool:
    return isinstance(name, str) and name.startswith("workgroup")
