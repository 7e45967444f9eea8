"""What a turn says of the registers, in the author's names.

A test is traced back for as long as one instruction alone can have written it. So the branch here is taken
"when s[sgprCount] is less than 3":

    s_cmp_lt_u32 s[sgprCount], 3
    s_cselect_b64 s[2:3], -1, 0
    s_and_b64 vcc, exec, s[2:3]
    s_cbranch_vccnz tail

Each condition follows from its turn. Those on one value are joined: "is not 0" and "is at most 1" is "is 1".
"""

from bisect import bisect_right
from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.flow.loops import is_cyclic
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.operands import Constant, Operand, Register
from gcnasm_wait.values import ranges
from gcnasm_wait.values.followed import test_of
from gcnasm_wait.values.integers import Operation, Row, arguments, constant_argument, row_of
from gcnasm_wait.values.ranges import LIMIT, MASK, NONZERO, SIGN, ZERO, Range
from gcnasm_wait.values.scalars import Scalars
from gcnasm_wait.values.turns import Turn, Turns, turns_of

_WORDS: Final = {
    "==": "",
    "!=": "not ",
    "<": "less than ",
    "<=": "at most ",
    ">": "greater than ",
    ">=": "at least ",
}
_OPPOSITE: Final = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MIRRORED: Final = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
#: How many instructions a test is traced through, and how many blocks are searched for a writer.
_DEEPEST: Final = 8
_FURTHEST: Final = 400
# Among writers, these stand for the function's entry and for whatever lies too far back.
_ENTRY: Final = -1
_UNKNOWN: Final = -2


class Condition(NamedTuple):
    """`words` hold of `registers` as they are ahead of `position`."""

    position: int
    registers: int
    words: str
    #: If it bounds one register: that register's name, and its values.
    name: str = ""
    values: Range = ranges.ANY
    is_signed: bool = False


class Told(NamedTuple):
    """What is said of a turn. `position` is its branch, unless the registers have changed by then."""

    turn: Turn
    position: int
    words: str


