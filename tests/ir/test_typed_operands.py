"""Operands and modifiers as values, and instructions that nothing changes."""

import pytest

from gcnasm_wait import fix
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.events import Assumptions
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Keyword, Reference, Register
from gcnasm_wait.lexer import INSTRUCTION
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read


def decoded(text, mcpu="gfx942"):
    program = read(text.replace(" / ", "\n"), "k.s", Options(mcpu=mcpu))
    decoder = Decoder(program.target, False, Assumptions(True, False, False, False), program.symbols)
    statements = enumerate(program.statements)
    return [
        decoder.decode(each.name, each.operands, at) for at, each in statements if each.kind == INSTRUCTION
    ]


def under_two_values(line, name="N", mcpu="gfx942"):
    return decoded(f"{name} = 16 / {line} / {name} = 4096 / {line} / {name} = 16 / {line}", mcpu)


@pytest.mark.parametrize("line", ["ds_read_b32 v1, v0 offset:N", "ds_read_b32 v1, v0 offset: (N + 0)"])
def test_a_modifier_has_the_value_of_its_own_line(line):
    first, second, third = code = under_two_values(line)
    assert [each.operands.number("offset") for each in code] == [16, 4096, 16]
    assert first is third
    assert not second.symbolic


@pytest.mark.parametrize("name", ["N", ".LN", "n$1"])
@pytest.mark.parametrize(
    "line", ["v_add_u32 v1, {}, v0", "v_add_u32 v[{0}/4096], {0}, v0", "s_movk_i32 s0, {}"]
)
def test_a_constant_has_the_value_of_its_own_line(line, name):
    code = under_two_values(line.format(name), name)
    assert [each.operands.positional[1].value for each in code] == [16, 4096, 16]


def test_an_immediate_has_the_value_of_its_own_line():
    assert [each.operands.positional[0].value for each in under_two_values("s_nop N")] == [16, 4096, 16]


def test_each_half_of_a_pair_has_its_own_operands():
    code = under_two_values("v_dual_mov_b32 v0, N :: v_dual_add_f32 v1, v2, v3", mcpu="gfx1100")
    assert [each.operands.positional[1].value for each in code] == [16, 4096, 16]
    name, second = code[0].operands.second
    assert name == "v_dual_add_f32"
    assert [each.mask for each in second.positional] == [r.span(r.VGPR_BASE + n, 1) for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-|v2|", Register("-|v2|", r.span(r.VGPR_BASE + 2, 1), is_modified=True)),
        ("v2.h", Register("v2.h", r.span(r.VGPR_BASE + 2, 1), "h")),
        ("4 - 6", Constant("4-6", -2)),
        ("f@rel32@lo+4", Reference("f@rel32@lo+4", "f@rel32@lo", "", 4)),
        ("1.0", Keyword("1.0")),
        ("null", Keyword("null")),
        ("broken", Keyword("broken")),
    ],
)
def test_kinds_of_operand(text, expected):
    (move,) = decoded(f"broken = 1/0 / v_mov_b32 v1, {text}", "gfx1100")
    found = move.operands.positional[1]
    assert type(found) is type(expected)
    for field in ("text", "mask", "half", "is_modified", "value", "plus", "minus", "offset"):
        assert getattr(found, field, None) == getattr(expected, field, None)


def test_kinds_of_modifier():
    packed, load, image = decoded(
        "v_pk_add_f16 v0, v1, v2 op_sel:[0,1] clamp / global_load_b32 v0, v[2:3], off th:TH_LOAD_NT"
        " / image_load v0, v1, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D a16",
        "gfx1200",
    )
    assert packed.operands.modifiers == {"op_sel": (0, 1), "clamp": 1}
    assert (load.modifier_value("th"), load.modifier_value("offset")) == ("TH_LOAD_NT", None)
    assert (len(image.operands.positional), image.modifier_value("a16")) == (3, 1)


def test_lines_that_never_repeat_keep_their_operands():
    code = decoded(" / ".join(f"ds_read_b32 v{n % 200}, v0 offset:{n}" for n in range(1000)))
    assert [each.operands.number("offset") for each in code] == list(range(1000))
    assert [each.operands.positional[0].mask for each in code] == [each.loads for each in code]


def test_replace_leaves_the_original_as_it_was():
    (load,) = decoded("N = 8 / ds_read_b32 v1, v0 offset:N")
    other = load.replace(loads=0)
    assert (load.loads, other.loads) == (r.span(r.VGPR_BASE + 1, 1), 0)
    assert (other.operands, other.event, other.must_be_ready) == (
        load.operands,
        load.event,
        load.must_be_ready,
    )


@pytest.mark.parametrize("options", [{}, {"rebuild": True}, {"prune": True}, {"annotate": True}])
def test_no_pass_changes_an_instruction(monkeypatch, options):
    """The fields are `Final`, which mypy checks. This shows the same of a run."""

    def set_once(instruction, name, value):
        assert name.startswith("_") or not hasattr(instruction, name), name
        object.__setattr__(instruction, name, value)

    try:
        monkeypatch.setattr(Instruction, "__setattr__", set_once)
    except TypeError:
        pytest.skip("a compiled class cannot be patched")
    text = """
        .type f,@function
        f: s_waitcnt 0
        global_load_dword v1, v0, s[0:1]
        global_load_short_d16 v3, v0, s[0:1]
        s_barrier
        1: v_add_u32 v2, v1, v3
        v_readfirstlane_b32 s0, v2
        s_cbranch_vccz 1b
        s_setpc_b64 s[30:31]
    """
    assert "vmcnt(0)" in fix(text, mcpu="gfx900", **options).text.partition("d16")[2]
