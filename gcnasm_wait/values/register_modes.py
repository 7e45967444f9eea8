"""Settle which registers each instruction really names, where that depends on its surroundings.

Banks and indexing are modes that flow along the edges. Where paths disagree, an operand stands for
every register that it could mean. Halves are told apart only in functions that load or hold one.
"""

from typing import Final

from gcnasm_wait.encodings import counters, events, modes
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.modes import PLAIN, Mode
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Register

_INDEXED: Final = op.INDEXED_SOURCE | op.INDEXED_RESULT
_ANY_VALUE: Final = 0xFFFFFFFF
#: How far back the bound on an index is looked for, in instructions and in steps of arithmetic.
_INDEX_DISTANCE: Final = 200
_INDEX_STEPS: Final = 5


def resolve_registers(function: Function) -> None:
    decoder = function.decoder
    if function.traits & (op.INDEX_ON | _INDEXED | (op.SET_BANKS | op.SET_HWREG if decoder.banked else 0)):
        analysis = _Modes(function)
        Solver(function, analysis).solve()
        starts = {block.start for block in function.blocks}
        for position, mode in analysis.modes.items():
            instruction = function.code[position]
            indexed = instruction.traits & _INDEXED
            if indexed or mode.indexed:
                reach = _largest_value(function, starts, position, r.M0)
                mode = Mode(mode.banks, mode.indexed, min(reach, PLAIN.reach))
            if mode != PLAIN and (indexed or (instruction.must_be_ready | instruction.loads) & r.VECTORS):
                instruction = decoder.under(instruction, function.index(position), mode)
                if mode.indexed and instruction.opcode.unit == op.VALU:
                    instruction = instruction.replace(traits=instruction.traits | op.INDEXED_SOURCE)
                function.code[position] = instruction
    if function.traits & (op.LOW_HALF | op.HIGH_HALF) and decoder.target.has(Feature.TRUE16):
        _separate_halves(function)
    if function.traits & op.READS_VCCZ and decoder.target.has(Feature.SMEM_SPOILS_VCCZ):
        _wait_ahead_of_vccz_moves(function)


def _largest_value(
    function: Function, starts: set[int], position: int, register: int, steps: int = _INDEX_STEPS
) -> int:
    """A bound on a scalar register at a position, from what its own block computes."""
    for _ in range(_INDEX_DISTANCE if steps else 0):
        if position in starts:
            break
        position -= 1
        writer = function.code[position]
        name = writer.opcode.name
        if writer.opcode.flow != op.NEXT:
            break
        if not (writer.writes | writer.loads) & register:
            continue
        if name in ("s_set_gpr_idx_on", "s_set_gpr_idx_idx"):  # the index is their first operand
            return _largest_operand(function, starts, position, 0, steps - 1)
        if name not in modes.INDEX_BOUNDS or len(writer.operand_registers) not in (2, 3):
            break
        sources = [_largest_operand(function, starts, position, n, steps - 1) for n in (1, -1)]
        return min(modes.INDEX_BOUNDS[name](sources[0], sources[1]), _ANY_VALUE)
    return _ANY_VALUE


def _largest_operand(function: Function, starts: set[int], position: int, index: int, steps: int) -> int:
    operands = function.code[position].operands.positional
    operand = operands[index] if operands else None
    if isinstance(operand, Register) and operand.mask.bit_count() == 1 and operand.mask & (r.SGPRS | r.M0):
        return _largest_value(function, starts, position, operand.mask, steps)
    return operand.value if isinstance(operand, Constant) and 0 <= operand.value <= _ANY_VALUE else _ANY_VALUE


def _wait_ahead_of_vccz_moves(function: Function) -> None:
    """`s_mov_b64 vcc, vcc` mends vccz for the branch after it, but only once no load can spoil it again."""
    code = function.code
    for block in function.blocks:
        position = block.end - 2
        if position >= block.start and code[position + 1].traits & op.READS_VCCZ:
            move = code[position]
            if move.opcode.name == "s_mov_b64" and move.operand_registers == (r.VCC, r.VCC):
                code[position] = move.replace(must_be_ready=move.must_be_ready | r.VCCZ)