class Conditions:
    """For a function with its own graph, in which every loop is still one. `conditions_of` makes one."""

    def __init__(self, function: Function, turns: Turns) -> None:
        self.function = function
        self.turns = turns
        self.scalars = Scalars(function)
        #: The indices of the blocks that may run more than once.
        self.repeated: set[int] = set()
        self._in_block: dict[int, list[tuple[int, int]]] = {}
        self._writers: dict[tuple[int, int], frozenset[int]] = {}
        self._told: dict[Turn, Condition | None] = {}

    def told(self, turns: list[Turn]) -> list[Told]:
        """The conditions of some turns, without any that the others imply."""
        kept: list[tuple[Turn, Condition]] = []
        for turn in turns:
            condition = self._of_turn(turn)
            if condition is None or any(condition.words == other.words for _, other in kept):
                continue
            for entry in list(kept):
                joined = self._joined(entry[1], condition)
                if joined is entry[1]:
                    break
                if joined is not None:
                    kept.remove(entry)
                    condition = joined
            else:
                kept.append((turn, condition))
        return [Told(turn, self._place(turn, condition), condition.words) for turn, condition in kept]

    def _of_turn(self, turn: Turn) -> Condition | None:
        if turn not in self._told:
            registers, if_zero = test_of(self.function.code[turn.position])
            is_set = turn.is_taken != if_zero
            name = r.name_of(registers) if registers else ""
            self._told[turn] = self._nonzero(turn.position, registers, name, is_set, 0) if name else None
        return self._told[turn]

    def _place(self, turn: Turn, condition: Condition) -> int:
        first, last, registers = condition.position, turn.position, condition.registers
        block = self.turns.holders(last)[0]
        if not block.start <= first <= last:
            return last if self._origin(first, registers) == self._origin(last, registers) != () else first
        is_changed = any(first <= at < last and each & registers for at, each in self._written(block.index))
        is_changed |= any(each.writes & registers for each in self.function.code[first:last])
        return first if is_changed else last

    def _joined(self, first: Condition, second: Condition) -> Condition | None:
        """One condition that says what two do, if they bound the same value and there is a short one."""
        if not first.name or not second.name:
            return None
        origin = self._origin(first.position, first.registers)
        if not origin or origin != self._origin(second.position, second.registers):
            return None
        both = ranges.intersection(first.values, second.values)
        if both in (first.values, second.values):
            return first if both == first.values else second
        is_signed = first.is_signed or second.is_signed
        words = _bounded(both, is_signed)
        joined = second._replace(words=f"{second.name} is {words}", values=both, is_signed=is_signed)
        return joined if words else None

    def _origin(self, position: int, registers: int) -> tuple[object, ...]:
        """Equal for two reads only if they get the same value. Empty if a loop may change it."""
        for _ in range(_DEEPEST):
            writers = self._writers_of(position, registers)
            if _UNKNOWN in writers or registers & r.VECTORS:
                return ()
            for at in writers - {_ENTRY}:
                holders = self.turns.holders(at)
                if len(holders) > 1 or holders[0].index in self.repeated:
                    return ()
            at = self._only_writer(position, registers)
            row, sources = self._row(at)
            if row is None or row.operation is not Operation.MOVE or not isinstance(sources[0], Register):
                break
            position, registers = at, sources[0].mask
        return registers, self._writers_of(position, registers)

    def _written(self, index: int) -> list[tuple[int, int]]:
        if index not in self._in_block:
            self._in_block[index] = self.scalars.writers(self.function.blocks[index])
        return self._in_block[index]

    def _writers_of(self, position: int, registers: int) -> frozenset[int]:
        """The positions that may be the last to write any of some scalar registers."""
        if (position, registers) not in self._writers:
            found: set[int] = set()
            walk, visits = Walk(self.turns.holders(position), position, 0), 0
            while walk.advance():
                written = self._written(walk.block.index)
                number = bisect_right(written, (walk.end, 0)) - 1
                while number >= 0 and not written[number][1] & registers:
                    number -= 1
                    self.turns.spend(number % 16 == 15)
                visits += 1
                if number >= 0:
                    found.add(written[number][0])
                elif visits > _FURTHEST or not self.turns.spend(1):
                    found.add(_UNKNOWN)
                else:
                    found.update([_ENTRY] if walk.block.entry else [])
                    walk.go_on(0)
            self._writers[position, registers] = frozenset(found)
        return self._writers[position, registers]

    def _only_writer(self, position: int, registers: int) -> int:
        """The one instruction that gives just these registers their value, or a negative number."""
        writers = self._writers_of(position, registers)
        at = min(writers) if len(writers) == 1 else _UNKNOWN
        if at >= 0:
            instruction = self.function.code[at]
            results = (instruction.writes & r.EXEC, instruction.writes & r.SCC, instruction.writes & r.VCC)
            if (
                registers not in results
                and registers not in instruction.operand_registers[: instruction.first_source]
            ):
                return _UNKNOWN
        return at

    def _row(self, position: int) -> tuple[Row | None, list[Operand | None]]:
        """What an instruction computes, and from which operands. A hidden one is None."""
        if position < 0:
            return None, []
        instruction = self.function.code[position]
        row = row_of(instruction.opcode.name, self.function.decoder.target)
        fed = None if row is None else arguments(row, instruction.operands.positional)
        if row is None or fed is None or instruction.operands.modifiers:
            return None, []
        sources = [each if isinstance(each, Register | Constant) else None for each in fed]
        if row.has_short_constant or row.operation is not Operation.COMPARE:
            return row, list(sources)
        return (row, list(sources)) if None not in sources else (None, [])

    def _nonzero(
        self, position: int, registers: int, name: str, is_set: bool, depth: int
    ) -> Condition | None:
        """What follows if some bit of the registers is set ahead of a position, or if none is."""
        at = self._only_writer(position, registers) if depth < _DEEPEST else _UNKNOWN
        found = None if at < 0 else self._outcome(at, registers, is_set, depth + 1)
        if found is not None or registers == r.SCC:
            return found
        if registers & r.EXEC:
            return Condition(position, registers, f"{'some' if is_set else 'no'} lane is active")
        words = f"{name} is {'not ' * is_set}0"
        return Condition(position, registers, words, name, NONZERO if is_set else ZERO)

    def _outcome(self, at: int, registers: int, is_set: bool, depth: int) -> Condition | None:
        """The same, for what one instruction writes."""
        instruction = self.function.code[at]
        row, sources = self._row(at)
        if instruction.opcode.name.startswith("v_cmp"):
            return self._in_lanes(at, is_set)
        if row is None or instruction.opcode.unit != op.SALU:
            return None
        first, last = sources[0], sources[-1]
        if row.operation is Operation.COMPARE:
            return self._compared(
                at, row, row.relation if is_set else _OPPOSITE[row.relation], sources, depth
            )
        if row.operation is Operation.BIT_TEST and isinstance(first, Register) and last is not None:
            return _bit(at, first, last, row.sources[0], is_set == (row.relation == "!="))
        if row.operation is Operation.SELECT:
            return self._selected(at, NONZERO if is_set else ZERO, depth)
        if row.operation is Operation.MOVE and isinstance(first, Register):
            return self._nonzero(at, first.mask, first.text, is_set, depth)
        if registers == r.SCC and not row.flags_nonzero:
            is_borrow = row.operation is Operation.SUB and not row.signed
            return self._compared(at, row, "<" if is_set else ">=", sources, depth) if is_borrow else None
        found = None
        if row.operation in (Operation.AND, Operation.ANDN2):
            found = self._masked(at, row, sources, is_set, depth)
        elif row.operation is Operation.SAVE_EXEC and row.combines is Operation.AND:
            mask = first or last
            if registers & (r.EXEC | r.SCC) and isinstance(mask, Register):
                found = self._active(at, mask, False, is_set, depth)
        result = instruction.operands.positional[0]
        if found is None and registers == r.SCC and isinstance(result, Register):
            if row.operation is not Operation.SAVE_EXEC and at + 1 < self.turns.holders(at)[0].end:
                return self._nonzero(at + 1, result.mask, result.text, is_set, _DEEPEST)
        return found

    def _compared(
        self, at: int, row: Row, relation: str, sources: list[Operand | None], depth: int
    ) -> Condition | None:
        left, right, index = sources[0], sources[1], 1
        if isinstance(left, Constant):
            left, right, index, relation = right, left, 0, _MIRRORED[relation]
        if not isinstance(left, Register) or right is None:
            return None
        sign = " (signed)" if row.signed and relation not in ("==", "!=") else ""
        value = constant_argument(row, index, right) if isinstance(right, Constant) else None
        if value is None or row.sources[0] != 32 or left.mask & r.VECTORS:
            registers = left.mask | (right.mask if isinstance(right, Register) else 0)
            return Condition(at, registers, f"{left.text} is {_WORDS[relation]}{right.text}{sign}")
        values = ranges.related(relation, value, row.signed)
        flag = self._selected(self._only_writer(at, left.mask), values, depth) if depth < _DEEPEST else None
        number = _number(value, row.signed or right.text.startswith("-"))
        words = _WORDS[relation] + (
            number if right.text.lstrip("-")[0].isdigit() else f"{right.text} ({number})"
        )
        words = (
            _bounded(values, row.signed) if relation != "==" and ranges.single(values) >= 0 else words + sign
        )
        return flag or Condition(at, left.mask, f"{left.text} is {words}", left.text, values, bool(sign))

    def _selected(self, at: int, values: Range, depth: int) -> Condition | None:
        """What follows if an `s_cselect` of two constants gives one of some values."""
        arms = self._arms(at)
        if not arms or ranges.has(values, arms[0] & MASK) == ranges.has(values, arms[1] & MASK):
            return None
        return self._nonzero(at, r.SCC, "", ranges.has(values, arms[0] & MASK), depth + 1)

    def _arms(self, at: int) -> list[int]:
        row, sources = self._row(at)
        arms = [each.value for each in sources[:2] if isinstance(each, Constant) and abs(each.value) < LIMIT]
        is_select = row is not None and row.operation is Operation.SELECT and len(arms) == 2
        return arms if is_select and self.function.code[at].opcode.unit == op.SALU else []

    def _masked(
        self, at: int, row: Row, sources: list[Operand | None], is_set: bool, depth: int
    ) -> Condition | None:
        """For `s_and` and `s_andn2`."""
        lanes, is_inverted = (
            r.EXEC if self.function.decoder.wave64 else r.EXEC_LO,
            row.operation is Operation.ANDN2,
        )
        for index in (1,) if is_inverted else (1, 0):
            one, other = sources[1 - index], sources[index]
            if not isinstance(one, Register):
                continue
            if one.mask == lanes and isinstance(other, Register):
                return self._active(at, other, is_inverted, is_set, depth)
            bits = constant_argument(row, index, other) if isinstance(other, Constant) else None
            if bits is not None and other is not None and not is_inverted:
                if bits.bit_count() == 1:
                    bit = bits.bit_length() - 1
                    return _bit(at, one, Constant(str(bit), bit), row.width, is_set)
                return Condition(at, one.mask, f"{one.text} & {other.text} is {'not ' * is_set}0")
        return None

    def _active(self, at: int, mask: Register, is_inverted: bool, is_set: bool, depth: int) -> Condition:
        """What follows if some active lane has its bit of a mask set (clear, if inverted), or none has."""
        writer = self._only_writer(at, mask.mask)
        if sorted(self._arms(writer)) == [-1, 0]:
            found = self._selected(writer, NONZERO if is_set != is_inverted else ZERO, depth)
            if found is not None:
                if is_set or self._writers_of(at, r.EXEC) == {_ENTRY}:
                    return found
                return Condition(found.position, found.registers, f"{found.words}, or no lane is active")
        elif writer >= 0 and self.function.code[writer].opcode.name.startswith("v_cmp") and not is_inverted:
            block = self.turns.holders(at)[0]
            changes = [each for to, each in self._written(block.index) if writer <= to < at and each & r.EXEC]
            if block.start <= writer < at and not changes:
                return self._in_lanes(writer, is_set)
        state = "clear" if is_inverted else "set"
        return Condition(at, mask.mask | r.EXEC, f"{mask.text} is {state} in {_lanes(is_set)}")

    def _in_lanes(self, at: int, is_set: bool) -> Condition:
        """For a vector compare, which clears the bits of the lanes that are not active."""
        instruction = self.function.code[at]
        row, sources = self._row(at)
        found = None
        if row is not None and row.operation is Operation.COMPARE:
            found = self._compared(at, row, row.relation, sources, _DEEPEST)
        words = f"'{instruction.text}' holds" if found is None else found.words
        return Condition(at, instruction.reads | r.EXEC, f"{words} in {_lanes(is_set)}")


