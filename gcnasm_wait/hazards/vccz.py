"""Up to gfx9, `s_cbranch_vccz` tests a bit of its own, which can fall out of step with vcc.

A write of one half of vcc does not update it. On gfx6 and gfx7, a scalar load that finishes can also
corrupt it. A write of all of vcc, with no such load in flight, puts it right. Source:
SIInsertWaitcnts.cpp in LLVM.

The state is two flags, joined by OR: the bit may be stale; a scalar load may be in flight. The wait
for that load is the counter analysis's to demand, so here a branch always has it.
"""

from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.flow.solver import BitAnalysis, Solver
from gcnasm_wait.hazards.hazard import Hazard, Reason
from gcnasm_wait.hazards.scan import idle_before, last_before
from gcnasm_wait.ir.function import BEFORE, Block, Edit, Function
from gcnasm_wait.ir.instruction import Instruction

_STALE: Final = 1
_LOADING: Final = 2


class _Vccz(BitAnalysis):
    def __init__(self, function: Function) -> None:
        self.function = function
        self.loads_corrupt = function.decoder.target.has(Feature.SMEM_SPOILS_VCCZ)
        self.found: dict[int, Block] = {}

    def spoils(self, instruction: Instruction) -> bool:
        if self.loads_corrupt and instruction.opcode.unit == op.SMEM:
            return True
        written = (instruction.loads or instruction.writes) & r.VCC
        return written != 0 and written != r.VCC

    def transfer(self, block: Block, state: int) -> int:
        code = self.function.code
        for position in range(block.start, block.end):
            instruction = code[position]
            if instruction.traits & op.READS_VCCZ:
                if state & _STALE and not self._is_restored(block, position):
                    self.found[position] = block
                state = 0
            elif instruction.traits & op.CALLS:
                state = 0
            elif self.spoils(instruction):
                loading = self.loads_corrupt and instruction.opcode.unit == op.SMEM
                state |= _STALE | _LOADING if loading else _STALE
            elif state & _LOADING:
                if instruction.counts is not None and instruction.counts.get(q.LDS) == 0:
                    state = _STALE
            elif state and (instruction.loads or instruction.writes) & r.VCC:
                state = 0
        return state

    def _is_restored(self, block: Block, position: int) -> bool:
        at = idle_before(self.function, block, position).stop
        if at < block.start:
            return False
        move = self.function.code[at]
        return move.opcode.name == "s_mov_b64" and move.operand_registers == (r.VCC, r.VCC)


def stale_vccz(function: Function) -> list[Hazard]:
    analysis = _Vccz(function)
    if not any(analysis.spoils(instruction) for instruction in function.code):
        return []
    Solver(function, analysis).solve()
    return [_hazard(analysis, block, position) for position, block in sorted(analysis.found.items())]


def _hazard(analysis: _Vccz, block: Block, position: int) -> Hazard:
    function = analysis.function

    def spoils(at: int) -> bool:
        return analysis.spoils(function.code[at])

    producer = last_before(block, position, spoils)
    loaded = analysis.loads_corrupt and (producer < 0 or function.code[producer].opcode.unit == op.SMEM)
    cause = "a scalar load can corrupt it" if loaded else "a write of one half of vcc does not update it"
    move = function.decoder.make("s_mov_b64", "vcc, vcc")
    reason = Reason(
        "smem-then-vccz" if loaded else "half-vcc-then-vccz",
        producer,
        f"{function.code[position].opcode.name} tests a vccz bit that may be stale: {cause}",
        "the scalar load is here" if loaded else "half of vcc is written here",
    )
    return Hazard(position, "hazard", reason, (Edit(position, BEFORE, (move,)),))
