"""What an instruction leaves in one 32-bit register, as a tree over the operations of `bits`.

The table of integer instructions says what each computes from known numbers. A tree also gives the known
bits of a result, says which bits of its sources matter, and runs on all lanes at once. So the common
instructions are spelt out here, and tested against that table; for the others the tree calls their row.
"""

from collections.abc import Callable, Hashable
from functools import reduce
from typing import Final, NamedTuple

from gcnasm_wait.lds.bits import ADD, AND, EQUAL, LESS, MUL, OR, SHL, SHR, SUB, WORD, XOR
from gcnasm_wait.values.integers import Operation, Row

# Further kinds of node, and their arguments.
SELECT: Final = "select"  # 0 or 1, the value for 1, the value for 0
CALL: Final = "call"  # those of `compute`, or of an unknown function of them alone
UNKNOWN: Final = "unknown"  # none; it may differ from lane to lane
LANE: Final = "lane"  # none
MASK_BIT: Final = "mask bit"  # the registers of a lane mask
BALLOT: Final = "ballot"  # 0 or 1, and which half of the lane mask to give
READ_LANE: Final = "read lane"  # a VGPR and a lane; without a lane, the first that is active
SCALAR_LOAD: Final = "scalar load"  # the low word of the address, and all else that goes into it
LOAD: Final = "load"  # all that goes into the address


class Read(NamedTuple):
    register: int


class Node(NamedTuple):
    kind: str
    arguments: "tuple[Expression, ...]" = ()
    #: For a call: what tells its function from others.
    name: Hashable = None
    compute: Callable[..., int] | None = None


Expression = int | Read | Node
#: The dwords of an operand, lowest first.
Words = tuple[Expression, ...]

_SIGN: Final = 1 << 31
_PLAIN: Final = {
    Operation.AND: AND,
    Operation.OR: OR,
    Operation.XOR: XOR,
    Operation.ADD: ADD,
    Operation.SUB: SUB,
    Operation.MULTIPLY: MUL,
    Operation.SHIFT_LEFT: SHL,
    Operation.SHIFT_RIGHT: SHR,
}
_BY_HALVES: Final = (Operation.AND, Operation.OR, Operation.XOR, Operation.ANDN2, Operation.ORN2)


def node(kind: str, *arguments: Expression) -> Node:
    return Node(kind, arguments)


def field(word: Expression, first: int, count: int) -> Expression:
    return node(AND, node(SHR, word, first) if first else word, (1 << count) - 1 & WORD)


def nonzero(words: Words) -> Expression:
    zero = reduce(lambda a, b: node(AND, a, b), [node(EQUAL, word, 0) for word in words])
    return node(XOR, zero, 1)


def _product24(a: Expression, b: Expression) -> Expression:
    return node(MUL, *[x & 0xFFFFFF if isinstance(x, int) else field(x, 0, 24) for x in (a, b)])


def _truth_table(table: Expression, *words: Expression) -> Expression:
    assert isinstance(table, int)
    if not words:
        return WORD * (table & 1)
    half = 1 << len(words) - 1
    low, high = _truth_table(table & (1 << half) - 1, *words[1:]), _truth_table(table >> half, *words[1:])
    return (
        low if low == high else node(OR, node(AND, words[0], high), node(AND, node(XOR, words[0], WORD), low))
    )


#: The lowest dword of the result, from the lowest of each argument. None where that takes constants.
_SPELT_OUT: Final[dict[str, Callable[..., Expression | None]]] = {
    "v_add3_u32": lambda a, b, c: node(ADD, node(ADD, a, b), c),
    "v_or3_b32": lambda a, b, c: node(OR, node(OR, a, b), c),
    "v_xor3_b32": lambda a, b, c: node(XOR, node(XOR, a, b), c),
    "v_and_or_b32": lambda a, b, c: node(OR, node(AND, a, b), c),
    "v_xad_u32": lambda a, b, c: node(ADD, node(XOR, a, b), c),
    "v_lshl_or_b32": lambda a, b, c: node(OR, node(SHL, a, b), c),
    "v_lshl_add_u32": lambda a, b, c: node(ADD, node(SHL, a, b), c),
    "v_add_lshl_u32": lambda a, b, c: node(SHL, node(ADD, a, b), c),
    "v_mul_u32_u24": _product24,
    "v_mad_u32_u24": lambda a, b, c: node(ADD, _product24(a, b), c),
    **dict.fromkeys(
        ("v_mad_u32", "v_mad_u64_u32", "v_mad_co_u64_u32"), lambda a, b, c: node(ADD, node(MUL, a, b), c)
    ),
    "v_bitop3_b32": lambda a, b, c, table: _truth_table(table, a, b, c),
    "v_dual_bitop2_b32": lambda a, b, table: _truth_table(table, a, b, 0),
    "v_bfi_b32": lambda a, b, c: _truth_table(0xCA, a, b, c),
    "v_bfe_u32": lambda a, b, c: field(node(SHR, a, b), 0, c & 31) if isinstance(c, int) else None,
    "v_bfe_i32": lambda a, b, c: node(SUB, 0, field(node(SHR, a, b), 0, 1)) if c == 1 else None,
    "s_bfe_u32": lambda a, b: field(a, b & 31, b >> 16 & 127) if isinstance(b, int) else None,
    **{f"s_lshl{n}_add_u32": lambda a, b, n=n: node(ADD, node(SHL, a, n), b) for n in (1, 2, 3, 4)},
    "s_bitset0_b32": lambda a, b: node(AND, a, node(XOR, node(SHL, 1, b), WORD)),
    "s_bitset1_b32": lambda a, b: node(OR, a, node(SHL, 1, b)),
    "s_pack_ll_b32_b16": lambda a, b: node(OR, field(a, 0, 16), node(SHL, b, 16)),
    "s_pack_lh_b32_b16": lambda a, b: node(OR, field(a, 0, 16), node(AND, b, 0xFFFF0000)),
    "s_pack_hl_b32_b16": lambda a, b: node(OR, node(SHR, a, 16), node(SHL, b, 16)),
    "s_pack_hh_b32_b16": lambda a, b: node(OR, node(SHR, a, 16), node(AND, b, 0xFFFF0000)),
}


