"""Settle which registers each instruction really names, where that depends on its surroundings.

Banks and indexing are modes that flow along the edges. Where paths disagree, an operand stands for
every register that it could mean. Halves are told apart only in functions that load or hold one.
"""

from typing import Final

from gcnasm_wait.encodings import counters, events, modes
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.modes import ALL_SLOTS, PLAIN, Mode
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Register

_INDEXED: Final = op.INDEXED_SOURCE | op.INDEXED_RESULT
INDEXING: Final = op.INDEX_ON | _INDEXED


def resolve_registers(function: Function, workgroup_size: tuple[int, ...] | None = None) -> None:
    """`workgroup_size` overrides the metadata. It bounds an index that comes from a work-item id."""
    decoder = function.decoder
    if function.traits & (INDEXING | (op.SET_BANKS | op.SET_HWREG if decoder.banked else 0)):
        _apply_modes(function, workgroup_size)
    if function.traits & (op.LOW_HALF | op.HIGH_HALF) and decoder.target.has(Feature.TRUE16):
        _separate_halves(function)
    if function.traits & op.READS_VCCZ and decoder.target.has(Feature.SMEM_SPOILS_VCCZ):
        _wait_ahead_of_vccz_moves(function)


def _apply_modes(function: Function, workgroup_size: tuple[int, ...] | None) -> None:
    analysis, code = _Modes(function), function.code
    Solver(function, analysis).solve()
    uses = {
        position
        for position, mode in analysis.modes.items()
        if code[position].traits & _INDEXED or (mode.indexed and code[position].opcode.unit == op.VALU)
    }
    indices: dict[int, int] = {}
    if uses:
        from gcnasm_wait.values.indices import possible_indices

        indices = possible_indices(function, uses, workgroup_size)
    for position, mode in analysis.modes.items():
        instruction = code[position]
        if position in indices:
            mode = mode._replace(indices=indices[position])
        if mode != PLAIN and (
            position in uses or (instruction.must_be_ready | instruction.loads) & r.VECTORS
        ):
            instruction = function.decoder.under(instruction, function.index(position), mode)
            if mode.indexed and instruction.opcode.unit == op.VALU:
                instruction = instruction.replace(traits=instruction.traits | op.INDEXED_SOURCE)
            code[position] = instruction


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
        return Mode(old.banks | new.banks, old.indexed | new.indexed, old.unindexed | new.unindexed)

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
            return mode._replace(banks=modes.banks_of(instruction.value))
        if traits & op.SET_HWREG and self.function.decoder.banked:
            banks = modes.banks_after_setreg(instruction.value, not instruction.reads)
            return mode if banks is None else mode._replace(banks=banks)
        if traits & op.INDEX_ON:
            slots = _indexed_slots(instruction)
            may_be_off = instruction.opcode.name == "s_set_gpr_idx_mode" and mode.unindexed == ALL_SLOTS
            if slots is None or may_be_off:
                return Mode(mode.banks, ALL_SLOTS if slots is None else slots)
            return Mode(mode.banks, slots, ALL_SLOTS & ~slots)
        if traits & op.INDEX_OFF:
            return Mode(mode.banks, 0)
        if mode.indexed and instruction.opcode.name != "s_set_gpr_idx_idx":
            if instruction.writes & r.M0 or traits & op.SET_HWREG:  # The slots are in m0, the switch in MODE.
                return Mode(mode.banks, mode.indexed)
        return mode


def _indexed_slots(instruction: Instruction) -> int | None:
    """A bit for each operand that `s_set_gpr_idx_on` or `s_set_gpr_idx_mode` indexes, if that is known."""
    for operand in instruction.operands.positional[-1:]:
        if isinstance(operand, Constant):
            return operand.value & 15
        if operand.text.startswith("gpr_idx"):
            return sum(
                1 << n for n, name in enumerate(("SRC0", "SRC1", "SRC2", "DST")) if name in operand.text
            )
    return None


def _separate_halves(function: Function) -> None:
    """A memory instruction may use one half of a VGPR while a load of the other is pending.

    A 16-bit load then leaves only its half pending, and all other uses touch both halves. An ALU
    instruction always does, since the load disturbs the whole register as it lands.
    """
    replays = bool(function.decoder.counters.largest[counters.X])
    code = function.code
    halved = 0
    for instruction in code:
        if instruction.traits & (op.LOW_HALF | op.HIGH_HALF):
            halved |= instruction.war_registers if replays else instruction.loads
    halved &= r.VECTORS
    if not halved:
        return
    for position, instruction in enumerate(code):
        if instruction.must_be_ready & halved or (instruction.loads and instruction.loads & halved):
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
