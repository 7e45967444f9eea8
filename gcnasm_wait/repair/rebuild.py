"""`--rebuild`: take the register waits out, so that planning puts back only what is needed.

The text does not say which waits also order memory. So a removed wait leaves a tag on all that it
had retired, and each point where order may matter touches that tag. Planning then retires there, on
every path, at least what the input had.

Under `--barriers lds` the order that barriers and copies keep is that of LDS alone. In a proved kernel they
are then no such points, and get what the proof needs.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING, Final

from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.edit.rewrite import Rewriter
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.function import AT, Edit, Function
from gcnasm_wait.options import Options
from gcnasm_wait.peephole import safe_replacements
from gcnasm_wait.repair.races import restore_proofs
from gcnasm_wait.repair.serving import nearest_waits, unserved
from gcnasm_wait.values.splitting import feasible, never_run
from gcnasm_wait.waits.brackets import RemovedWait
from gcnasm_wait.waits.ignored import covered_by
from gcnasm_wait.waits.ordering import (
    ORDERING_COUNTERS,
    beside_doubtful_flat,
    idle_around,
    idle_from,
    in_inline_assembly,
    opening_fillers,
    ordering_points,
    waits_that_meet,
)
from gcnasm_wait.waits.slack import can_overflow, slack_of

if TYPE_CHECKING:
    from gcnasm_wait.lds.graph import Graph

_BOUNDARY: Final = op.ORDERS | op.RETURNS | op.ASYNC_WAIT
_WORKGROUP_INVALIDATIONS: Final = ("buffer_gl0_inv", "global_inv scope:scope_se")


def rebuild_waits(revision: Revision, options: Options) -> None:
    """Plan the register waits afresh. A function in which one cannot be put back keeps those that it had."""
    revision.may_go_back = True
    originals, rewriter = list(revision.functions), revision.rewriter
    spared: set[int] = set()
    #: The statements of the waits that serve a consumer outside `--lines`.
    serving: set[int] = set()
    proofs = _proofs(revision) if options.barriers == "lds" else {}
    while True:
        revision.functions = [
            function
            if number in spared
            else without_register_waits(function, rewriter, proofs.get(number), serving)
            for number, function in enumerate(originals)
        ]
        revision.forget_refusals()
        restore_proofs(revision, options, {n: graph for n, graph in proofs.items() if n not in spared})
        if revision.unfinished <= spared:
            break
        more = _serving_the_outside(revision)
        if more:
            serving |= more
        else:
            spared |= revision.unfinished
    revision.functions = [cleared(function, rewriter) for function in revision.functions]


def _serving_the_outside(revision: Revision) -> set[int]:
    """The statements of the removed waits that are nearest to the needs which `--lines` leaves unmet."""
    found: set[int] = set()
    if revision.origins.scope is None:
        return found
    for number in revision.unfinished:
        function = feasible(revision.functions[number])
        for counter, consumers in unserved(function).items():
            removed = {
                position
                for position, each in enumerate(function.code)
                if isinstance(each, RemovedWait) and counter in (each.former.counts or {})
            }
            found.update([function.index(at) for at in nearest_waits(function, consumers, removed)])
    return found


def _proofs(revision: Revision) -> "dict[int, Graph]":
    return {
        number: verdict.graph
        for number, verdict in revision.lds.items()
        if verdict is not None and verdict.status == "proved" and verdict.graph is not None
        if verdict.function is revision.functions[number]
    }


def without_register_waits(
    function: Function, rewriter: Rewriter, proof: "Graph | None" = None, staying: Collection[int] = ()
) -> Function:
    """`staying` has the statements of waits to leave in."""
    for_lds = set() if proof is None else _with_invalidations(function, proof.barriers)
    nop = function.decoder.make("s_nop", "0")
    # A nop stands in for a wait's spacing, so whatever this uncovers was cured by the wait's value.
    waits = _register_waits(feasible(function), rewriter, for_lds)
    waits = [at for at in waits if function.index(at) not in staying]
    edits = [
        Edit(at, AT, (RemovedWait(function.code[at]),))
        for at in safe_replacements(function, rewriter, waits, (nop,))
    ]
    if not edits:
        return function
    for position, tags in ordering_points(function).items():
        point = function.code[position]
        if proof is not None and (
            position in for_lds or (position in proof.accesses and not point.traits & op.ORDERS)
        ):
            continue
        guarded = point.replace(must_be_ready=point.must_be_ready | tags, traits=point.traits & ~op.EXEMPT)
        edits.append(Edit(position, AT, (guarded,)))
    return rewriter.apply(function, edits)


def cleared(function: Function, rewriter: Rewriter) -> Function:
    """Delete the removed waits that planning had no use for. A nop takes over from one that was spacing."""
    unused = [position for position, each in enumerate(function.code) if each.traits & op.REMOVED]
    gone = safe_replacements(function, rewriter, unused, ())
    nop = function.decoder.make("s_nop", "0")
    return rewriter.apply(function, [Edit(at, AT, () if at in gone else (nop,)) for at in unused])


def standing_waits(function: Function) -> set[int]:
    """The positions at which no wait is loosened, whatever it retires."""
    staying = beside_doubtful_flat(function) | in_inline_assembly(function)
    return staying | opening_fillers(function) | never_run(function)


def removable_waits(function: Function, rewriter: Rewriter, for_lds: Collection[int] = ()) -> list[int]:
    """The waits that the source lets go, and that are neither a fence nor beside one.

    `for_lds` has the positions of the instructions that order nothing but LDS.
    """
    code, waits = function.code, function.decoder.waits
    boundaries = {position for position, each in enumerate(code) if each.traits & _BOUNDARY}
    staying = standing_waits(function) | idle_around(code, boundaries.difference(for_lds))
    handing_over = idle_around(code, boundaries.intersection(for_lds))
    return [
        position
        for position, instruction in enumerate(code)
        if instruction.traits & op.COUNTER_WAIT and position not in staying
        if waits.is_usual(instruction.opcode.name)
        and (position in handing_over or not any(c in ORDERING_COUNTERS for c in instruction.counts or {}))
        if rewriter.origins.can_drop(function, position)
        and not rewriter.obstacle(function, Edit(position, AT, ()))
    ]


def _with_invalidations(function: Function, barriers: list[int]) -> set[int]:
    """From gfx10, compilers follow a barrier with an invalidation of the workgroup's own cache."""
    code, found = function.code, set(barriers)
    for barrier in barriers:
        position = idle_from(code, barrier + 1).stop
        if position < len(code) and code[position].text.lower() in _WORKGROUP_INVALIDATIONS:
            found.add(position)
    return found


