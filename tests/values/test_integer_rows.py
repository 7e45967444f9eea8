"""The table of integer instructions, against the pseudo-code of AMD's guides."""

import random
import re

import pytest
from pseudo_code import guide, run

from gcnasm_wait.encodings.mnemonics import Mnemonics
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir.operands import Constant, Keyword
from gcnasm_wait.values.integers import Input, Operation, arguments, constant_argument, row_of

EDGES = (0, 1, 2, 31, 32, 63, 64, -1, -2, 0x7FFF, 0x8000, 0x800000, 0x7FFFFFFF, 1 << 31, 1 << 32, 1 << 63)
#: Their pseudo-code is beyond the small interpreter, so they have examples below.
BY_EXAMPLE = {"v_perm_b32"}


def number(rng):
    return rng.choice((rng.choice(EDGES), rng.getrandbits(64), rng.randrange(70) << 16 | rng.randrange(70)))


def disagreement(name, row, text, rng):
    lane, table, short = rng.randrange(64), rng.randrange(256), rng.randrange(-0x8000, 0x8000)
    before = {register: number(rng) % 2**64 for register in ("S0", "S1", "S2", "D0", "EXEC", "VCC")}
    if rng.random() < 0.2:
        before["S1"] = before["S0"]
    before |= {"SCC": rng.getrandbits(1), "laneId": lane, "OPSEL": 0, "TTBL": table, "SIMM16": short}
    hidden = {Input.OLD: before["D0"], Input.SCC: before["SCC"], Input.EXEC: before["EXEC"]}
    hidden |= {Input.MASK: before["VCC"] >> lane, Input.LANE: lane, Input.TABLE: table}
    values = [hidden[source] if source in hidden else before[f"S{source}"] for source in row.inputs]
    if row.has_short_constant:
        last = int(row.width == 0)
        before[f"S{last}"] = short
        values[row.inputs.index(last)] = constant_argument(row, row.inputs.index(last), Constant("", short))
    values = [value % 2**bits for value, bits in zip(values, row.sources, strict=True)]
    after = run(re.sub(r"(?m)^TTBL = .*", "", text).replace("\nD.b", "\nD0.b"), **before)
    if row.width == 1:
        result = after["EXEC" if "cmpx" in name else "D0"] >> lane
    else:
        result = after["EXEC" if row.operation is Operation.SAVE_EXEC else "D0"]
    flag = after["SCC"] if name.startswith("s_") else after["VCC"] >> lane & 1
    if result % 2**row.width != row.compute(*values) or (row.flag and row.flag(*values) != bool(flag)):
        return name, [hex(value) for value in values]


@pytest.mark.parametrize(
    ("book", "processor"), [("cdna", "gfx950"), ("rdna3", "gfx1100"), ("rdna4", "gfx1200")]
)
def test_rows_agree_with_the_guides(book, processor):
    code = guide(book)
    if code is None:
        pytest.skip("needs tinygrad, for the pseudo-code that it ships")
    rng, target = random.Random(1), Target(processor)
    rows = {name: row for name in code if (row := row_of(name, target)) and name not in BY_EXAMPLE}
    found = [disagreement(name, row, code[name], rng) for name, row in rows.items() for _ in range(60)]
    assert len(rows) > 280
    assert dict(filter(None, found)) == {}


@pytest.mark.parametrize(
    ("name", "processor", "values", "result", "flag"),
    [
        ("v_add_u32", "gfx803", (0xFFFFFFFF, 2), 1, True),
        ("v_add_u32", "gfx900", (0xFFFFFFFF, 2), 1, None),
        ("v_add_i32", "gfx700", (0x7FFFFFFF, 1), 0x80000000, False),
        ("v_add_i32", "gfx1100", (0xFFFFFFFF, 2), 1, None),
        ("v_subb_u32", "gfx803", (1, 1, 1), 0xFFFFFFFF, True),
        ("v_lshr_b64", "gfx600", (1 << 40, 72), 1 << 32, None),
        ("v_perm_b32", "gfx942", (0x84030201, 0x08070605, 0x0C0B0400), 0x00FF0105, None),
        ("v_dual_bitop2_b32", "gfx1250", (0b1100, 0b1010, 0x40), 0b1000, None),
        ("v_mad_nc_u64_u32", "gfx1250", (1 << 31, 4, 1), (1 << 33) + 1, None),
    ],
)
def test_examples(name, processor, values, result, flag):
    row = row_of(name, Target(processor))
    assert (row.compute(*values), row.flag and row.flag(*values)) == (result, flag)


@pytest.mark.parametrize("processor", ["gfx600", "gfx803", "gfx950", "gfx1030", "gfx1250"])
def test_only_integer_instructions_have_rows(processor):
    target = Target(processor)
    names = [name for name in Mnemonics(target).names() if row_of(name, target)]
    assert len(names) > 200
    assert not [name for name in names if re.search(r"f16|f32|f64|_pk_|rel|lane|pc_", name)]


@pytest.mark.parametrize(
    ("name", "index", "text", "seen"),
    [
        ("s_movk_i32", 0, "0x8000", 0xFFFF8000),
        ("s_mulk_i32", 1, "-2", 0xFFFFFFFE),
        ("s_cmpk_eq_i32", 1, "0xffff", 0xFFFFFFFF),
        ("s_cmpk_eq_u32", 1, "0xffff", 0xFFFF),
        ("s_mov_b32", 0, "-17", 0xFFFFFFEF),
        ("s_mov_b32", 0, "0x100000000", None),
        ("s_mov_b64", 0, "-16", 2**64 - 16),
        ("s_mov_b64", 0, "-17", None),
        ("s_mov_b64", 0, "lit(-1)", None),
        ("s_mov_b64", 0, "0xffffffff", 0xFFFFFFFF),
        ("s_and_b64", 1, "0x7fffffff", 0x7FFFFFFF),
        ("s_and_b64", 1, "0x80000000", None),
        ("s_lshl_b64", 1, "-1", 0xFFFFFFFF),
        ("v_add_u16", 0, "-1", 0xFFFF),
    ],
)
def test_constants_as_the_hardware_sees_them(name, index, text, seen):
    constant = Constant(text, int(text.strip("lit()"), 0))
    assert constant_argument(row_of(name, Target("gfx950")), index, constant) == seen


@pytest.mark.parametrize(
    ("name", "written", "fed"),
    [
        ("s_addk_i32", "d k", "OLD k"),
        ("s_cmpk_lt_i32", "a k", "a k"),
        ("s_andn1_saveexec_b64", "d a", "EXEC a"),
        ("v_lshlrev_b32", "d n a", "a n"),
        ("v_cndmask_b32", "d a b", "b a MASK"),
        ("v_cndmask_b32", "d a b m", "b a m"),
        ("v_subbrev_co_u32", "d c a b m", "b a m"),
        ("v_addc_co_u32", "d a b", "a b MASK"),
        ("v_cmp_lt_u32", "a b", "a b"),
    ],
)
def test_operands_feed_the_arguments(name, written, fed):
    found = arguments(row_of(name, Target("gfx950")), tuple(map(Keyword, written.split())))
    assert [each.name if isinstance(each, Input) else each.text for each in found] == fed.split()
