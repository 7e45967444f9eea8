"""Merging adjacent waits, and pruning idle ones.

Deleting a wait also deletes a wait state, and may delete what ends a hazard. So each change is tried
against the hazard rules, and withheld if it uncovers anything.
"""

from collections.abc import Callable, Collection
from itertools import pairwise
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.edit.expansions import Proposal
from gcnasm_wait.edit.legality import Legality
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.edit.rewrite import Rewriter, as_one
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.flow.solver import replay
from gcnasm_wait.hazards import stages
from gcnasm_wait.hazards.blame import take_back
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import AT, Block, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.splitting import feasible
from gcnasm_wait.waits.ordering import idle_from
from gcnasm_wait.waits.plan import Plan

#: Edits that are made together or not at all.
Change = list[Edit]

_WAIT: Final = op.COUNTER_WAIT | op.ALU_WAIT
_DEBUG_DIRECTIVES: Final = (".loc", ".file", ".cfi_", ".cv_")
#: Sources disagree on which of these the copies and prefetches of gfx12.5 raise.
_DISPUTED: Final = (q.STORE, q.ASYNC, q.TENSOR, q.X)


def merge_waits(revision: Revision) -> bool:
    """Make one wait of each run of adjacent ones. Returns whether any merge was withheld."""
    return _tidy(revision, _merges)


def merge_new_waits(revision: Revision) -> None:
    """Make only those merges that take in a wait which the repair has added."""
    _tidy(revision, _merges_of_new_waits)


def prune_waits(revision: Revision) -> None:
    _tidy(revision, _idle_waits)


def _tidy(revision: Revision, find: Callable[[Function, Legality], list[Change]]) -> bool:
    """Make the changes that are legal, agreed and safe. Returns whether any was withheld."""
    rewriter = revision.rewriter
    proposals: list[Proposal] = []
    wanted = 0
    for number, function in enumerate(revision.functions):
        changes = find(function, rewriter)
        if changes:
            changes = [c for c in changes if not any(rewriter.obstacle(function, edit) for edit in c)]
            wanted += len(changes)
            for change in safe_deletions(function, rewriter, changes):
                proposals.append(Proposal(number, change))
                rewriter.ties.append(
                    (function.index(change[0].position), function.index(change[-1].position))
                )
    revision.make(proposals)
    return len(proposals) < wanted


def safe_deletions(function: Function, rewriter: Rewriter, changes: list[Change]) -> list[Change]:
    """The changes that together uncover no hazard, not even one that only `--strict` reports.

    The nearest change above each new hazard is withheld. Those whose withholding did not cure their
    hazard get one more trial.
    """
    known: dict[tuple[int, str], int] | None = None

    def search(numbers: Collection[int]) -> dict[int, tuple[int, int]]:
        """By a hazard's place, since the edits move its position."""
        nonlocal known
        trial = rewriter.apply(function, [edit for number in numbers for edit in changes[number]])
        found = _hazards(trial)
        if trial is not function:
            trial.release()
        if found and known is None:
            known = _hazards(function)
        new = {place for (place, rule), lack in found.items() if lack > (known or {}).get((place, rule), 0)}
        positions = {place: at for at, place in enumerate(function.places)} if new else {}
        return {place: (positions.get(place, -1), -1) for place in new}

    owners = {edit.position: number for number, change in enumerate(changes) for edit in change}
    rounds = take_back(function, owners, search)
    if not rounds:
        return changes
    if not set(function.places).issuperset(place for blamed in rounds for place in blamed):
        return []  # A new instruction has a hazard, and no change can be blamed.
    withheld = {number for blamed in rounds for number, _ in blamed.values()}
    innocent = {blamed[place][0] for blamed, then in pairwise(rounds) for place in blamed if place in then}
    safe = [number for number in range(len(changes)) if number not in withheld]
    if innocent and not search([*safe, *innocent]):
        safe += sorted(innocent)
    return [changes[number] for number in safe]


def safe_replacements(
    function: Function, rewriter: Rewriter, positions: list[int], code: tuple[Instruction, ...]
) -> set[int]:
    """Those of some positions at which `code` can stand for what is there, as `safe_deletions` judges it."""
    changes = safe_deletions(function, rewriter, [[Edit(at, AT, code)] for at in positions])
    return {change[0].position for change in changes}


def _hazards(function: Function) -> dict[tuple[int, str], int]:
    found = stages.every_hazard(function)
    return {(function.places[hazard.consumer], hazard.rule): hazard.shortfall for hazard in found}


