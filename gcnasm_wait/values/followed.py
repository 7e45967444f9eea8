"""Which of the followed registers an instruction may write, computes from, or tests.

A scalar instruction that has a result but no row is taken to write SCC too.
"""

from functools import lru_cache
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Operand, Register
from gcnasm_wait.values.integers import Operation, Row, scalar_row

Numbers = tuple[int, ...]

FOLLOWED: Final = r.SCALARS | r.SCC
#: A callee, a trap handler, and `s_movreld`, whatever its index is thought to be.
_WRITES_ANYTHING: Final = op.CALLS | op.TRAP | op.INDEXED_RESULT
#: SCC is a field of a hardware register, and some barriers answer in it. LLVM has `s_mulk` write it.
_MAY_WRITE_SCC: Final = ("s_setreg_", "s_barrier_leave", "s_barrier_signal_isfirst", "s_mulk_")
#: For each branch: the registers that it tests, and whether it is taken when they are all zero.
_TESTS: Final = {
    "s_cbranch_scc0": (r.SCC, True),
    "s_cbranch_scc1": (r.SCC, False),
    "s_cbranch_vccz": (r.VCC, True),
    "s_cbranch_vccnz": (r.VCC, False),
    "s_cbranch_execz": (r.EXEC, True),
    "s_cbranch_execnz": (r.EXEC, False),
}


def written_by(instruction: Instruction) -> int:
    opcode, registers = instruction.opcode, r.either(instruction.writes, instruction.loads)
    if opcode.unit != op.SALU:
        return registers & FOLLOWED
    if instruction.traits & _WRITES_ANYTHING:
        return FOLLOWED
    if opcode.name == "s_mov_b64" and instruction.writes == r.VCC:
        if register_numbers(instruction.operands.positional[-1], 64) == numbers_of(r.VCC):
            return 0  # This is the cure for a stale vccz, which changes no value.
    if not registers & r.SCC:
        if opcode.name.startswith(_MAY_WRITE_SCC) or (registers and scalar_row(opcode) is None):
            registers |= r.SCC
    return _followed(registers, opcode.hidden_writes)


def read_by(instruction: Instruction) -> int:
    """The registers from which its results are computed, if they are."""
    if followed_row(instruction) is None:
        return 0
    return _followed(instruction.reads, instruction.hidden_reads)


def _followed(registers: int, hidden: int) -> int:
    """A hidden use of exec counts for both of its halves."""
    return registers & FOLLOWED | r.EXEC if hidden and hidden & r.EXEC else registers & FOLLOWED


def followed_row(instruction: Instruction) -> Row | None:
    """A product of two registers, or a carry chain, parts many paths and seldom decides one."""
    row = scalar_row(instruction.opcode)
    if row is not None and row.operation in (Operation.OTHER, Operation.MULTIPLY):
        return row if (instruction.reads & FOLLOWED).bit_count() < 2 else None
    return row


def test_of(branch: Instruction) -> tuple[int, bool]:
    """The registers that a branch tests, if any, and whether it is taken when they are all zero."""
    test = _TESTS.get(branch.opcode.name) if branch.opcode.flow == op.CONDITIONAL else None
    return (0, False) if test is None else (test[0] & branch.hidden_reads, test[1])


def without_carry(function: Function) -> set[int]:
    """The position of each `s_addc_u32 s5, s5, 0` that leaves SCC for `s_setpc_b64 s[4:5]`.

    It clears SCC, since the jump was followed and no code lies across the end of the address space.
    """
    code, found = function.code, set[int]()
    for block in function.blocks:
        last = block.end - 1
        if last >= block.start and block.successors and code[last].opcode.flow == op.JUMP_REGISTER:
            through = code[last].reads
            for position in range(last, block.start - 1, -1):
                if written_by(code[position]) & (through | r.SCC):
                    if _adds_only_carry(code[position], through & through << 1):
                        found.add(position)
                    break
    return found


def _adds_only_carry(instruction: Instruction, register: int) -> bool:
    if instruction.opcode.name != "s_addc_u32" or instruction.operand_registers != (register, register, 0):
        return False
    addend = instruction.operands.positional[-1]
    return isinstance(addend, Constant) and addend.value == 0


def register_numbers(operand: Operand, bits: int) -> Numbers:
    """Empty unless it is just so many scalar registers. `vccz` and `execz` are not what they test."""
    if not isinstance(operand, Register) or operand.mask > r.SCALARS or operand.is_modified:
        return ()
    if "z" in operand.text and operand.mask & (r.VCC | r.EXEC):
        return ()
    numbers = numbers_of(operand.mask)
    return numbers if len(numbers) == words_in(bits) else ()


@lru_cache(4096)
def numbers_of(registers: int) -> Numbers:
    numbers: list[int] = []
    while registers:
        numbers.append(r.lowest(registers))
        registers &= registers - 1
    return tuple(numbers)


def words_in(bits: int) -> int:
    return 2 if bits == 64 else 1
