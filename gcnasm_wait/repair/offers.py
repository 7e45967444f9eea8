"""The share that each fault has in a draft's edits, which `check` offers as its cure.

Cures are planned for a whole function, so they do not match faults one for one: a wait before a loop
may serve two consumers, and a new wait may be the wait state that a hazard lacked. Every edit goes to
at least one fault, so the edits of all findings together are the whole repair.
"""

from bisect import bisect_left, bisect_right
from typing import Final

from gcnasm_wait import findings
from gcnasm_wait.edit.room import Changes
from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import AFTER, BEFORE, Place, index_of, place_of, side_of
from gcnasm_wait.lexer import Source
from gcnasm_wait.repair.draft import Draft
from gcnasm_wait.results import TextEdit
from gcnasm_wait.source.program import Program

_CURED_TOO: Final = "the repair of another finding cures this one too"


def with_cures(program: Program, faults: list[Fault], draft: Draft[list[Fault]]) -> list[Fault]:
    """The faults with the help and edits of a draft, whose verdicts are the faults that it leaves."""
    left = {(fault.at, fault.code, fault.rule) for verdict in draft.verdicts for fault in verdict}
    shares = _shares(faults, draft.changes, left)
    bundles = _bundles(draft)
    _share_out_the_rest(faults, draft.changes, bundles, shares)

    by_line = draft.editor.edits()
    edits: dict[Place, tuple[TextEdit, ...]] = {}
    for bundle in bundles:
        lines = {_edited_line(program, place) for place in bundle}
        edits.update(dict.fromkeys(bundle, tuple(by_line[line] for line in lines & by_line.keys())))

    # Alignment can move a branch by number that spans no edit, and any of the edits may be the cause.
    common = set(by_line.values()).difference(*[edits[place] for share in shares for place in share])

    cured = []
    for fault, share in zip(faults, shares, strict=True):
        help = [findings.help_at(program, place, draft.changes[place]) for place in share]
        if not help and (fault.at, fault.code, fault.rule) not in left:
            help = [program.statements[fault.at].note(_CURED_TOO, "help")]
        own = tuple(edit for place in share for edit in (*edits[place], *common))
        cured.append(fault._replace(help=tuple(help) or fault.help, edits=own))
    return cured


def _shares(
    faults: list[Fault], changes: Changes, left: set[tuple[int, str, str | None]]
) -> list[list[Place]]:
    """A hazard takes what changed where it asked. A missing wait takes the nearest new wait above it."""
    waits: dict[int, list[Place]] = {}
    for place in sorted(changes):
        for counter in {counter for instruction in changes[place] for counter in instruction.counts or ()}:
            waits.setdefault(counter, []).append(place)
    shares = []
    for fault in faults:
        share = {place for place in fault.places[bool(fault.counters) :] if place in changes}
        for counter in fault.counters:
            if above := bisect_right(waits.get(counter, []), fault.places[0]):
                share.add(waits[counter][above - 1])
        shares.append([] if (fault.at, fault.code, fault.rule) in left else sorted(share))
    return shares


def _bundles(draft: Draft[list[Fault]]) -> list[list[Place]]:
    """The changed places, with those together that no one may apply in part.

    A wait inside a clause is wrong without the shorter `s_clause`, and one inside the span of a
    branch by number is wrong without the new number.
    """
    ends: dict[Place, Place] = {}
    for first, last in draft.ties:
        start = place_of(first, BEFORE)
        ends[start] = max(ends.get(start, start), place_of(last, AFTER))
    bundles: list[list[Place]] = []
    end = -1
    for place in sorted({*draft.changes, *ends, *ends.values()}):
        if place > end:
            bundles.append([])
        bundles[-1].append(place)
        end = max(end, ends.get(place, place))
    return bundles


def _share_out_the_rest(
    faults: list[Fault], changes: Changes, bundles: list[list[Place]], shares: list[list[Place]]
) -> None:
    """Give a change that no fault took, such as padding at a macro call, to the next fault of its kind."""
    taken = {place for share in shares for place in share}
    every = sorted((fault.at, number) for number, fault in enumerate(faults))
    missing_waits = [(at, number) for at, number in every if faults[number].counters] or every
    hazards = [(at, number) for at, number in every if not faults[number].counters] or every
    for bundle in bundles:
        if taken.isdisjoint(bundle):
            for place in filter(changes.__contains__, bundle):
                kin = missing_waits if any(each.counts for each in changes[place]) else hazards
                _, number = kin[min(bisect_left(kin, (index_of(place), 0)), len(kin) - 1)]
                shares[number].append(place)


def _edited_line(program: Program, place: Place) -> tuple[Source, int]:
    statement = program.statements[index_of(place)]
    source, line = statement.frame.source, statement.line
    return source, source.last_line(line) if side_of(place) == AFTER else line
