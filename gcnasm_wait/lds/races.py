"""The races of one run, folded to one for each cause."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.lds.covers import ACROSS_A_BARRIER, overlap
from gcnasm_wait.lds.footprints import Access, runs
from gcnasm_wait.lds.launch import Input
from gcnasm_wait.lds.ordering import Shortfall
from gcnasm_wait.lds.phases import Clash, Phases
from gcnasm_wait.lds.roles import Role


@dataclass(frozen=True)
class Side:
    position: int
    role: Role
    wave: int


@dataclass(frozen=True)
class Race:
    """`second` can touch `addresses` while `first` is unfinished, when the inputs are as given."""

    first: Side
    second: Side
    addresses: range
    #: The instructions between the two: how far one wave must run ahead, or the first stay in flight.
    distance: int
    #: The weakest waits that cure it, by the position of the signal or access that each goes ahead of.
    #: The first is for the pair above. Empty if no wait can cure it.
    waits: Mapping[int, Counts] = field(default_factory=dict)
    #: The positions of all accesses that race for the same cause.
    positions: frozenset[int] = frozenset()
    #: Where the phases begin in which they do, if that makes them one cause.
    phases: frozenset[int] = frozenset()
    #: The arguments and workgroup ids of the run that shows it.
    inputs: Mapping[Input, int] = field(default_factory=dict)

    @property
    def code(self) -> str:
        return "lds-race" if self.waits else "missing-barrier"

    @property
    def kind(self) -> str:
        if self.first.role is Role.READ:
            return "WAR"
        return "WAW" if self.second.role is Role.WRITE else "RAW"


def of_run(phases: Phases, clashes: list[Clash], shortfalls: list[Shortfall]) -> list[Race]:
    """Each pair of lines once, and the nearest clash first."""
    starts, start = [], -1
    for stretch in phases.stretches:
        start = -1 if stretch.releases else stretch.start if start < 0 and stretch.waves else start
        starts.append(start)
    found = []
    for clash in {(each.first.position, each.second.position): each for each in clashes[::-1]}.values():
        race = _race(phases, clash, overlap(clash.first, clash.second, range(phases.waves), phases.waves))
        found.append(replace(race, phases=frozenset([starts[clash.stretches[0].number]])))
    found.sort(key=lambda race: (race.distance, race.first.position))
    strongest_at: dict[int, Counts] = {}
    for each in shortfalls:
        known = strongest_at.get(each.position, {})
        strongest_at[each.position] = strongest(known, each.counts)
        if strongest_at[each.position] != known and (unretired := _unretired(phases, each)):
            where = frozenset([starts[each.stretch.number]] if each.consumer else [])
            found.append(replace(unretired, waits={each.position: each.counts}, phases=where))
    return found


def folded(races: list[Race]) -> list[Race]:
    """Races of one code are one if they share an access, a phase or a cure. The earliest stands for them."""
    kept: list[Race] = []
    for race in races:
        same = [each for each in kept if _share_a_cause(each, race)]
        waits: dict[int, Counts] = {}
        for position, counts in [pair for each in (*same, race) for pair in each.waits.items()]:
            waits[position] = strongest(waits.get(position, {}), counts)
        positions = race.positions.union(*[each.positions for each in same])
        phases = race.phases.union(*[each.phases for each in same])
        kept = [each for each in kept if not _share_a_cause(each, race)]
        kept.append(replace((*same, race)[0], waits=waits, positions=positions, phases=phases))
    return kept


def _share_a_cause(a: Race, b: Race) -> bool:
    return a.code == b.code and bool(
        a.positions & b.positions or a.phases & b.phases or a.waits.keys() & b.waits.keys()
    )


def _unretired(phases: Phases, shortfall: Shortfall) -> Race | None:
    """The youngest access that is pending there, with the first that it conflicts with."""
    stretches, here, waves = phases.stretches, shortfall.stretch, shortfall.waves
    for first in shortfall.pending:
        issued = [each for each in stretches if first in each.accesses and waves[0] in each.waves]
        before = [
            each for each in issued if each.number < here.number + (first.position < shortfall.position)
        ]
        start = (before or issued)[-1]
        if second := shortfall.consumer:
            wave = next(wave for wave in waves if first.bytes_of(wave) & second.bytes_of(wave))
            shared = first.bytes_of(wave) & second.bytes_of(wave)
            return _race(phases, Clash(first, second, (start, here)), (wave, wave, shared))
        release = next(each for each in stretches[here.number :] if each.releases)
        for stretch in stretches[release.number :]:
            for second in phases.accesses[stretch.number]:
                if second.role in ACROSS_A_BARRIER[first.role]:
                    if met := overlap(first, second, waves, phases.waves):
                        return _race(phases, Clash(first, second, (start, stretch)), met)
    return None


def _race(phases: Phases, pair: Clash, met: tuple[int, int, int] | None) -> Race:
    assert met is not None
    (first, second, (start, end)), (wave, other, shared) = pair, met
    between = phases.stretches[start.number : end.number + 1]
    # The first wave's instructions count up to the last barrier between the two, and then the second's.
    turn = max([each.number for each in between if each.releases], default=start.number)
    distance = sum([s.end - s.start for s in between if (wave if s.number <= turn else other) in s.waves])
    distance -= first.position - start.start + end.end - second.position
    positions = frozenset((first.position, second.position))
    return Race(_side(first, wave), _side(second, other), runs(shared)[0], abs(distance), positions=positions)


def _side(access: Access, wave: int) -> Side:
    return Side(access.position, access.role, wave)
