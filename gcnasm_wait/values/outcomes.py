"""What a scalar instruction computes, on terms.

A 64-bit value is its two halves. Whatever an instruction writes and no row explains gets a new unknown.
"""

from functools import lru_cache
from typing import Final, NamedTuple

from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant
from gcnasm_wait.values import ranges, terms
from gcnasm_wait.values.facts import Facts
from gcnasm_wait.values.followed import (
    FOLLOWED,
    Numbers,
    followed_row,
    numbers_of,
    register_numbers,
    words_in,
    written_by,
)
from gcnasm_wait.values.integers import Input, Operation, Row, arguments, constant_argument
from gcnasm_wait.values.ranges import MASK, SIGN
from gcnasm_wait.values.terms import AND, OR, XOR, Value

_SCC: Final = r.lowest(r.SCC)
#: A write to any other, such as a trap temporary, may be ignored outside a trap handler.
_WRITABLE: Final = r.SGPRS | r.VCC | r.M0 | r.EXEC | r.SCC
#: For each bitwise operation: its term, and what the second operand is first XORed with.
_BITWISE: Final = {
    Operation.AND: (AND, 0),
    Operation.OR: (OR, 0),
    Operation.XOR: (XOR, 0),
    Operation.ANDN2: (AND, MASK),
    Operation.ORN2: (OR, MASK),
}

#: A value of 32 or 64 bits, low half first.
Halves = list[Value]


class Effect(NamedTuple):
    """What an instruction does to the followed registers."""

    written: int
    #: None if all that it writes is unknown.
    row: Row | None = None
    result: Numbers = ()
    #: For each argument: its registers, or else its constant halves. Both are empty if it is unknown.
    sources: tuple[tuple[Numbers, Numbers], ...] = ()
    clears_scc: bool = False


@lru_cache(4096)
def effect_of(instruction: Instruction) -> Effect:
    written, row = written_by(instruction), followed_row(instruction)
    operands = () if row is None else instruction.operands.positional
    fed = None if row is None else arguments(row, operands)
    if row is None or fed is None:
        return Effect(written)
    result = register_numbers(operands[0], row.width) if row.width else ()
    sources: list[tuple[Numbers, Numbers]] = []
    for index, source in enumerate(fed):
        bits = row.sources[index]
        if isinstance(source, Input):
            hidden = numbers_of(r.EXEC if source is Input.EXEC else r.SCC)[: words_in(bits)]
            sources.append((result if source is Input.OLD else hidden, ()))
        elif isinstance(source, Constant):
            sources.append(((), _constant_halves(row, index, source, bool(instruction.symbol_values))))
        else:
            sources.append((register_numbers(source, bits), ()))
    return Effect(written, row, result, tuple(sources))


def apply(effect: Effect, facts: Facts) -> None:
    if effect.written == FOLLOWED:
        facts.registers.clear()
        facts.narrowed.clear()
        return
    results: dict[int, Value] = {} if effect.row is None else _results(facts, effect.row, effect)
    if effect.clears_scc:
        results[_SCC] = 0
    for number in numbers_of(effect.written):
        is_known = number in results and bool(_WRITABLE >> number & 1)
        facts.write(number, results[number] if is_known else facts.fresh())


def _constant_halves(row: Row, index: int, constant: Constant, is_symbolic: bool) -> Numbers:
    """Empty if in doubt. A symbol that is set further down becomes a 32-bit literal, even if it is -1."""
    value, words = constant_argument(row, index, constant), words_in(row.sources[index])
    if value is None or (value >> 32 and is_symbolic):
        return ()
    return (value & MASK, value >> 32)[:words]


def any_bit(halves: Halves) -> Value:
    """A value that is zero only if all of these are."""
    return halves[0] if len(halves) == 1 else terms.bitwise(OR, halves[0], halves[1])


