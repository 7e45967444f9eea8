"""What the scalar and vector integer instructions compute.

An instruction with no row has unknown results, which is always safe; a wrong row can hide a fault. So a
row, or its flag, is left out where the guides disagree. Source: the pseudo-code of AMD's ISA guides for
CDNA4, RDNA3 and RDNA4, against which the tests run the rows. What only gfx6 or gfx1250 has follows
LLVM's selection patterns.
"""

import operator
import re
from collections.abc import Callable, Iterator
from functools import cache, reduce
from typing import Final

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.opcodes import SALU, Opcode
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.values.ranges import signed
from gcnasm_wait.values.rows import Input, Operation, Row, arguments, constant_argument

__all__ = ["RELATIONS", "Input", "Operation", "Row", "arguments", "constant_argument", "row_of", "signed"]

Compute = Callable[..., int]
#: Names, with spaces between them, and their row.
Rows = Iterator[tuple[str, Row]]

RELATIONS: Final[dict[str, Callable[[int, int], bool]]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SPELLINGS: Final = {"eq": "==", "lg": "!=", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BITWISE: Final[tuple[tuple[str, Operation, Compute], ...]] = (
    ("and", Operation.AND, operator.and_),
    ("or", Operation.OR, operator.or_),
    ("xor", Operation.XOR, operator.xor),
    ("andn2", Operation.ANDN2, lambda a, b: a & ~b),
    ("orn2", Operation.ORN2, lambda a, b: a | ~b),
    ("nand", Operation.OTHER, lambda a, b: ~(a & b)),
    ("nor", Operation.OTHER, lambda a, b: ~(a | b)),
    ("xnor", Operation.OTHER, lambda a, b: ~(a ^ b)),
)
#: Newer spellings, and the ones under which their rows are listed.
_RESPELT: Final = (
    (r"^v_dual_(?!bitop2)", "v_"),
    (r"_(fake|t)16$|_nc(?=_)", ""),
    (r"_not1_", "n2_"),
    (r"_not0_", "n1_"),
    (r"^(s_add|s_sub|s_addk|v_mad)_co_(?!ci)", r"\1_"),
    (r"^(._add)(_co_ci|c_co)_", r"\1c_"),
    (r"^(._sub)(rev)?_co_ci_", r"\1b\2_"),
    (r"^(v_subb(rev)?)_co_", r"\1_"),
)
#: Each of those spellings has one of these in it. Other names need no pattern to be compiled.
_NEWER: Final = ("_dual_", "_fake16", "_t16", "_nc_", "_not0_", "_not1_", "_co_")


def row_of(name: str, target: Target) -> Row | None:
    """The row of an `Opcode.name`, or of one half of a `v_dual_` pair."""
    return _row_of(name, target.has(Feature.ADD_CARRIES))


def scalar_row(opcode: Opcode) -> Row | None:
    """The scalar unit's rows are the same on every target."""
    return _row_of(opcode.name, False) if opcode.unit == SALU else None


@cache
def _row_of(name: str, always_carries: bool) -> Row | None:
    if always_carries:
        name = re.sub(r"^(v_(?:add|sub|subrev))_[iu]32$", r"\1_co_u32", name)
    for pattern, older in _RESPELT if any(part in name for part in _NEWER) else ():
        name = re.sub(pattern, older, name)
    return _table().get(name)


@cache
def _table() -> dict[str, Row]:
    groups = [_scalar_words(), _vector_words(), *map(_scalar, (32, 64))]
    groups += [rows for bits in (16, 32, 64) for rows in (_vector(bits), _compares(bits))]
    return {name: row for rows in groups for names, row in rows for name in names.split()}


# Ways to make a row.


def _row(
    width: int,
    sources: tuple[int, ...],
    exact: Compute,
    kind: Operation = Operation.OTHER,
    sign: bool = False,
) -> Row:
    """`exact` takes signed arguments if `sign`, and its result is cut to the width."""
    mask = (1 << width) - 1

    def compute(*values: int) -> int:
        return exact(*values) & mask

    def compute_signed(*values: int) -> int:
        return exact(*map(signed, values, sources)) & mask

    return Row(sources, tuple(range(len(sources))), width, compute_signed if sign else compute, kind, sign)


def _carrying(width: int, sources: tuple[int, ...], exact: Compute, kind: Operation = Operation.OTHER) -> Row:
    return _row(width, sources, exact, kind).replace(flag=lambda *values: exact(*values) >> width != 0)


def _overflowing(exact: Compute, kind: Operation) -> Row:
    row = _row(32, (32, 32), exact, kind, True)
    return row.replace(flag=lambda a, b: not -(1 << 31) <= exact(signed(a, 32), signed(b, 32)) < 1 << 31)


def _nonzero(row: Row) -> Row:
    return row.replace(flag=lambda *values: row.compute(*values) != 0, flags_nonzero=True)


def _test(row: Row) -> Row:
    """A vector compare as a scalar one."""
    return row.replace(width=0, compute=lambda a, b: 0, flag=lambda a, b: row.compute(a, b) != 0)


def _fed(row: Row, *inputs: int | Input) -> Row:
    return row.replace(inputs=inputs)


def _short(row: Row) -> Row:
    return row.replace(has_short_constant=True, signed=True)


def _move(bits: int) -> Row:
    return _row(bits, (bits,), lambda a: a, Operation.MOVE)


def _select(bits: int) -> Row:
    return _row(bits, (bits, bits, 1), lambda a, b, c: a if c else b, Operation.SELECT)


def _shifts(bits: int) -> Iterator[tuple[str, str, Row]]:
    sources, top = (bits, min(bits, 32)), bits - 1
    yield "lshl", "b", _row(bits, sources, lambda a, b: a << (b & top), Operation.SHIFT_LEFT)
    yield "lshr", "b", _row(bits, sources, lambda a, b: a >> (b & top), Operation.SHIFT_RIGHT)
    yield "ashr", "i", _row(bits, sources, lambda a, b: a >> (b & top), Operation.SHIFT_RIGHT, True)


def _field(value: int, first: int, count: int, sign: bool) -> int:
    field = value >> first & (1 << count) - 1
    return signed(field, count) if sign and count else field


def _lowest(value: int) -> int:
    return (value & -value).bit_length() - 1


def _leading(value: int, bits: int) -> int:
    """How many leading bits of a signed or unsigned number only repeat its sign, or -1 if all do."""
    return bits - max(value, ~value).bit_length() if value not in (0, -1) else -1


def _reverse(bits: int) -> Row:
    return _row(bits, (bits,), lambda a: int(f"{a:0{bits}b}"[::-1], 2))


def _truth_table(a: int, b: int, c: int, table: int) -> int:
    terms = [(a if n & 4 else ~a) & (b if n & 2 else ~b) & (c if n & 1 else ~c) for n in range(8)]
    return reduce(operator.or_, [term for n, term in enumerate(terms) if table >> n & 1], 0)


def _permute(high: int, low: int, selectors: int) -> int:
    data = (high << 32 | low).to_bytes(8, "little")
    choices = [*data, *[255 * (byte >> 7) for byte in data[1::2]], 0, 255]
    return int.from_bytes([choices[min(n, 13)] for n in selectors.to_bytes(4, "little")], "little")


# The rows. Some names that the loops make belong to no processor, and are never asked for.


def _compares(bits: int) -> Rows:
    for letter in "iu":
        for spelling, relation in _SPELLINGS.items():
            row = _row(1, (bits, bits), RELATIONS[relation], Operation.COMPARE, letter == "i")
            row, ending = row.replace(relation=relation), f"{spelling}_{letter}{bits}"
            yield f"v_cmp_{ending} v_cmpx_{ending}", row
            yield f"s_cmp_{ending}", _test(row)
            yield f"s_cmpk_{ending}", _test(row).replace(has_short_constant=True)
        yield f"v_cmp_f_{letter}{bits} v_cmpx_f_{letter}{bits}", _row(1, (bits, bits), lambda a, b: 0)
        yield f"v_cmp_t_{letter}{bits} v_cmpx_t_{letter}{bits}", _row(1, (bits, bits), lambda a, b: 1)


def _scalar(n: int) -> Rows:
    """What comes in both widths."""
    top = n - 1
    yield f"s_mov_b{n}", _move(n)
    yield f"s_cselect_b{n}", _fed(_select(n), 0, 1, Input.SCC)
    yield f"s_cmov_b{n}", _fed(_select(n), 0, Input.OLD, Input.SCC)
    yield f"s_not_b{n}", _nonzero(_row(n, (n,), operator.invert, Operation.NOT))
    for name, kind, exact in _BITWISE:
        row = _nonzero(_row(n, (n, n), exact, kind))
        yield f"s_{name}_b{n}", row
        for form, operation in (("save", Operation.SAVE_EXEC), ("wr", Operation.WRITE_EXEC)):
            masking = row.replace(operation=operation, combines=kind)
            yield f"s_{name}_{form}exec_b{n}", _fed(masking, 0, Input.EXEC)
            if name.endswith("n2"):
                yield f"s_{name[:-1]}1_{form}exec_b{n}", _fed(masking, Input.EXEC, 0)
    for name, letter, row in _shifts(n):
        yield f"s_{name}_{letter}{n}", _nonzero(row)
    clear = _row(1, (n, 32), lambda a, b: ~a >> (b & top), Operation.BIT_TEST)
    yield f"s_bitcmp0_b{n}", _test(clear.replace(relation="=="))
    set_ = _row(1, (n, 32), lambda a, b: a >> (b & top), Operation.BIT_TEST)
    yield f"s_bitcmp1_b{n}", _test(set_.replace(relation="!="))
    yield f"s_bitset0_b{n}", _fed(_row(n, (n, 32), lambda a, b: a & ~(1 << (b & top))), Input.OLD, 0)
    yield f"s_bitset1_b{n}", _fed(_row(n, (n, 32), lambda a, b: a | 1 << (b & top)), Input.OLD, 0)
    yield f"s_bfe_u{n}", _nonzero(_row(n, (n, 32), lambda a, b: _field(a, b & top, b >> 16 & 127, False)))
    extract = _row(n, (n, 32), lambda a, b: _field(a, b & top, b >> 16 & 127, True), sign=True)
    yield f"s_bfe_i{n}", _nonzero(extract)
    yield f"s_bfm_b{n} v_bfm_b{n}", _row(n, (32, 32), lambda a, b: (1 << (a & top)) - 1 << (b & top))
    yield f"s_brev_b{n} v_bfrev_b{n}", _reverse(n)
    yield f"s_bcnt0_i32_b{n}", _nonzero(_row(32, (n,), lambda a: n - a.bit_count()))
    yield f"s_bcnt1_i32_b{n}", _nonzero(_row(32, (n,), int.bit_count))
    yield f"s_ff0_i32_b{n}", _row(32, (n,), lambda a: _lowest(a ^ (1 << n) - 1))
    yield f"s_ff1_i32_b{n} s_ctz_i32_b{n} v_ffbl_b{n} v_ctz_i32_b{n}", _row(32, (n,), _lowest)
    zeros = _row(32, (n,), lambda a: _leading(a, n))
    yield f"s_flbit_i32_b{n} s_clz_i32_u{n} v_ffbh_u{n} v_clz_i32_u{n}", zeros
    names = "s_flbit_i32 s_cls_i32 v_ffbh_i32 v_cls_i32" if n == 32 else "s_flbit_i32_i64 s_cls_i32_i64"
    yield names, _row(32, (n,), lambda a: _leading(a, n), sign=True)


def _scalar_words() -> Rows:
    two = (32, 32)
    yield "s_movk_i32", _short(_move(32))
    yield "s_cmovk_i32", _short(_fed(_select(32), 0, Input.OLD, Input.SCC))
    yield "s_add_u32 v_add_co_u32", _carrying(32, two, operator.add, Operation.ADD)
    yield "s_sub_u32 v_sub_co_u32", _carrying(32, two, operator.sub, Operation.SUB)
    yield "s_add_i32", _overflowing(operator.add, Operation.ADD)
    yield "s_sub_i32", _overflowing(operator.sub, Operation.SUB)
    yield "s_addk_i32", _short(_fed(_overflowing(operator.add, Operation.ADD), Input.OLD, 0))
    yield "s_addc_u32", _fed(_carrying(32, (32, 32, 1), lambda a, b, c: a + b + c), 0, 1, Input.SCC)
    yield "s_subb_u32", _fed(_carrying(32, (32, 32, 1), lambda a, b, c: a - b - c), 0, 1, Input.SCC)
    yield "s_add_u64", _row(64, (64, 64), operator.add, Operation.ADD)
    yield "s_sub_u64", _row(64, (64, 64), operator.sub, Operation.SUB)
    yield "s_mul_u64 v_mul_u64", _row(64, (64, 64), operator.mul, Operation.MULTIPLY)
    product = _row(32, two, operator.mul, Operation.MULTIPLY)
    yield "s_mul_i32 v_mul_lo_i32", product
    yield "s_mulk_i32", _short(_fed(product, Input.OLD, 0))
    for letter, sign in (("u", False), ("i", True)):
        yield f"s_mul_hi_{letter}32 v_mul_hi_{letter}32", _row(32, two, lambda a, b: a * b >> 32, sign=sign)
        less = _test(_row(1, two, operator.lt, sign=sign)).flag
        yield f"s_min_{letter}32", _row(32, two, min, Operation.MIN, sign).replace(flag=less)
        # The guides differ on SCC when the two are equal.
        yield f"s_max_{letter}32", _row(32, two, max, Operation.MAX, sign)
    yield "s_abs_i32", _nonzero(_row(32, (32,), abs, Operation.ABS, True))
    yield "s_absdiff_i32", _nonzero(_row(32, two, lambda a, b: abs(signed((a - b) & 0xFFFFFFFF, 32))))
    for shift in (1, 2, 3, 4):
        yield f"s_lshl{shift}_add_u32", _carrying(32, two, lambda a, b, n=shift: (a << n) + b)
    yield "s_sext_i32_i8", _row(32, (32,), lambda a: signed(a & 0xFF, 8))
    yield "s_sext_i32_i16", _row(32, (32,), lambda a: signed(a & 0xFFFF, 16))
    yield "s_pack_ll_b32_b16", _row(32, two, lambda a, b: a & 0xFFFF | b << 16)
    yield "s_pack_lh_b32_b16", _row(32, two, lambda a, b: a & 0xFFFF | b & 0xFFFF0000)
    yield "s_pack_hl_b32_b16", _row(32, two, lambda a, b: a >> 16 | b << 16)
    yield "s_pack_hh_b32_b16", _row(32, two, lambda a, b: a >> 16 | b & 0xFFFF0000)


def _vector(n: int) -> Rows:
    """What comes in several widths. A 16-bit row says nothing of the other half of its register."""
    two, three = (n, n), (n, n, n)
    yield f"v_mov_b{n} v_accvgpr_mov_b{n} v_accvgpr_read_b{n} v_accvgpr_write_b{n}", _move(n)
    yield f"v_cndmask_b{n}", _fed(_select(n), 1, 0, Input.MASK)
    yield f"v_not_b{n}", _row(n, (n,), operator.invert, Operation.NOT)
    for name, kind, exact in _BITWISE:
        yield f"v_{name}_b{n}", _row(n, two, exact, kind)
    for name, letter, row in _shifts(n):
        yield f"v_{name}_{letter}{n}", row
        yield f"v_{name}rev_{letter}{n}", _fed(row, 1, 0)
    yield f"v_bitop3_b{n}", _fed(_row(n, (n, n, n, 8), _truth_table), 0, 1, 2, Input.TABLE)
    yield f"v_add_u{n} v_add_i{n}", _row(n, two, operator.add, Operation.ADD)
    yield f"v_sub_u{n} v_sub_i{n}", _row(n, two, operator.sub, Operation.SUB)
    yield f"v_subrev_u{n} v_subrev_i{n}", _fed(_row(n, two, operator.sub, Operation.SUB), 1, 0)
    yield f"v_mul_lo_u{n}", _row(n, two, operator.mul, Operation.MULTIPLY)
    yield (
        f"v_mad_u{n} v_mad_i{n} v_mad_legacy_u{n} v_mad_legacy_i{n}",
        _row(n, three, lambda a, b, c: a * b + c),
    )
    for letter, sign in (("u", False), ("i", True)):
        yield f"v_min_{letter}{n}", _row(n, two, min, Operation.MIN, sign)
        yield f"v_max_{letter}{n}", _row(n, two, max, Operation.MAX, sign)
        yield f"v_min3_{letter}{n}", _row(n, three, min, sign=sign)
        yield f"v_max3_{letter}{n}", _row(n, three, max, sign=sign)
        yield f"v_med3_{letter}{n}", _row(n, three, lambda *values: sorted(values)[1], sign=sign)
        yield f"v_maxmin_{letter}{n}", _row(n, three, lambda a, b, c: min(max(a, b), c), sign=sign)
        yield f"v_minmax_{letter}{n}", _row(n, three, lambda a, b, c: max(min(a, b), c), sign=sign)


def _vector_words() -> Rows:
    two, three = (32, 32), (32, 32, 32)
    yield "v_subrev_co_u32", _fed(_carrying(32, two, operator.sub, Operation.SUB), 1, 0)
    yield "v_addc_u32", _fed(_carrying(32, (32, 32, 1), lambda a, b, c: a + b + c), 0, 1, Input.MASK)
    borrowing = _carrying(32, (32, 32, 1), lambda a, b, c: a - b - c)
    yield "v_subb_u32", _fed(borrowing, 0, 1, Input.MASK)
    yield "v_subbrev_u32", _fed(borrowing, 1, 0, Input.MASK)
    for x, sign in (("u", False), ("i", True)):

        def product(a: int, b: int, sign: bool = sign) -> int:
            return _field(a, 0, 24, sign) * _field(b, 0, 24, sign)

        yield f"v_mul_{x}32_{x}24", _row(32, two, product)
        yield f"v_mul_hi_{x}32_{x}24", _row(32, two, lambda a, b, f=product: f(a, b) >> 32)
        yield f"v_mad_{x}32_{x}24", _row(32, three, lambda a, b, c, f=product: f(a, b) + c)
        yield f"v_mad_{x}32_{x}16", _row(32, (16, 16, 32), lambda a, b, c: a * b + c, sign=sign)
        yield f"v_mad_{x}64_{x}32", _row(64, (32, 32, 64), lambda a, b, c: a * b + c, sign=sign)
        yield f"v_cvt_{x}32_{x}16", _row(32, (16,), lambda a: a, sign=sign)
        yield f"v_bfe_{x}32", _row(32, three, lambda a, b, c, s=sign: _field(a, b & 31, c & 31, s), sign=sign)
    yield "v_add3_u32", _row(32, three, lambda a, b, c: a + b + c)
    yield "v_or3_b32", _row(32, three, lambda a, b, c: a | b | c)
    yield "v_xor3_b32", _row(32, three, lambda a, b, c: a ^ b ^ c)
    yield "v_and_or_b32", _row(32, three, lambda a, b, c: a & b | c)
    yield "v_xad_u32 v_xor_add_u32", _row(32, three, lambda a, b, c: (a ^ b) + c)
    yield "v_lshl_or_b32", _row(32, three, lambda a, b, c: a << (b & 31) | c)
    yield "v_lshl_add_u32", _row(32, three, lambda a, b, c: (a << (b & 31)) + c)
    yield "v_add_lshl_u32", _row(32, three, lambda a, b, c: a + b << (c & 31))
    yield "v_bfi_b32", _row(32, three, lambda a, b, c: a & b | ~a & c)
    yield "v_alignbit_b32", _row(32, three, lambda a, b, c: (a << 32 | b) >> (c & 31))
    yield "v_perm_b32", _row(32, three, _permute)
    yield "v_bcnt_u32_b32", _row(32, two, lambda a, b: a.bit_count() + b)
    pair = _row(32, (32, 32, 8), lambda a, b, table: _truth_table(a, b, 0, table))
    yield "v_dual_bitop2_b32", _fed(pair, 0, 1, Input.TABLE)
    below = _row(32, (32, 32, 6), lambda a, b, lane: (a & (1 << lane) - 1).bit_count() + b)
    yield "v_mbcnt_lo_u32_b32", _fed(below, 0, 1, Input.LANE)
    above = _row(32, (32, 32, 6), lambda a, b, lane: (a << 32 & (1 << lane) - 1).bit_count() + b)
    yield "v_mbcnt_hi_u32_b32", _fed(above, 0, 1, Input.LANE)
