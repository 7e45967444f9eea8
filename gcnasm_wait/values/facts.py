"""What is known of the scalar registers on one path.

Each register holds a term (see `terms`), and each branch on the path has narrowed the range of some terms.
The facts stand for every assignment of numbers to the unknowns under which each term is in its range.
So forgetting a range, or giving a register a new unknown, only ever admits more runs, which is safe.
"""

from itertools import product
from typing import Final

from gcnasm_wait.values import ranges, terms
from gcnasm_wait.values.integers import Operation, Row
from gcnasm_wait.values.ranges import ANY, MASK, NONZERO, ZERO, Range
from gcnasm_wait.values.terms import AND, CHOICE, OFFSET, OR, ORDER, UNKNOWN, WITHIN, XOR, Term, Value

#: Unknowns below this are named after the register that holds them at the start of the block.
FIRST_ANONYMOUS: Final = 1000
_FIRST_FRESH: Final = 100_000
#: A larger formula is replaced by a new unknown with the same range.
_LARGEST_TERM: Final = 16
#: The values of a test: bit 1 of the index says that it may fail, and bit 0 that it may hold.
_TRUTHS: Final = [ranges.listed(each) for each in ([], [1], [0], [0, 1])]


class Facts:
    """A working state. A register that is absent holds the unknown of its own number."""

    def __init__(self, registers: dict[int, Value], narrowed: dict[Term, Range]) -> None:
        self.registers = registers
        self.narrowed = narrowed
        self._next_name = _FIRST_FRESH

    def copy(self) -> "Facts":
        twin = Facts(self.registers.copy(), self.narrowed.copy())
        twin._next_name = self._next_name
        return twin

    def read(self, register: int) -> Value:
        value = self.registers.get(register)
        return self.settled(terms.unknown(register) if value is None else value)

    def write(self, register: int, value: Value) -> None:
        too_large = terms.size(value) > _LARGEST_TERM
        self.registers[register] = self.fresh(self.range_of(value)) if too_large else value

    def fresh(self, values: Range = ANY) -> Term:
        """An unknown that nothing else holds."""
        self._next_name += 1
        term = terms.unknown(self._next_name)
        if values != ANY:
            self.narrowed[term] = values
        return term

    def settled(self, value: Value) -> Value:
        """The value with every part that can be only one number replaced by that number."""
        if isinstance(value, int) or not self.narrowed:
            return value
        only = ranges.single(self.range_of(value))
        if only >= 0:
            return only
        # A term with a range of its own must stay as it is, or the range would no longer be found.
        return value if not value.parts or value in self.narrowed else terms.rebuilt(value, self.settled)

    def range_of(self, value: Value) -> Range:
        if isinstance(value, int):
            return ranges.exactly(value)
        known = self.narrowed.get(value, ANY)
        if value.kind == UNKNOWN:
            return known
        implied = self._from_parts(value)
        return implied if known is ANY else ranges.intersection(known, implied)

    def _from_parts(self, term: Term) -> Range:
        kind, first = term.kind, self.range_of(term.parts[0])
        if kind == OFFSET:
            return ranges.shifted(first, term.number)
        if kind == WITHIN:
            may_fail = bool(ranges.intersection(first, ranges.complement(term.values)).bounds)
            return _TRUTHS[2 * may_fail + bool(ranges.intersection(first, term.values).bounds)]
        parts = [first, *[self.range_of(part) for part in term.parts[1:]]]
        last = parts[-1]
        if not all(part.bounds for part in parts):
            return ranges.EMPTY
        if kind == CHOICE:
            chosen = parts[1] if first != ZERO else ranges.EMPTY
            return ranges.union(chosen, last if ranges.has(first, 0) else ranges.EMPTY)
        if kind == ORDER:
            mirror = self.narrowed.get(Term(ORDER, term.parts[::-1]), ANY)
            possible = (
                ranges.least(first) < ranges.most(last),
                bool(ranges.intersection(first, last).bounds),
                ranges.most(first) > ranges.least(last),
            )
            return ranges.listed(
                [n for n in range(3) if possible[n] and ranges.has(mirror, terms.GREATER - n)]
            )
        return _bitwise_range(kind, first, last) if term.row is None else _computed_range(term.row, parts)

    def narrow(self, value: Value, allowed: Range) -> bool:
        """Take the value to be among those allowed. Returns False if no run can have it so."""
        now = self.range_of(value)
        wanted = ranges.intersection(now, allowed)
        if isinstance(value, int) or wanted == now or not wanted.bounds:
            return bool(wanted.bounds)
        kind, parts = value.kind, value.parts
        if kind == WITHIN:
            return self.narrow(parts[0], ranges.complement(value.values) if wanted == ZERO else value.values)
        if kind == OFFSET:
            if wanted.zeros & ~now.zeros or wanted.ones & ~now.ones:  # bits do not survive a shift
                self.narrowed[value] = wanted
            return self.narrow(parts[0], ranges.shifted(wanted, -value.number))
        if kind == CHOICE:
            for arm, other, test in (1, 2, NONZERO), (2, 1, ZERO):
                if not ranges.intersection(self.range_of(parts[other]), wanted).bounds:
                    return self.narrow(parts[0], test) and self.narrow(parts[arm], wanted)
        self.narrowed[value] = wanted
        if kind not in (AND, OR, XOR):
            return True
        return all(
            self.narrow(one, _operand_bits(kind, wanted, self.range_of(other)))
            for one, other in (parts, parts[::-1])
        )