def result_of(name: str, row: Row, sources: list[Words]) -> Words:
    """A source that is narrower than a dword comes with zeros above it, and so does such a result."""
    kind = row.combines if row.combines is not Operation.OTHER else row.operation
    if kind is Operation.MOVE:
        return sources[0]
    if kind is Operation.SELECT:
        return tuple([node(SELECT, sources[2][0], a, b) for a, b in zip(*sources[:2], strict=True)])
    if kind is Operation.NOT:
        return tuple([node(XOR, word, (1 << min(row.width, 32)) - 1) for word in sources[0]])
    if kind in _BY_HALVES:
        return tuple([_bitwise(kind, a, b) for a, b in zip(*sources, strict=True)])
    if kind is Operation.COMPARE and row.sources[0] == 32:
        return (_compare(row, sources[0][0], sources[1][0]),)
    if row.width == 64 and kind in (Operation.SHIFT_LEFT, Operation.SHIFT_RIGHT) and not row.signed:
        if isinstance(count := sources[1][0], int):
            return _long_shift(kind is Operation.SHIFT_LEFT, sources[0], count & 63)
    lowest = [words[0] for words in sources]
    low = _SPELT_OUT[name](*lowest) if name in _SPELT_OUT else None
    if kind in (Operation.ADD, Operation.SUB, Operation.MULTIPLY):
        low = node(_PLAIN[kind], *lowest)
    elif kind in _PLAIN and row.width <= 32 and not row.signed:
        low = node(_PLAIN[kind], lowest[0], lowest[1] if row.width == 32 else field(lowest[1], 0, 4))
    if low is None:
        low = _call(row, row.compute, sources, 0)
    if row.width == 64:
        return low, _call(row, row.compute, sources, 32)
    return (low if row.width == 32 else field(low, 0, row.width),)


def flag_of(row: Row, sources: list[Words], result: Words) -> Expression:
    a, b = sources[0][0], sources[-1][0]
    if row.flags_nonzero:
        return nonzero(result)
    if row.operation is Operation.COMPARE and row.sources[0] == 32:
        return _compare(row, a, b)
    if row.operation is Operation.BIT_TEST and row.sources[0] == 32:
        return node(XOR, nonzero((node(AND, a, node(SHL, 1, b)),)), int(row.relation == "=="))
    if row.flag is None:
        return field(Node(UNKNOWN), 0, 1)
    if row.operation is Operation.SUB and not row.signed:
        return node(LESS, a, b)
    return field(_call(row, row.flag, sources, 0), 0, 1)


def _bitwise(kind: Operation, a: Expression, b: Expression) -> Expression:
    if kind in _PLAIN:
        return node(_PLAIN[kind], a, b)
    return node(AND if kind is Operation.ANDN2 else OR, a, node(XOR, b, WORD))


def _compare(row: Row, a: Expression, b: Expression) -> Expression:
    if row.relation in ("==", "!="):
        holds = node(EQUAL, a, b)
    else:
        if row.signed:
            a, b = node(ADD, a, _SIGN), node(ADD, b, _SIGN)
        holds = node(LESS, a, b) if row.relation in ("<", ">=") else node(LESS, b, a)
    return node(XOR, holds, 1) if row.relation in ("!=", "<=", ">=") else holds


def _long_shift(left: bool, words: Words, count: int) -> Words:
    if count == 0:
        return words
    along, back = (SHL, SHR) if left else (SHR, SHL)
    giving, taking = words if left else words[::-1]
    shifted: Words = (0, node(along, giving, count - 32))
    if count < 32:
        shifted = (
            node(along, giving, count),
            node(OR, node(along, taking, count), node(back, giving, 32 - count)),
        )
    return shifted if left else shifted[::-1]


def _call(row: Row, compute: Callable[..., int], sources: list[Words], shift: int) -> Node:
    def from_words(*words: int) -> int:
        rest = iter(words)
        return (
            compute(*[next(rest) | (next(rest) << 32 if bits == 64 else 0) for bits in row.sources]) >> shift
            & WORD
        )

    is_direct = max(row.width, *row.sources) <= 32 and compute is row.compute
    words = tuple([word for source in sources for word in source])
    return Node(CALL, words, (compute, shift), compute if is_direct else from_words)
