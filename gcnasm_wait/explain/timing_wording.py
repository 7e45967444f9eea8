"""Stalls in words. A figure that was not measured is always called an estimate."""

from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import LoopCost, Stall, Wait


def cycles(number: int) -> str:
    return f"{number:,} cycle{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def brief(wait: Wait) -> str:
    """For a row of a listing."""
    parts = [f"est. {cycles(wait.stall.cycles)}"] if wait.stall and wait.stall.is_held else []
    if wait.measured and wait.measured.hits:
        parts.append(f"measured {wait.measured.each:,}")
    return "; ".join(parts)


def estimate_sentence(stall: Stall) -> str:
    if not stall.rank:
        return "estimated stall: none"
    amount = cycles(stall.cycles) + " a trip" * stall.in_loop
    if stall.is_held_only_at_first:
        amount = f"{cycles(stall.first)} on the first trip only"
    elif not stall.is_held:
        amount = f"only its own issue, {amount}"
    return f"estimated stall: {amount}, {percent(stall.share)} of the function's time"


def distance_sentence(stall: Stall) -> str:
    """It is said of the operation that the wait is held up by."""
    return f"the last to finish, {stall.distance:,} instruction{'' if stall.distance == 1 else 's'} ahead"


def saving_sentence(wait: Wait) -> str:
    """Empty unless the wait is over-strong and stalls."""
    if wait.stall is None or not wait.stall.is_held or wait.status != "over-strong":
        return ""
    if not wait.stall.saving:
        return "its weakest count is estimated to save nothing, since the stall stays or comes later"
    trip = " a trip" if wait.stall.in_loop else ""
    return f"its weakest count would save an estimated {cycles(wait.stall.saving)}{trip}"


def measured_sentence(explanation: Explanation, index: int) -> str:
    """Of any instruction. Empty unless the trace has its function."""
    measured = explanation.measured.get(index)
    if not explanation.is_traced(explanation.spots[index].function):
        return ""
    if measured is None or not measured.hits:
        return "measured stall: none, since the trace has no hit here"
    hits = f"{measured.hits:,} hit{'' if measured.hits == 1 else 's'}"
    text = f"measured stall: {cycles(measured.each)} a hit over {hits}"
    text += f", {percent(measured.share)} of the kernel's time"
    return f"{text}, when it was {measured.traced_as}" if measured.traced_as else text


def loop_sentence(explanation: Explanation, cost: LoopCost) -> str:
    whole = max(cost.cycles, 1)
    text = f"an estimated {cycles(cost.cycles)} a trip, {percent(min(cost.stall / whole, 1))} in waits"
    if cost.matrix:
        unit = "WMMA" if explanation.program.target.family.rdna_hazards else "MFMA"
        text += f", {percent(min(cost.matrix / whole, 1))} in {unit}"
    if cost.measured is not None:
        trips, total, stall = cost.measured
        text += f"; measured {cycles(round(total / trips))} a trip, {percent(stall / max(total, 1))} in waits"
    return text
