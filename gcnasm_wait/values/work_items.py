"""What `v_readfirstlane` can give, where it reads a value made from constants and the work-item id.

    v_and_b32 v0, 0x3ff, v0
    v_lshrrev_b32 v3, 6, v0
    v_readfirstlane_b32 s7, v3    ; the wave's number: at most 15, or 3 in a work-group of 256

The state gives some VGPRs a range that holds in every active lane. It is given up once exec may have
changed, since a lane that was off at the write, or lane 0 if all are off, could then be the one that is read.
A range that grows round a loop is dropped, so the analysis ends.
"""

from itertools import product
from math import prod
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.flow.solver import Analysis, replay
from gcnasm_wait.ir.function import LAUNCHED, Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Operand, Register
from gcnasm_wait.values import ranges, terms
from gcnasm_wait.values.facts import Facts
from gcnasm_wait.values.integers import Input, Operation, Row, arguments, constant_argument, row_of
from gcnasm_wait.values.ranges import ANY, Range
from gcnasm_wait.values.rows import is_plain

FIRST_LANE: Final = "v_readfirstlane_b32"
#: By a register's number. Exec is among them for as long as it is as at the launch.
Known = dict[int, Range]
#: The size of a work-group along x, y and z, if the user gives it.
Sides = tuple[int, ...] | None

_EXEC: Final = r.lowest(r.EXEC)
_LARGEST_GROUP: Final = 1024
#: These may change exec, or which register a name means.
_ENDS_ALL: Final = op.CALLS | op.TRAP | op.INDEX_ON | op.INDEXED_RESULT | op.SET_BANKS
_BITWISE: Final = {Operation.AND: terms.AND, Operation.OR: terms.OR, Operation.XOR: terms.XOR}


def first_lanes(function: Function, positions: list[int], workgroup_size: Sides) -> dict[int, Range]:
    """The results of the `v_readfirstlane` at each of some positions."""
    found: dict[int, Range] = {}
    lanes = _Lanes(function, max(positions), _first_vgpr(function, workgroup_size))
    for _, position, known in replay(function, lanes, positions):
        values = _range_of(known, function.code[position].operands.positional[-1])
        found[position] = ranges.union(found.get(position, values), values)
    return found


class _Lanes(Analysis[Known]):
    def __init__(self, function: Function, last: int, first_vgpr: Range) -> None:
        self.function = function
        self.last = last
        self.first_vgpr = first_vgpr

    def initial(self, block: Block) -> Known:
        if block.entry != LAUNCHED or block.start or not self._writes_lanes():
            return {}
        return {_EXEC: ANY, r.VGPR_BASE: self.first_vgpr}

    def _writes_lanes(self) -> bool:
        return all(each.opcode.name != "s_setvskip" for each in self.function.code)

    def join(self, old: Known, new: Known) -> Known:
        return {number: ranges.union(values, new[number]) for number, values in old.items() if number in new}

    def widen(self, block: Block, old: Known, joined: Known) -> Known:
        return {number: values for number, values in joined.items() if values == old[number]}

    def along(self, block: Block, following: Block, state: Known) -> Known:
        calls = block.end > block.start and self.function.code[block.end - 1].opcode.flow in op.CALL_FLOWS
        return {} if calls or following.start > self.last else state

    def across(self, start: int, end: int, state: Known) -> Known:
        if not state:
            return state
        known, code = state.copy(), self.function.code
        ends_all = _ENDS_ALL | (op.SET_HWREG if self.function.decoder.banked else 0)
        for position in range(start, end):
            instruction = code[position]
            written = instruction.writes | instruction.loads
            if written & r.EXEC or instruction.traits & ends_all or position > self.last:
                return {}
            if written & r.VECTORS:
                values = self._result(known, instruction)
                for number in [each for each in known if written >> each & 1]:
                    del known[number]
                if values != ANY:
                    known[r.lowest(written & r.VECTORS)] = values
        return known

    def _result(self, known: Known, instruction: Instruction) -> Range:
        if instruction.opcode.unit != op.VALU or (instruction.writes & r.VECTORS).bit_count() != 1:
            return ANY
        row = row_of(instruction.opcode.name, self.function.decoder.target)
        if row is None or row.width != 32 or 64 in row.sources or 16 in row.sources:
            return ANY
        fed = arguments(row, instruction.operands.positional)
        if fed is None or not is_plain(instruction):
            return ANY
        parts: list[Range] = []
        for index, source in enumerate(fed):
            if row.sources[index] < 32:  # a lane's number, or its bit of a mask
                parts.append(ranges.between(0, (1 << row.sources[index]) - 1))
            elif isinstance(source, Constant):
                value = constant_argument(row, index, source)
                parts.append(ANY if value is None else ranges.exactly(value))
            else:
                parts.append(ANY if isinstance(source, Input) else _range_of(known, source))
        if instruction.opcode.name == "v_bfe_u32" and min(map(ranges.single, parts[1:])) >= 0:
            return _field(parts[0], ranges.single(parts[1]) & 31, ranges.single(parts[2]) & 31)
        return _computed(row, parts)


def _first_vgpr(function: Function, given: Sides) -> Range:
    """v0 is the id along x. Where the ids are packed, that is only its low ten bits."""
    kernel, sides, most = function.kernel, given, None
    if kernel is not None and kernel.name == function.name:
        sides, most = given or kernel.metadata.required_workgroup_size, kernel.metadata.max_workgroup_size
    elif not given:
        return ANY
    size = sides[0] if sides else most or _LARGEST_GROUP
    size = size if 0 < size < _LARGEST_GROUP else _LARGEST_GROUP
    if not function.decoder.target.has(Feature.PACKED_IDS) or (sides and prod(sides) == sides[0]):
        return ranges.between(0, size - 1)
    unused = _LARGEST_GROUP - (1 << (size - 1).bit_length())
    return ranges.with_bits(unused, 0)


def _range_of(known: Known, operand: Operand) -> Range:
    is_vgpr = isinstance(operand, Register) and operand.mask & r.VECTORS and operand.mask.bit_count() == 1
    return known.get(r.lowest(operand.mask), ANY) if is_vgpr and isinstance(operand, Register) else ANY


def _field(values: Range, first: int, count: int) -> Range:
    bits = (1 << count) - 1
    return ranges.with_bits(values.zeros >> first | ranges.MASK & ~bits, values.ones >> first & bits)


def _computed(row: Row, parts: list[Range]) -> Range:
    if row.operation is Operation.MOVE:
        return parts[0]
    choices = [ranges.few(part) or [] for part in parts]
    if 0 < prod([len(each) for each in choices]) <= 256:
        return ranges.listed([row.compute(*values) for values in product(*choices)])
    facts = Facts({}, {})
    values: list[terms.Value] = [facts.fresh(part) for part in parts]
    if row.operation in _BITWISE:
        return facts.range_of(terms.bitwise(_BITWISE[row.operation], values[0], values[1]))
    return facts.range_of(terms.computed(row, values))
