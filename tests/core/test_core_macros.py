"""Repair in the source: at the call, else in the body, else reported."""

import pytest
from core_support import repairs, sides

from gcnasm_wait import fix


def test_wait_goes_at_each_call_whose_producer_precedes_it():
    text = r"""
.macro use r
  v_add_f32 v9, v9, \r
.endm
k:
  ds_read_b32 v1, v0
  ds_read_b32 v2, v0
+ s_waitcnt lgkmcnt(1)
  use v1
+ s_waitcnt lgkmcnt(0)
  use v2
  use v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_at_a_call_is_counted_from_there():
    text = r"""
.macro step old, new
  ds_read_b32 \new, v0
  v_add_f32 v9, v9, \old
.endm
k:
  ds_read_b32 v1, v0
+ s_waitcnt lgkmcnt(0)
  step v1, v2
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_ahead_of_a_call_is_tightened():
    text = r"""
.macro use r
  v_add_f32 v9, v9, \r
.endm
k:
  ds_read_b32 v1, v0
- s_waitcnt lgkmcnt(1)
+ s_waitcnt lgkmcnt(0)
  use v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_goes_in_the_body_when_every_expansion_needs_the_same():
    text = r"""
.macro fetch r
  ds_read_b32 \r, v0
+ s_waitcnt lgkmcnt(0)
  v_add_f32 v9, v9, \r
.endm
k:
  fetch v1
  fetch v2
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_goes_in_the_body_of_a_repetition():
    text = """
k:
.rept 3
  ds_read_b32 v1, v0
+ s_waitcnt lgkmcnt(0)
  v_add_f32 v9, v9, v1
.endr
  s_endpgm
"""
    repairs("gfx900", text)


PICK = r"""
.macro pick r
  ds_read_b32 v1, v0
  ds_read_b32 v2, v0
{wait}  v_add_f32 v9, v9, \r
.endm
.globl k, other
k:
  pick v1
{between}  pick v2
  s_endpgm
"""
IN_ONE_KERNEL_OR_TWO = pytest.mark.parametrize("between", ["", "  s_endpgm\nother:\n"])


@IN_ONE_KERNEL_OR_TWO
def test_expansions_that_differ_are_reported_and_left(between):
    lines = repairs("gfx900", PICK.format(wait="", between=between), exit_code=1)
    assert lines[0].endswith("v1 is read while its load may be in flight (in 2 of 2 expansions)")
    assert lines[-2:] == [
        "k.s:4: note: its expansions need lgkmcnt(1), lgkmcnt(0)",
        "k.s:4: note: not repaired: the expansions of this line need different repairs; "
        "use --macros strongest or --expand",
    ]


@IN_ONE_KERNEL_OR_TWO
def test_strongest_serves_all_expansions(between):
    repairs("gfx900", PICK.format(wait="+ s_waitcnt lgkmcnt(0)\n", between=between), macros="strongest")


def test_expand_gives_each_expansion_its_own_count():
    result = fix(PICK.format(wait="", between=""), mcpu="gfx900", expand=True)
    reads = ["ds_read_b32 v1, v0", "ds_read_b32 v2, v0"]
    assert [line.strip() for line in result.text.splitlines()[3:]] == [
        *["; > pick v1", *reads, "s_waitcnt lgkmcnt(1)", "v_add_f32 v9, v9, v1"],
        *["; > pick v2", *reads, "s_waitcnt lgkmcnt(0)", "v_add_f32 v9, v9, v2"],
        "s_endpgm",
    ]


def test_expand_merges_waits_that_a_call_had_parted():
    text = ".macro sync\n  s_waitcnt vmcnt(0)\n.endm\nk:\n  s_waitcnt lgkmcnt(3)\n  sync\n  s_endpgm\n"
    output = fix(text, mcpu="gfx900", expand=True).text
    assert output == "k:\n  s_waitcnt vmcnt(0) lgkmcnt(3)\n  ; > sync\n  s_endpgm\n"


def test_included_file_is_served_at_the_call_or_reported(tmp_path):
    included = ".macro use r\n  v_mov_b32 v9, \\r\n.endm\n"
    included += ".macro fetch\n  ds_read_b32 v2, v0\n  v_mov_b32 v8, v2\n.endm\n"
    (tmp_path / "defs.inc").write_text(included)
    text = """
.include "defs.inc"
k:
  ds_read_b32 v1, v0
+ s_waitcnt lgkmcnt(0)
  use v1
  fetch
  s_endpgm
"""
    lines = repairs("gfx900", text, exit_code=1, include_dirs=[tmp_path], macros="strongest")
    reason = "not repaired: this line is in an included file; name that file too, or use --expand"
    assert lines[-1] == f"{tmp_path / 'defs.inc'}:6: note: {reason}"
    assert (tmp_path / "defs.inc").read_text() == included
    assert fix(sides(text)[0], mcpu="gfx900", include_dirs=[tmp_path], expand=True).ok


def test_force_zero_drains_at_a_call_into_an_included_file(tmp_path):
    (tmp_path / "defs.inc").write_text(".macro use r\n  v_mov_b32 v9, \\r\n.endm\n")
    drain = "+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)\n"
    text = f'.include "defs.inc"\nk:\n{drain}  ds_read_b32 v1, v0\n{drain}  use v1\n{drain}  s_endpgm\n'
    repairs("gfx900", text, include_dirs=[tmp_path], force_zero=True)


