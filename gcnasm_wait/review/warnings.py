"""Warnings: what is not known to be wrong, but is not known to be right either."""

from array import array
from typing import TYPE_CHECKING, Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.sequences import BRANCH_REACH
from gcnasm_wait.findings import Fault, from_hazard
from gcnasm_wait.hazards.errata import errata
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.options import Options
from gcnasm_wait.review import budget
from gcnasm_wait.review.barriers import unchecked_accesses
from gcnasm_wait.review.lds_budget import beyond_fixed_size
from gcnasm_wait.source.program import Program
from gcnasm_wait.values.pins import Rigid
from gcnasm_wait.waits.handover import trusted_copies

if TYPE_CHECKING:
    from gcnasm_wait.lds.verdict import Verdict

_NEAR: Final = int(0.9 * BRANCH_REACH)
_LONGEST_INSTRUCTION: Final = 12
_ON_TRUST: Final = "the text does not show who reads this copy into LDS, so its waits are taken on trust"
_STATE_INTENT: Final = (
    "state the intent with '; asyncmark' and '; wait_asyncmark(N)', or pass --lds-dma wait or trust"
)


def for_function(function: Function, options: Options, verdict: "Verdict | None") -> list[Fault]:
    known = [from_hazard(function, each)._replace(severity="warning") for each in errata(function)]
    known += budget.for_function(function, options.strict)
    known += beyond_fixed_size(verdict) + unchecked_accesses(function, options, verdict)
    on_trust = [] if verdict is not None and verdict.is_decided else _unchecked_copies(function, options)
    return on_trust + _branch_range(function) + _wave_size(function) + known


def for_program(program: Program) -> list[Fault]:
    if program.declared is None or program.declared[0].processor == program.target.processor:
        return []
    target, statement = program.declared
    message = f"the file is for {target.processor}, but was read as {program.target.processor}"
    return [Fault(program.statements.index(statement), "", "target-mismatch", message, severity="warning")]


def undrained(span: Rigid) -> Fault:
    return Fault(span[0] + 1, "", "branch-range", f"no drain was added to {span[2]}", severity="warning")


def _wave_size(function: Function) -> list[Fault]:
    if function.contradicted < 0:
        return []
    declared, read = (32, 64) if function.decoder.wave64 else (64, 32)
    message = f"the kernel descriptor is for wave{declared}, but the kernel was read as wave{read}"
    return [Fault(function.contradicted, function.name, "target-mismatch", message, severity="warning")]


def _unchecked_copies(function: Function, options: Options) -> list[Fault]:
    if options.lds_dma is not None or not function.traits & op.COPY:
        return []
    for position in trusted_copies(function):
        index, statement = function.index(position), function.statement(position)
        notes = (statement.note(_STATE_INTENT, "help"),)
        return [Fault(index, function.name, "unchecked-lds-copy", _ON_TRUST, notes, severity="warning")]
    return []


def _branch_range(function: Function) -> list[Fault]:
    code = function.code
    fewest = _NEAR // _LONGEST_INSTRUCTION
    if len(code) <= fewest:
        return []
    offsets = array("I")
    for block in function.blocks:
        if block.end == block.start or code[block.end - 1].opcode.flow not in op.DIRECT_FLOWS:
            continue
        for successor in block.successors:
            if abs(successor.start - block.end) > fewest:
                offsets = offsets or _estimated_offsets(code)
                size = abs(offsets[successor.start] - offsets[block.end])
                if size > _NEAR:
                    message = f"this branch spans about {size // 1024} KiB, and a branch reaches 128 KiB"
                    index = function.index(block.end - 1)
                    return [Fault(index, function.name, "branch-range", message, severity="warning")]
    return []


def _estimated_offsets(code: list[Instruction]) -> "array[int]":
    """Only the assembler knows which operands need a literal or the long encoding."""
    offsets, offset = array("I", [0]), 0
    for instruction in code:
        unit = instruction.opcode.unit
        short = unit == op.SALU or (unit == op.VALU and instruction.operand_text.count(",") <= 2)
        literal = unit == op.VALU and "0x" in instruction.operand_text
        offset += 0 if unit == op.PSEUDO else 4 if short and not literal else 8
        offsets.append(offset)
    return offsets
