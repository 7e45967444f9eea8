"""Merging adjacent waits, and pruning idle ones.

Deleting a wait also deletes a wait state, and may delete what ends a hazard. So each change is a
group of edits that is tried against the hazard rules, and withheld if it uncovers anything.
"""

from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.brackets import Pending
from gcnasm_wait.dataflow import Solver
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.function import AT, Edit, Function
from gcnasm_wait.hazards import stages
from gcnasm_wait.instruction import Instruction
from gcnasm_wait.rewrite import Rewriter

#: Edits that are made together or not at all.
Change = list[Edit]

_WAIT: Final = op.COUNTER_WAIT | op.ALU_WAIT
_DEBUG_DIRECTIVES: Final = (".loc", ".file", ".cfi_", ".cv_")
#: Sources disagree on which of these the copies and prefetches of gfx12.5 raise.
_DISPUTED: Final = (q.STORE, q.ASYNC, q.TENSOR, q.X)


def merges(function: Function, rewriter: Rewriter) -> list[Change]:
    changes: list[Change] = []
    code = function.code
    run: list[int] = []
    for position in range(len(code)) if function.traits & _WAIT else []:
        traits = code[position].traits
        if run and not traits & (op.ASYNC_MARK | op.ASYNC_WAIT):
            if not (
                traits & code[run[0]].traits & _WAIT and _adjacent(function, rewriter, run[-1], position)
            ):
                if len(run) > 1:
                    changes += _merge(function, rewriter, run)
                run.clear()
        if traits & _WAIT:
            run.append(position)
    return changes + _merge(function, rewriter, run)


def _adjacent(function: Function, rewriter: Rewriter, first: int, second: int) -> bool:
    """Whether only comments, debug lines and unused labels lie between two positions."""
    if any(rewriter.starts_block(function, position) for position in range(first + 1, second + 1)):
        return False
    statements = rewriter.origins.program.statements
    if statements[function.index(first)].frame is not statements[function.index(second)].frame:
        return False
    for index in range(function.index(first) + 1, function.index(second)):
        kind, name = statements[index].kind, statements[index].name
        if kind == lexer.LABEL:
            if not name.startswith(".L") or name.startswith(".Lpost"):
                return False
        elif kind == lexer.COMMENT:
            if "asyncmark" not in name:
                return False
        elif kind != lexer.INSTRUCTION and not name.startswith(_DEBUG_DIRECTIVES):
            return False
    return True


def _merge(function: Function, rewriter: Rewriter, run: list[int]) -> list[Change]:
    decoder, code = function.decoder, function.code
    run = [position for position in run if rewriter.origins.can_drop(function, position)]
    if run and code[run[0]].traits & op.ALU_WAIT:
        run = [position for position in run if decoder.depctr.is_plain(code[position].value)]
        fields: dict[str, int] = {}
        for position in run:
            fields = decoder.depctr.strongest(fields, decoder.depctr.decode(code[position].value))
        merged: tuple[Instruction, ...] = ()
        if run:
            first = code[run[0]]
            same = decoder.depctr.decode(first.value) == fields
            merged = (first if same else decoder.make(first.opcode.name, decoder.depctr.text(fields)),)
    else:
        run = [position for position in run if decoder.waits.is_usual(code[position].opcode.name)]
        counts: Counts = {}
        for position in run:
            counts = strongest(counts, code[position].counts or {})
        spelt = {frozenset((code[at].counts or {}).items()): code[at] for at in reversed(run)}
        merged = tuple(spelt.get(frozenset((w.counts or {}).items()), w) for w in decoder.make_waits(counts))
    if not merged or len(merged) >= len(run):
        return []
    # A wait that the merge leaves as it is keeps its line; the others fill the earliest lines left.
    fresh = [wait for wait in merged if not any(wait is code[position] for position in run)]
    staying = [wait for wait in merged if wait not in fresh]
    change: Change = []
    for position in run:
        if code[position] in staying and (len(merged) > 1 or position == run[0]):
            staying.remove(code[position])
        else:
            fresh += staying if len(merged) == 1 else []
            staying = [] if len(merged) == 1 else staying
            change.append(Edit(position, AT, (fresh.pop(0),) if fresh else ()))
    return [change]


def idle_waits(function: Function, rewriter: Rewriter) -> list[Change]:
    """Drop each wait or field that retires nothing on any path. Dropping them all leaves the state alike."""
    pending = Pending(function)
    brackets, code = pending.brackets, function.code
    disputed = any(each.event is not None and each.event.perhaps for each in code)
    useful: dict[int, Counts] = {}
    for block, state in zip(function.blocks, Solver(function, pending).solve(), strict=True):
        if state is None:
            continue
        brackets.restore(state)
        opening = bool(block.entry) and not function.is_kernel  # an unseen caller may rely on a drain here
        for position in range(block.start, block.end):
            instruction = code[position]
            opening = opening and bool(instruction.traits & (op.FILLER | op.PROLOGUE))
            if instruction.traits & op.COUNTER_WAIT:
                fields = useful.setdefault(position, {})
                for counter, count in (instruction.counts or {}).items():
                    if (
                        opening
                        or (disputed and counter in _DISPUTED)
                        or brackets.retires_anything(counter, count)
                    ):
                        fields[counter] = count
            brackets.step(instruction)

    changes: list[Change] = []
    for position, fields in sorted(useful.items()):
        wait = code[position]
        if fields and fields == wait.counts:
            continue
        # The forms that take a register are dropped whole; `s_wait_idle` waits for more than counters.
        droppable = function.decoder.waits.fields(wait.opcode.name) and not wait.reads
        if droppable and rewriter.origins.can_drop(function, position):
            changes.append([Edit(position, AT, function.decoder.make_waits(fields))])
    return changes


def harmless(function: Function, rewriter: Rewriter, changes: list[Change]) -> list[Change]:
    """The changes that together uncover no hazard, not even one that only `--strict` reports.

    Each round withholds at least one change, the nearest above each new hazard, so the rounds end.
    """
    known: dict[tuple[int, str], int] | None = None
    while changes:
        trial = rewriter.apply(function, [edit for change in changes for edit in change])
        found = _hazards(trial)
        if found and known is None:
            known = _hazards(function)
        uncovered = [
            place for (place, rule), lack in found.items() if lack > (known or {}).get((place, rule), 0)
        ]
        if not uncovered:
            break
        positions = {place: position for position, place in enumerate(function.places)}
        owners = {edit.position: number for number, change in enumerate(changes) for edit in change}
        withheld = {_nearest_above(function, positions.get(place, -1), owners) for place in uncovered}
        changes = [] if -1 in withheld else [c for number, c in enumerate(changes) if number not in withheld]
    return changes


def _hazards(function: Function) -> dict[tuple[int, str], int]:
    found = stages.missing_waits(function, True) + stages.missing_padding(function, True)
    return {(function.places[hazard.consumer], hazard.rule): hazard.shortfall for hazard in found}


def _nearest_above(function: Function, position: int, owners: dict[int, int]) -> int:
    """The change that control passes last on its way to a position, or the nearest by line; else -1."""
    work = [(block, position) for block in function.blocks if block.start <= position < block.end]
    seen: set[int] = set()
    for block, end in work:
        for at in range(min(end + 1, block.end) - 1, block.start - 1, -1):
            if at in owners:
                return owners[at]
        for predecessor in block.predecessors:
            if predecessor.index not in seen:
                seen.add(predecessor.index)
                work.append((predecessor, predecessor.end))
    return owners[min(owners, key=lambda at: abs(at - position))] if position >= 0 else -1
