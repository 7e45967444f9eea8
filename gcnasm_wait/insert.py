"""From a need to its cure. Whatever `fix` writes, `check` offers or `explain` shows is decided here.

A wait that already stands just ahead of the consumer is tightened, unless it is pinned or symbolic.
Otherwise a new one goes there, or where placement finds that it stalls less, such as before a loop.

Counter waits come first, then ALU waits, then padding. Each stage counts what the earlier ones left,
since every new wait is also a wait state.
"""

from collections.abc import Callable

from gcnasm_wait.edit.expansions import Proposal, Site, beside
from gcnasm_wait.edit.legality import Legality
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import EXP, Counts, covers, strongest
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.hazards import stages
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.ir.function import AFTER, AT, BEFORE, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import RemovedWait
from gcnasm_wait.waits.clashes import may_hide_clash
from gcnasm_wait.waits.feasible import plan_feasible_waits
from gcnasm_wait.waits.placement import CanInsert
from gcnasm_wait.waits.plan import Plan


def add_counter_waits(revision: Revision) -> None:
    legality, is_flat = revision.rewriter, revision.origins.is_flat
    if not is_flat:
        _waits_on_edges(revision)
        plans = [_planned(revision, number) for number in range(len(revision.functions))]
        _waits_at_calls(revision, plans)
        if revision.expansions.strongest_of_all:
            _tighten_shared_waits(revision)
        _waits_on_shared_lines(revision, plans)
    for number, function in enumerate(revision.functions):
        edits = counter_wait_edits(function, legality, _planned(revision, number, legality.can_insert))
        if is_flat and not function.fixed_size_ranges and not function.traits & op.CLAUSE:
            revision.apply(number, legality.place_all(function, edits))  # Nothing can be in their way.
        elif edits:
            revision.make([Proposal(number, [edit], function.index(edit.position)) for edit in edits])


def add_waits_at(revision: Revision, wanted: dict[int, dict[int, Counts]]) -> bool:
    """Add given waits, by function number and position. Returns whether any could be written.

    Where the expansions of a line differ, a wait goes ahead of a call instead if it does the same there.
    """
    if not any(wanted.values()):
        return False
    origins, legality, before = revision.origins, revision.rewriter, list(revision.functions)
    by_index = {before[n].index(at): counts for n, waits in wanted.items() for at, counts in waits.items()}
    proposals: list[Proposal] = []
    for number, waits in wanted.items():
        function = before[number]
        for position, counts in waits.items():
            index = function.index(position)
            is_alike = all(by_index.get(each) == counts for each in origins.copies(index))
            site = (
                None if is_alike and not origins.obstacle(index) else _idle_call(revision, function, position)
            )
            if site is None:
                edits = waits_before(function, legality, {position: counts})
            else:
                edits = wait_at_call(function, legality, site, counts)
            proposals.append(Proposal(number, edits, index))
    revision.make(proposals, may_strengthen=True)
    return revision.functions != before


def _idle_call(revision: Revision, function: Function, position: int) -> Site | None:
    """The innermost call that is expanded once, if no memory operation or label lies between it and here."""
    for site in revision.expansions.call_sites(function, position):
        if site.where != BEFORE or any(
            function.code[at].event is not None or revision.rewriter.starts_block(function, at + 1)
            for at in range(site.position, position)
        ):
            return None
        if len(revision.origins.copies(site.call)) == 1:
            return site
    return None


def add_alu_waits(revision: Revision, strict: bool) -> bool:
    """Cure the hazards that a wait or a separating instruction ends. Returns whether there were any."""
    return _cure_hazards(revision, stages.missing_waits, strict)


def add_padding(revision: Revision, strict: bool) -> bool:
    """Cure the hazards that count wait states. Returns whether there were any."""
    return _cure_hazards(revision, stages.missing_padding, strict)