class _Modes(Analysis[Mode]):
    def __init__(self, function: Function) -> None:
        self.function = function
        self.modes: dict[int, Mode] = {}

    def initial(self, block: Block) -> Mode:
        return PLAIN

    def join(self, old: Mode, new: Mode) -> Mode:
        return Mode(old.banks | new.banks, old.indexed | new.indexed)

    def across(self, start: int, end: int, state: Mode) -> Mode:
        for position in range(start, end):
            seen = self.modes.get(position)
            self.modes[position] = state if seen is None else self.join(seen, state)
            state = self._after(position, state)
        return state

    def _after(self, position: int, mode: Mode) -> Mode:
        instruction = self.function.code[position]
        traits = instruction.traits
        if traits & op.CALLS:
            return PLAIN
        if traits & op.SET_BANKS:
            return Mode(modes.banks_of(instruction.value), mode.indexed)
        if traits & op.SET_HWREG and self.function.decoder.banked:
            banks = modes.banks_after_setreg(instruction.value, not instruction.reads)
            return mode if banks is None else Mode(banks, mode.indexed)
        if traits & op.INDEX_ON:
            return Mode(mode.banks, _indexed_slots(instruction))
        return Mode(mode.banks, 0) if traits & op.INDEX_OFF else mode


def _indexed_slots(instruction: Instruction) -> int:
    """A bit for each operand that `s_set_gpr_idx_on` or `s_set_gpr_idx_mode` indexes; all four if unknown."""
    for operand in instruction.operands.positional[-1:]:
        if isinstance(operand, Constant):
            return operand.value & 15
        if operand.text.startswith("gpr_idx"):
            return sum(
                1 << n for n, name in enumerate(("SRC0", "SRC1", "SRC2", "DST")) if name in operand.text
            )
    return 15


def _separate_halves(function: Function) -> None:
    """A memory instruction may use one half of a VGPR while a load of the other is pending.

    A 16-bit load then leaves only its half pending, and all other uses touch both halves. An ALU
    instruction always does, since the load disturbs the whole register as it lands.
    """
    replays = bool(function.decoder.counters.largest[counters.X])
    code = function.code
    halved = 0
    for instruction in code:
        if _half_shift(instruction):
            halved |= instruction.war_registers if replays else instruction.loads
    halved &= r.VECTORS
    if not halved:
        return
    for position, instruction in enumerate(code):
        if instruction.must_be_ready & halved or instruction.loads & halved:
            code[position] = _with_halves(instruction, replays)


def _half_shift(instruction: Instruction) -> int:
    if instruction.traits & op.HIGH_HALF:
        return r.HIGH_HALF_SHIFT
    return r.LOW_HALF_SHIFT if instruction.traits & op.LOW_HALF else 0


def _both(registers: int) -> int:
    vectors = registers & r.VECTORS
    return registers | vectors << r.LOW_HALF_SHIFT | vectors << r.HIGH_HALF_SHIFT


def _with_halves(instruction: Instruction, replays: bool) -> Instruction:
    """`replays` is true on gfx12.5, whose loads write whole registers but whose stores hold halves."""
    must_be_ready, waw_registers = _both(instruction.must_be_ready), _both(instruction.waw_registers)
    writes, loads, war_registers = instruction.writes, instruction.loads, instruction.war_registers
    shift, event, fields = _half_shift(instruction), instruction.event, instruction.operand_registers
    if replays and writes & r.VECTORS:
        written = _written_half_shift(instruction)
        writes = writes | (writes & r.VECTORS) << written if written else _both(writes)
    if shift and event is not None and not event.returns:
        index = events.data_operand(instruction.opcode.name, False)
        data = sum(fields[index : index + 1]) & r.VECTORS
        if sum(bool(field & data) for field in fields) == 1:
            must_be_ready = _both(instruction.must_be_ready & ~data) | data | data << shift
            war_registers = war_registers & ~data | (war_registers & data) << shift
    elif shift and event is not None and not replays and loads.bit_count() == 1:
        loads <<= shift
        waw_registers = instruction.waw_registers | loads
    return instruction.replace(
        must_be_ready=must_be_ready,
        writes=writes,
        loads=loads,
        waw_registers=waw_registers,
        war_registers=war_registers,
    )


def _written_half_shift(instruction: Instruction) -> int:
    result = instruction.operands.positional[0] if "." in instruction.operand_text else None
    if not isinstance(result, Register) or not result.half:
        return 0
    return r.HIGH_HALF_SHIFT if result.half == "h" else r.LOW_HALF_SHIFT
