"""Which deletions of waits the hazard rules allow.

Deleting a wait also deletes a wait state, and may delete what ends a hazard. So each change is tried
against the rules, and withheld if it uncovers anything.
"""

from gcnasm_wait.edit.rewrite import Rewriter
from gcnasm_wait.hazards import stages
from gcnasm_wait.ir.function import Function
from gcnasm_wait.peephole import Change


def safe_deletions(function: Function, rewriter: Rewriter, changes: list[Change]) -> list[Change]:
    """The changes that together uncover no hazard, not even one that only `--strict` reports.

    Each round withholds at least one change, the nearest above each new hazard, so the rounds end.
    Those whose withholding did not cure their hazard get one more trial.
    """
    known: dict[tuple[int, str], int] | None = None

    def uncovered_by(chosen: list[Change]) -> set[int]:
        nonlocal known
        trial = rewriter.apply(function, [edit for change in chosen for edit in change])
        found = _hazards(trial)
        if trial is not function:
            trial.release()
        if found and known is None:
            known = _hazards(function)
        return {place for (place, rule), lack in found.items() if lack > (known or {}).get((place, rule), 0)}

    suspects: dict[int, Change] = {}  # by a hazard's place: what the last round withheld for it
    innocent: list[Change] = []
    while changes and (uncovered := uncovered_by(changes)):
        for place in uncovered:
            if place in suspects and suspects[place] not in innocent:
                innocent.append(suspects[place])
        positions = {place: position for position, place in enumerate(function.places)}
        owners = {edit.position: number for number, change in enumerate(changes) for edit in change}
        nearest = {place: _nearest_above(function, positions.get(place, -1), owners) for place in uncovered}
        withheld = set(nearest.values())
        if -1 in withheld:
            return []
        suspects = {place: changes[number] for place, number in nearest.items()}
        changes = [change for number, change in enumerate(changes) if number not in withheld]
    return changes + innocent if innocent and not uncovered_by(changes + innocent) else changes


def _hazards(function: Function) -> dict[tuple[int, str], int]:
    found = stages.every_hazard(function)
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
