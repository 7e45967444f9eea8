"""The conditions that a finding gives. The expected values are model-labelled."""

import pytest

from gcnasm_wait import check

LOAD, USE, WAIT = "global_load_dword v1, v0, s[0:1]", "v_mov_b32 v2, v1", "s_waitcnt vmcnt(0)"


def notes(code, mcpu="gfx900", **flags):
    """`|` parts the lines, which count from 1. Gives the notes of the only finding, after its first."""
    text = "\n".join([*code.split("|"), "out:", "s_endpgm"]).replace("k:", ".set N, 8\nk:")
    (finding,) = check(text, mcpu=mcpu, **flags).findings
    return [(note.line, note.message) for note in finding.notes[1:] if note.kind == "note"]


def conditions(code, **flags):
    return [message.partition("when ")[2] for _, message in notes(code, **flags) if "when " in message]


def skipping(*tests):
    """Each test branches past a wait of its own, so the fault needs all to be taken."""
    return "|".join(["k:", LOAD, *[f"{t} L{n}|{WAIT}|L{n}:" for n, t in enumerate(tests)], USE])


FLAG = "s_cmp_lt_u32 s8, 3|s_cselect_b64 s[2:3], -1, 0"
SAID = {
    "s_cmp_eq_u32 s[N], 0x1|s_cbranch_scc1": "s[N] is 1",
    "s_cmp_eq_u32 s8, 1|s_cbranch_scc0": "s8 is not 1",
    "s_cmp_lt_u32 s8, N|s_cbranch_scc0": "s8 is at least N (8)",
    "s_cmp_lt_u32 s8, 1|s_cbranch_scc1": "s8 is 0",
    "s_cmp_lt_u32 3, s8|s_cbranch_scc1": "s8 is greater than 3",
    "s_cmpk_le_i32 s8, 0xffff|s_cbranch_scc1": "s8 is at most -1 (signed)",
    "s_cmp_ge_i32 s8, s9|s_cbranch_scc0": "s8 is less than s9 (signed)",
    "s_cmp_eq_u64 s[8:9], 0|s_cbranch_scc1": "s[8:9] is 0",
    "s_bitcmp0_b32 s8, 2|s_cbranch_scc0": "bit 2 of s8 is set",
    "s_and_b32 s9, 4, s8|s_cbranch_scc0": "bit 2 of s8 is clear",
    "s_and_b32 s9, s8, 0x3f|s_cbranch_scc1": "s8 & 0x3f is not 0",
    "s_lshr_b32 s9, s8, 5|s_cbranch_scc0": "s9 is 0",
    "s_sub_u32 s8, s8, 1|s_cbranch_scc1": "s8 is 0 ahead of this line",
    "s_cmp_eq_u32 s8, 1|s_cselect_b32 s9, 0, 1|s_cmp_eq_u32 s9, 1|s_cbranch_scc1": "s8 is not 1",
    f"{FLAG}|s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccnz": "s8 is less than 3",
    f"{FLAG}|s_andn2_b64 vcc, exec, s[2:3]|s_cbranch_vccnz": "s8 is at least 3",
    f"{FLAG}|s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccz": "s8 is at least 3",
    f"s_mov_b64 exec, s[4:5]|{FLAG}|s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccz": (
        "s8 is at least 3, or no lane is active"
    ),
    "s_and_b64 vcc, exec, s[2:3]|s_cbranch_vccz": "s[2:3] is set in no active lane",
    "v_cmp_gt_u32 vcc, 32, v0|s_cbranch_vccnz": "v0 is less than 32 in some active lane",
    "v_cmp_lt_f32 vcc, 1.0, v0|s_cbranch_vccz": "'v_cmp_lt_f32 vcc, 1.0, v0' holds in no active lane",
    "v_cmp_eq_u32 vcc, 0, v0|s_and_saveexec_b64 s[4:5], vcc|s_cbranch_execz": (
        "v0 is 0 in no active lane ahead of this line"
    ),
    "s_mov_b64 exec, s[4:5]|s_cbranch_execz": "s[4:5] is 0",
    "s_cbranch_execz": "no lane is active",
}


@pytest.mark.parametrize("test", SAID)
def test_a_test_is_told_in_the_authors_names(test):
    assert conditions(skipping(test)) == [SAID[test]]