def counter_wait_edits(function: Function, legality: Legality, plan: Plan | None = None) -> list[Edit]:
    """The edits that give a function every counter wait that it lacks."""
    plan = plan or plan_feasible_waits(function, legality.can_insert)
    return _with_edges(
        function, plan, legality, {position: plan.added[position] or {} for position in plan.sites}
    )


def waits_before(function: Function, legality: Legality, wanted: dict[int, Counts]) -> list[Edit]:
    """Edits that have each position waited for as asked."""
    edits: list[Edit] = []
    tightened: dict[int, Counts] = {}
    for position, counts in wanted.items():
        consumer = function.code[position]
        if (
            consumer.traits & op.WAITS_FOR_EXPORTS
            and EXP in counts
            and _is_ours(function, legality, position)
        ):
            edits.append(Edit(position, AT, (_with_export_wait(consumer, counts[EXP]),)))
            counts = {counter: count for counter, count in counts.items() if counter != EXP}
        if position and function.code[position - 1].traits & op.FILLER:
            counts = _tighten(function, legality, position, counts, tightened)
        if counts:
            edits.append(Edit(position, BEFORE, function.decoder.make_waits(counts)))
    return edits + _replacements(function, tightened)


def wait_at_call(function: Function, legality: Legality, site: Site, counts: Counts) -> list[Edit]:
    """Edits that have a macro call waited for as asked."""
    tightened: dict[int, Counts] = {}
    if site.where == BEFORE:
        counts = _tighten(function, legality, site.position, counts, tightened)
    edits = _replacements(function, tightened)
    return [*edits, site.edit(function.decoder.make_waits(counts))] if counts else edits


def waits_ahead(function: Function, legality: Legality, position: int) -> list[int]:
    """The counter waits with no work between them and a position, nearest first."""
    found: list[int] = []
    for at in fillers(function.code, position - 1, -1):
        if legality.starts_block(function, at + 1):
            break
        if function.code[at].traits & op.COUNTER_WAIT:
            found.append(at)
    return found


def _planned(revision: Revision, number: int, can_insert: CanInsert | None = None) -> Plan:
    """The plan of a function that is not yet edited also shows whether its waits may hide a clash."""
    plan = plan_feasible_waits(revision.functions[number], can_insert)
    if not revision.is_edited(number) and not may_hide_clash(plan):
        revision.without_clashes.add(number)
    return plan


def _with_edges(function: Function, plan: Plan, legality: Legality, wanted: dict[int, Counts]) -> list[Edit]:
    """Edits for the waits that a plan has on edges, and for those wanted before some positions."""
    edits: list[Edit] = []
    # The copies of a block share one line, and so one wait.
    for last, counts in {
        plan.function.blocks[index].end - 1: wait for index, wait in plan.leaving.items()
    }.items():
        if counts and function.code[last].opcode.flow == op.BRANCH:
            wanted[last] = strongest(wanted.get(last, {}), counts)
        elif counts:
            edits.append(Edit(last, AFTER, function.decoder.make_waits(counts)))
    return edits + waits_before(function, legality, wanted)


def _tighten(
    function: Function, legality: Legality, position: int, counts: Counts, tightened: dict[int, Counts]
) -> Counts:
    """Fold what can be folded into the waits ahead of a position. Returns the rest."""
    waits = function.decoder.waits
    rest = dict(counts)
    for at in waits_ahead(function, legality, position):
        wait = function.code[at]
        if waits.is_usual(wait.opcode.name) and _is_ours(function, legality, at):
            had = tightened.get(at, wait.counts or {})
            fields = waits.fields(wait.opcode.name)
            share = {c: rest.pop(c) for c in list(rest) if c in fields or wait.traits & op.REMOVED}
            if not covers(had, share):
                tightened[at] = strongest(had, share)
    return rest


def _replacements(function: Function, tightened: dict[int, Counts]) -> list[Edit]:
    """A wait that `--rebuild` took out gets its author's spelling back, if that says what is needed."""
    edits: list[Edit] = []
    for position, counts in tightened.items():
        wait = function.code[position]
        former = wait.former if isinstance(wait, RemovedWait) else wait
        code = (former,) if former.counts == counts else function.decoder.make_waits(counts)
        edits.append(Edit(position, AT, code))
    return edits


