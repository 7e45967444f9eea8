"""Each rule: a case that is one short, its safe twin, and the cure."""

import re
import subprocess
import sys
from importlib.resources import files

import pytest
from hazard_cases import ALL_CASES, CURED, SGPR_READS, VALU, VALU_SLOTS, WAIT_STATES, case_id, times, with_gap
from hazard_support import added, findings, rules_broken
from support import ROOT

from gcnasm_wait.encodings.targets import PROCESSORS, Target
from gcnasm_wait.hazards import tags
from gcnasm_wait.hazards.names import RULES, rule_names
from gcnasm_wait.hazards.rulebook import rulebook


def assert_broken(case, code):
    assert rules_broken(code, case.target, case.strict) == {case.rule}
    (finding,) = findings(code, case.target, case.strict)
    if case.strict:
        assert not findings(code, case.target)
    return finding


def assert_one_short(finding):
    there, needed = re.search(r"(\d+) (?:wait state|VALU|v_nop).*, (\d+) needed", finding.message).groups()
    assert int(needed) - int(there) == 1


@pytest.mark.parametrize("case", WAIT_STATES, ids=case_id)
def test_wait_states(case):
    assert_one_short(assert_broken(case, with_gap(case, times(case.needed - 1, "s_mov_b32 s90, 0"))))
    assert not findings(with_gap(case, f"s_nop {case.needed - 1}"), case.target, case.strict)
    assert added(with_gap(case, ""), case.target, case.strict) == f"s_nop {case.needed - 1}"


@pytest.mark.parametrize("case", VALU_SLOTS, ids=case_id)
def test_valu_slots(case):
    assert_one_short(assert_broken(case, with_gap(case, times(case.needed - 1, "v_nop") + "; s_nop 15")))
    assert not findings(with_gap(case, times(case.needed, "v_nop")), case.target, case.strict)
    assert added(with_gap(case, ""), case.target, case.strict) == times(case.needed, "v_nop")


def round_a_loop(case, gap, ahead):
    """The gap and a branch lead back to the consumer. The branch's block may open `ahead` into the gap."""
    producer, consumer = case.code.split("|")
    gap = gap if ahead is None else [*gap[:ahead], ".Llatch:", *gap[ahead:]]
    leader = "" if ahead is None else "s_cbranch_scc1 .Llatch"
    rest = "; ".join(gap)
    return f"{leader}; .Lloop:; {consumer}; {times(20, 'v_nop')}; {producer}; {rest}; s_cbranch_scc1 .Lloop"


# The branch is one wait state. A nop that must stand directly before its instruction has no producer.
@pytest.mark.parametrize(
    "case",
    [case for case in WAIT_STATES if case.needed > 1 and "s_rfe" not in case.code]
    + [case for case in VALU_SLOTS if "-before-" not in case.rule],
    ids=case_id,
)
def test_a_back_edge_hides_no_hazard_that_is_one_short(case):
    if case in VALU_SLOTS:
        filler, gap = "v_nop", ["v_nop"] * (case.needed - 1) + ["s_nop 15"]
    else:
        filler, gap = "s_nop 0", ["s_nop 0"] * (case.needed - 2)
    for ahead in (None, 0, len(gap)):
        assert case.rule in rules_broken(round_a_loop(case, gap, ahead), case.target, case.strict), ahead
    enough = round_a_loop(case, [*gap, filler], None)
    assert case.rule not in rules_broken(enough, case.target, case.strict)


@pytest.mark.parametrize("case", CURED + SGPR_READS, ids=case_id)
def test_cures(case):
    for gap in ("", *case.unsafe):
        assert_broken(case, with_gap(case, gap))
    for gap in (case.cure, *case.safe):
        assert not findings(with_gap(case, gap), case.target, case.strict), gap
    assert added(with_gap(case, ""), case.target, case.strict) == case.cure