def conditions_of(function: Function) -> Conditions:
    conditions = Conditions(function, turns_of(function))
    for region in function.regions:
        if is_cyclic(region):
            conditions.repeated.update([block.index for block in region])
    return conditions


def _lanes(is_set: bool) -> str:
    return "some active lane" if is_set else "no active lane"


def _bit(at: int, register: Register, which: Operand, width: int, is_set: bool) -> Condition:
    state = "set" if is_set else "clear"
    if not isinstance(which, Constant):
        other = which.mask if isinstance(which, Register) else 0
        return Condition(at, register.mask | other, f"bit {which.text} of {register.text} is {state}")
    bit = which.value % width
    words = f"bit {bit} of {register.text} is {state}"
    if width != 32:
        return Condition(at, register.mask, words)
    values = ranges.with_bits(0, 1 << bit) if is_set else ranges.with_bits(1 << bit, 0)
    return Condition(at, register.mask, words, register.text, values)


def _number(value: int, is_signed: bool) -> str:
    number = value - LIMIT if is_signed and value >= SIGN else value
    return str(number) if abs(number) <= 0xFFFF else f"{number:#x}"


def _bounded(values: Range, is_signed: bool) -> str:
    """Words for just these values, if they are one or two or an interval."""
    few = ranges.few(values) or []
    if 0 < len(few) <= 2:
        return " or ".join([_number(value, is_signed) for value in few])
    start = SIGN if is_signed else 0
    bounds = ranges.shifted(Range(values.bounds), start).bounds
    if len(bounds) != 2:
        return ""
    first, last = bounds[0] + start & MASK, bounds[1] - 1 + start & MASK
    if ranges.between(first, first + bounds[1] - 1 - bounds[0]) != values:
        return ""
    low, high, sign = _number(first, is_signed), _number(last, is_signed), " (signed)" * is_signed
    if bounds[1] == LIMIT:
        return f"at least {low}{sign}"
    return f"from {low} to {high}" if bounds[0] else f"at most {high}{sign}"
