"""Find the `flat_` accesses whose address comes from a kernel argument, and so is global.

The host has no address in LDS to pass, and the apertures are told by the high half of an address. So only
high halves are followed: one is `_POINTER` if it is that of an argument plus or minus offsets, and `_OFFSET`
if it is that of a 32-bit number, widened, multiplied or scaled. Any other value has no kind, and an address
that is not a `_POINTER` on every path and in every active lane stays generic.

A VGPR has its kind only in the lanes that were on when it was written. So for exec, and for each lane mask
in SGPRs, the state lists the VGPRs whose kinds hold in all of its lanes:

    v_mov_b32 v3, s3                  ; v3 holds under exec
    s_and_saveexec_b64 s[4:5], vcc    ; and now under s[4:5] too
    v_mov_b32 v5, s3                  ; v5 holds under exec only
    s_or_b64 exec, exec, s[4:5]       ; a union keeps what both had: v3, but not v5

Paths join by keeping what they agree on. The state only shrinks, so the analysis ends.
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import LAUNCHED, Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.ir.operands import Constant, Keyword, Operand, Register
from gcnasm_wait.values.integers import Input, Operation, Row, arguments, row_of
from gcnasm_wait.values.lane_masks import LaneMasks
from gcnasm_wait.values.rows import is_plain

# Kinds. One from 0 up is the low half of the address of that byte of the arguments.
_NONE: Final = -1
_POINTER: Final = -2
_OFFSET: Final = -3
#: The high half of the address of the arguments, which lie in global memory themselves.
_SEGMENT: Final = -4

#: As a high half, a larger constant could lead from global memory to an aperture.
_SMALL: Final = 0x100
_LONGEST_SCALE: Final = 16
_SCALAR_LOADS: Final = ("s_load_dword", "s_load_b")
_CARRYING: Final = {"addc": Operation.ADD, "subb": Operation.SUB, "subbrev": Operation.SUB}
_NO_POINTERS: Final = ("hidden_shared_base", "hidden_private_base", "dynamic_shared_pointer")


def assume_global(function: Function) -> None:
    """Have each flat access that is shown to be global count as such."""
    kernel, code = function.kernel, function.code
    if kernel is None or kernel.name != function.name or "kernarg_segment_ptr" not in kernel.entry_sgprs:
        return
    # Under `s_setvskip`, vector writes may be skipped.
    if not function.decoder.assumed.generic_flat or any(each.opcode.name == "s_setvskip" for each in code):
        return
    origins = _Origins(function, kernel, set())
    found = origins.global_accesses()
    if found and (excluded := {each for each in origins.offsets if not _may_be_pointer(kernel, each)}):
        found = _Origins(function, kernel, excluded).global_accesses()
    for position in found:
        code[position] = function.decoder.as_global(code[position])
        function.traits |= op.ASSUMED_GLOBAL


def _may_be_pointer(kernel: Kernel, offset: int) -> bool:
    """Whether the metadata allows that this dword of the arguments is the high half of a global address."""
    argument = kernel.metadata.argument_at(offset)
    return argument is None or (
        argument.size >= 8
        and argument.kind not in _NO_POINTERS
        and argument.address_space not in ("local", "private", "region")
    )


class _State(NamedTuple):
    #: By a register's number.
    kinds: dict[int, int]
    #: As in `LaneMasks.holding`.
    holding: dict[int, int]


class _Origins(Analysis[_State]):
    def __init__(self, function: Function, kernel: Kernel, excluded: set[int]) -> None:
        self.function = function
        self.kernel = kernel
        #: The dwords of the arguments that are not to be taken for high halves, and those that have been.
        self.excluded = excluded
        self.offsets: set[int] = set()
        self._verdicts: dict[tuple[int, int], bool] = {}
        self._rows: dict[str, Row | None] = {}
        self._kinds: dict[int, int] = {}
        #: The registers that have a kind, as a set.
        self._known = 0
        self._masks = LaneMasks(function.decoder.wave64)

    def global_accesses(self) -> set[int]:
        if sum([bool(block.entry) for block in self.function.blocks]) > 1:
            return set()  # Kernels that share code may have their arguments in different registers.
        Solver(self.function, self).solve()
        generic = {position for (position, _), is_global in self._verdicts.items() if not is_global}
        return {position for position, _ in self._verdicts} - generic

    def initial(self, block: Block) -> _State:
        kinds: dict[int, int] = {}
        if block.entry == LAUNCHED:
            low, high = self.kernel.entry_sgprs["kernarg_segment_ptr"][:2]
            kinds = {number: self._argument(offset) for number, offset in self.kernel.preloaded.items()}
            kinds.update({low: 0, high: _SEGMENT})
        return _State({n: kind for n, kind in kinds.items() if kind != _NONE}, self._masks.at_entry())

    def join(self, old: _State, new: _State) -> _State:
        kinds = {number: kind for number, kind in old.kinds.items() if new.kinds.get(number) == kind}
        return _State(kinds, LaneMasks.joined(old.holding, new.holding))

    def along(self, block: Block, following: Block, state: _State) -> _State:
        calls = block.end > block.start and self.function.code[block.end - 1].opcode.flow in op.CALL_FLOWS
        return _State({}, self._masks.at_entry()) if calls and following is block.fall_through else state

    def transfer(self, block: Block, state: _State) -> _State:
        self._kinds, self._masks.holding = state.kinds.copy(), state.holding.copy()
        self._known = sum([1 << number for number in state.kinds])
        code = self.function.code
        for position in range(block.start, block.end):
            instruction = code[position]
            if instruction.traits & op.FLAT:
                self._verdicts[position, block.index] = self._is_global(instruction)
            if instruction.traits & (op.CALLS | op.TRAP):
                self._kinds, self._known, self._masks.holding = {}, 0, self._masks.at_entry()
            elif instruction.writes or instruction.loads:
                self._step(instruction)
        return _State(self._kinds, self._masks.holding)

    def _is_global(self, access: Instruction) -> bool:
        """On gfx1250 the address may be a pair of SGPRs, with a 32-bit offset in a VGPR."""
        event, fields = access.event, access.operand_registers
        if event is None or len(event.queues) != 2 or len(fields) <= event.returns:
            return False
        address = fields[-1] if fields[-1] & r.SCALARS else fields[int(event.returns)]
        return self._kinds_of(address, 2)[1] in (_POINTER, _SEGMENT)

    def _step(self, instruction: Instruction) -> None:
        written = r.whole(instruction.loads | instruction.writes) if instruction.loads else instruction.writes
        row = self._row(instruction.opcode.name)
        results = self._loaded(instruction) if instruction.loads else self._results(instruction, row)
        if written & r.SCALARS:
            self._masks.step(instruction, row)
        for number, kind in results.items():
            if number >= r.VGPR_BASE:
                self._masks.write(1 << number, self._kinds.get(number) == kind)
        stale = written & self._known
        self._known ^= stale
        while stale:
            del self._kinds[r.lowest(stale)]
            stale &= stale - 1
        for number, kind in results.items():
            self._kinds[number] = kind
            self._known |= 1 << number

    def _row(self, name: str) -> Row | None:
        if name not in self._rows:
            self._rows[name] = row_of(name, self.function.decoder.target)
        return self._rows[name]

    def _argument(self, offset: int) -> int:
        if offset % 8 != 4 or offset in self.excluded:
            return _NONE
        self.offsets.add(offset)
        return _POINTER

    def _loaded(self, load: Instruction) -> dict[int, int]:
        if not load.opcode.name.startswith(_SCALAR_LOADS) or len(load.operand_registers) < 2:
            return {}
        first, high = self._kinds_of(load.operand_registers[1], 2)
        if first < 0 or high != _SEGMENT:
            return {}
        offset = load.operands.number("offset")
        for operand in load.operands.positional[2:]:
            if isinstance(operand, Constant):
                first += operand.value
            elif not isinstance(operand, Keyword) or operand.text != "null":
                return {}
        if offset is None or first + offset < 0 or load.loads & ~r.SGPRS & ~r.VCC:
            return {}
        kinds = [self._argument(first + offset + 4 * n) for n in range(load.loads.bit_count())]
        return _placed(load.loads, kinds)

    def _results(self, instruction: Instruction, row: Row | None) -> dict[int, int]:
        name = instruction.opcode.name
        if instruction.traits & op.DUAL:
            pair, results = instruction.operands, {}
            if pair.second is not None and not pair.modifiers and not pair.second[1].modifiers:
                for half, operands in (name, pair), pair.second:
                    results.update(self._computed(half, self._row(half), operands.positional))
            return results
        if name == "v_pk_mov_b32" and instruction.operands.modifiers == {"op_sel": (0, 1)}:
            last = instruction.operand_registers[-1]
            return _placed(instruction.writes, [_NONE, self._kinds_of(last, 2)[1]])
        if row is None and name != "v_lshl_add_u64":
            return {}
        # Of all that reads no register with a kind, only what widens a number can give one.
        if not instruction.must_be_ready & self._known and not _may_widen(name, row):
            return {}
        if instruction.opcode.unit == op.VALU and not is_plain(instruction):
            return {}
        return self._computed(name, row, instruction.operands.positional)

    def _computed(self, name: str, row: Row | None, operands: tuple[Operand, ...]) -> dict[int, int]:
        result = operands[0] if operands else None
        if not isinstance(result, Register) or not result.mask & (r.SGPRS | r.VCC | r.VECTORS):
            return {}
        if name == "v_lshl_add_u64" and len(operands) == 4:
            scaled = _scaled(self._halves(operands[1], 2)[1], operands[2])
            return _placed(result.mask, [_NONE, _sum(scaled, self._halves(operands[3], 2)[1])])
        fed = None if row is None else arguments(row, operands)
        if row is None or fed is None or row.width < 32 or Input.EXEC in row.inputs:
            return {}
        sources: list[Operand | Input] = [result if each is Input.OLD else each for each in fed]
        given = [
            self._halves(each, 1 + (bits == 64)) for each, bits in zip(sources, row.sources, strict=True)
        ]
        return _placed(result.mask, _outcome(name, row, sources, given))

    def _halves(self, operand: Operand | Input, count: int) -> list[int]:
        if isinstance(operand, Register) and not operand.is_modified:
            return self._kinds_of(operand.mask, count)
        if not isinstance(operand, Constant):
            return [_NONE] * count
        high = operand.value >> 32 if count == 2 else (operand.value + (1 << 31)) % (1 << 32) - (1 << 31)
        return [_NONE, _OFFSET if abs(high) <= _SMALL else _NONE][-count:]

    def _kinds_of(self, registers: int, count: int) -> list[int]:
        """Under an unknown bank or index, an operand stands for more registers than it has."""
        if not registers & self._known or registers != r.span(r.lowest(registers), count):
            return [_NONE] * count
        first = r.lowest(registers)
        holding = self._masks.active() if first >= r.VGPR_BASE else registers
        return [self._kinds.get(n, _NONE) if holding >> n & 1 else _NONE for n in range(first, first + count)]


def _placed(registers: int, kinds: list[int]) -> dict[int, int]:
    first = r.lowest(registers)
    if registers != r.span(first, len(kinds)):
        return {}
    return {number: kind for number, kind in enumerate(kinds, first) if kind != _NONE}


def _may_widen(name: str, row: Row | None) -> bool:
    if row is None or row.operation is Operation.MOVE or row.operation is Operation.SELECT:
        return True
    return (
        (row.operation is Operation.SHIFT_RIGHT and row.signed)
        or row.width == 64
        or ("_mul_hi_" in name or _carrying(name) is not None)
    )


def _carrying(name: str) -> Operation | None:
    """What the high half of a 64-bit addition or subtraction does, apart from its carry."""
    stem = name.split("_")[1]
    if "_co_ci_" in name:
        return Operation.ADD if stem == "add" else Operation.SUB
    return _CARRYING.get(stem)


def _outcome(name: str, row: Row, sources: list[Operand | Input], given: list[list[int]]) -> list[int]:
    """The kinds of a result's halves, from those of the arguments."""
    operation = row.operation
    if operation is Operation.MOVE:
        return given[0]
    if operation is Operation.SELECT:
        return [a if a == b else _NONE for a, b in zip(given[0], given[1], strict=True)]
    if operation is Operation.OTHER:
        operation = _carrying(name) or operation
    amount = sources[-1].value if isinstance(sources[-1], Constant) else -1
    first, high = given[0], _NONE
    if operation is Operation.ADD:
        if first[0] >= 0 and 0 <= amount < 1 << 20 and len(sources) == 2:  # further into the arguments
            return [first[0] + amount, *first[1:]]
        high = _sum(first[-1], given[1][-1])
    elif operation is Operation.SUB:
        high = _sum(first[-1], _OFFSET) if given[1][-1] == _OFFSET else _NONE
    elif operation is Operation.SHIFT_LEFT and row.width == 64:
        high = _scaled(first[1], sources[1])
    elif operation is Operation.SHIFT_RIGHT:
        is_sign = row.signed and amount == 31 if row.width == 32 else 16 <= amount < 64
        high = _OFFSET if is_sign or (row.width == 64 and first[1] == _OFFSET) else _NONE
    elif "_mul_hi_" in name:
        high = _OFFSET
    elif row.sources == (32, 32, 64):  # a product of two words, plus a 64-bit number
        high = _sum(_OFFSET, given[2][1])
    return [_NONE, high] if row.width == 64 else [high]


def _sum(first: int, second: int) -> int:
    """Of two arguments that are added, one is a 64-bit offset."""
    kinds = {first, second}
    if kinds == {_SEGMENT, _OFFSET}:
        return _SEGMENT
    return _NONE if kinds - {_POINTER, _OFFSET} else _POINTER if _POINTER in kinds else _OFFSET


def _scaled(kind: int, amount: Operand | Input) -> int:
    """An argument that is scaled was an index, and no pointer."""
    if not isinstance(amount, Constant) or not 0 <= amount.value <= _LONGEST_SCALE:
        return _NONE
    return kind if not amount.value else _OFFSET if kind in (_POINTER, _OFFSET) else _NONE
