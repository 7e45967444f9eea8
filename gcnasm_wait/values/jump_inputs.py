"""Which scalar registers decide, at the start of each block, where some later indirect jump or call leads.

This is liveness, restricted to the arithmetic that `addresses` follows. Masks only grow, so the search
ends. A mask that is too small cannot mislead: what it leaves out becomes unknown, and is refused.
"""

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import BitAnalysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.addresses import Registers, inputs_of


class JumpInputs(BitAnalysis):
    def __init__(self, code: list[Instruction]) -> None:
        self.code = code
        #: The registers, by the position at which a block starts.
        self.masks: dict[int, int] = {}
        #: All the registers that decide one anywhere, inside a block too.
        self.registers = 0

    def restrict(self, position: int, known: Registers) -> Registers:
        """Those of the registers at the start of a block that decide a later jump."""
        mask = self.masks.get(position, 0)
        return {register: values for register, values in known.items() if mask >> register & 1}

    def learn(self, function: Function) -> bool:
        """Add what the edges of a function's blocks show. Returns whether that was anything."""
        former = self.masks.copy(), self.registers
        for index, block in enumerate(function.blocks):
            block.index = index
        solver = Solver(function, self)
        solver.solve_region(function.blocks)
        for block, mask in zip(function.blocks, solver.after, strict=True):
            if mask:
                self.masks[block.start] = mask | self.masks.get(block.start, 0)
        return (self.masks, self.registers) != former

    def is_backward(self) -> bool:
        return True

    def initial(self, block: Block) -> int:
        mask = 0
        for successor in block.successors:
            mask |= self.masks.get(successor.start, 0)
        return mask

    def across(self, start: int, end: int, state: int) -> int:
        mask, last = state, self.code[end - 1]
        if last.opcode.flow in op.INDIRECT_FLOWS:
            through = last.operand_registers[-1] if last.operand_registers else 0
            mask = mask & ~last.writes | through & -through & r.SCALARS
            self.registers |= mask
            end -= 1
        for position in range(end - 1, start - 1, -1):
            if not mask:
                break
            instruction = self.code[position]
            written = instruction.writes | instruction.loads
            if written & mask:
                mask = mask & ~written | inputs_of(instruction)
                self.registers |= mask
        return mask
