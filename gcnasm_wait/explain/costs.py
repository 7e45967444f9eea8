"""What the waits and loops of a function cost: by the estimate, and by a trace if there is one."""

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import COUNTER_NAMED, Counts
from gcnasm_wait.explain.model import LoopCost, LoopMeasured, Measured, Stall, Wait
from gcnasm_wait.flow.loops import Loop
from gcnasm_wait.ir.function import Function
from gcnasm_wait.waits.stalls import Estimate, estimate_stalls


def add_costs(function: Function, waits: dict[int, Wait], measured: dict[int, Measured]) -> list[LoopCost]:
    """Fill in each wait's `stall` and `measured`, and give the loops. Missing waits are taken as made."""
    made = {
        position: _counts(function, position, wait, "missing")
        for position, wait in waits.items()
        if any(each.is_counter and each.status == "missing" for each in wait.fields)
    }
    estimate = estimate_stalls(function, made)
    timed = {position: time for position, time in estimate.waits.items() if position in waits}
    costly = sorted((-time.total, position) for position, time in timed.items() if time.total)
    ranks = {position: rank for rank, (_, position) in enumerate(costly, 1)}
    for position, wait in waits.items():
        wait.measured = measured.get(wait.at) if wait.is_written else None
        time = timed.get(position)
        if time is None or not any(each.is_counter for each in wait.fields):
            continue
        saving = 0
        if time.stall > time.slot and wait.status == "over-strong":
            saving = -estimate.extra_cycles({position: _counts(function, position, wait, "over-strong")})
        wait.stall = Stall(
            cycles=time.stall,
            first=time.first,
            slot=time.slot,
            in_loop=estimate.loop_at(position) is not None,
            rank=ranks.get(position, 0),
            share=min(time.total / max(estimate.cycles, 1), 1.0),
            saving=max(saving, 0),
            producer=function.index(time.producer) if time.producer >= 0 else -1,
            distance=time.distance,
        )
    return _loops(function, estimate, measured)


def _counts(function: Function, position: int, wait: Wait, status: str) -> Counts:
    """What is waited for once the fields of one status have the counts that they should."""
    counts = dict(function.code[position].counts or {})
    for field in wait.fields:
        if field.is_counter and field.status == status:
            counter = COUNTER_NAMED["expcnt" if field.name == "wait_exp" else field.name]
            count = field.weakest if status == "missing" else field.advised
            if count is None:
                counts.pop(counter, None)
            else:
                counts[counter] = count
    return counts


def _loops(function: Function, estimate: Estimate, measured: dict[int, Measured]) -> list[LoopCost]:
    """In the order of the text. A subroutine's loop is given once, for its costliest caller."""
    traced: dict[Loop, tuple[int, int]] = {}
    for each in reversed(estimate.loops) if measured else ():
        cycles, stall = traced.get(each.loop, (0, 0))
        for block in each.loop.blocks:
            for position in range(block.start, block.end):
                if row := measured.get(function.index(position)):
                    cycles += row.cycles
                    stall += row.stall if function.code[position].traits & op.COUNTER_WAIT else 0
        traced[each.loop] = cycles, stall
        if each.loop.outer is not None:
            outer = traced.get(each.loop.outer, (0, 0))
            traced[each.loop.outer] = outer[0] + cycles, outer[1] + stall

    found: dict[int, LoopCost] = {}
    for loop, header, time, trips in sorted(estimate.loops, key=lambda each: each.time.stall * each.trips):
        # An `s_delay_alu` has no hits.
        rows = [measured.get(function.index(at)) for at in range(header, loop.header.end)] if measured else []
        hits = min((row.hits for row in rows if row and row.hits), default=0)
        seen = LoopMeasured(hits, *traced[loop]) if hits else None
        found[header] = LoopCost(header, function.index(header), *time, time.stall * trips, seen)
    return [found[header] for header in sorted(found)]
