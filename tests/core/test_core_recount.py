"""`--recount`, `--fold` and `--lines`. The expected values are model-labelled."""

import pytest
import support
from core_support import repairs

from gcnasm_wait import InputError, fix

SPELLINGS = [
    ("gfx900", "s_waitcnt lgkmcnt(0) & vmcnt(0)", "s_waitcnt lgkmcnt(0) & vmcnt(1)"),
    ("gfx900", "S_WAITCNT  vmcnt( 0x2 ) ; mine", "S_WAITCNT  vmcnt( 0x1 ) ; mine"),
    ("gfx900", "s_waitcnt lgkmcnt(0), expcnt(0)", "s_waitcnt lgkmcnt(0), expcnt(0), vmcnt(1)"),
    ("gfx900", "s_waitcnt vmcnt(63)", "s_waitcnt vmcnt(1)"),
    ("gfx900", "s_waitcnt -1", "s_waitcnt vmcnt(1)"),
    ("gfx900", "s_waitcnt 0x0F70", "s_waitcnt 0x0F71"),
    ("gfx900", "s_waitcnt 0", "s_waitcnt 0x1"),
    ("gfx1030", "s_waitcnt_vmcnt null, 0", "s_waitcnt_vmcnt null, 1"),
    ("gfx1200", "s_wait_loadcnt 3", "s_wait_loadcnt 1"),
    ("gfx1200", "s_wait_loadcnt_dscnt 0x0", "s_wait_loadcnt_dscnt 0x100"),
]


@pytest.mark.parametrize(("mcpu", "old", "new"), SPELLINGS)
def test_recount_keeps_the_authors_spelling(mcpu, old, new):
    text = """k:
  global_load_dword v1, v[8:9], off
  global_load_dword v2, v[8:9], off
  {}
  v_mov_b32 v3, v1
  s_endpgm
"""
    assert fix(text.format(old), mcpu=mcpu, recount=True).text == text.format(new)


def test_an_earlier_wait_serves_if_the_load_is_ahead_of_it():
    diff = """
 k:
   global_load_dword v1, v[8:9], off
   global_load_dword v2, v[8:9], off
-  s_waitcnt vmcnt(1)
+  s_waitcnt vmcnt(0)
   v_mov_b32 v3, v1
   global_load_dword v4, v[8:9], off
   v_mov_b32 v3, v2
+  s_waitcnt vmcnt(0)
   v_mov_b32 v3, v4
   s_endpgm
"""
    repairs("gfx900:xnack-", diff, recount=True)


def test_each_path_is_served_by_its_own_wait():
    diff = """
 k:
   ds_read_b32 v1, v9
   ds_read_b32 v2, v9
   s_cbranch_vccz .Lelse
-  s_waitcnt lgkmcnt(2)
+  s_waitcnt lgkmcnt(1)
   s_branch .Ljoin
 .Lelse:
   ds_read_b32 v3, v9
-  s_waitcnt lgkmcnt(0)
+  s_waitcnt lgkmcnt(2)
 .Ljoin:
   v_mov_b32 v4, v1
   s_endpgm
"""
    repairs("gfx900", diff, recount=True)


def test_a_count_that_nothing_needs_waits_for_nothing_and_keeps_its_line():
    diff = """
 k:
   ds_read_b32 v1, v9
-  s_waitcnt lgkmcnt(0)
+  s_waitcnt lgkmcnt(15)
   s_waitcnt lgkmcnt(0)
   v_mov_b32 v4, v1
   s_endpgm
"""
    repairs("gfx900", diff, recount=True)


@pytest.mark.parametrize(
    "rest", ["s_waitcnt lgkmcnt(0)\nv_mov_b32 v4, 0\ns_barrier", "s_waitcnt lgkmcnt(0) ; gcnasm-wait: keep"]
)
def test_recount_keeps_a_hand_over_and_a_pinned_wait(rest):
    assert not fix(f"k:\nds_write_b32 v0, v1\n{rest}\ns_endpgm\n", mcpu="gfx900", recount=True).changed


