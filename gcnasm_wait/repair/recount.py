"""`--recount`: every wait stays on its line, and gets the weakest numbers that are safe.

1. For each wait that is lacking, the nearest existing waits are set to zero. Those that name the counter
   are asked first, and then those that could name it. A wait is added only for what is still lacking.
2. Those that were set to zero go back towards their old counts, from the top down, so that the last of
   them ends up with the need.
3. Each count that `--rebuild` would recompute, or that stands for an async mark, is raised as far as a
   trial allows. What it retired is still retired at every ordering point.

A count that is exact stays exact as others are raised, so only wrong and over-strong counts change.
One that retires nothing costs nothing, and is left as it is. The expansions of a line share one count.
"""

from functools import partial
from typing import Final

from gcnasm_wait.edit.counts import named_counters, with_counts
from gcnasm_wait.edit.expansions import Proposal
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.flow.solver import replay
from gcnasm_wait.insert import add_counter_waits
from gcnasm_wait.ir.function import AT, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.peephole import Change, safe_deletions
from gcnasm_wait.repair.fold import fold_new_waits
from gcnasm_wait.repair.rebuild import standing_waits
from gcnasm_wait.repair.serving import nearest_waits, unserved
from gcnasm_wait.values.splitting import feasible
from gcnasm_wait.waits.ages import youngest
from gcnasm_wait.waits.feasible import plan_feasible_waits
from gcnasm_wait.waits.loosening import Loosening, loosening_of
from gcnasm_wait.waits.ordering import ORDERING_COUNTERS, idle_around, ordering_points
from gcnasm_wait.waits.plan import Plan
from gcnasm_wait.waits.trials import Conflict, weakest_safe
from gcnasm_wait.waits.variants import variant

#: A line's wait: the number of each function that expands it, with its positions there.
_Line = dict[int, list[int]]
#: By a line's first statement and a counter: the weakest count to try.
_Limits = dict[tuple[int, int], int]

_ALL_STAGES: Final = r.span(0, r.STAGE_COUNT)


def recount_waits(revision: Revision) -> None:
    revision.may_go_back = True
    written = {first: _wait_of(revision, line) for first, line in _lines(revision).items()}
    fold_new_waits(revision)  # those for races through LDS
    limits: _Limits = {}
    for only_named in (True, False):
        if not _drain_nearest(revision, only_named, limits):
            break
    else:
        add_counter_waits(revision)
    if limits:
        _restore(revision, limits, written)
    _loosen(revision, written)


def _lines(revision: Revision) -> dict[int, _Line]:
    """The waits whose numbers can be changed, in order, each by its first statement."""
    origins, lines = revision.origins, dict[int, _Line]()
    for number, function in enumerate(revision.functions):
        waits = function.decoder.waits
        for position, each in enumerate(function.code):
            if each.traits & op.COUNTER_WAIT and waits.fields(each.opcode.name) and not each.reads:
                if not function.is_inserted(position) and origins.can_recount(function, position):
                    first = origins.copies(function.index(position))[0]
                    lines.setdefault(first, {}).setdefault(number, []).append(position)
    return {
        first: line
        for first, line in sorted(lines.items())
        if sum(map(len, line.values())) == len(origins.copies(first))
    }


def _wait_of(revision: Revision, line: _Line) -> Instruction:
    number, positions = next(iter(line.items()))
    return revision.functions[number].code[positions[0]]


def _edits(line: _Line, wait: Instruction) -> list[Proposal]:
    return [
        Proposal(number, [Edit(at, AT, (wait,))]) for number, positions in line.items() for at in positions
    ]


def _drain_nearest(revision: Revision, only_named: bool, limits: _Limits) -> bool:
    """Set to zero the nearest counts above each consumer that lacks a wait. Returns whether any lacks one."""
    decoder, lines = revision.rewriter.decoder, _lines(revision)
    drained: dict[int, Counts] = {}
    #: By a function's number and a counter: the positions of the waits that can serve, each with its line.
    able: dict[tuple[int, int], dict[int, int]] = {}
    for first, line in lines.items():
        wait = _wait_of(revision, line)
        names = named_counters(decoder, wait) if only_named else decoder.waits.fields(wait.opcode.name)
        for counter in names:
            for number, positions in line.items():
                able.setdefault((number, counter), {}).update(dict.fromkeys(positions, first))
    is_lacking = False
    for number, function in enumerate(revision.functions):
        plan = plan_feasible_waits(function)
        is_lacking = is_lacking or bool(plan.sites)
        for counter, consumers in unserved(plan.function).items() if plan.sites else ():
            waits = able.get((number, counter), {})
            for position in nearest_waits(plan.function, consumers, waits):
                drained.setdefault(waits[position], {})[counter] = 0
    proposals: list[Proposal] = []
    for first, zeros in drained.items():
        wait = _wait_of(revision, lines[first])
        counts = wait.counts or {}
        for counter in zeros:
            limits.setdefault((first, counter), counts.get(counter, decoder.counters.largest[counter]))
        if not zeros.items() <= counts.items():
            proposals += _edits(lines[first], with_counts(decoder, wait, {**counts, **zeros}))
    revision.make(proposals)
    return is_lacking


def _restore(revision: Revision, limits: _Limits, written: dict[int, Instruction]) -> None:
    lines = _lines(revision)
    numbers = {number for first, _ in limits for number in lines.get(first, {})}
    trials = {number: loosening_of(feasible(revision.functions[number]), {}) for number in numbers}
    for number, each in trials.items():
        for position in each.slack.ahead:
            each.keep_order(position, revision.functions[number].code[position].counts or {})
    for (first, counter), limit in sorted(limits.items()):
        if first in lines:
            _raise(trials, lines[first], counter, limit)
    revision.make(_changes(revision, trials, lines, written))