@pytest.mark.parametrize(
    ("target", "between", "load", "cured"),
    [
        ("gfx1100", times(2, VALU), "lds_direct_load v1 wait_vdst:3", "lds_direct_load v1 wait_vdst:2"),
        ("gfx1100", times(2, VALU), "lds_direct_load v1 wait_vdst:2", ""),
        ("gfx1100", times(15, VALU), "lds_direct_load v1 wait_vdst:15", ""),
        ("gfx1100", "v_rcp_f32 v8, v9", "lds_direct_load v1 wait_vdst:1", "lds_direct_load v1 wait_vdst:0"),
        ("gfx1100", "", "lds_direct_load v1", ""),
        ("gfx1200", VALU, "ds_direct_load v1 wait_va_vdst:9", "ds_direct_load v1 wait_va_vdst:1"),
        (
            "gfx1200",
            "ds_store_b32 v0, v1",
            "ds_direct_load v1 wait_vm_vsrc:1",
            "ds_direct_load v1 wait_vm_vsrc:0",
        ),
        ("gfx1100", ".set n, 3", "lds_direct_load v1 wait_vdst:n", "s_waitcnt_depctr depctr_va_vdst(0)"),
    ],
)
def test_direct_load_gets_its_own_field(target, between, load, cured):
    assert added(f"v_mov_b32 v0, v1; {between}; {load}", target) == cured


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("gfx900", "v_readfirstlane_b32 s8, v0; buffer_store_dword v0, off, s[4:7], 0"),
        ("gfx900", "s_setreg_b32 hwreg(HW_REG_MODE), s0; s_getreg_b32 s1, hwreg(HW_REG_STATUS)"),
        ("gfx900", "global_store_dwordx2 v[0:1], v[4:5], off; v_mov_b32 v4, 0"),
        ("gfx900", "global_store_dwordx4 v[0:1], v[4:7], off; v_mov_b32 v0, 0"),
        ("gfx900:xnack+", "s_load_dwordx2 s[0:1], s[0:1], 0"),
        ("gfx900:xnack-", "s_load_dword s4, s[0:1], 0; s_load_dwordx2 s[0:1], s[2:3], 0"),
        ("gfx942", "v_rcp_f32 v0, v1; v_sqrt_f32 v2, v0"),
        ("gfx942", "v_mov_b32_sdwa v0, v1 dst_sel:DWORD src0_sel:WORD_1; v_mov_b32 v2, v0"),
        ("gfx942", "v_add_i16 v0, v1, v2 op_sel:[1,1,0]; v_mov_b32 v3, v0"),
        ("gfx90a", "v_dot4_i32_i8 v0, v1, v2, v3; v_dot4_i32_i8 v0, v1, v2, v0"),
        ("gfx90a", "v_mov_b32 v0, 0; s_mov_b32 s0, 0; ds_write_b32 v1, v0"),
        ("gfx1010", "ds_write_b32 v0, v1; buffer_store_dword v0, off, s[4:7], 0"),
        ("gfx1030", "v_cmpx_eq_u32_e32 v0, v1; v_permlane16_b32 v2, v3, s0, s1"),
        ("gfx1151", "v_rcp_f32 v0, v1; v_mov_b32 v2, v0"),
        ("gfx1100", "v_cndmask_b32 v0, v1, v2, s2; s_mov_b32 s2, 0; v_mov_b32 v3, s2"),
        ("gfx1100/64", "v_add_co_ci_u32 v0, s[0:1], v1, v2, s[0:1]; v_mov_b32 v3, s0"),
        ("gfx1200", "s_mov_b32 s1, 0; v_mov_b32 v0, s0; s_mov_b32 s2, s1"),
        ("gfx1200/64", f"v_mov_b32 v0, s0; {times(8, 'ds_nop')}; s_mov_b32 s1, 0; s_mov_b32 s2, s1"),
        ("gfx1200", "v_mov_b32 v0, 0; ds_store_b32 v0, v1; v_mov_b32 v1, 0"),
        ("gfx1250", "v_mov_b32 v0, s0; s_mov_b32 s1, 0; s_mov_b32 s2, s1"),
    ],
)
def test_near_misses_are_clean_even_when_strict(target, code):
    assert not findings(code, target, strict=True)


def all_entries():
    return [entry for name in PROCESSORS for entry in rulebook(Target(name), True, True).entries]


def test_no_processor_skips_a_table_that_has_a_row_for_it():
    for target in map(Target, PROCESSORS):
        assert RULES.of(target) == [rule for rule in RULES if target.has(rule.feature)]


def test_gfx942_loads_nothing_that_only_later_processors_need():
    script = (
        "import sys, gcnasm_wait; gcnasm_wait.fix('k: v_nop\\ns_endpgm', mcpu='gfx942'); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    loaded = {name.removeprefix("gcnasm_wait.hazards.") for name in modules}
    assert "rules.mfma" in loaded
    assert loaded.isdisjoint({"rules.rdna", "cures", "expert", "sgpr", "until_cleared", "conditions"})


def test_every_rule_has_a_case():
    tested = {case.rule for case in ALL_CASES} | {"valu-then-direct-load"}
    assert {entry.rule.name for entry in all_entries()} <= tested


def test_every_rule_is_documented():
    documented = set(re.findall(r"`([a-z0-9-]+)`", (ROOT / "docs" / "hazards.md").read_text()))
    assert {case.rule for case in ALL_CASES} <= rule_names() <= documented


def test_every_name_in_the_source_is_a_known_rule():
    source = "".join(path.read_text() for path in (ROOT / "gcnasm_wait" / "hazards").glob("*.py"))
    assert set(re.findall(r'(?:Reason|Rule)\(\s*"([\w-]+)"', source)) <= rule_names()


def test_rules_use_only_words_that_name_something():
    mnemonics = (files("gcnasm_wait.encodings") / "mnemonics.txt").read_text()
    for entry in all_entries():
        for pattern in (entry.first, entry.then, entry.clock, entry.ended_by, entry.marked_by):
            for word in pattern.words:
                assert f"\n{word}" in mnemonics if tags.is_mnemonic(word) else word in tags.KNOWN, word
