"""What `check` says: consumer, producer, path and cure, in the author's words; and its warnings."""

import pytest
from core_support import repairs, report

from gcnasm_wait import check


def test_finding_names_consumer_producer_and_cure():
    text = """
k:
  ds_read_b32 v1, v0
  ds_read_b32 v2, v0
  v_add_f32 v3, v1, v1
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:4: error[missing-wait]: v1 is read while its load may be in flight",
        "k.s:2: note: loaded here, with 1 LDS operation after it",
        "k.s:4: help: insert 's_waitcnt lgkmcnt(1)' before this line",
    ]


def test_an_access_that_a_branch_has_drained_is_not_blamed():
    text = """
k:
  global_store_b32 v0, v1, s[0:1]
  s_cbranch_vccnz .Ljoin
  global_store_b32 v2, v1, s[0:1]
.Ljoin:
  v_mov_b32 v1, 0
  s_endpgm
"""
    assert report("gfx1250", text) == [
        "k.s:6: error[missing-wait]: v1 is overwritten while an earlier vector memory operation "
        "may be replayed with it",
        "k.s:4: note: read here, with no vector memory operations after it",
        "k.s:3: note: on the path that does not take this branch, when vcc_lo is 0",
        "k.s:6: help: insert 's_wait_xcnt 0x0' before this line",
        "k.s:6: note: if XNACK is off wherever this runs, --mcpu gfx1250:xnack- clears this finding",
    ]


def test_cure_is_a_new_count_when_a_wait_is_there():
    text = """
.set vgprA, 4
k:
.Lloop:
  s_waitcnt lgkmcnt(2)
  v_add_f32 v3, v3, v[vgprA+1]
  ds_read_b64 v[vgprA:vgprA+1], v0
  ds_write_b32 v0, v3
  s_cbranch_scc1 .Lloop
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:5: error[missing-wait]: v[vgprA+1] is read while its load may be in flight",
        "k.s:6: note: loaded here on the previous iteration, with 1 LDS operation after it",
        "k.s:8: note: on the path that takes this branch",
        "k.s:4: help: change 's_waitcnt lgkmcnt(2)' to 's_waitcnt lgkmcnt(1)'",
    ]


def test_cure_gives_the_value_of_a_symbolic_count():
    text = """
.set AHEAD, 1
k:
  ds_read_b32 v1, v0
  s_waitcnt lgkmcnt(AHEAD)
  v_mov_b32 v2, v1
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:5: error[missing-wait]: v1 is read while its load may be in flight",
        "k.s:3: note: loaded here, with no LDS operations after it",
        "k.s:4: note: this comes to lgkmcnt(1), but lgkmcnt(0) is needed",
        "k.s:5: help: insert 's_waitcnt lgkmcnt(0)' before this line",
    ]


def test_path_is_the_one_on_which_the_load_is_youngest():
    text = """
k:
  ds_read_b32 v1, v0
  s_cbranch_scc1 .Ljoin
  ds_read_b32 v2, v0
.Ljoin:
  v_mov_b32 v1, 0
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:6: error[missing-wait]: v1 is overwritten while its load may be in flight",
        "k.s:2: note: loaded here, with no LDS operations after it",
        "k.s:3: note: on the path that takes this branch",
        "k.s:6: help: insert 's_waitcnt lgkmcnt(0)' before this line",
    ]


def test_scalar_load_is_said_to_need_zero():
    text = """
k:
  s_load_dwordx2 vcc, s[0:1], 0x0
  v_div_fmas_f32 v4, v1, v2, v3
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:3: error[missing-wait]: vcc is read while its load may be in flight",
        "k.s:2: note: loaded here; scalar memory operations finish in any order, "
        "so only a count of zero helps",
        "k.s:3: help: insert 's_waitcnt lgkmcnt(0)' before this line",
    ]


def test_held_source_names_the_operation_that_holds_it():
    text = """
k:
  exp mrt0 v0, v1, v2, v3
  v_mov_b32 v2, 0
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:3: error[missing-wait]: v2 is overwritten while an earlier export operation "
        "may have yet to read it",
        "k.s:2: note: read here, with no export operations after it",
        "k.s:3: help: insert 's_waitcnt expcnt(0)' before this line",
    ]


