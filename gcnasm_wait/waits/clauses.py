"""A wait inside an `s_clause` splits it, so the wait goes ahead of the clause where that costs nothing."""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.sequences import CLAUSE_LENGTH
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.ignored import covered_by

#: The instructions that a split clause would have to overlap to be worth more than a whole one.
_WORTH_A_SPLIT: Final = 8
#: How far behind a clause the first use of its results is looked for.
_NEAR_USE: Final = 64


def clause_end(code: list[Instruction], position: int) -> int:
    """The position after the last member of the clause that opens at `position`."""
    left = (code[position].value & CLAUSE_LENGTH) + 1
    end = position + 1
    while left and end < len(code):
        left -= code[end].opcode.unit != op.PSEUDO
        end += 1
    return end


def with_clauses_as_consumers(original: list[Instruction]) -> list[Instruction]:
    """The code with each `s_clause` touching what its members do, so that their waits go ahead of it."""
    code = original.copy()
    for position in range(len(code)):
        if code[position].traits & op.CLAUSE:
            end = clause_end(code, position)
            must_be_ready = loaded = forgiven = 0
            for member in range(position + 1, end):
                if code[member].counts is not None:
                    break
                if code[member].traits & op.EXEMPT:
                    forgiven |= covered_by(code[member])
                elif not _gains_by_a_split(code, member, end, loaded):
                    must_be_ready |= code[member].must_be_ready & ~loaded & ~forgiven & ~r.CONDITIONS
                loaded |= code[member].loads
            code[position] = code[position].replace(must_be_ready=must_be_ready)
    return code


def _gains_by_a_split(code: list[Instruction], member: int, end: int, earlier: int) -> bool:
    """Whether much work needs only the earlier members' results, and so could start before this one's."""
    if not earlier:
        return False
    first_use = -1
    for position in range(end, len(code)):
        instruction = code[position]
        if instruction.opcode.flow != op.NEXT or instruction.must_be_ready & code[member].loads:
            break
        if first_use < 0 and instruction.must_be_ready & earlier:
            first_use = position
        if position - (end if first_use < 0 else first_use) > (
            _NEAR_USE if first_use < 0 else _WORTH_A_SPLIT
        ):
            return first_use >= 0
    return False