def test_a_branch_that_is_not_taken_counts():
    code = f"{LOAD}|s_cmp_eq_u32 s8, 1|s_cbranch_scc1 out|{USE}"
    assert notes(code) == [(3, "on the path that does not take this branch, when s8 is not 1")]


def test_conditions_on_one_value_are_joined_and_not_repeated():
    nonzero, small = "s_cmp_lg_u32 s8, 0|s_cbranch_scc1", "s_cmp_le_u32 s8, 1|s_cbranch_scc1"
    assert conditions(skipping(nonzero, small)) == ["s8 is 1"]
    assert conditions(skipping(nonzero, "s_mov_b32 s9, s8|s_cmp_eq_u32 s9, 4|s_cbranch_scc1")) == ["s9 is 4"]
    assert conditions(skipping(nonzero, "s_cmp_lt_u32 s8, 9|s_cbranch_scc1")) == ["s8 is from 1 to 8"]
    assert conditions(skipping(small, small), all_paths=True) == ["s8 is at most 1"]
    assert conditions(skipping(nonzero, f"s_mov_b32 s8, s9|{small}")) == ["s8 is not 0", "s8 is at most 1"]


def test_a_branch_whose_arms_both_fail_is_no_condition():
    assert not conditions(f"{LOAD}|s_cmp_eq_u32 s8, 1|s_cbranch_scc1 L|s_mov_b32 s9, 0|L:|{USE}")
    weaker = f"{LOAD}|s_cmp_eq_u32 s8, 1|s_cbranch_scc1 L|global_load_dword v3, v0, s[0:1]|L:|{USE}"
    assert not conditions(weaker)
    assert not conditions(f"s_cmp_eq_u32 s8, 1|s_cbranch_scc1 A|{LOAD}|s_branch B|A:|{LOAD}|B:|{USE}")


def test_a_branch_ahead_of_the_producer_counts_only_if_it_matters():
    guard = "s_cmp_eq_u32 s9, 0|s_cbranch_scc1 out"
    assert conditions(f"{guard}|s_cmp_eq_u32 s8, 1|s_cbranch_scc0 L|{LOAD}|L:|{USE}") == ["s8 is 1"]


def test_a_branch_that_always_goes_one_way_is_no_condition():
    assert not conditions(skipping("s_mov_b32 s8, 1|s_cmp_eq_u32 s8, 1|s_cbranch_scc1"))


def test_leaving_a_loop_is_no_condition():
    assert not conditions(f"{LOAD}|L:|s_sub_u32 s8, s8, 1|s_cmp_lg_u32 s8, 0|s_cbranch_scc1 L|{USE}")


def test_a_hazard_has_conditions():
    write, read = "v_readfirstlane_b32 s0, v0", "global_store_dword v0, v0, s[0:1]"
    code = f"s_cmp_eq_u32 s8, 1|{write}|s_cbranch_scc1 L|s_nop {{}}|L:|{read}"
    assert notes(code.format(4)) == [(3, "on the path that takes this branch, when s8 is 1")]
    assert not notes(code.format(1))
    assert conditions(f"s_cmp_eq_u32 s8, 1|s_cbranch_scc1 L|{write}|L:|{read}") == ["s8 is not 1"]


def first_note(code):
    return check(code.replace("|", "\n"), mcpu="gfx900").findings[0].notes[0].message


def test_only_a_path_round_a_loop_is_on_the_previous_iteration():
    latch = "s_add_u32 s8, s8, 1|s_cmp_lt_u32 s8, 3|s_cbranch_scc1 L"
    assert "previous iteration" in first_note(f"s_mov_b32 s8, 0|L:|{USE}|{LOAD}|{latch}|s_endpgm")
    assert "previous" not in first_note(f"s_mov_b32 s8, 0|L:|{LOAD}|{latch}|{USE}|s_endpgm")
    assert "previous" not in first_note(f"s_mov_b32 s8, 0|{LOAD}|L:|{latch}|{USE}|s_endpgm")
    dead = "s_mov_b32 s9, 0|s_cmp_eq_u32 s9, 1|s_cbranch_scc1 out|s_cmp_eq_u32 s8, 1|s_cbranch_scc1 cold"
    cold = f"cold:|{LOAD}|s_cmp_eq_u32 s8, 1|s_cbranch_scc1 back|out:|s_endpgm"
    assert "previous" not in first_note(
        f"{dead}|back:|{USE}|s_cmp_eq_u32 s8, 1|s_cbranch_scc1 out|s_endpgm|{cold}"
    )