def _register_waits(function: Function, rewriter: Rewriter, for_lds: set[int]) -> list[int]:
    """Those of the removable waits that planning could put back."""
    staying = _serving_an_exempt(function) | _spare_if_full(function)
    return [
        position
        for position in removable_waits(function, rewriter, for_lds)
        if position not in staying and len(rewriter.origins.copies(function.index(position))) == 1
    ]


def _spare_if_full(function: Function) -> set[int]:
    """A wait that only a full counter makes spare is free if that rule holds, and vital if it does not."""
    largest = function.decoder.counters.largest
    if not any(largest[counter] and can_overflow(function, counter) for counter in range(q.COUNTER_COUNT)):
        return set()
    slack = slack_of(function)
    return {
        position
        for position in slack.ahead
        for counter in function.code[position].counts or {}
        if slack.is_spare_if_full(position, counter)
    }


def _serving_an_exempt(function: Function) -> set[int]:
    """Planning skips an instruction whose findings are ignored, so it could not put these waits back."""
    registers = 0
    for instruction in function.code:
        if instruction.traits & op.EXEMPT:
            registers |= instruction.must_be_ready | instruction.waw_registers | instruction.writes
            registers |= covered_by(instruction)
    return waits_that_meet(function, range(q.QUEUE_COUNT), registers) if registers else set()