def _bitwise_range(kind: str, left: Range, right: Range) -> Range:
    if kind == AND:
        bits = ranges.with_bits(left.zeros | right.zeros, left.ones & right.ones)
        return ranges.intersection(bits, ranges.between(0, min(ranges.most(left), ranges.most(right))))
    if kind == OR:
        bits = ranges.with_bits(left.zeros & right.zeros, left.ones | right.ones)
        return ranges.intersection(bits, ranges.between(max(ranges.least(left), ranges.least(right)), MASK))
    same = left.zeros & right.zeros | left.ones & right.ones
    return ranges.with_bits(same, left.zeros & right.ones | left.ones & right.zeros)


def _operand_bits(kind: str, result: Range, other: Range) -> Range:
    """What the result of a bitwise operation, and one operand, show of the other operand."""
    if kind == AND:
        return ranges.with_bits(result.zeros & other.ones, result.ones)
    if kind == OR:
        return ranges.with_bits(result.zeros, result.ones & other.zeros)
    return _bitwise_range(XOR, result, other)


def _computed_range(row: Row, parts: list[Range]) -> Range:
    choices = [ranges.few(part) or [] for part in parts]
    if all(choices) and len(choices) <= 2:
        return ranges.listed([row.compute(*arguments) for arguments in product(*choices)])
    lows, highs = [ranges.least(part) for part in parts], [ranges.most(part) for part in parts]
    operation = row.operation
    if len(parts) != 2 or (row.signed and operation is not Operation.ADD and max(highs) >= ranges.SIGN):
        return ANY
    if operation is Operation.ADD:
        return ranges.between(sum(lows), sum(highs))
    if operation is Operation.SUB:
        return ranges.between(lows[0] - highs[1], highs[0] - lows[1])
    if operation is Operation.MULTIPLY:
        return ranges.between(lows[0] * lows[1], highs[0] * highs[1])
    if operation in (Operation.MIN, Operation.MAX):
        return ranges.between(row.compute(*lows), row.compute(*highs))
    if operation is Operation.SHIFT_RIGHT:
        return ranges.between(
            *([lows[0] >> highs[1], highs[0] >> lows[1]] if highs[1] < 32 else [0, highs[0]])
        )
    if operation is Operation.SHIFT_LEFT and highs[1] < 32:
        aligned = ranges.with_bits((1 << lows[1]) - 1, 0)
        return ranges.intersection(aligned, ranges.between(lows[0] << lows[1], highs[0] << highs[1]))
    return ANY