def _merges(function: Function, legality: Legality) -> list[Change]:
    if not function.traits & _WAIT:
        return []
    changes: list[Change] = []
    code = function.code
    run: list[int] = []
    for position in range(len(code)):
        traits = code[position].traits
        if run and not traits & (op.ASYNC_MARK | op.ASYNC_WAIT):
            if not (
                traits & code[run[0]].traits & _WAIT and _adjacent(function, legality, run[-1], position)
            ):
                if len(run) > 1:
                    changes += _merge(function, legality, run)
                run.clear()
        if traits & _WAIT:
            run.append(position)
    return changes + _merge(function, legality, run)


def _merges_of_new_waits(function: Function, legality: Legality) -> list[Change]:
    changes = _merges(function, legality)
    return [change for change in changes if any(function.is_inserted(edit.position) for edit in change)]


def _adjacent(function: Function, legality: Legality, first: int, second: int) -> bool:
    """Whether only comments, debug lines and unused labels lie between two positions."""
    if any(legality.starts_block(function, position) for position in range(first + 1, second + 1)):
        return False
    origins = legality.origins
    above, below = origins.statement(function.index(first)), origins.statement(function.index(second))
    if above.frame is not below.frame:
        return False
    # A condition leaves no statement, but under other symbol values it may leave a load.
    source = above.frame.source
    for line in range(above.line + 1, below.line):
        start, end = source.code_span(line)
        if source.masked[line].startswith(".", start, end):
            if not source.masked[line].startswith(_DEBUG_DIRECTIVES, start, end):
                return False
    for statement in function.program.statements[function.index(first) + 1 : function.index(second)]:
        kind, name = statement.kind, statement.name
        if kind == lexer.LABEL and (not name.startswith(".L") or name.startswith(".Lpost")):
            return False
        if kind == lexer.COMMENT and "asyncmark" not in name:
            return False
        if kind in (lexer.ASSIGNMENT, lexer.METADATA) or (kind == lexer.CALL and not origins.is_expanded):
            return False
    return True


def _merge(function: Function, legality: Legality, run: list[int]) -> list[Change]:
    decoder, code = function.decoder, function.code
    run = [at for at in run if legality.origins.can_drop(function, at) and _is_mergeable(decoder, code[at])]
    if len(run) < 2:
        return []
    merged = as_one(decoder, [code[at] for at in run])
    if not merged or len(merged) >= len(run):
        return []
    # Of several results, one that is already written keeps its line. The rest fill the earliest lines left.
    lines: dict[int, Instruction] = {}
    for at in run:
        if len(merged) > 1 and code[at] in merged and code[at] not in lines.values():
            lines[at] = code[at]
    fresh = [wait for wait in merged if wait not in lines.values()]
    lines.update(zip([at for at in run if at not in lines], fresh, strict=False))
    return [
        [Edit(at, AT, (lines[at],) if at in lines else ()) for at in run if lines.get(at) is not code[at]]
    ]


def _is_mergeable(decoder: Decoder, wait: Instruction) -> bool:
    if wait.traits & op.ALU_WAIT:
        return decoder.depctr.is_plain(wait.value)
    return decoder.waits.is_usual(wait.opcode.name)


def _idle_waits(function: Function, legality: Legality) -> list[Change]:
    """Drop each wait or field that retires nothing on any path. Dropping them all leaves the state alike."""
    pending = Plan(function)
    brackets, code = pending.brackets, function.code
    disputed = any(each.event is not None and each.event.may_count_on for each in code)
    useful: dict[int, Counts] = {}
    waits = [position for position, each in enumerate(code) if each.traits & op.COUNTER_WAIT]
    for block, position, state in replay(feasible(function), pending, waits):
        brackets.restore(state)
        fields = useful.setdefault(position, {})
        whole = _opens_callable(function, block, position) or _follows_ordered_gds(function, position)
        for counter, count in (code[position].counts or {}).items():
            if whole or (disputed and counter in _DISPUTED) or brackets.retires_anything(counter, count):
                fields[counter] = count

    changes: list[Change] = []
    for position, fields in sorted(useful.items()):
        wait = code[position]
        if fields and fields == wait.counts:
            continue
        # The forms that take a register are dropped whole; `s_wait_idle` waits for more than counters.
        droppable = function.decoder.waits.fields(wait.opcode.name) and not wait.reads
        if droppable and legality.origins.can_drop(function, position):
            changes.append([Edit(position, AT, function.decoder.make_waits(fields))])
    return changes


def _opens_callable(function: Function, block: Block, position: int) -> bool:
    """Whether a caller that is not in the text may rely on a drain here."""
    if not block.entry or function.kernel is not None:
        return False
    return position in idle_from(function.code, block.start)


def _follows_ordered_gds(function: Function, position: int) -> bool:
    """LLVM writes such an operation and a wait for every counter as one unit, whatever is in flight."""
    event = function.code[position - 1].event if position else None
    return event is not None and event.kind == "ordered gds"