def test_finding_in_a_macro_gives_the_chain_of_calls_and_counts_expansions():
    text = r"""
.macro use r
  v_add_f32 v9, v9, \r
.endm
.macro both a, b
  use \a
  use \b
.endm
k:
  ds_read_b32 v1, v0
  both v2, v1
  use v3
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:2: error[missing-wait]: v1 is read while its load may be in flight (in 1 of 3 expansions)",
        "k.s:6: note: in use, expanded here",
        "k.s:10: note: in both, expanded here",
        "k.s:9: note: loaded here, with no LDS operations after it",
        "k.s:6: help: insert 's_waitcnt lgkmcnt(0)' before this line",
        "k.s:2: note: its expansions need lgkmcnt(0), nothing",
    ]


def test_path_through_a_subroutine_is_no_iteration():
    text = """
k:
  s_call_b64 s[14:15], start
  v_mov_b32 v2, v1
  s_endpgm
start:
  ds_read_b32 v1, v0
  s_setpc_b64 s[14:15]
"""
    assert report("gfx900", text) == [
        "k.s:3: error[missing-wait]: v1 is read while its load may be in flight",
        "k.s:6: note: loaded here, with no LDS operations after it",
        "k.s:7: note: on the path that takes this return",
        "k.s:3: help: insert 's_waitcnt lgkmcnt(0)' before this line",
    ]


RACE = "k:\n  ds_read_b32 v1, v0\n  v_mov_b32 v2, v1 {comment}\n  s_endpgm\n"


@pytest.mark.parametrize("comment", ["ignore", "ignore[missing-wait]", "ignore[hazard, missing-wait]"])
def test_ignored_finding_is_neither_reported_nor_repaired(comment):
    assert repairs("gfx900", RACE.format(comment=f"; gcnasm-wait: {comment}")) == []


def test_ignoring_another_code_silences_nothing():
    result = check(RACE.format(comment="; gcnasm-wait: ignore[hazard]"), mcpu="gfx900")
    assert [(each.code, each.line) for each in result.findings] == [("bad-pragma", 3), ("missing-wait", 3)]


def test_code_that_was_not_understood_cannot_be_ignored():
    result = check("k:\n  v_no_such_thing v0 ; gcnasm-wait: ignore\n  s_endpgm\n", mcpu="gfx900")
    assert (result.exit_code, result.not_analysed) == (2, ["k"])


COPIES = "k:\n" + "  buffer_load_dword v0, s[4:7], 0 offen lds\n" * 2 + "{marks}  s_endpgm\n"


def test_unmarked_copies_get_one_warning_which_leaves_the_status_alone():
    result = check(COPIES.format(marks=""), mcpu="gfx950")
    assert [(f.code, f.severity, f.line) for f in result.findings] == [("unchecked-lds-copy", "warning", 2)]
    assert result.ok


@pytest.mark.parametrize(
    ("marks", "lds_dma"), [("", "trust"), ("", "wait"), ("  ; asyncmark\n  ; wait_asyncmark(1)\n", None)]
)
def test_stated_intent_ends_the_warning_about_copies(marks, lds_dma):
    assert report("gfx950", COPIES.format(marks=marks), lds_dma=lds_dma) == []


@pytest.mark.parametrize(("count", "warned"), [(14000, []), (15000, [("branch-range", "warning", 2)])])
def test_branch_near_the_end_of_its_reach_is_a_warning(count, warned):
    text = "k:\n  s_cbranch_scc1 .Lend\n" + "  v_fma_f32 v0, v1, v2, v3\n" * count + ".Lend:\n  s_endpgm\n"
    assert [(f.code, f.severity, f.line) for f in check(text, mcpu="gfx900").findings] == warned


def test_file_for_another_processor_is_a_warning():
    text = """
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
  s_endpgm
"""
    assert report("gfx900", text) == [
        "k.s:1: warning[target-mismatch]: the file is for gfx942, but was read as gfx900"
    ]
