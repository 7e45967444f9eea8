"""Planning for the paths that can run.

The split graph has the exact needs, but a loop whose first trips have copies of their own is no loop there,
so no wait would be hoisted out of it. Placement therefore works on the function's own graph, and a wait
stays on its edge if the consumer for which it was moved needs just that count on a path that can run.
"""

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.ir.function import Edit, Function
from gcnasm_wait.values.splitting import feasible
from gcnasm_wait.waits.placement import CanInsert
from gcnasm_wait.waits.plan import Move, Plan
from gcnasm_wait.waits.planner import plan_waits


def plan_feasible_waits(function: Function, can_insert: CanInsert | None = None) -> Plan:
    """As `plan_waits`. A function that lacks no wait on any path is not split."""
    if can_insert is None and not function.may_split:
        return plan_waits(feasible(function))
    whole = plan_waits(function, can_insert)
    if not (whole.sites or whole.moves) or feasible(function) is function:
        return whole
    split = feasible(function)
    exact = plan_waits(split) if can_insert is None else _with_edges(split, {})
    moves = [
        move
        for move in whole.moves
        if (exact.added[move.position] or {}).get(move.counter) == move.count_needed
    ]
    if not moves:
        return exact
    plan = whole if moves == whole.moves and _asks_no_more(whole, exact) else _with_moves(split, whole, moves)
    plan.awaited = exact.awaited
    return plan


def _with_moves(split: Function, whole: Plan, moves: list[Move]) -> Plan:
    on_edges: dict[int, Counts] = {}
    for move in moves:
        if (count := whole.leaving[move.edge.index].get(move.counter)) is not None:
            on_edges.setdefault(move.edge.end, {})[move.counter] = count
    return _with_edges(split, on_edges)


def _with_edges(split: Function, on_edges: dict[int, Counts]) -> Plan:
    """No other wait goes on an edge, though one may still go ahead of a clause."""
    return plan_waits(split, _nowhere if split.traits & op.CLAUSE else None, on_edges)


def _nowhere(function: Function, edit: Edit) -> bool:
    return False


def _asks_no_more(plan: Plan, other: Plan) -> bool:
    return all((plan.added[at] or {}).items() <= (other.added[at] or {}).items() for at in plan.sites)
