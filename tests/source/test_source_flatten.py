"""The text that `--expand` writes."""

import pytest

from gcnasm_wait.options import Options
from gcnasm_wait.source.flatten import Flat
from gcnasm_wait.source.reader import read


def flat(text, **options):
    return "".join(Flat(read(text, "k.s", Options("gfx942", **options))).source.lines)


MACROS = """\
// header
.macro m n  ; defines m
  ; dropped with the definition
\ts_waitcnt vmcnt(\\n) ; gcnasm-wait: keep
\t;;#ASMSTART
\t; wait_asyncmark(\\n)
.endm
.if 0
  ; dead
.else
  ; live
k: s_nop 0 // both
.endif
  m 2 ; call
"""
EXPANDED = """\
// header
  ; live
k:
s_nop 0 // both
  ; > m 2 ; call
\ts_waitcnt vmcnt(2) ; gcnasm-wait: keep
\t;;#ASMSTART
\t; wait_asyncmark(2)
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_comments_indentation_and_line_ends_survive(mark, newline):
    assert flat(mark + MACROS.replace("\n", newline)) == mark + EXPANDED.replace("\n", newline)


def test_a_file_with_nothing_to_expand_is_unchanged():
    text = "\ufeff.SET  a ,1\r\n/* x\n y */\tS_NOP /* z\n */ a  \n\n; caf\udce9\nk:\n.end\nnotes"
    assert flat(text) == text


def test_defsym_values_are_written_in_once():
    defsym = {"N": 3, "UNUSED": 1}
    once = flat(".ifdef UNUSED\ns_nop N\n.endif\n", defsym=defsym)
    assert once == ".set N, 3\ns_nop N\n"
    assert flat(once, defsym=defsym) == flat(once) == once


def test_statements_keep_their_indices_and_point_at_their_new_lines():
    program = read(MACROS, "k.s", Options("gfx942"))
    result = Flat(program)
    statements = [result.statement(index) for index in range(len(program.statements))]
    assert [each.name for each in statements] == [each.name for each in program.statements]
    assert all(each.name in result.source.lines[each.line] for each in statements)
    assert {each.frame.call for each in statements} == {None}


def test_a_macro_named_like_a_mark_does_not_become_one():
    text = flat(".macro asyncmark\n.endm\nasyncmark\n")
    assert read(text, "k.s", Options("gfx942")).statements == []