def _is_ours(function: Function, legality: Legality, position: int) -> bool:
    """Whether an instruction can be changed without changing any other expansion of its line."""
    origins = legality.origins
    return origins.can_change(function, position) and len(origins.copies(function.index(position))) == 1


def _with_export_wait(instruction: Instruction, count: int) -> Instruction:
    return instruction.replace(operand_text=instruction.with_modifier("wait_exp", count), counts={EXP: count})


def _waits_on_edges(revision: Revision) -> None:
    """Put a wait that belongs before a loop there, before a call inside the loop can take it."""
    proposals: list[Proposal] = []
    for number, function in enumerate(revision.functions):
        if len(function.blocks) > 1:
            plan = _planned(revision, number, revision.rewriter.can_insert)
            proposals += [
                Proposal(number, [edit]) for edit in _with_edges(function, plan, revision.rewriter, {})
            ]
    revision.make(proposals)


def _waits_at_calls(revision: Revision, plans: list[Plan]) -> None:
    proposals = [
        Proposal(number, [edit])
        for number, waits in enumerate(revision.expansions.waits_at_calls(plans))
        for site, counts in waits.items()
        for edit in wait_at_call(revision.functions[number], revision.rewriter, site, counts)
    ]
    revision.make(proposals)


def _tighten_shared_waits(revision: Revision) -> None:
    """For `--macros strongest`: a wait ahead of a call is tightened before the called macro gets one."""
    legality, waits = revision.rewriter, revision.rewriter.decoder.waits
    proposals: list[Proposal] = []
    for number, function in enumerate(revision.functions):
        tightened: dict[int, Counts] = {}
        for choices in revision.expansions.hoistable(plan_feasible_waits(function)).values():
            for site, counts in choices:
                able = [
                    at
                    for at in (waits_ahead(function, legality, site.position) if site.where == BEFORE else [])
                    if waits.is_usual(function.code[at].opcode.name)
                    and revision.origins.can_change(function, at)
                    and set(counts) <= set(waits.fields(function.code[at].opcode.name))
                ]
                if able:
                    had = tightened.get(able[0], function.code[able[0]].counts or {})
                    tightened[able[0]] = strongest(had, counts)
                    break
        proposals += [Proposal(number, [edit]) for edit in _replacements(function, tightened)]
    revision.make(proposals, may_strengthen=True)


def _waits_on_shared_lines(revision: Revision, earlier: list[Plan]) -> None:
    proposals: list[Proposal] = []
    for number, function in enumerate(revision.functions):
        plan = (
            earlier[number]
            if earlier[number].function.code is function.code
            else plan_feasible_waits(function)
        )
        for position in plan.sites:
            if len(revision.origins.copies(function.index(position))) > 1:
                waits = function.decoder.make_waits(plan.added[position] or {})
                proposals.append(Proposal(number, [Edit(position, BEFORE, waits)]))
    revision.make(proposals, may_strengthen=True)


def _cure_hazards(revision: Revision, search: Callable[[Function, bool], list[Hazard]], strict: bool) -> bool:
    found = [search(function, strict) for function in revision.functions]
    if not any(found):
        return False
    searched = list(revision.functions)
    revision.make(revision.expansions.cures_at_calls(searched, found))
    proposals: list[Proposal] = []
    for number, function in enumerate(revision.functions):
        for hazard in found[number] if function is searched[number] else search(function, strict):
            edits = [_writable(function, revision.rewriter, edit) for edit in hazard.edits]
            proposals.append(Proposal(number, edits, function.index(hazard.consumer)))
    revision.make(proposals, may_strengthen=True)
    return True


def _writable(function: Function, legality: Legality, edit: Edit) -> Edit:
    if edit.where == AT and not legality.origins.can_change(function, edit.position):
        return beside(function, edit)
    return edit
