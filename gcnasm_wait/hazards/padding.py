"""How many nops go before each consumer, and the edits that put them there.

Consumers are taken in the order of the blocks, each with the nops before it counted. Around a loop,
nops that come later count too, so a second sweep works each count out again with all of them known.
That may take away a nop on which an earlier consumer had relied, so a third sweep only adds. Adding
never makes a hazard, hence three sweeps leave none.
"""

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.flow.loops import is_cyclic
from gcnasm_wait.hazards.hazard import Hazard, Reason
from gcnasm_wait.hazards.patterns import search
from gcnasm_wait.hazards.prefilter import Candidate, prefilter
from gcnasm_wait.hazards.rule import S_NOPS, V_NOPS
from gcnasm_wait.hazards.scan import Scan, above_banks, idle_before
from gcnasm_wait.hazards.search import AssumedCures, Found
from gcnasm_wait.hazards.wording import RuleReason
from gcnasm_wait.ir.function import AT, BEFORE, Block, Edit, Function


def missing_nops(scan: Scan) -> list[Hazard]:
    candidates = prefilter(scan, scan.book.padded)
    if not candidates:
        return []
    unedited = AssumedCures({})
    # The sites for s_nop and for v_nop are settled apart. No consumer needs both, and no rule relies
    # on nops of the other kind.
    sites: tuple[dict[int, list[Candidate]], ...] = ({}, {})
    for candidate in candidates:
        rule, position = candidate.entry.rule, candidate.position
        if search(scan, candidate, unedited) is not None and scan.policy.applies(
            rule.name, position, rule.code
        ):
            sites[rule.cure.kind].setdefault(position, []).append(candidate)

    function = scan.function
    hazards: list[Hazard] = []
    for kind in (S_NOPS, V_NOPS):
        if not sites[kind]:
            continue
        for position, found in _settle(scan, sites[kind]).items():
            reason = RuleReason(function, position, found)
            block = sites[kind].pop(position)[0].block
            if kind == S_NOPS:
                hazards.append(with_s_nop(scan, block, position, found.shortfall, reason))
            else:
                hazards.append(with_v_nops(function, block, position, found.shortfall, reason))
    return hazards


def _settle(scan: Scan, sites: dict[int, list[Candidate]]) -> dict[int, Found]:
    assumed = AssumedCures({})
    worst: dict[int, Found] = {}
    _sweep(scan, sites, assumed, worst, False)
    if len(sites) > 1 and (scan.function.shares_code or _any_in_loop(scan.function, sites)):
        _sweep(scan, sites, assumed, worst, True)
        _sweep(scan, sites, assumed, worst, False)
    return worst


def _any_in_loop(function: Function, sites: dict[int, list[Candidate]]) -> bool:
    blocks = {site[0].block for site in sites.values()}
    loops = [region for region in function.regions if is_cyclic(region)]
    return any(not blocks.isdisjoint(region) for region in loops)


def _sweep(
    scan: Scan,
    sites: dict[int, list[Candidate]],
    assumed: AssumedCures,
    worst: dict[int, Found],
    afresh: bool,
) -> None:
    for position, site in sites.items():
        if afresh and position in worst:
            del worst[position], assumed.nops[position]
        for candidate in site:
            found = search(scan, candidate, assumed)
            if found is not None and found.shortfall > assumed.nops.get(position, 0):
                worst[position] = found
                assumed.nops[position] = found.shortfall


def with_s_nop(scan: Scan, block: Block, position: int, count: int, reason: Reason) -> Hazard:
    """An `s_nop` that already stands before the consumer is lengthened as far as it goes."""
    function, longest = scan.function, scan.longest_nop
    edits: list[Edit] = []
    left = count
    for at in idle_before(function, block, position):
        nop = function.code[at]
        if left and nop.traits & op.NOP and not nop.symbolic and nop.value < longest:
            value = min(nop.value + left, longest)
            left -= value - nop.value
            edits.append(Edit(at, AT, (function.decoder.make("s_nop", str(value)),)))
    if left:
        values = [min(left - done - 1, longest) for done in range(0, left, longest + 1)]
        nops = tuple([function.decoder.make("s_nop", str(value)) for value in values])
        edits.append(Edit(position, BEFORE, nops))
    return Hazard(position, "hazard", reason, tuple(edits), count)


def with_v_nops(function: Function, block: Block, position: int, count: int, reason: Reason) -> Hazard:
    at = above_banks(function, block, position)
    edits = (Edit(at, BEFORE, (function.decoder.make("v_nop"),) * count),)
    return Hazard(position, "hazard", reason, edits, count)