@pytest.mark.parametrize("old", [0, 3])
def test_the_wait_of_an_async_mark_is_recounted(old):
    diff = f"""
 k:
   buffer_load_dword v1, s[4:7], 0 offen lds
   ; asyncmark
   buffer_load_dword v2, s[4:7], 0 offen lds
   buffer_load_dword v2, s[4:7], 0 offen offset:4 lds
   ; asyncmark
   ; wait_asyncmark(1)
-  s_waitcnt vmcnt({old}) lgkmcnt(0)
+  s_waitcnt vmcnt(2) lgkmcnt(0)
   s_barrier
   ds_read_b32 v3, v1
   s_endpgm
"""
    repairs("gfx900:xnack-", diff, recount=True)


def test_the_wait_of_an_async_mark_still_retires_a_store_before_the_barrier():
    diff = """
 k:
   buffer_load_dword v1, s[4:7], 0 offen lds
   ; asyncmark
   buffer_store_dword v3, v4, s[8:11], 0 offen
   buffer_load_dword v2, s[4:7], 0 offen lds
   ; asyncmark
   ; wait_asyncmark(1)
-  s_waitcnt vmcnt(0)
+  s_waitcnt vmcnt(1)
   s_barrier
   s_endpgm
"""
    repairs("gfx900:xnack-", diff, recount=True)


def test_a_wait_in_a_macro_gets_the_weakest_count_that_serves_every_expansion():
    diff = """
 .macro use a
-  s_waitcnt lgkmcnt(0)
+  s_waitcnt lgkmcnt(1)
   v_mov_b32 v0, v\\a
 .endm
 k:
   ds_read_b32 v1, v9
   ds_read_b32 v2, v9
   ds_read_b32 v3, v9
   use 1
   use 2
   s_endpgm
"""
    repairs("gfx900", diff, recount=True)


@support.needs("llvm-mc")
def test_a_wait_that_is_a_data_word_is_recounted():
    diff = """
 k:
   ds_read_b32 v1, v9
   ds_read_b32 v2, v9
-  .long 0xBF8CC07F
+  .long 0xBF8CC17F
   v_mov_b32 v0, v1
   s_endpgm
"""
    repairs("gfx900", diff, recount=True)


def test_recount_and_rebuild_exclude_each_other():
    with pytest.raises(ValueError, match="cannot be used with --rebuild"):
        fix("s_endpgm\n", mcpu="gfx900", recount=True, rebuild=True)


def test_a_ladder_whose_loads_have_landed_becomes_one_wait():
    work = "   v_mov_b32 v7, 0\n" * 30
    diff = f"""
 k:
   ds_read_b32 v1, v9
   ds_read_b32 v2, v9
   ds_read_b32 v3, v9
{work}-  s_waitcnt lgkmcnt(2)
+  s_waitcnt lgkmcnt(0)
   v_mov_b32 v0, v1
   ds_read_b32 v4, v9
-  s_waitcnt lgkmcnt(2)
   v_mov_b32 v0, v2
   v_mov_b32 v0, v3
   s_endpgm
"""
    repairs("gfx900", diff, fold=True)


def test_a_ladder_that_hides_latency_is_left():
    work = "v_mov_b32 v7, 0\n" * 30
    text = (
        f"k:\nglobal_load_dword v1, v[8:9], off\n{work}global_load_dword v2, v[8:9], off\n"
        f"s_waitcnt vmcnt(1)\nv_mov_b32 v0, v1\n{work}s_waitcnt vmcnt(0)\nv_mov_b32 v0, v2\ns_endpgm\n"
    )
    assert not fix(text, mcpu="gfx900", fold=True).changed


@pytest.mark.parametrize(("load", "dwords", "left"), [("ds_load_b64", 2, 1), ("ds_load_b128", 4, 4)])
def test_a_rung_stays_only_if_it_saves_the_resolution_of_the_estimate(load, dwords, left):
    """These loads finish 4 or 8 cycles apart, so a rung saves 3 or 7."""
    firsts = range(16, 16 + 4 * dwords, dwords)
    text = "k:\n" + "".join(f"{load} v[{first}:{first + dwords - 1}], v9\n" for first in firsts)
    text += "".join(f"v_mov_b32 v0, v{first}\n" + "v_mov_b32 v7, 0\n" * 7 for first in firsts) + "s_endpgm\n"
    folded = fix(text, mcpu="gfx1100", wave64=False, fold=True).text
    assert folded.count("s_waitcnt") == left
    assert not fix(folded, mcpu="gfx1100", wave64=False, fold=True).changed


