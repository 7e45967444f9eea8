"""A scalar value as a formula over unknowns, so that equal computations give equal values.

After these three instructions `s12` holds the same term as `s8` did, and `s11` is a choice between 1 and
0 on a test of that term. So whatever a branch later shows of one of them, it shows of all three.

    s_mov_b32 s12, s8
    s_cmp_lt_u32 s12, 3
    s_cselect_b32 s11, 1, 0

The functions here build terms in their simplest form. They know nothing of any path: see `facts`.
"""

from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings import registers as r
from gcnasm_wait.values import ranges
from gcnasm_wait.values.ranges import MASK, NONZERO, SIGN, Range
from gcnasm_wait.values.rows import Row

# The kinds of term.
UNKNOWN: Final = "unknown"  # `number` names it
OFFSET: Final = "offset"  # its one part plus `number`
WITHIN: Final = "within"  # 1 if its one part is in `values`, else 0
ORDER: Final = "order"  # LESS, EQUAL or GREATER, as its two parts compare without sign
CHOICE: Final = "choice"  # the second part if the first is not 0, else the third
AND: Final = "and"
OR: Final = "or"
XOR: Final = "xor"
COMPUTED: Final = "computed"  # what `row` makes of the parts

LESS: Final = 0
EQUAL: Final = 1
GREATER: Final = 2


class Term:
    __slots__ = ("digest", "kind", "number", "parts", "row", "size", "values")

    def __init__(
        self,
        kind: str,
        parts: "tuple[int | Term, ...]" = (),
        number: int = 0,
        values: Range = ranges.ANY,
        row: Row | None = None,
    ) -> None:
        self.kind: Final = kind
        self.parts: Final = parts
        self.number: Final = number
        self.values: Final = values
        self.row: Final = row
        count, digest = 1, number + len(kind) + int(values.digest & MASK)
        for part in parts:
            count, digest = count + size(part), hashed(digest, part)
        self.size: Final[int] = count
        self.digest: Final[int] = digest

    def __hash__(self) -> int:
        return self.digest

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Term) or self.digest != other.digest or self.number != other.number:
            return False
        is_alike = self.kind == other.kind and self.row is other.row and self.values == other.values
        return is_alike and self.parts == other.parts


#: A constant is an unsigned 32-bit integer.
Value = int | Term

#: Compiled code multiplies numbers of up to 30 bits without making an object.
_SHORT: Final = (1 << 30) - 1
_SCRAMBLE: Final = 0x2545F491
_OF_REGISTERS: Final = [Term(UNKNOWN, (), number) for number in range(r.SCC.bit_length())]


def size(value: Value) -> int:
    return 0 if isinstance(value, int) else value.size


def hashed(word: int, value: Value) -> int:
    word = (word & _SHORT) * _SCRAMBLE + (value if isinstance(value, int) else value.digest)
    return ((word ^ word >> 30) & _SHORT) * _SCRAMBLE >> 16


def unknown(name: int) -> Term:
    return _OF_REGISTERS[name] if name < len(_OF_REGISTERS) else Term(UNKNOWN, (), name)


def base_of(value: Value) -> tuple[Value, int]:
    """The value without its constant offset, and that offset."""
    if isinstance(value, int):
        return 0, value
    return (value.parts[0], value.number) if value.kind == OFFSET else (value, 0)


def plus(value: Value, offset: int) -> Value:
    base, own = base_of(value)
    total = own + offset & MASK
    if isinstance(base, int):
        return total
    return Term(OFFSET, (base,), total) if total else base


def within(value: Value, values: Range) -> Value:
    """A test. `values` must be exact without its bits, so that the test has an exact opposite."""
    if isinstance(value, int):
        return int(ranges.has(values, value))
    if not values.bounds or values == ranges.ANY:
        return int(bool(values.bounds))
    if value.kind == OFFSET:
        return within(value.parts[0], ranges.shifted(values, -value.number))
    if value.kind == WITHIN:
        return choice(value, within(1, values), within(0, values))
    if value.kind == CHOICE:
        return choice(value.parts[0], within(value.parts[1], values), within(value.parts[2], values))
    return Term(WITHIN, (value,), 0, values)