def _loosen(revision: Revision, written: dict[int, Instruction]) -> None:
    lines, largest = _lines(revision), revision.rewriter.decoder.counters.largest
    trials: dict[int, Loosening] = {}
    free: dict[int, dict[int, set[int]]] = {}
    for number in {number for line in lines.values() for number in line}:
        function = feasible(revision.functions[number])
        trials[number] = loosening_of(function, ordering_points(function))
        free[number] = _free_counts(function, revision, trials[number])
    due = [
        (line, counter)
        for line in lines.values()
        for counter in sorted(_wait_of(revision, line).counts or {})
        if all(counter in free[number].get(at, ()) for number, positions in line.items() for at in positions)
    ]
    while due:  # A count that was idle may act once one above it has been raised.
        idle = []
        for line, counter in due:
            if _acts(trials, line, counter):
                _raise(trials, line, counter, largest[counter])
            else:
                idle.append((line, counter))
        due = idle if len(idle) < len(due) else []

    # Some hazards end only at a wait for zero.
    changes: dict[int, list[Change]] = {}
    for proposal in _changes(revision, trials, lines, written):
        changes.setdefault(proposal.number, []).append(proposal.edits)
    revision.make(
        [
            Proposal(number, change)
            for number in sorted(changes)
            for change in safe_deletions(revision.functions[number], revision.rewriter, changes[number])
        ]
    )


def _acts(trials: dict[int, Loosening], line: _Line, counter: int) -> bool:
    return any(
        trials[number].slack.acts(at, counter, trials[number].count(at, counter))
        for number, positions in line.items()
        for at in positions
    )


def _raise(trials: dict[int, Loosening], line: _Line, counter: int, limit: int) -> None:
    """Give a line the weakest count, up to a limit, that is safe in all its expansions."""

    def attempt(keep: bool, count: int) -> list[Conflict]:
        return [
            conflict
            for number, positions in line.items()
            for conflict in trials[number].attempt(positions, counter, count, keep)
        ]

    number, positions = next(iter(line.items()))
    present = trials[number].count(positions[0], counter)
    weakest, _ = weakest_safe(present, limit, partial(attempt, False))
    if weakest > present:
        attempt(True, weakest)


def _changes(
    revision: Revision, trials: dict[int, Loosening], lines: dict[int, _Line], written: dict[int, Instruction]
) -> list[Proposal]:
    decoder, proposals = revision.rewriter.decoder, []
    for first, line in lines.items():
        number, positions = next(iter(line.items()))
        raised = trials[number].counts.get(positions[0]) if number in trials else None
        if raised is not None:
            counts = {c: count for c, count in raised.items() if count < decoder.counters.largest[c]}
            proposals += _edits(line, with_counts(decoder, written[first], counts))
    return proposals


def _free_counts(function: Function, revision: Revision, trials: Loosening) -> dict[int, set[int]]:
    """By position, the counters whose counts may be raised. Tells the trials what order each must keep."""
    code, staying = function.code, standing_waits(function)
    fences = idle_around(code, [at for at, each in enumerate(code) if each.traits & (op.ORDERS | op.RETURNS)])
    marked = _for_marks(function, trials) if function.traits & op.ASYNC_WAIT else {}
    free: dict[int, set[int]] = {}
    for position in trials.slack.ahead:
        if (
            position not in staying
            and not revision.origins.statement(function.index(position)).frame.optional
        ):
            counts, for_marks = code[position].counts or {}, marked.get(position, {})
            usual = [] if position in fences else [each for each in counts if each not in ORDERING_COUNTERS]
            free[position] = {*usual, *for_marks}
            trials.keep_order(position, {**counts, **for_marks})
    return free


def _for_marks(function: Function, trials: Loosening) -> dict[int, Counts]:
    """The counts that stand for a `wait_asyncmark`, each as the weakest that retires all else that it does.

    The mark says which copies must have landed, so only the other operations have an order to keep.
    """
    code, counters = function.code, trials.slack.counters
    if any(registers & r.DUE for registers in trials.slack.standing.values()):
        return {}
    stages: dict[int, int] = {}
    for position, instruction in enumerate(code):
        if instruction.traits & op.ASYNC_WAIT:
            for at in idle_around(code, [position]):
                if code[at].counts:
                    stages[at] = stages.get(at, 0) | instruction.stages
    others = {
        at: each.replace(loads=each.loads | r.FORMERLY_RETIRED)
        for at, each in enumerate(code)
        if each.event is not None and not each.event.stage
    }
    tagged = variant(function, others)
    found: dict[int, Counts] = {}
    for _, position, state in replay(tagged, Plan(tagged), stages):
        copies = r.marks_of(stages[position], 1)
        rest = r.FORMERLY_RETIRED | r.ENTRY | r.marks_of(_ALL_STAGES, 0) & ~copies
        for counter, count in (code[position].counts or {}).items():
            queues = counters.queues_of[counter]
            ages = [youngest(state.entries(queue)[count:], rest) for queue in queues]
            weakest = min([count + age for age in ages if age >= 0], default=counters.largest[counter])
            of_position = found.setdefault(position, {})
            of_position[counter] = min(weakest, of_position.get(counter, weakest))
    copying = {
        counters.counter_of[queue]
        for each in code
        if each.event is not None and each.event.stage
        for queue in each.event.queues
    }
    return {at: {c: count for c, count in counts.items() if c in copying} for at, counts in found.items()}
