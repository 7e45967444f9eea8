"""Which scalar registers decide, at the start of each block, where some later indirect jump or call leads.

This is liveness, restricted to the arithmetic that `addresses` follows. Masks only grow, so the search
ends. A mask that is too small cannot mislead: what it leaves out becomes unknown, and is refused.

A walk with a `Focus` on those registers keeps paths apart, for one of two reasons:

- Some kernels make their own calls: a getpc, a branch, and later a jump back through that register. Merged at
  the joins, such addresses would send each caller's loads to every other caller. So with `OPERANDS`, a block
  has a copy for each set of values in its inputs.
- An input may be unset on the paths on which a flag keeps it from being used. So with `SELECTS` or
  `BRANCHES`, while an input is in doubt, one block has a state for each set of values in the conditions.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import BitAnalysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.listing import Listing
from gcnasm_wait.values.addresses import UNKNOWN, Addresses, Registers, is_doubtful, kept
from gcnasm_wait.values.followed import FOLLOWED, numbers_of, read_by, written_by
from gcnasm_wait.values.runs import label_inputs

# What counts as an input. Each takes in the one before.
OPERANDS: Final = 0  # the values from which an address is computed
SELECTS: Final = 1  # the conditions that choose among them
BRANCHES: Final = 2  # the conditions of the branches on the way

#: The work of all the walks with one focus: so much, and so much more for each instruction. A step of
#: arithmetic counts as one, and so does a visit to a block or a run of 64 instructions.
_MOST_WORK: Final = 40_000
_WORK_FOR_EACH: Final = 4


class JumpInputs(BitAnalysis):
    def __init__(self, listing: Listing, depth: int) -> None:
        self.code = listing.code
        self.depth = depth
        #: The registers, by the position at which a block starts.
        self.masks: dict[int, int] = {}
        #: All the registers that decide one anywhere, inside a block too.
        self.registers = 0
        self._deciding: set[int] = set()
        self._written: dict[tuple[int, int], list[tuple[int, int]]] = {}

    def at(self, position: int) -> int:
        """The inputs at the start of a block. One that has not been seen yet may need any."""
        return self.masks.get(position, self.registers)

    def doubtful(self, position: int, known: Registers) -> int:
        """Those for which a later jump may be refused."""
        inputs = numbers_of(self.masks.get(position, 0))
        return sum([1 << register for register in inputs if is_doubtful(known.get(register, UNKNOWN))])

    def learn(self, function: Function, live: int) -> bool:
        """Add what the edges show of a function's first `live` blocks. Returns whether that was anything."""
        former = self.masks.copy(), self.registers
        for index, block in enumerate(function.blocks):
            block.index = index
        solver = Solver(function, self)
        solver.solve_region(function.blocks)
        for block, mask in zip(function.blocks[:live], solver.after, strict=False):
            self.masks[block.start] = (mask or 0) | self.masks.get(block.start, 0)
        return (self.masks, self.registers) != former

    def is_backward(self) -> bool:
        return True

    def initial(self, block: Block) -> int:
        mask = 0
        for successor in block.successors:
            mask |= self.masks.get(successor.start, 0)
        return mask

    def across(self, start: int, end: int, state: int) -> int:
        code = self.code
        mask, last = state, code[end - 1]
        if last.opcode.flow in op.INDIRECT_FLOWS:
            through = last.operand_registers[-1] if last.operand_registers else 0
            mask = mask & ~last.writes | through & -through & r.SCALARS
            end -= 1
        elif mask and self.depth == BRANCHES:
            mask |= last.hidden_reads & r.SCC
        self.registers |= mask
        for position, written in reversed(self._writers(start, end)):
            if written & mask:
                read = read_by(code[position])
                operands = label_inputs(code[position]) or read & ~r.SCC
                mask = mask & ~written | operands | (read & r.SCC if self.depth >= SELECTS else 0)
                self.registers |= mask
                self._deciding.add(position)
        return mask

    def _writers(self, start: int, end: int) -> list[tuple[int, int]]:
        if (start, end) not in self._written:
            writers = [(position, written_by(self.code[position])) for position in range(start, end)]
            self._written[start, end] = [each for each in writers if each[1] not in (0, FOLLOWED)]
        return self._written[start, end]

    def idle(self) -> set[int]:
        """The instructions that have been seen to change no input.

        The masks may be too small, so whatever changes or tests one of `registers` is not among them.
        """
        return {
            position
            for writers in self._written.values()
            for position, written in writers
            if position not in self._deciding and not written & self.registers & ~r.SCC
            if written != r.SCC or not self.code[position].reads & self.registers
        }


class Focus:
    """What a walk heeds, how it tells the states of a block apart, and how much work it has left."""

    def __init__(self, addresses: Addresses, depth: int, size: int, must_succeed: bool) -> None:
        self.copies_blocks = depth == OPERANDS
        self._operands = JumpInputs(addresses.listing, OPERANDS)
        self._inputs = self._operands if self.copies_blocks else JumpInputs(addresses.listing, depth)
        self._addresses = Addresses(addresses.listing)
        self._work_left = _MOST_WORK + _WORK_FOR_EACH * min(size, len(addresses.listing.code))
        #: Whether an earlier walk has understood every jump, so that a refusal makes this one useless.
        self._must_succeed = must_succeed

    def learn(self, function: Function, live: int) -> bool:
        is_new = self._operands.learn(function, live)
        return (not self.copies_blocks and self._inputs.learn(function, live)) or is_new

    def addresses(self) -> Addresses:
        """Those for a new walk."""
        self._work_left -= self._addresses.steps
        inputs = self._inputs
        self._addresses = Addresses(self._addresses.listing, inputs.registers, inputs.depth == BRANCHES)
        self._addresses.idle = inputs.idle()
        return self._addresses

    def may_go_on(self, visited: Block, is_refused: bool) -> bool:
        self._work_left -= 1 + (visited.end - visited.start) // 64
        return self._work_left > self._addresses.steps and not (is_refused and self._must_succeed)

    def kept(self, position: int, known: Registers) -> Registers:
        if self.copies_blocks:
            return _only(known, self._inputs.at(position))
        return kept(known, self._inputs.registers & ~r.SCC | self._inputs.at(position))

    def key(self, position: int, known: Registers) -> object:
        """Equal for the states at the start of a block that are joined."""
        if self.copies_blocks:
            return frozenset(known.items())
        doubtful = self._operands.doubtful(position, known)
        conditions = _only(known, self._inputs.at(position) & ~self._operands.at(position))
        return (doubtful, frozenset(conditions.items())) if doubtful else None


def _only(known: Registers, mask: int) -> Registers:
    return {register: options for register, options in known.items() if mask >> register & 1}
