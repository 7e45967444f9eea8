"""The searches, in the order in which their cures must be applied.

Those that only some targets or some code need are imported on demand, to save start-up time.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.features import Gcn, Rdna
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.hazards.padding import missing_nops
from gcnasm_wait.hazards.patterns import search
from gcnasm_wait.hazards.policy import Policy
from gcnasm_wait.hazards.prefilter import prefilter
from gcnasm_wait.hazards.scan import Scan
from gcnasm_wait.hazards.search import AssumedCures
from gcnasm_wait.ir.function import Function
from gcnasm_wait.values.splitting import on_feasible_paths

#: The hazards that `_with_cures` looks for although no table has a row for them.
_OUTSIDE_TABLES: Final = (
    *(Rdna.GETREG_IDLE, Rdna.ASYNC_ARRIVE, Rdna.EXPORT_PRIORITY),
    *(Rdna.SGPR_READ, Rdna.LANE_MASK, Rdna.EXPERT_MODE),
)


def all_missing(function: Function, strict: bool) -> list[Hazard]:
    return on_feasible_paths(function, lambda graph: _all(Policy(graph, strict)))


def every_hazard(function: Function) -> list[Hazard]:
    """Under every rule, whatever comments and settings say. No function is split for this alone."""
    return _all(Policy(function.split or function, True, False))


def silenced(function: Function, strict: bool) -> set[tuple[int, str, str]]:
    """The positions, rules and codes of the hazards that comments silence."""
    policy = Policy(function, strict)
    _all(policy)
    return policy.silenced


def missing_waits(function: Function, strict: bool) -> list[Hazard]:
    """All that is cured by a wait, a wait field or a separating instruction."""
    return on_feasible_paths(function, lambda graph: _uncounted(Policy(graph, strict)))


def missing_padding(function: Function, strict: bool) -> list[Hazard]:
    """All that is cured by a counted `s_nop` or `v_nop`. Every wait is a wait state, so this comes last."""
    return on_feasible_paths(function, lambda graph: _counted(Scan(Policy(graph, strict))))


def _all(policy: Policy) -> list[Hazard]:
    scan = Scan(policy)
    return _uncounted(policy, scan) + _counted(scan)


def _counted(scan: Scan) -> list[Hazard]:
    hazards = missing_nops(scan)
    if scan.book.rdna_features:
        from gcnasm_wait.hazards.required_neighbours import missing_neighbouring_nops

        hazards += _applying(scan.policy, missing_neighbouring_nops(scan))
    return sorted(hazards, key=lambda hazard: hazard.consumer) if hazards else hazards


def _uncounted(policy: Policy, scan: Scan | None = None) -> list[Hazard]:
    function, book = policy.function, policy.book
    has_others = bool(book.rdna_features) and not book.rdna_features.isdisjoint(_OUTSIDE_TABLES)
    if book.unpadded or book.until_cleared or has_others:
        return _with_cures(scan or Scan(policy))
    if function.traits & op.READS_VCCZ and book.target.has(Gcn.STALE_VCCZ):
        from gcnasm_wait.hazards.vccz import stale_vccz

        return _applying(policy, stale_vccz(function))
    return []


def _with_cures(scan: Scan) -> list[Hazard]:
    """Each search counts on the cures of those before it."""
    from gcnasm_wait.hazards.cures import Cures
    from gcnasm_wait.hazards.required_neighbours import cure_export_priority, cure_neighbouring_waits
    from gcnasm_wait.hazards.sgpr import cure_sgpr_reads
    from gcnasm_wait.hazards.until_cleared import cure_until_cleared

    function, book, cures = scan.function, scan.book, Cures(scan)
    has = book.target.has
    if has(Rdna.GETREG_IDLE) or has(Rdna.ASYNC_ARRIVE):
        cure_neighbouring_waits(scan, cures)
    if has(Rdna.EXPORT_PRIORITY) and function.kernel is None:
        cure_export_priority(scan, cures)
    assumed = AssumedCures(cures.ends)
    for candidate in prefilter(scan, book.unpadded):
        if not cures.ends.get(candidate.position, 0) & candidate.entry.bit:
            found = search(scan, candidate, assumed)
            if found is not None:
                cures.apply(candidate.block, candidate.position, found)
    cure_until_cleared(scan, cures)
    if has(Rdna.SGPR_READ):
        cure_sgpr_reads(scan, cures, masks_only=False)
    elif has(Rdna.LANE_MASK) and function.decoder.wave64:
        cure_sgpr_reads(scan, cures, masks_only=True)
    if has(Rdna.EXPERT_MODE) and function.traits & op.SET_HWREG:
        from gcnasm_wait.hazards.expert import cure_expert_mode

        cure_expert_mode(scan, cures)
    return cures.hazards()


def _applying(policy: Policy, hazards: list[Hazard]) -> list[Hazard]:
    return [hazard for hazard in hazards if policy.applies(hazard.rule, hazard.consumer, hazard.code)]
