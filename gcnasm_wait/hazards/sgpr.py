"""Once a VALU has read an SGPR, a later ALU write of it is not safely visible until an ALU wait.

On gfx12.0 that holds for any read, and for the register's whole pair, from then on. On gfx11 in wave64
it holds for a read as a lane mask, and for the next write only, but for all that this writes.
Source: AMDGPUWaitSGPRHazards.cpp and fixVALUMaskWriteHazard in LLVM.

A first analysis finds the *exposed* registers at the start of each block. A second keeps the exposed
registers that have a write pending, from each of the two ALUs. Both join by OR over finite sets. A
reader that needs a wait is taken to have it, and a block's last visit gives its findings. The two are
apart because on gfx12.0 more exposure can mean fewer pending writes, which one solver would not see.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import BitAnalysis, Solver
from gcnasm_wait.hazards.cures import Cures
from gcnasm_wait.hazards.hazard import Reason
from gcnasm_wait.hazards.pairs import Pair, PairAnalysis
from gcnasm_wait.hazards.roles import has_descriptor, lane_mask
from gcnasm_wait.hazards.scan import Scan, last_before, register_name
from gcnasm_wait.ir.function import CALLED, Block

_COVERED: Final = r.SGPRS | r.VCC | r.TTMPS
_NUMBERED: Final = r.SGPRS | r.TTMPS
_EVEN: Final = _COVERED & int("01" * 64, 2)
_ODD: Final = _COVERED & ~_EVEN
_FIRST_PAIR_AND_TTMPS: Final = r.span(0, 2) | r.TTMPS
_LEAVES: Final = op.CALLS | op.RETURNS


class _Exposure(BitAnalysis):
    """Each instruction's effect is worked out once: what it reads, exposes and covers again."""

    def __init__(self, scan: Scan, masks_only: bool) -> None:
        self.masks_only = masks_only
        size = len(scan.code)
        self.reads = [0] * size
        self.exposes = [0] * size
        self.covers = [0] * size
        # So many `ds_nop` in a row push every pair out of the VALU's cache of SGPRs.
        flush, run = 8 if scan.function.decoder.wave64 else 4, 0
        for position, instruction in enumerate(scan.code):
            unit = instruction.opcode.unit
            if unit == op.DS and instruction.opcode.name == "ds_nop":
                run += 1
                if run >= flush and not masks_only:
                    self.covers[position] = _COVERED
            elif unit != op.PSEUDO:
                run = 0
            if unit == op.SMEM and masks_only:
                self.covers[position] = instruction.loads
            elif unit in (op.VALU, op.SALU) and instruction.must_be_ready & _COVERED != 0:
                reads = self.reads[position] = instruction.reads & _COVERED
                if masks_only:
                    self.covers[position] = instruction.writes & _COVERED
                    if "mask-in" in scan.profiles[position].tags:
                        self.exposes[position] = lane_mask(instruction) & _COVERED
                elif unit == op.VALU:
                    self.exposes[position] = reads | (reads & _EVEN) << 1 | (reads & _ODD) >> 1
            if instruction.traits & op.CALLS and not masks_only:
                self.exposes[position] = _COVERED

    def initial(self, block: Block) -> int:
        return _COVERED if block.entry == CALLED and not self.masks_only else 0

    def across(self, start: int, end: int, state: int) -> int:
        for position in range(start, end):
            if self.covers[position] or self.exposes[position]:
                state = self.after(position, state)
        return state

    def after(self, position: int, exposed: int) -> int:
        if self.covers[position]:
            exposed &= ~self.covers[position]
        return exposed | self.exposes[position]


