"""`--force-zero` and `bisect`: a wait for everything before each instruction that can have one."""

from gcnasm_wait import insert
from gcnasm_wait.edit.expansions import Proposal
from gcnasm_wait.edit.legality import Legality
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction


def add_drains(revision: Revision, chosen: frozenset[int]) -> None:
    """Drain before the chosen statements or, if none is chosen, before all."""
    legality = revision.rewriter
    proposals: list[Proposal] = []
    for number, function in enumerate(revision.functions):
        drains = missing_drains(function, legality)
        if chosen:
            drains = {at: counts for at, counts in drains.items() if function.index(at) in chosen}
        edits = insert.waits_before(function, legality, drains)
        for site in revision.expansions.calls_into_includes(function, list(drains)):
            edits += insert.wait_at_call(
                function, legality, site, _lacking(function, legality, site.position)
            )
        proposals += [Proposal(number, [edit]) for edit in edits]
    revision.make(proposals, may_strengthen=True)


def missing_drains(function: Function, legality: Legality) -> dict[int, Counts]:
    """By position, what the waits ahead of it lack of a drain."""
    wanted: dict[int, Counts] = {}
    in_sequence = False  # This holds between a getpc and the last of the additions to it.
    for position, instruction in enumerate(function.code):
        if instruction.traits & op.FILLER or instruction.opcode.unit == op.PSEUDO:
            continue
        in_sequence = in_sequence and instruction.opcode.unit == op.SALU and _adds(instruction)
        if not (in_sequence or _ends_block_too(function, position) or _opens_shader(function, position)):
            lifted = legality.lift(function, position, False)
            if not legality.is_closed(function, lifted):
                missing = _lacking(function, legality, position)
                if lifted != position:  # An earlier run left its drain up there.
                    above = _lacking(function, legality, lifted)
                    missing = {counter: 0 for counter in missing if counter in above}
                if missing:
                    wanted[lifted] = missing
        in_sequence = in_sequence or bool(instruction.traits & op.GET_PC)
    return wanted


def _lacking(function: Function, legality: Legality, position: int) -> Counts:
    missing = function.decoder.waits.drain()
    for at in insert.waits_ahead(function, legality, position):
        for counter, count in (function.code[at].counts or {}).items():
            if count == 0:
                missing.pop(counter, None)
    return missing


def _adds(instruction: Instruction) -> bool:
    return instruction.opcode.name.startswith(("s_add", "s_sext")) and bool(instruction.reads & r.SGPRS)


def _ends_block_too(function: Function, position: int) -> bool:
    """Whether it is a branch that only the conditional branch just above it leads to."""
    code = function.code
    if position == 0 or code[position - 1].opcode.flow != op.CONDITIONAL:
        return False
    if code[position].opcode.flow not in (op.BRANCH, op.CONDITIONAL):
        return False
    return not function.has_label_before(position)


def _opens_shader(function: Function, position: int) -> bool:
    """Whether it sets the priority or mode with which the hardware requires some entries to begin."""
    return (
        bool(function.code[position].traits & op.PROLOGUE)
        and function.decoder.target.has(Feature.OPENING_SETTINGS)
        and any(block.entry and block.start == position for block in function.blocks)
    )
