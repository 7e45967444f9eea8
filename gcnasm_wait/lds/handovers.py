"""What a graph shows to a reader: what each barrier hands over, and who uses which bytes in each phase."""

from typing import NamedTuple

from gcnasm_wait.lds.covers import ACROSS_A_BARRIER, overlap
from gcnasm_wait.lds.footprints import Access, runs
from gcnasm_wait.lds.forms import SIGNALS, Role
from gcnasm_wait.lds.graph import Graph
from gcnasm_wait.lds.stretches import Stretch
from gcnasm_wait.lds.usage import Usage


class Handover(NamedTuple):
    """The access at `first` must be retired at a signal, because another wave's at `second` follows."""

    first: int
    second: int
    #: Whether it is issued since the barrier before, so that no other barrier could order the two.
    is_direct: bool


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
    """By the position of each signal: the youngest accesses that it orders. LDS needs it if one is direct."""
    phases = graph.phases
    barriers = graph.runner.slice.survey.barriers
    found: dict[int, dict[tuple[int, int], bool]] = {
        at: {} for at, does in barriers.items() if does & SIGNALS
    }
    for needs in graph.needs:
        for number, accesses in needs.at_signal.items():
            signal = phases.stretches[number]
            following = phases.following(signal).by_role
            for first, is_direct in _last_issued(graph, signal, set(phases.members(accesses))).items():
                rivals = (each for role in ACROSS_A_BARRIER[first.role] for each in following[role])
                second = next(each for each in rivals if overlap(first, each, needs.waves, phases.waves))
                pairs, pair = found[signal.end - 1], (first.position, second.position)
                pairs[pair] = pairs.get(pair, False) or is_direct
    return {
        at: [Handover(*pair, is_direct) for pair, is_direct in sorted(pairs.items())]
        for at, pairs in found.items()
    }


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


def _last_issued(graph: Graph, signal: Stretch, wanted: set[Access]) -> dict[Access, bool]:
    """Going back from a signal, the first of the wanted accesses of each queue and role on each path."""
    phases, found = graph.phases, dict[Access, bool]()
    work = [(signal, frozenset({(phases.queue_of(each), each.role) for each in wanted}), True)]
    seen = set(work)
    for stretch, kinds, is_direct in work:
        if not set(signal.waves).isdisjoint(stretch.waves):
            for access in reversed(phases.accesses[stretch.number]):
                if access in wanted and (kind := (phases.queue_of(access), access.role)) in kinds:
                    found[access], kinds = found.get(access, False) or is_direct, kinds - {kind}
        for each in phases.predecessors[stretch.number] if kinds else ():
            step = each, kinds, is_direct and not each.releases
            if step not in seen:
                seen.add(step)
                work.append(step)
    return found
