"""What conflicts in a graph of stretches, and what must order it. This depends on no wait.

An access precedes another wave's only if its own wave retires it and then signals a barrier, which the
other wave passes before it issues its own. So two conflicting accesses of one phase are a *clash*, which
no wait cures. And at each signal, all that conflicts with the next phase must be retired: a *need*. The
graph has a stretch for each state of the addresses, so a need holds whenever the access can be pending
there, however many trips ago it was issued.

Within a wave, `ds_` instructions keep their order. A copy does not, so there the need is at the access.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.function import Function
from gcnasm_wait.lds.covers import ACROSS_A_BARRIER, WITHIN_A_PHASE, Cover, overlap
from gcnasm_wait.lds.footprints import Access
from gcnasm_wait.lds.groups import Waves
from gcnasm_wait.lds.stretches import Stretch


class Needs(NamedTuple):
    """Of some waves that always go the same way. A set of accesses has a bit for each `Access.number`."""

    waves: Waves
    #: By the number of a stretch that signals: what must be retired first.
    at_signal: dict[int, int]
    #: By the number of an access: likewise.
    at_access: dict[int, int]


class Clash(NamedTuple):
    first: Access
    second: Access
    #: Where each is issued.
    stretches: tuple[Stretch, Stretch]


class Phases:
    def __init__(
        self, function: Function, stretches: list[Stretch], waves: int, accesses: list[list[Access]]
    ) -> None:
        self.function = function
        self.stretches = stretches
        self.waves = waves
        #: By the number of the stretch: those of its accesses that are to be judged.
        self.accesses = accesses
        self.by_number = {access.number: access for each in accesses for access in each}
        self._covers: dict[int, Cover] = {}
        own = [_set_of(self.in_or_beside(stretch)) for stretch in stretches]
        #: From each stretch on: the accesses of the rest of its phase, and those of the next phase.
        self._ahead = self._gather(own)
        self._beyond = self._gather(
            [self._after(stretch) if stretch.releases else 0 for stretch in stretches]
        )

    @cached_property
    def predecessors(self) -> list[list[Stretch]]:
        """By the number of the stretch."""
        found: list[list[Stretch]] = [[] for _ in self.stretches]
        for stretch in self.stretches:
            for successor in stretch.successors:
                found[successor.number].append(stretch)
        return found

    def cover(self, accesses: int) -> Cover:
        if accesses not in self._covers:
            self._covers[accesses] = Cover(self.members(accesses), self.waves)
        return self._covers[accesses]

    def members(self, accesses: int) -> list[Access]:
        return [self.by_number[n] for n, digit in enumerate(f"{accesses:b}"[::-1]) if digit == "1"]

    def following(self, signal: Stretch) -> Cover:
        """The accesses of the phase that a signal leads to."""
        return self.cover(self._beyond[signal.number])

    def starting(self, release: Stretch) -> Cover:
        """The accesses of the phase that the entry or a release begins."""
        return self.cover(self._after(release))

    def in_or_beside(self, stretch: Stretch) -> list[Access]:
        return self.accesses[stretch.number] + [
            each for each in stretch.beside if each.number in self.by_number
        ]

    def clashes(self, matters: Callable[[Clash], bool]) -> list[Clash]:
        """For each access that has any, its nearest."""
        found: dict[Access, Clash] = {}
        for stretch in self.stretches:
            rivals = self._ahead[stretch.number] | (self._beyond[stretch.number] if stretch.is_late else 0)
            for access in self.in_or_beside(stretch):
                if access not in found and self.cover(rivals).clashes_with(access):
                    clash = self._nearest(stretch, access)
                    if clash is not None and matters(clash):
                        found[access] = clash
        return list(found.values())

    def needs(self) -> list[Needs]:
        """Of operations that finish in order only the youngest is named, since it retires the rest."""
        groups = list({stretch.waves for stretch in self.stretches})
        kinds: dict[tuple[bool, ...], list[int]] = {}
        for wave in range(self.waves):
            kinds.setdefault(tuple([wave in group for group in groups]), []).append(wave)
        return [self._needs_of(tuple(waves)) for waves in kinds.values()]

    def queue_of(self, access: Access) -> int:
        """That of `ds_` for all that is no copy."""
        instruction = self.function.code[access.position]
        return instruction.event.queues[0] if instruction.event and instruction.traits & op.COPY else q.DS

    def _needs_of(self, waves: Waves) -> Needs:
        needs = Needs(waves, {}, {})
        mine = [stretch for stretch in self.stretches if waves[0] in stretch.waves]
        runs = dict.fromkeys(run for stretch in mine for run in self._runs(stretch))
        by_phase: dict[int, int] = {0: 0}
        for stretch in mine:
            beyond = self._beyond[stretch.number] if stretch.signals else 0
            if beyond not in by_phase:
                cover = self.cover(beyond)
                by_phase[beyond] = _set_of([hit for run in runs for hit in self._youngest(run, cover, waves)])
            if by_phase[beyond]:
                needs.at_signal[stretch.number] = by_phase[beyond]
        if self.function.traits & op.COPY:
            kinds = [(self.queue_of(run[0]), run[0].role, self.cover(_set_of(run)), run) for run in runs]
            for later in dict.fromkeys(access for run in runs for access in run):
                queue, first = self.queue_of(later), []
                for other, role, cover, run in kinds:
                    is_ordered = other == queue and (queue == q.DS or role == later.role)
                    if (
                        not is_ordered
                        and role in ACROSS_A_BARRIER[later.role]
                        and later.everywhere & cover.everywhere(role)
                    ):
                        own = [(wave, later.bytes_of(wave) & cover.by_wave(role)[wave]) for wave in waves]
                        own = [(wave, shared) for wave, shared in own if shared]
                        hits = (a for a in run if any(a.bytes_of(wave) & shared for wave, shared in own))
                        first += [next(hits)] if own else []
                if first:
                    needs.at_access[later.number] = _set_of(first)
        return needs

    def _youngest(self, run: tuple[Access, ...], cover: Cover, waves: Waves) -> list[Access]:
        roles, together = ACROSS_A_BARRIER[run[0].role], self.cover(_set_of(run)).everywhere(run[0].role)
        if any(together & cover.everywhere(role) for role in roles):
            for access in run:
                if cover.meets(access, waves, roles):
                    return [access]
        return []

    def _runs(self, stretch: Stretch) -> list[tuple[Access, ...]]:
        """Its accesses by queue and role, youngest first."""
        runs: dict[object, list[Access]] = {}
        for access in reversed(self.accesses[stretch.number]):
            event = self.function.code[access.position].event
            runs.setdefault((event and event.queues, access.role), []).append(access)
        return [tuple(run) for run in runs.values()]

    def _after(self, stretch: Stretch) -> int:
        accesses = 0
        for successor in stretch.successors:
            accesses |= 0 if successor.releases else self._ahead[successor.number]
        return accesses

    def _gather(self, sets: list[int]) -> list[int]:
        """Add to each stretch's set those of all that follow it in its phase. A release ends its phase."""
        has_changed = True
        while has_changed:
            has_changed = False
            for stretch in reversed(self.stretches):
                union = sets[stretch.number]
                for successor in () if stretch.releases else stretch.successors:
                    union |= sets[successor.number]
                if union != sets[stretch.number]:
                    sets[stretch.number], has_changed = union, True
        return sets

    def _nearest(self, start: Stretch, first: Access) -> Clash | None:
        """Breadth first, and into the next phase only from between a signal and its wait."""
        work, seen = [(start, start.is_late)], {(start.number, start.is_late)}
        for stretch, may_cross in work:
            for second in self.in_or_beside(stretch):
                is_earlier = stretch is start and second.position < first.position and not start.beside
                if second.role in WITHIN_A_PHASE[first.role] and overlap(
                    first, second, range(self.waves), self.waves
                ):
                    return (
                        Clash(second, first, (start, start))
                        if is_earlier
                        else Clash(first, second, (start, stretch))
                    )
            if may_cross or not stretch.releases:
                for successor in stretch.successors:
                    step = successor, may_cross and not stretch.releases
                    if (successor.number, step[1]) not in seen:
                        seen.add((successor.number, step[1]))
                        work.append(step)
        return None


def _set_of(accesses: Iterable[Access]) -> int:
    members = 0
    for access in accesses:
        members |= 1 << access.number
    return members
