"""`--fold`: one wait in place of a ladder, where the estimate cannot tell the two apart.

    s_waitcnt lgkmcnt(2)            s_waitcnt lgkmcnt(1)
    v_fmac_f32 v0, v1, v1           v_fmac_f32 v0, v1, v1
    ds_read_b32 v4, v9       ->     ds_read_b32 v4, v9
    s_waitcnt lgkmcnt(2)            v_fmac_f32 v0, v2, v2
    v_fmac_f32 v0, v2, v2

If at most k - n operations are in flight at the *head* and n more are issued, at most k are at the *rung*.
So the rung can go, and nothing anywhere is in flight that was not before: a fold is safe for registers,
LDS and memory order alike, whatever the estimate says.

A rung stays only if it saves at least the estimate's resolution. Each is judged with the earlier folds in
place, so a ladder loses less than that for each wait that goes, however many passes it takes.
"""

from collections.abc import Collection
from typing import Final

from gcnasm_wait.edit.counts import with_counts
from gcnasm_wait.edit.expansions import Proposal
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.encodings.timing import RESOLUTION
from gcnasm_wait.ir.function import AT, Edit, Function
from gcnasm_wait.peephole import safe_deletions, safe_replacements
from gcnasm_wait.repair.rebuild import removable_waits
from gcnasm_wait.waits.ordering import in_inline_assembly
from gcnasm_wait.waits.stalls import Estimate, estimate_stalls

#: By position, what is waited for in place of what is written. Empty counts delete a wait.
_Recounts = dict[int, Counts]

#: In instructions. The further a wait is moved up, the more it costs if the latencies are underestimated.
_LONGEST_LADDER: Final = 128


def fold_ladders(revision: Revision) -> None:
    proposals: list[Proposal] = []
    for number, function in enumerate(revision.functions):
        rungs = _rungs(function, revision)
        if rungs:
            proposals += _folds(revision, number, rungs, estimate_stalls(function))
    revision.make(proposals)


def fold_new_waits(revision: Revision) -> None:
    """Have an existing wait do the work of each added one, at any cost, if one in its block can."""
    proposals: list[Proposal] = []
    for number, function in enumerate(revision.functions):
        if revision.is_edited(number):
            rungs = {at for at, each in enumerate(function.code) if each.counts and function.is_inserted(at)}
            proposals += _folds(revision, number, rungs, None)
    revision.make(proposals)


def _is_free(estimate: Estimate, rung: int, change: _Recounts, given: _Recounts) -> bool:
    return rung - min(change) <= _LONGEST_LADDER and estimate.extra_cycles(change, given) < RESOLUTION


def _rungs(function: Function, revision: Revision) -> set[int]:
    """The waits that may go: those that `--rebuild` would take out, and that no hazard needs."""
    if not function.traits & op.COUNTER_WAIT:
        return set()
    waits = [at for at in removable_waits(function, revision.rewriter) if function.code[at].counts]
    return safe_replacements(function, revision.rewriter, waits, ())


def _folds(
    revision: Revision, number: int, rungs: Collection[int], estimate: Estimate | None
) -> list[Proposal]:
    """Each rung goes into the nearest waits above it that are left. A proposal is one whole ladder."""
    if not rungs:
        return []
    function = revision.functions[number]
    code, decoder, inline = function.code, function.decoder, in_inline_assembly(function)
    given: _Recounts = {}
    #: By position, the waits that must be changed together with it.
    ladders: dict[int, set[int]] = {}
    #: By counter: the last wait that can name it, and the operations on it since.
    heads: dict[int, int] = {}
    issued = [0] * q.COUNTER_COUNT
    for position, instruction in enumerate(code):
        if instruction.traits & op.CALLS or revision.rewriter.starts_block(function, position):
            heads.clear()
        if (event := instruction.event) is not None:
            for queue in (*event.queues, *event.may_count_on, event.hold_queue):
                if queue >= 0:
                    issued[decoder.counters.counter_of[queue]] += 1
        if not instruction.traits & op.COUNTER_WAIT:
            continue
        change = _taken_over(function, position, heads, issued, given) if position in rungs else {}
        if change and (estimate is None or _is_free(estimate, position, change, given)):
            given.update(change)
            ladder = set(change).union(*[ladders.get(at, ()) for at in change])
            ladders.update(dict.fromkeys(ladder, ladder))
        elif (
            not instruction.reads
            and position not in inline
            and revision.origins.can_recount(function, position)
        ):
            for counter in decoder.waits.fields(instruction.opcode.name):
                heads[counter], issued[counter] = position, 0
    changes = [
        [
            Edit(at, AT, (with_counts(decoder, code[at], given[at]),) if given[at] else ())
            for at in sorted(ladder)
        ]
        for first, ladder in sorted(ladders.items())
        if first == min(ladder)
    ]
    return [Proposal(number, each) for each in safe_deletions(function, revision.rewriter, changes)]


def _taken_over(
    function: Function, rung: int, heads: dict[int, int], issued: list[int], given: _Recounts
) -> _Recounts:
    """The counts with which the heads imply a rung; empty if it waits for anything issued since."""
    change: _Recounts = {rung: {}}
    for counter, count in (function.code[rung].counts or {}).items():
        if counter not in heads or count < issued[counter]:
            return {}
        head = heads[counter]
        present = change.get(head, given.get(head, function.code[head].counts or {}))
        change[head] = strongest(present, {counter: count - issued[counter]})
    return change
