"""The waits that order accesses to LDS, planned together with those for registers.

Each kind may make the other needless. So LDS gets what it would still lack with the planned register waits
in, and then registers get what they still lack. Since the second plan may differ from the first, the
function is judged again, until nothing more is wanted. Waits only tighten, so that ends.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from gcnasm_wait import insert
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.ir.function import Function
from gcnasm_wait.options import Options
from gcnasm_wait.review.barriers import STORE, wanted_stores
from gcnasm_wait.review.races import verdict_of, wanted_races
from gcnasm_wait.review.selection import is_wanted
from gcnasm_wait.waits.feasible import plan_feasible_waits
from gcnasm_wait.waits.variants import variant

if TYPE_CHECKING:
    from gcnasm_wait.lds.graph import Graph
    from gcnasm_wait.lds.verdict import Verdict

#: Each round is a proof, so their number is bounded too. What is left is reported.
_MOST_ROUNDS: Final = 8


def add_waits(revision: Revision, options: Options, for_registers: Callable[[Revision], None]) -> None:
    """Cure `lds-race` and `store-at-barrier`, run `for_registers`, and leave the verdicts in the revision."""
    _retire_stores(revision, options, _with_register_waits)
    _cure(revision, options)
    for_registers(revision)
    _retire_stores(revision, options, lambda function: function)
    for _ in range(_MOST_ROUNDS):
        if not _cure(revision, options):
            return
    _judge_changed(revision, options)


def restore_proofs(revision: Revision, options: Options, proofs: "dict[int, Graph]") -> None:
    """Add all counter waits, to functions some of which have lost those that their proofs rest on.

    `proofs` has their graphs, by their numbers. One that is not proved in the end is unfinished.
    """
    functions = revision.functions
    wanted = {n: graph.missing(_with_register_waits(functions[n])) for n, graph in proofs.items()}
    insert.add_waits_at(revision, wanted)
    insert.add_counter_waits(revision)
    unproved = set(proofs)
    for _ in range(_MOST_ROUNDS):
        wanted = {}
        for number in sorted(unproved):
            verdict = verdict_of(revision.functions[number], options)
            if verdict is not None and verdict.status == "proved":
                unproved.remove(number)
            elif verdict is not None and verdict.graph is not None:
                wanted[number] = verdict.graph.missing(verdict.function)
        if not insert.add_waits_at(revision, wanted):
            break
    revision.unfinished |= unproved


def final_verdict(revision: Revision, number: int, options: Options) -> "Verdict | None":
    """The stages after `add_waits` change nothing that a verdict depends on, unless they are undone."""
    if number not in revision.lds:
        revision.lds[number] = verdict_of(revision.functions[number], options)
    return revision.lds[number]


def _judge_changed(revision: Revision, options: Options) -> None:
    """More waits spoil no proof, and are no help where nothing could be explored."""
    for number, function in enumerate(revision.functions):
        verdict = final_verdict(revision, number, options)
        if verdict is not None and verdict.function is not function and verdict.graph is not None:
            if options.rebuild or options.recount or not verdict.is_race_free:
                revision.lds[number] = verdict_of(function, options)


def _cure(revision: Revision, options: Options) -> bool:
    """Returns whether any wait was added."""
    _judge_changed(revision, options)
    if not any(verdict is not None and verdict.races for verdict in revision.lds.values()):
        return False
    wanted: dict[int, dict[int, Counts]] = {}
    blamed: dict[int, int] = {}
    for number, verdict in revision.lds.items():
        curable = [race for race in wanted_races(verdict, options) if race.waits]
        if verdict is None or verdict.to_cure is None or not curable:
            continue
        function, planned = verdict.function, _with_register_waits(verdict.function)
        waits = verdict.to_cure.missing(planned)
        ignored = {at for race in verdict.races if race not in curable for at in race.waits}
        waits = {at: counts for at, counts in waits.items() if at not in ignored}
        if not waits and planned is function:  # Only a run with known arguments has the addresses.
            waits = {at: counts for race in curable for at, counts in race.waits.items()}
        wanted[number] = waits
        for race in curable:
            blamed.update({function.index(at): function.index(race.second.position) for at in race.waits})
    has_added = insert.add_waits_at(revision, wanted)
    revision.reasons.update(
        {at: revision.reasons[wait] for wait, at in blamed.items() if wait in revision.reasons}
    )
    return has_added


def _retire_stores(revision: Revision, options: Options, planned: Callable[[Function], Function]) -> None:
    if is_wanted(options, STORE):
        found = [wanted_stores(planned(function), options) for function in revision.functions]
        wanted = {n: {each.barrier: each.counts for each in own} for n, own in enumerate(found)}
        insert.add_waits_at(revision, wanted)


def _with_register_waits(function: Function) -> Function:
    plan, code = plan_feasible_waits(function), function.code
    counts = {at: strongest(code[at].counts or {}, plan.added[at] or {}) for at in plan.sites}
    return variant(function, {at: code[at].replace(counts=wait) for at, wait in counts.items()})