def test_force_zero_drains_a_body_though_one_call_has_a_drain():
    text = """
.macro step
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  global_store_dword v0, v1, s[0:1]
.endm
k:
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  step
  step
+ s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_endpgm
"""
    repairs("gfx900", text, force_zero=True)


def test_symbolic_count_gets_a_wait_beside_it():
    text = """
.set AHEAD, 1
k:
  ds_read_b32 v1, v0
  s_waitcnt lgkmcnt(AHEAD)
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_count_that_is_an_argument_is_not_replaced():
    text = r"""
.macro await n
  s_waitcnt lgkmcnt(\n)
.endm
k:
  ds_read_b32 v1, v0
  await 1
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_endpgm
"""
    repairs("gfx900", text)


def test_line_that_depends_on_a_defsym_is_neither_pruned_nor_merged():
    text = """
k:
  s_mov_b32 s4, 0
.if SAFE
  s_waitcnt vmcnt(0)
  s_waitcnt lgkmcnt(0)
.endif
  s_mov_b32 s5, 0
- s_waitcnt vmcnt(0)
  s_endpgm
"""
    repairs("gfx900", text, prune=True, defsym={"SAFE": 1})


def test_prune_drops_a_wait_in_a_body_only_if_every_expansion_agrees():
    text = """
.macro sync
  s_mov_b32 s4, 0
  s_waitcnt lgkmcnt(0)
  s_mov_b32 s5, 0
- s_waitcnt vmcnt(0)
.endm
k:
  sync
  ds_write_b32 v0, v1
  sync
  s_endpgm
"""
    repairs("gfx900", text, prune=True)


def test_wait_parts_a_label_from_its_instruction():
    text = """
k:
  ds_read_b32 v1, v0
-1: v_add_f32 v2, v2, v1 ; sum
+1:
+ s_waitcnt lgkmcnt(0)
+ v_add_f32 v2, v2, v1 ; sum
  ds_read_b32 v1, v0
  s_cbranch_scc1 1b
  s_endpgm
"""
    repairs("gfx900", text)


def test_wait_parts_a_label_from_its_macro_call():
    text = r"""
.macro use r
  v_add_f32 v9, v9, \r
.endm
k:
  ds_read_b32 v1, v0
-1: use v1
+1:
+ s_waitcnt lgkmcnt(0)
+ use v1
  ds_read_b32 v1, v0
  use v3
  s_cbranch_scc1 1b
  s_endpgm
"""
    repairs("gfx900", text)


def test_padding_goes_in_the_body_that_holds_the_hazard():
    text = r"""
.macro gather r
  v_readfirstlane_b32 s4, \r
+ s_nop 4
  buffer_load_dword v9, off, s[0:3], s4
.endm
k:
  gather v1
  gather v2
  s_endpgm
"""
    repairs("gfx900", text)


def test_padding_goes_at_the_call_that_its_producer_precedes():
    text = """
.macro gather
  s_mov_b32 s9, 0
  buffer_load_dword v9, off, s[0:3], s4
.endm
k:
  gather
  v_readfirstlane_b32 s4, v1
+ s_nop 3
  gather
  s_endpgm
"""
    repairs("gfx900", text)


def test_repair_that_another_makes_possible_is_made_in_the_same_run():
    text = r"""
.macro inner x
  ds_read_b32 \x, \x
  s_load_dword s8, s[0:1], 0x0
.endm
.macro outer x, y
.rept 2
  inner \y
+ s_waitcnt lgkmcnt(0)
  inner \x
.endr
.endm
k:
  buffer_load_dword v1, v0, s[20:23], 0 offen
+ s_waitcnt vmcnt(0)
  outer v1, v2
  s_endpgm
"""
    repairs("gfx803", text, exit_code=1)


def test_wait_does_not_go_at_a_call_that_is_in_another_section():
    text = """
.macro cold
.pushsection .text.cold, "ax"
+ s_waitcnt lgkmcnt(0)
  v_mov_b32 v2, v1
  s_endpgm
.popsection
.endm
.section .text.cold, "ax"
k:
  ds_read_b32 v1, v0
.text
  cold
"""
    repairs("gfx900", text)


def test_force_zero_settles_where_a_body_cannot_be_drained():
    text = """
.macro get
  global_load_b32 v7, v7, s[0:1]
.endm
k:
  exp mrt0 v5, v8, v6, v7 done
  get
  s_clause 0x1
  get
  get
  s_endpgm
"""
    once = fix(text, mcpu="gfx1100", force_zero=True)
    assert once.ok
    assert fix(once.text, mcpu="gfx1100", force_zero=True).text == once.text


@pytest.mark.parametrize(("line", "pragma"), [("s_waitcnt vmcnt(0)", "keep"), ("v_mov_b32 v2, v1", "ignore")])
def test_comment_on_a_call_outlives_its_expansion(line, pragma):
    head, comment = "k:\n  ds_read_b32 v1, v0\n", f" ; gcnasm-wait: {pragma}\n"
    result = fix(f".macro m\n  {line}\n.endm\n{head}  m{comment}", mcpu="gfx900", expand=True, prune=True)
    assert result.ok
    assert result.text == f"{head}  ; > m{comment}  {line}{comment}"