class _Pending(PairAnalysis):
    """The exposed registers with a write pending from the SALU, and from the VALU."""

    def __init__(self, scan: Scan, exposure: _Exposure) -> None:
        self.scan = scan
        self.exposure = exposure
        self.exposed = Solver(scan.function, exposure).solve()
        #: For each block: its readers' positions, and the registers that each ALU has yet to deliver.
        self.found: dict[Block, list[tuple[int, int, int]]] = {}

    def transfer(self, block: Block, state: Pair) -> Pair:
        code, exposure = self.scan.code, self.exposure
        masks_only = exposure.masks_only
        exposed = self.exposed[block.index] or 0
        scalar, vector = state
        found: list[tuple[int, int, int]] = []
        for position in range(block.start, block.end):
            instruction = code[position]
            unit = instruction.opcode.unit
            if scalar != 0 or vector != 0:
                reads = exposure.reads[position]
                # The code on the other side of a call or return cannot know what is pending.
                if instruction.traits & _LEAVES and unit in (op.SALU, op.PSEUDO):
                    reads = _COVERED
                elif reads != 0 and not masks_only:
                    if unit == op.SALU and vector != 0:
                        vector = _after_scalar_read(vector, reads, exposed)
                    reads &= exposed
                late = reads != 0 and (scalar & reads != 0 or vector & reads != 0)
                if late and self.scan.policy.applies(_rule(masks_only), position, "missing-alu-wait"):
                    found.append((position, scalar & reads, vector & reads))
                    scalar, vector = _left(scalar, vector, _fields(scalar & reads, vector & reads))
                elif instruction.traits & op.ALU_WAIT:
                    fields = self.scan.function.decoder.depctr.decode(instruction.value)
                    scalar, vector = _left(scalar, vector, fields)
                elif not masks_only and (unit == op.SMEM or has_descriptor(instruction)):
                    scalar = vector = 0  # To read a descriptor, an instruction waits for every SGPR write.

            # An instruction's own read exposes its write on gfx12.0, but not on gfx11.
            before = exposed
            if exposure.covers[position] or exposure.exposes[position]:
                exposed = exposure.after(position, exposed)
            written = instruction.writes & (before if masks_only else exposed)
            if written != 0:
                if masks_only:
                    written = instruction.writes & _COVERED
                elif written & r.VCC:  # only its last writer counts
                    written |= r.VCC
                    scalar, vector = scalar & _NUMBERED, vector & _NUMBERED
                if unit == op.SALU:
                    scalar |= written
                else:
                    vector |= written
        self.found[block] = found
        return scalar, vector


def _after_scalar_read(vector: int, reads: int, exposed: int) -> int:
    """The SALU waits for the VALU's writes by itself. LLVM relies on that for exposed registers.

    It gives every ttmp the number of s0, so that it relies on it for those too.
    """
    if exposed & _FIRST_PAIR_AND_TTMPS:
        exposed |= _FIRST_PAIR_AND_TTMPS
    if reads & exposed & _NUMBERED:
        vector &= r.VCC
    return vector & _NUMBERED if reads & exposed & r.VCC else vector


def _fields(scalar: int, vector: int) -> dict[str, int]:
    pending = (("sa_sdst", scalar), ("va_sdst", vector & _NUMBERED), ("va_vcc", vector & r.VCC))
    return {name: 0 for name, registers in pending if registers}


def _left(scalar: int, vector: int, fields: dict[str, int]) -> Pair:
    """What is still pending behind an ALU wait."""
    if fields.get("va_sdst") == 0:
        vector &= r.VCC
    if fields.get("va_vcc") == 0:
        vector &= _NUMBERED
    return 0 if fields.get("sa_sdst") == 0 else scalar, vector


def cure_sgpr_reads(scan: Scan, cures: Cures, masks_only: bool) -> None:
    analysis = _Pending(scan, _Exposure(scan, masks_only))
    Solver(scan.function, analysis).solve()
    for block, found in analysis.found.items():
        for position, scalar, vector in found:
            reason = _explain(scan, block, position, scalar, vector, masks_only)
            cures.wait(block, position, _fields(scalar, vector), reason)


def _explain(scan: Scan, block: Block, position: int, scalar: int, vector: int, masks_only: bool) -> Reason:
    code = scan.code
    registers, unit = (scalar, op.SALU) if scalar else (vector, op.VALU)

    def writes(at: int) -> bool:
        return code[at].opcode.unit == unit and code[at].writes & registers != 0

    producer = last_before(block, position, writes)
    if producer >= 0:
        registers &= code[producer].writes
    register = register_name(scan.function, position, registers)
    use = "leaves the function while" if code[position].traits & _LEAVES else f"reads {register} while"
    write = f"{'a SALU' if scalar else 'a VALU'} write of {register if 'leaves' in use else 'it'}"
    earlier = "read it as a lane mask" if masks_only else "may have read its pair"
    subject = "control" if code[position].opcode.unit == op.PSEUDO else code[position].opcode.name
    message = f"{subject} {use} {write} may be unfinished, and a VALU {earlier} before"
    return Reason(_rule(masks_only), producer, message, f"{register} is written here")


def _rule(masks_only: bool) -> str:
    return "mask-write-then-read" if masks_only else "sgpr-write-then-read"