def _results(facts: Facts, row: Row, effect: Effect) -> dict[int, Value]:
    given: list[Halves] = []
    for index, (numbers, constants) in enumerate(effect.sources):
        bits = row.sources[index]
        halves: Halves = [facts.read(number) for number in numbers] or list(constants)
        halves = halves or [facts.fresh() for _ in range(words_in(bits))]
        given.append([terms.is_set(halves[0])] if bits == 1 else halves)
    result, flag = _constant_outcome(row, given) or _outcome(row, given)
    if row.flags_nonzero and result:
        flag = terms.is_set(any_bit(result))
    results = {} if flag is None else {_SCC: flag}
    saved = given[row.inputs.index(Input.EXEC)] if row.operation is Operation.SAVE_EXEC else result
    for index in range(min(len(effect.result), len(saved))):
        results[effect.result[index]] = saved[index]
    if row.sets_exec():
        if not set(effect.result).isdisjoint(numbers_of(r.EXEC)):
            return {}  # the guides do not say which of the two writes of exec wins
        results.update(zip(numbers_of(r.EXEC), result, strict=False))
    return results


def _constant_outcome(row: Row, given: list[Halves]) -> tuple[Halves, Value | None] | None:
    numbers = [0] * len(given)
    for index, halves in enumerate(given):
        for half in reversed(halves):
            if not isinstance(half, int):
                return None
            numbers[index] = numbers[index] << 32 | half
    result = row.compute(*numbers)
    halves = [result & MASK, result >> 32]
    return halves[: words_in(row.width)], None if row.flag is None else int(row.flag(*numbers))


def _outcome(row: Row, given: list[Halves]) -> tuple[Halves, Value | None]:
    """The result, which is empty if it is unknown, and SCC, which is then None."""
    operation = row.combines if row.sets_exec() else row.operation
    first, last = given[0], given[-1]
    if operation is Operation.MOVE:
        return first, None
    if operation is Operation.SELECT:
        return [terms.choice(last[0], a, b) for a, b in zip(first, given[1], strict=True)], None
    if operation is Operation.NOT:
        return [terms.bitwise(XOR, half, MASK) for half in first], None
    if operation is Operation.COMPARE:
        if len(first) == 1:
            return [], terms.compared(row.relation, first[0], last[0], row.signed)
        differing = [terms.bitwise(XOR, a, b) for a, b in zip(first, last, strict=True)]
        return [], terms.compared(row.relation, any_bit(differing), 0, False)  # these test equality only
    if operation in _BITWISE:
        kind, inverted = _BITWISE[operation]
        halves = zip(first, last, strict=True)
        return [terms.bitwise(kind, a, terms.bitwise(XOR, b, inverted)) for a, b in halves], None
    if operation is Operation.BIT_TEST:
        if not isinstance(last[0], int):
            return [], None
        half, bit = divmod(last[0] % row.sources[0], 32)
        return [], terms.compared(row.relation, terms.bitwise(AND, first[half], 1 << bit), 0, False)
    if row.width != 32 or any(len(halves) == 2 for halves in given):
        return [], None
    return _word_outcome(row, [halves[0] for halves in given])


def _word_outcome(row: Row, values: list[Value]) -> tuple[Halves, Value | None]:
    left, right = values[0], values[-1]
    if row.operation is Operation.ADD and isinstance(left, int):
        left, right = right, left
    result = terms.computed(row, values)
    if row.operation is Operation.SUB and not row.signed:
        borrow = terms.compared("<", left, right, False)
        return [terms.plus(left, -right) if isinstance(right, int) else result], borrow
    if row.operation not in (Operation.ADD, Operation.SUB) or not isinstance(right, int):
        return [result], None
    step = right - ranges.LIMIT if row.signed and right >= SIGN else right
    step = step if row.operation is Operation.ADD else -step
    lowest = -SIGN if row.signed else 0
    fitting = ranges.between(lowest + max(-step, 0), lowest + MASK - max(step, 0))
    return [terms.plus(left, step)], terms.within(left, ranges.complement(fitting))
