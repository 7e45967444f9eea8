"""Every way in which one workgroup can run, as a finite graph. It depends on no wait.

Barriers pair by count, so the state has a place for each group of waves. The group that is earliest in the
code runs on until all wait at a barrier; that releases them, and begins the next *phase*. A branch goes:

- on a known value: each wave its own way;
- on an unknown of the whole workgroup: both ways, with all waves together, and the facts say which;
- on an unknown that waves may see differently: as `divergence` describes.

States that agree in their kept bits are widened into one, at once in a loop and elsewhere once there are
several. When all paths have closed, every run of the kernel is a path of the graph. A loop whose addresses
never repeat is cut, and so is all that is left when the budget ends.
"""

import heapq
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import Final, NamedTuple

from gcnasm_wait.ir.function import Block
from gcnasm_wait.lds.divergence import diverge
from gcnasm_wait.lds.effects import SCC
from gcnasm_wait.lds.facts import Facts, assume, pinned
from gcnasm_wait.lds.groups import Group, gathered, regroup
from gcnasm_wait.lds.machine import Excluded, Machine, Undecided
from gcnasm_wait.lds.roles import SIGNALS, WAITS, Unchecked
from gcnasm_wait.lds.stretches import Runner, Stretch
from gcnasm_wait.lds.terms import Scalar, Table, Terms
from gcnasm_wait.lds.widening import Summary, facts_of_use, kept_bits

#: With the same kept bits, at a place where no loop closes. More while one group is a decision ahead.
_MOST_STATES: Final = 6
_MOST_STATES_OUT_OF_STEP: Final = 24
#: The sets of kept bits at the head of a loop that the arguments end.
_MOST_TRIPS: Final = 24
_MOST_TRIPS_TO_CLOSE: Final = 10


class _State(NamedTuple):
    groups: tuple[Group, ...]
    facts: Facts
    #: What has led to it.
    last: Stretch
    trips: int = 0
    #: Whether an unknown has chosen the path since the last trip began.
    has_forked: bool = False


def explore(
    runner: Runner, entry: Block, budget: int, decide: Callable[[], bool] | None = None
) -> int | None:
    """Fill `runner.stretches`. Returns None if all paths closed, else the trips of loops that are covered.

    With `decide` it follows just one path, and that function picks the way at each unknown.
    """
    return _Exploration(runner, decide, False).run(entry, budget)


def explore_whole(runner: Runner, entry: Block, budget: int) -> bool:
    """As `explore`, where only a whole graph is of use. It gives up sooner on a loop that does not repeat."""
    return _Exploration(runner, None, True).run(entry, budget) is None


