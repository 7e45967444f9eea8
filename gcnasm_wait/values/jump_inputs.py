"""Which scalar registers decide, at the start of each block, where some later indirect jump or call leads.

This is liveness, restricted to the arithmetic that `addresses` follows. Masks only grow, so the search
ends. A mask that is too small cannot mislead: what it leaves out becomes unknown, and is refused.
"""

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Block
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.addresses import Registers, inputs_of


class JumpInputs:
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

    def widen(self, blocks: list[Block]) -> bool:
        """Add what the edges of `blocks` show. Returns whether that was anything."""
        following: dict[tuple[int, int], set[int]] = {}
        for block in blocks:
            following.setdefault((block.start, block.end), set()).update([s.start for s in block.successors])
        leading: dict[int, list[tuple[int, int]]] = {}
        for span, starts in following.items():
            for start in starts:
                leading.setdefault(start, []).append(span)

        masks, grew, registers = self.masks, False, self.registers
        queue = dict.fromkeys(sorted(following))
        while queue:
            span, _ = queue.popitem()
            start, end = span
            mask = 0
            for successor in following[span]:
                mask |= masks.get(successor, 0)
            mask = self._ahead_of(start, end, mask)
            if mask & ~masks.get(start, 0):
                masks[start] = mask | masks.get(start, 0)
                queue.update(dict.fromkeys(leading.get(start, [])))
                grew = True
        return grew or self.registers != registers

    def _ahead_of(self, start: int, end: int, mask: int) -> int:
        last = self.code[end - 1]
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
