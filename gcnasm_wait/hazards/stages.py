"""The searches, in the order in which their cures must be applied."""

from typing import Final

from gcnasm_wait.encodings import features
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.function import Function
from gcnasm_wait.hazards.cures import Cures
from gcnasm_wait.hazards.escorts import cure_escort_waits, cure_export_priority, missing_escort_nops
from gcnasm_wait.hazards.expert import cure_expert_mode
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.hazards.lasting import cure_lasting
from gcnasm_wait.hazards.padding import missing_nops
from gcnasm_wait.hazards.patterns import search
from gcnasm_wait.hazards.rulebook import Rulebook, rulebook
from gcnasm_wait.hazards.scan import Scan
from gcnasm_wait.hazards.search import Made
from gcnasm_wait.hazards.sgpr import cure_sgpr_reads
from gcnasm_wait.hazards.suspects import suspects
from gcnasm_wait.hazards.vccz import stale_vccz

_EXEMPT: Final = {"hazard": op.EXEMPT_FROM_HAZARDS, "missing-alu-wait": op.EXEMPT_FROM_ALU_WAITS}


def all_missing(function: Function, strict: bool) -> list[Hazard]:
    return missing_waits(function, strict) + missing_padding(function, strict)


def missing_waits(function: Function, strict: bool) -> list[Hazard]:
    """All that is cured by a wait, a wait field or a separating instruction."""
    return _unless_exempt(function, _uncounted(function, strict))


def missing_padding(function: Function, strict: bool) -> list[Hazard]:
    """All that is cured by a counted `s_nop` or `v_nop`. Every wait is a wait state, so this comes last."""
    scan = Scan(function, _book(function, strict))
    return _unless_exempt(function, sorted(missing_nops(scan) + missing_escort_nops(scan), key=_consumer))


def _uncounted(function: Function, strict: bool) -> list[Hazard]:
    book = _book(function, strict)
    if not book.has(features.LASTING_HAZARDS):
        return (
            stale_vccz(function) if function.traits & op.READS_VCCZ and book.has(features.STALE_VCCZ) else []
        )
    scan = Scan(function, book)
    cures = Cures(scan)
    if book.has(features.ESCORTED_INSTRUCTIONS):
        cure_escort_waits(scan, cures)
    if book.has(features.EXPORT_PRIORITY) and not function.is_kernel:
        cure_export_priority(scan, cures)
    made = Made({}, cures.ends)
    for suspect in suspects(scan, book.unpadded):
        if not cures.ends.get(suspect.position, 0) & suspect.entry.bit:
            found = search(scan, suspect, made)
            if found is not None:
                cures.apply(suspect.block, suspect.position, found)
    cure_lasting(scan, cures)
    if book.has(features.SGPR_READ_HAZARD):
        cure_sgpr_reads(scan, cures, masks_only=False)
    elif book.has(features.LANE_MASK_HAZARD) and function.decoder.wave64:
        cure_sgpr_reads(scan, cures, masks_only=True)
    if book.has(features.EXPERT_SCHEDULING) and function.traits & op.SET_HWREG:
        cure_expert_mode(scan, cures)
    return cures.hazards()


def _unless_exempt(function: Function, hazards: list[Hazard]) -> list[Hazard]:
    return [hazard for hazard in hazards if not function.code[hazard.consumer].traits & _EXEMPT[hazard.code]]


def _book(function: Function, strict: bool) -> Rulebook:
    return rulebook(function.decoder.target, function.decoder.wave64, strict)


def _consumer(hazard: Hazard) -> int:
    return hazard.consumer