LOOP = """k:
  ds_read_b32 v1, v9
  v_mov_b32 v0, v1
.Lloop:
  ds_read_b32 v2, v9
  ds_read_b32 v3, v9
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v0, v2
  s_cbranch_vccz .Lloop
  s_waitcnt lgkmcnt(0)
  ds_read_b32 v4, v9
  v_mov_b32 v0, v4
  s_endpgm
"""


@pytest.mark.parametrize("lines", [".Lloop", "5-9", "7"])
def test_lines_reports_the_faults_outside_and_repairs_none(lines):
    result = fix(LOOP, mcpu="gfx900", recount=True, lines=lines)
    assert result.text == LOOP.replace("lgkmcnt(0)", "lgkmcnt(1)", 1)
    assert [(each.line, each.notes[-1].message) for each in result.findings] == [
        (line, "not repaired: this line is outside --lines") for line in (3, 12)
    ]


@pytest.mark.parametrize("mode", ["recount", "rebuild", "prune"])
def test_nothing_is_loosened_on_the_strength_of_a_repair_outside(mode):
    text = "k:\nds_read_b32 v1, v9\nv_mov_b32 v0, v1\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1\ns_endpgm\n"
    result = fix(text, mcpu="gfx900", lines="4-5", **{mode: True})
    assert (result.changed, [each.line for each in result.findings]) == (False, [3])


def test_rebuild_leaves_the_wait_that_code_outside_needs():
    text = LOOP.replace("  s_waitcnt lgkmcnt(0)\n  ds_read_b32 v4, v9\n", "").replace("v0, v4", "v0, v3")
    assert not fix(text, mcpu="gfx900", rebuild=True, lines=".Lloop").changed


def test_a_loop_takes_in_a_macro_that_nothing_else_calls():
    text = """.macro use
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v0, v2
.endm
k:
.Lloop:
  ds_read_b32 v2, v9
  ds_read_b32 v3, v9
  use
  s_cbranch_vccz .Lloop
  s_endpgm
"""
    assert fix(text, mcpu="gfx900", recount=True, lines=".Lloop").text == text.replace("(0)", "(1)")
    assert not fix(text, mcpu="gfx900", recount=True, lines="6-10").changed
    assert not fix(text.replace("k:", "k:\n  use"), mcpu="gfx900", recount=True, lines=".Lloop").changed


@pytest.mark.parametrize(
    ("lines", "error", "message"),
    [
        ("9-5", ValueError, "ends before it begins"),
        ("0-5", ValueError, "count from 1"),
        ("5-", ValueError, "takes a range such as"),
        ("5-99", InputError, "the file has 13 lines"),
        ("4-4", InputError, "no instruction is assembled"),
        (".Lnone", InputError, "no such label"),
        ("k", InputError, "no loop that was analysed begins here"),
    ],
)
def test_a_bad_part_is_refused(lines, error, message):
    with pytest.raises(error, match=message):
        fix(LOOP, mcpu="gfx900", lines=lines)


def test_the_strongest_count_goes_into_the_wait_at_a_call_and_not_into_the_called_macro():
    diff = """
 .macro mac a
   v_fma_f32 v0, v\\a, v\\a, v0
 .endm
 .macro step a
-  s_waitcnt lgkmcnt(3)
+  s_waitcnt lgkmcnt(1)
   mac \\a
 .endm
 k:
   ds_read_b32 v1, v9
   ds_read_b32 v2, v9
   ds_read_b32 v3, v9
   mac 4
   .irp a, 1, 2
   step \\a
   .endr
   s_endpgm
"""
    repairs("gfx900", diff, macros="strongest")
