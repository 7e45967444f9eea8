"""What a graph shows to a reader: what each barrier hands over, and who uses which bytes in each phase."""

from typing import NamedTuple

from gcnasm_wait.ir.function import Function
from gcnasm_wait.lds.covers import ACROSS_A_BARRIER, overlap
from gcnasm_wait.lds.footprints import Access, runs
from gcnasm_wait.lds.graph import Graph
from gcnasm_wait.lds.groups import Waves
from gcnasm_wait.lds.ordering import Shortfall, shortfalls
from gcnasm_wait.lds.phases import Needs
from gcnasm_wait.lds.roles import SIGNALS, Role
from gcnasm_wait.lds.stretches import Stretch
from gcnasm_wait.lds.usage import Usage


class Handover(NamedTuple):
    """The access at `first` must be retired at a signal, because another wave's at `second` follows."""

    first: int
    second: int
    #: Whether both are one wave's, and one a copy. Then no barrier comes into it.
    is_own: bool = False


class Use(NamedTuple):
    position: int
    role: Role
    waves: tuple[int, ...]
    addresses: tuple[range, ...]
    #: If not, it touches some of these.
    is_sure: bool
    #: For each wave of the workgroup: its bytes, as the bits of a number.
    by_wave: tuple[int, ...]


def handovers(graph: Graph) -> dict[int, list[Handover]]:
    """By the position of each signal: the youngest accesses that must have been retired there."""
    phases = graph.phases
    found: dict[int, set[Handover]] = {at: set() for at in _signals(graph)}
    for needs in graph.needs:
        for number, accesses in needs.at_signal.items():
            signal = phases.stretches[number]
            for first in _last_issued(graph, signal, set(phases.members(accesses))):
                found[signal.end - 1].add(_across(graph, signal, first, needs.waves))
    return {at: sorted(pairs) for at, pairs in found.items()}


def unmet(graph: Graph, shortfall: Shortfall) -> list[Handover]:
    """The pairs of accesses that a shortfall leaves unordered. It must have its `pending`."""
    if shortfall.consumer is not None:
        return [Handover(each.position, shortfall.consumer.position, True) for each in shortfall.pending]
    return [_across(graph, shortfall.stretch, each, shortfall.waves) for each in shortfall.pending]


def spare_barriers(graph: Graph, function: Function) -> set[int]:
    """The signals of a proved kernel, any one of which could go with its wait and leave it free of races.

    Without it, two phases become one. So nothing that it orders may be issued since the signal before, and
    all of that must be retired there already. Nothing is claimed if some waves meet at different barriers,
    since those pair by count.
    """
    phases = graph.phases
    if any(each.signals and len(each.waves) < phases.waves for each in phases.stretches):
        return set()
    spare = set()
    for position in _signals(graph):
        moved = [_moved_back(graph, needs, position) for needs in graph.needs]
        if all(each and not shortfalls(function, graph.runner, phases, each, False) for each in moved):
            spare.add(position)
    return spare


def phase_map(graph: Graph) -> list[tuple[int, list[Use]]]:
    """Each phase that differs from those before it: the position at which it begins, and its accesses."""
    phases = graph.phases
    found: dict[object, tuple[int, list[Use]]] = {}
    for stretch in phases.stretches:
        cover = phases.starting(stretch) if stretch.releases or not stretch.number else None
        if cover is not None and cover not in found and any(cover.by_role):
            while not stretch.waves:
                stretch = stretch.successors[0]
            uses = [_use(access, phases.waves) for accesses in cover.by_role for access in accesses]
            found[cover] = stretch.start, sorted(uses, key=lambda use: use.position)
    return list(found.values())


def accesses_beyond(graph: Graph, size: int) -> list[Access]:
    """Those that surely touch a byte from `size` on, but for reads whose results go unused.

    An instruction is left out if any of its addresses is unknown, as in a loop that an argument bounds.
    """
    phases = graph.phases
    if not any(each.is_sure and each.everywhere >> size for each in phases.by_number.values()):
        return []
    doubtful = {each.position for each in phases.by_number.values() if not each.is_sure}
    usage = Usage(phases.function, doubts=False)
    return [
        access
        for stretch in phases.stretches
        for access in phases.accesses[stretch.number]
        if access.position not in doubtful and access.everywhere >> size and usage.matters(stretch, access)
    ]


def _use(access: Access, waves: int) -> Use:
    by_wave = tuple([access.bytes_of(wave) for wave in range(waves)])
    taking_part = tuple([wave for wave in range(waves) if by_wave[wave]])
    addresses = tuple(runs(access.everywhere))
    return Use(access.position, access.role, taking_part, addresses, access.is_sure, by_wave)


def _signals(graph: Graph) -> list[int]:
    return [at for at, does in graph.runner.slice.survey.barriers.items() if does & SIGNALS]


def _across(graph: Graph, signal: Stretch, first: Access, waves: Waves) -> Handover:
    following = graph.phases.following(signal).by_role
    rivals = (each for role in ACROSS_A_BARRIER[first.role] for each in following[role])
    second = next(each for each in rivals if overlap(first, each, waves, graph.phases.waves))
    return Handover(first.position, second.position)


def _moved_back(graph: Graph, needs: Needs, position: int) -> Needs | None:
    """The needs of one barrier, put on the signals before it. None if an access lies between."""
    phases, moved = graph.phases, Needs(needs.waves, {}, {})
    for number, wanted in needs.at_signal.items():
        work = [phases.stretches[number]] if phases.stretches[number].end - 1 == position else []
        seen = set(work)
        for stretch in work:
            if stretch.signals and stretch.end - 1 != position:
                moved.at_signal[stretch.number] = moved.at_signal.get(stretch.number, 0) | wanted
            elif any(wanted >> each.number & 1 for each in phases.in_or_beside(stretch)):
                return None
            else:
                work += [each for each in phases.predecessors[stretch.number] if each not in seen]
                seen.update(phases.predecessors[stretch.number])
    return moved


def _last_issued(graph: Graph, signal: Stretch, wanted: set[Access]) -> set[Access]:
    """Going back from a signal, the first of the wanted accesses of each queue and role on each path."""
    phases, found = graph.phases, set[Access]()
    work = [(signal, frozenset({(phases.queue_of(each), each.role) for each in wanted}))]
    seen = set(work)
    for stretch, kinds in work:
        if not set(signal.waves).isdisjoint(stretch.waves):
            for access in reversed(phases.accesses[stretch.number]):
                if access in wanted and (kind := (phases.queue_of(access), access.role)) in kinds:
                    found.add(access)
                    kinds -= {kind}
        for each in phases.predecessors[stretch.number] if kinds else ():
            if (each, kinds) not in seen:
                seen.add((each, kinds))
                work.append((each, kinds))
    return found