def compared(relation: str, left: Value, right: Value, signed: bool) -> Value:
    """The test `left relation right`, where the relation is written as in C."""
    if isinstance(right, int):
        return within(left, ranges.related(relation, right, signed))
    if isinstance(left, int):
        return compared(relation.translate({ord("<"): ">", ord(">"): "<"}), right, left, signed)
    if relation in ("==", "!="):
        if base_of(left)[0] == base_of(right)[0]:
            return int((left == right) == (relation == "=="))
    elif signed:
        left, right = plus(left, SIGN), plus(right, SIGN)
    return within(order(left, right), ranges.related(relation, EQUAL, False))


def order(left: Value, right: Value) -> Value:
    if left == right:
        return EQUAL
    if isinstance(left, int) and isinstance(right, int):
        return LESS if left < right else GREATER
    return Term(ORDER, (left, right))


def choice(test: Value, chosen: Value, otherwise: Value) -> Value:
    if isinstance(test, int) or chosen == otherwise:
        return chosen if test else otherwise
    if test.kind == WITHIN and (chosen, otherwise) in ((1, 0), (0, 1)):
        return test if chosen else Term(WITHIN, test.parts, 0, ranges.complement(test.values))
    return Term(CHOICE, (test, chosen, otherwise))


def bitwise(kind: str, left: Value, right: Value) -> Value:
    """`AND`, `OR` or `XOR`. A mask made by `s_cselect` stays a choice, whatever it is combined with."""
    if isinstance(left, int):
        if isinstance(right, int):
            return left & right if kind == AND else left | right if kind == OR else left ^ right
        return bitwise(kind, right, left)
    if right == (MASK if kind == AND else 0):
        return left
    if kind != XOR and right == (0 if kind == AND else MASK):
        return right
    if left == right:
        return 0 if kind == XOR else left
    for one, other in (left, right), (right, left):
        if isinstance(one, Term) and one.kind == CHOICE:
            test = one.parts[0]
            chosen, otherwise = [bitwise(kind, one.parts[arm], _arm(other, test, arm)) for arm in (1, 2)]
            return choice(test, chosen, otherwise)
        if isinstance(one, Term) and kind == OR and one.kind == AND and other in one.parts:
            return other  # as when exec is restored after `s_and_saveexec`
    return Term(kind, (left, right))


def _arm(value: Value, test: Value, arm: int) -> Value:
    return (
        value.parts[arm]
        if isinstance(value, Term) and value.kind == CHOICE and value.parts[0] == test
        else value
    )


def computed(row: Row, arguments: list[Value]) -> Value:
    constants = [argument for argument in arguments if isinstance(argument, int)]
    if len(constants) == len(arguments):
        return row.compute(*constants)
    return Term(COMPUTED, tuple(arguments), row=row)


def is_set(value: Value) -> Value:
    return within(value, NONZERO)


def rebuilt(term: Term, change: Callable[[Value], Value]) -> Value:
    """The same kind of term over changed parts, simplified again."""
    parts = [change(part) for part in term.parts]
    kind = term.kind
    if tuple(parts) == term.parts:
        return term
    if kind == OFFSET:
        return plus(parts[0], term.number)
    if kind == WITHIN:
        return within(parts[0], term.values)
    if kind == ORDER:
        return order(parts[0], parts[1])
    if kind == CHOICE:
        return choice(parts[0], parts[1], parts[2])
    return bitwise(kind, parts[0], parts[1]) if term.row is None else computed(term.row, parts)


def unknowns_in(value: Value) -> list[Term]:
    if isinstance(value, int):
        return []
    return [value] if value.kind == UNKNOWN else [each for part in value.parts for each in unknowns_in(part)]