class _Exploration:
    def __init__(self, runner: Runner, decide: Callable[[], bool] | None, must_close: bool) -> None:
        self.runner, self.launch, self.decide = runner, runner.launch, decide
        self.must_close = must_close
        self.seen: dict[Hashable, list[tuple[Summary, Stretch]]] = {}
        #: By the places at which a loop closes: the kept bits with which an unknown has led there.
        self.keys: dict[Hashable, set[Hashable]] = {}
        #: Fewest trips first, and then earliest in the code, so that paths gather where they join.
        self.work: list[tuple[int, int, int, _State]] = []
        self.order = count()
        self.cut: list[_State] = []

    def run(self, entry: Block, budget: int) -> int | None:
        start = self.runner.stretches[0]
        registers = self.launch.registers(self.runner.slice.demands.get((entry.index, entry.start), {}))
        group = Group(tuple(range(self.launch.layout.waves)), entry, entry.start, registers)
        self._arrive(_State((), {}, start), [self.runner.moved(group, entry, start)])
        while self.work and self.runner.spent < budget and not (self.must_close and self.cut):
            state = heapq.heappop(self.work)[-1]
            running = [group for group in state.groups if not group.is_waiting]
            if running:
                group = min(running, key=lambda each: each.place)
                self._advance(
                    state._replace(groups=tuple([g for g in state.groups if g is not group])), group
                )
            else:
                self._release(state)
        return min([state.trips for state in self.cut] + [each[0] for each in self.work], default=None)

    def _advance(self, state: _State, group: Group) -> None:
        """Here and below, `state` holds the other groups."""
        stretch = self.runner.add(state.last, group)
        machine = Machine(self.launch, group.waves, dict(group.registers), state.facts)
        state, group = state._replace(last=stretch), group._replace(registers=machine.registers)
        try:
            barrier = self.runner.execute(group, machine, stretch, may_fork=True)
            group = group._replace(position=stretch.end)
            if not barrier:
                self._branch(state, group, machine)
                return
        except Undecided as undecided:
            self._fork(state, group._replace(position=stretch.end), undecided.leaf)
            return
        except Excluded:
            self.runner.has_excluded = True
            return
        stretch.signals = bool(barrier & SIGNALS)
        if stretch.signals == group.has_signalled:
            raise Unchecked(stretch.end - 1, "signals and waits of the barrier do not alternate")
        group = group._replace(has_signalled=True, is_waiting=bool(barrier & WAITS))
        self._arrive(state, [self.runner.pruned(group)])

    def _release(self, state: _State) -> None:
        stretch = self.runner.add(state.last)
        stretch.releases = True
        closes = len(state.groups) > 1 and all(g.has_looped for g in state.groups) and _in_step(state.groups)
        groups = [
            g._replace(
                has_signalled=False,
                is_waiting=False,
                is_spinning=False,
                has_looped=g.has_looped and not closes,
            )
            for g in state.groups
        ]
        self._meet(state._replace(groups=tuple(groups), last=stretch), closes, forgets=True)

    def _fork(self, state: _State, group: Group, leaf: int) -> None:
        terms, groups = self.launch.terms, sorted([*state.groups, group], key=lambda each: each.waves)
        for truth in (self.decide(),) if self.decide else (False, True):
            test = terms.tests[leaf]
            facts = assume(state.facts, test, truth)
            known = [g._replace(registers=pinned(g.registers, test.subject, facts, terms)) for g in groups]
            self._push(state._replace(groups=tuple(known), facts=facts, has_forked=True))

    def _branch(self, state: _State, group: Group, machine: Machine) -> None:
        block = group.block
        ways, is_decision = self.runner.ways(block, machine)
        leaf = _one_question([way.condition for way in ways if len(way.blocks) > 1], self.launch.terms)
        if leaf is not None:
            raise Undecided(leaf)
        premises = self.runner.slice.premises.on_edges
        if premises and len({way.blocks for way in ways}) == 1 == len(ways[0].blocks):
            machine.require(premises.get((block.index, ways[0].blocks[0].index), 1))
        group = group._replace(decisions=group.decisions + is_decision)
        parts: list[Group] = []
        for targets in dict.fromkeys(way.blocks for way in ways if way.blocks):
            waves = tuple(
                [wave for wave, way in zip(group.waves, ways, strict=True) if way.blocks == targets]
            )
            part = group if waves == group.waves else regroup([group], waves, self.launch)
            if len(targets) > 1:
                last, moved = diverge(self.runner, state.last, part, state.facts, targets)
                state = state._replace(last=last)
            else:
                moved = self.runner.moved(part, targets[0], state.last)
            if moved is not None:
                is_back = moved.block.index <= block.index
                parts.append(moved._replace(has_looped=True, is_spinning=True) if is_back else moved)
        # With other groups about, a loop that has a barrier closes at a release instead.
        loops = any(part.block.index <= block.index for part in parts)
        closes = loops and (group.is_spinning or (not state.groups and len(parts) == 1))
        self._arrive(state, parts, closes, loops or any(len(part.block.predecessors) > 1 for part in parts))

    def _arrive(
        self, state: _State, arriving: Iterable[Group | None], closes: bool = False, joins: bool = False
    ) -> None:
        groups = gathered([*state.groups, *filter(None, arriving)], self.launch)
        if groups and joins:
            self._meet(state._replace(groups=groups), closes, forgets=len(groups) == 1)
        elif groups:
            self._push(state._replace(groups=groups))

    def _meet(self, state: _State, closes: bool, forgets: bool) -> None:
        """Go on from a state, unless an earlier one covers it."""
        groups, runner = state.groups, self.runner
        if self.decide or any(group.place[:2] not in runner.slice.demands for group in groups):
            self._push(state)
            return
        facts = facts_of_use(groups, state.facts, self.launch.terms) if forgets else state.facts
        demands, size = [runner.demand(group) for group in groups], self.launch.layout.wave_size
        key = tuple([kept_bits(group, demand, size) for group, demand in zip(groups, demands, strict=True)])
        seen = self.seen.setdefault(key, [])
        if closes and state.has_forked:
            keys = self.keys.setdefault(tuple([group.place for group in groups]), set())
            if len(keys) < (_MOST_TRIPS_TO_CLOSE if self.must_close else _MOST_TRIPS):
                keys.add(key)
            elif key not in keys:
                self.cut.append(state)
                return
        summary, most = Summary(groups, facts), _MOST_STATES if _in_step(groups) else _MOST_STATES_OUT_OF_STEP
        for old, stretch in seen[-_MOST_STATES:]:
            wider = old.widened(groups, facts, demands, self.launch)
            if wider is old:
                state.last.successors.append(stretch)
                return
            if closes or len(seen) >= most:
                summary = wider
        seen.append((summary, runner.add(state.last)))
        self._push(
            _State(
                summary.groups,
                summary.facts,
                seen[-1][1],
                state.trips + closes,
                state.has_forked and not closes,
            )
        )

    def _push(self, state: _State) -> None:
        earliest = min([group.block.index for group in state.groups])
        heapq.heappush(self.work, (state.trips, earliest, next(self.order), state))


def _one_question(conditions: list[Scalar | None], terms: Terms) -> int | None:
    """A test to decide first, if the waves ask the same, or compare one unknown with their own numbers."""
    tables = [each for each in conditions if isinstance(each, Table)]
    if not tables or len(tables) < len(conditions):
        return None
    if not all(terms.is_by_cases(table) and not terms.is_varying(table) for table in tables):
        return None
    subjects = {terms.tests[leaf].subject for table in tables for leaf in table.leaves}
    return tables[0].leaves[0] if len(subjects) == 1 or len(set(tables)) == 1 else None


def _in_step(groups: tuple[Group, ...]) -> bool:
    """Whether no group seems to have made a decision that another has yet to, which widening would forget."""
    return len(groups) == 1 or all(
        group.decisions == groups[0].decisions and not isinstance(group.registers.get(SCC), Table)
        for group in groups
    )
