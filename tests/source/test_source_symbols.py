"""Expressions, and the values of symbols at each statement."""

import subprocess
import sys

import pytest

from gcnasm_wait.options import Options
from gcnasm_wait.source import expressions, grammar
from gcnasm_wait.source.reader import read
from gcnasm_wait.source.symbols import ExpressionError, Relative, Symbols


def symbols(*lines):
    return read("\n".join(lines), "k.s", Options(mcpu="gfx90a")).symbols


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1+2<<3", 17), ("-7/2", -3), ("-7%2", -1), ("-1>>60", 15), ("1|2&0", 0), ("5!1", -1)],
        *[("(1==1)+1", 0), ("3&1==1", -1), ("1||0&&0", 1), ("010", 8), ("'a'", 97), ("10UL", 10)],
        *[("max(1, or(1,4))", 5), ("0xffffffffffffffff", -1), ("(" * 200 + "1" + ")" * 200, 1)],
    ],
    ids=lambda value: str(value)[:20],
)
def test_values(text, value):
    assert Symbols().evaluate(text, 0) == value


@pytest.mark.parametrize(
    "text", ["", "1 2", "10h", "08", "1/0", "min(1,2)", "(1", "1)", "1,2", "a", "1" * 5000]
)
def test_no_value(text):
    with pytest.raises(ExpressionError):
        Symbols().evaluate(text, 0)


def test_a_symbol_has_the_value_that_it_had_then():
    table = symbols("a = 1", "b = a+1", "s_nop a", "a = 5", "s_nop a")
    assert [table.evaluate("a*10+b", at) for at in (2, 4)] == [12, 52]


def test_a_name_used_early_means_its_first_definition():
    assert symbols("b = a+1", "a = 1", "a = 7").evaluate("b", 3) == 2


def test_a_long_chain_needs_no_recursion():
    assert symbols("i = 0", ".rept 20000", "i = i+1", ".endr").evaluate("i", 20001) == 20000


def test_next_free_registers_follow_the_instructions():
    name = ".amdgcn.next_free_vgpr"
    table = symbols("v_mov_b32 v7, s9", f"t = {name}", "v_mov_b64 v[t:t+1], 0", f"{name} = 0", "v_nop")
    assert [table.evaluate(name, at) for at in range(5)] == [0, 8, 8, 10, 0]
    assert table.evaluate(".amdgcn.next_free_sgpr", 4) == 10


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f@rel32@lo+4", ("f@rel32@lo", "", 4)),
        ("(.La-.Lb)&4294967295", (".La", ".Lb", 0)),
        ("1b - . - 2*n", ("1b", ".", -8)),
        ("far - .Lb", (".La", ".Lb", 4)),
        ("far - .La", ("", "", 4)),
    ],
)
def test_relative(text, expected):
    assert symbols("n = 4", "far = .La + n").relative(text, 2) == Relative(*expected)


@pytest.mark.parametrize("text", ["a+b", "(a-b)>>32", "2*a", "(a&0xffffffff)+1", "here"])
def test_not_relative(text):
    with pytest.raises(ExpressionError):
        symbols("here = .", "s_nop 0").relative(text, 1)


def test_the_shapes_known_in_advance_agree_with_the_grammar():
    assert {shape: grammar.postfix(shape) for shape in expressions.COMMON_SHAPES} == expressions.COMMON_SHAPES


def test_compiler_output_does_not_load_the_grammar():
    script = """if True:
        import sys
        from gcnasm_wait.options import Options
        from gcnasm_wait.source.reader import read
        symbols = read(".set k.num_vgpr, max(32, f.num_vgpr*2)\\nn = 3", "k.s", Options("gfx942")).symbols
        for text in "0x10", "-1", "n", "f@rel32@lo+4", "(.La-.Lb)&4294967295":
            symbols.relative(text, 2)
        print("pyparsing" in sys.modules)
        symbols.evaluate("n*2", 2)
        print("pyparsing" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]
