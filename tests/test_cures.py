"""`check` offers the very cure that `fix` makes. The expected help is model-labelled."""

import json
import random

import pytest
from support import needs

from gcnasm_wait import TextEdit, check, fix
from gcnasm_wait.report.json import format_json
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.sarif import format_sarif

LOAD = "global_load_dword v1, v0, s[0:1]\n"
OTHER_LOAD = "global_load_dword v3, v0, s[0:1]\n"
USE = "v_mov_b32 v2, v1\n"
LANE = "v_readlane_b32 s4, v4, 0\n{}v_readlane_b32 s5, v4, s4\n"


def applied(text, findings):
    lines = text.splitlines(keepends=True)
    for edit in sorted({edit for finding in findings for edit in finding.edits}, reverse=True):
        lines[edit.line - 1 : edit.end_line - 1] = [edit.text]
    return "".join(lines)


def helps(text, mcpu="gfx900"):
    """The help of each finding, once it is known that their edits give what `fix` gives."""
    findings = check(text, mcpu=mcpu).findings
    assert applied(text, findings) == fix(text, mcpu=mcpu).text
    return [[f"{n.line}: {n.message}" for n in finding.notes if n.kind == "help"] for finding in findings]


def test_a_pinned_wait_gets_another_beside_it():
    text = f"{LOAD}s_waitcnt vmcnt(1) ; gcnasm-wait: keep\n{USE}"
    assert helps(text) == [["3: insert 's_waitcnt vmcnt(0)' before this line"]]


def test_a_pinned_nop_gets_another_beside_it():
    assert helps(LANE.format("s_nop 0 ; gcnasm-wait: keep\n")) == [["2: insert 's_nop 2' before this line"]]


def test_loads_before_a_loop_are_waited_for_before_it():
    text = f"{LOAD}{OTHER_LOAD}loop:\n{USE}v_mov_b32 v2, v3\ns_cbranch_scc1 loop\ns_endpgm\n"
    assert helps(text) == 2 * [["2: insert 's_waitcnt vmcnt(0)' after this line"]]


def test_a_wait_on_another_counter_is_extended():
    assert helps(f"{LOAD}s_waitcnt lgkmcnt(0)\n{USE}") == [
        ["2: change 's_waitcnt lgkmcnt(0)' to 's_waitcnt vmcnt(0) lgkmcnt(0)'"]
    ]


def test_a_load_before_a_macro_is_waited_for_at_the_call():
    text = f".macro use\n{USE}.endm\nuse\n{LOAD}use\n"
    assert helps(text) == [["6: insert 's_waitcnt vmcnt(0)' before this line"]]


def test_padding_goes_to_the_call_too():
    text = ".macro m\nv_readlane_b32 s5, v4, s4\n.endm\nm\nv_readlane_b32 s4, v4, 0\nm\n"
    assert helps(text) == [["6: insert 's_nop 3' before this line"]]


def test_what_fix_cannot_repair_has_help_but_no_edits():
    text = f".macro m n\n{LOAD}.rept \\n\n{OTHER_LOAD}.endr\n{USE}.endm\nm 0\nm 1\n"
    (finding,) = check(text, mcpu="gfx900").findings
    assert finding.edits == ()
    assert helps(text) == [["6: insert 's_waitcnt vmcnt(0)' before this line"]]


def test_a_wait_comes_with_the_addends_that_count_it():
    text = (
        "s_load_dword s8, s[0:1], 0\ns_getpc_b64 s[4:5]\ns_mov_b32 s9, s8\n"
        "s_add_u32 s4, s4, f@rel32@lo+8\ns_addc_u32 s5, s5, f@rel32@hi+16\n"
    )
    (finding,) = check(text, mcpu="gfx900").findings
    assert [edit.line for edit in finding.edits] == [3, 4, 5]
    assert applied(text, [finding]) == fix(text, mcpu="gfx900").text


def test_each_wait_in_a_clause_comes_with_all_that_splits_it():
    chain = "".join(f"global_load_dword v{n + 1}, v{n}, s[0:1]\n" for n in range(3))
    text = f"s_clause 0x2\n{chain}"
    first, second = check(text, mcpu="gfx1030").findings
    assert applied(text, [first]) == applied(text, [second]) == fix(text, mcpu="gfx1030").text


def test_a_merge_cures_nothing_so_no_finding_offers_it():
    text = f"s_waitcnt vmcnt(0)\ns_waitcnt lgkmcnt(0)\n{LOAD}{USE}"
    cured = applied(text, check(text, mcpu="gfx900").findings)
    assert cured == text.replace(USE, "s_waitcnt vmcnt(0)\n" + USE)
    assert fix(cured, mcpu="gfx900").text == fix(text, mcpu="gfx900").text != cured


def test_json_and_sarif_hold_the_edits():
    result = check(LOAD + USE, mcpu="gfx900", filename="k.s")
    assert result.findings[0].edits == (TextEdit("k.s", 2, 2, "s_waitcnt vmcnt(0)\n"),)
    outcomes = [Outcome("k.s", result)]
    assert json.loads(format_json(outcomes))["files"][0]["findings"][0]["edits"] == [
        {"file": "k.s", "line": 2, "end_line": 2, "text": "s_waitcnt vmcnt(0)\n"}
    ]
    (offer,) = json.loads(format_sarif(outcomes))["runs"][0]["results"][0]["fixes"]
    region = {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 1}
    assert offer["artifactChanges"] == [
        {
            "artifactLocation": {"uri": "k.s"},
            "replacements": [{"deletedRegion": region, "insertedContent": {"text": "s_waitcnt vmcnt(0)\n"}}],
        }
    ]


def compiler_like(rng, mcpu):
    """Clauses, delays, loops and branches, with every wait and nop stripped."""
    lines = []
    for block in range(4):
        lines.append(f".L{block}:")
        for _ in range(8):
            a, b = rng.sample(range(1, 7), 2)
            load = f"global_load_dword v{a}, v{b}, s[0:1]"
            choices = [load, f"ds_read_b32 v{a}, v{b}", f"v_add_f32 v{a}, v{b}, v{a}"]
            choices += [f"v_readfirstlane_b32 s0, v{a}", f"s_cbranch_scc1 .L{rng.randrange(4)}"]
            if mcpu == "gfx1100":
                choices += [f"s_clause 0x1\n\t{load}\n\tglobal_load_dword v7, v{a}, s[0:1]"]
                choices += ["s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)"]
            lines.append("\t" + rng.choice(choices))
    return "\n".join(lines) + "\n\ts_endpgm\n"


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942", "gfx1100", "gfx1200"])
def test_stripped_code_gets_the_same_from_check_and_fix(mcpu):
    for seed in range(25):
        assert all(helps(compiler_like(random.Random(seed), mcpu), mcpu)), seed


@needs("llvm-mc")
def test_a_wait_comes_with_the_branch_by_number_that_spans_it():
    text = f"{LOAD}s_cbranch_scc1 1\n{USE}s_endpgm\n"
    (finding,) = check(text, mcpu="gfx900").findings
    assert [edit.text for edit in finding.edits] == ["s_cbranch_scc1 2\n", "s_waitcnt vmcnt(0)\n"]
