"""Races through `check` and `fix`. Expected values are model-labelled."""

from itertools import pairwise

import pytest
from lds_support import BARRIER, COPY, LOOP, READ, RING, START, SYNC, USE, WAIT, WRITE, kernel

from gcnasm_wait import check, fix
from gcnasm_wait.edit.editor import applied
from gcnasm_wait.lds import phases
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.text import format_lds_reasons, format_summary

NO_WAIT = WRITE + BARRIER + READ + WAIT + USE
NO_BARRIER = WRITE + WAIT + READ + WAIT + USE
SAFE = WRITE + SYNC + READ + WAIT + USE
HAND_OVER = ".macro hand_over|s_barrier|.endm|"


def source(body, size=128):
    return '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n' + kernel(START + body, size)


def codes(result):
    return [(finding.code, finding.severity) for finding in result.findings]


def waits_at_barriers(text):
    lines = [line.strip() for line in text.splitlines()]
    return [
        above if above.startswith("s_waitcnt") else ""
        for above, line in pairwise(lines)
        if line in ("s_barrier", "hand_over")
    ]


def repaired(text, **options):
    result = fix(text, **options)
    assert (result.findings, result.lds) == ([], {"k": "proved"})
    assert check(result.text).findings == []
    assert not fix(result.text, **options).changed
    return result.text


def test_a_race_names_both_accesses_and_the_barrier():
    text = source(NO_WAIT)
    result = check(text)
    [finding] = result.findings
    named = [text.splitlines()[each.line - 1].split()[0] for each in (finding, *finding.notes)]
    assert named == ["ds_read_b32", "ds_write_b32", "s_barrier", "s_barrier"]
    assert finding.message == "wave 1 reads LDS bytes 0-255 while wave 0's write there may be in flight (RAW)"
    assert (result.lds, result.exit_code) == ({"k": "racy"}, 1)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (NO_WAIT, ["s_waitcnt lgkmcnt(0)"]),
        (RING.format("").replace(WAIT, ""), ["s_waitcnt vmcnt(1)"]),
        (f".Lloop:|{WRITE}{BARRIER}{READ}{USE}{BARRIER}{LOOP}", ["s_waitcnt lgkmcnt(0)", ""]),
        (HAND_OVER + NO_WAIT.replace("s_barrier", "hand_over"), ["s_waitcnt lgkmcnt(0)", ""]),
        (
            f"{HAND_OVER}{COPY}hand_over|{READ}{USE}hand_over|{WRITE}hand_over|{READ}{USE}",
            ["", "s_waitcnt vmcnt(0)", "", "s_waitcnt lgkmcnt(0)"],
        ),
    ],
)
def test_fix_writes_the_weakest_waits_and_check_offers_them(body, expected):
    text = source(body)
    output = repaired(text)
    assert waits_at_barriers(output) == expected
    assert applied(text, sorted({edit for each in check(text).findings for edit in each.edits})) == output


def test_a_wait_at_a_barrier_serves_a_register_too():
    output = repaired(source(READ + BARRIER + WRITE + USE))
    assert output.count("s_waitcnt") == 2


def test_expansions_that_need_different_waits_are_reported():
    text = source(f".macro step first|\\first|s_barrier|{READ}{USE}s_barrier|.endm|s_mov_b32 m0, s6|")
    calls = 'step "global_load_lds_dword v0, s[2:3]"\nstep "ds_write_b32 v1, v0"\ns_endpgm'
    text = text.replace("s_endpgm", calls)
    [finding] = [each for each in fix(text).findings if each.code == "lds-race"]
    assert "--macros strongest" in finding.notes[-1].message
    repaired(text, macros="strongest")
    repaired(text, expand=True)


def test_a_missing_barrier_fails_check_but_not_fix():
    text = source(NO_BARRIER)
    assert codes(check(text)) == [("missing-barrier", "error")]
    result = fix(text)
    assert (codes(result), result.changed, result.lds) == (
        [("missing-barrier", "warning")],
        False,
        {"k": "racy"},
    )


def test_what_is_ignored_is_not_repaired():
    commented = source(NO_WAIT.replace("v3, v2", "v3, v2 ; gcnasm-wait: ignore[lds-race]"))
    for result in fix(commented), fix(source(NO_WAIT), ignore="lds-race"):
        assert (result.findings, result.changed, result.lds) == ([], False, {"k": "racy"})
    assert check(source(NO_WAIT), ignore="lds-race,missing-barrier,unchecked-lds-access").lds == {}
    assert codes(check(commented.replace("s_barrier", "s_waitcnt 0\ns_barrier"))) == [
        ("bad-pragma", "warning")
    ]


def test_the_size_of_the_workgroup_can_be_given():
    text = source(NO_BARRIER, 1024)
    result = check(text)
    assert result.lds == {"k": "unchecked"}
    assert "--workgroup-size" in format_lds_reasons([Outcome("k.s", result)])
    assert "LDS: 1 unchecked; no findings" in format_summary([Outcome("k.s", result)])
    assert [check(text, workgroup_size=size).lds["k"] for size in (64, "128", (128, 1))] == [
        "proved",
        "racy",
        "racy",
    ]
    assert check("; gcnasm-wait: workgroup-size 128\n" + text, workgroup_size=64).lds == {"k": "racy"}
    assert codes(check("; gcnasm-wait: workgroup-size many\n" + text)) == [("bad-pragma", "warning")]
    with pytest.raises(ValueError, match="at most 1024"):
        check(text, workgroup_size=(64, 64))


SIZE = "; gcnasm-wait: workgroup-size 64\n"


@pytest.mark.parametrize(
    ("above", "proved"),
    [
        ("k:", "k"),
        ("ds_write_b32", "k"),
        (".rodata", ""),
        (".end_amdhsa_kernel", ""),
        ("j:", "j"),
        (".amdhsa_kernel j", ""),
    ],
)
def test_a_comment_gives_the_size_of_one_kernel_or_is_misplaced(above, proved):
    first, second = source(NO_BARRIER, 1024), kernel(START + NO_BARRIER, 1024)
    second = second.partition(".amdgpu_metadata")[0].replace("k:", "j:").replace("kernel k", "kernel j")
    result = check(f"{first}.text\n{second}".replace(above, SIZE + above, 1))
    assert result.lds == {name: "proved" if name == proved else "unchecked" for name in "kj"}
    assert codes(result) == ([] if proved else [("bad-pragma", "warning")])


@pytest.mark.parametrize(
    ("ahead", "advice"),
    [
        (SIZE + SIZE.replace("64", "32"), ":2 overrides it"),
        (SIZE + ".type f,@function\nf:\ns_waitcnt 0\ns_setpc_b64 s[30:31]\n", "its kernel's label"),
        (SIZE.replace("p-s", "p_s"), "write 'workgroup-size X[,Y,Z]'"),
    ],
)
def test_a_size_that_is_not_heeded_says_why(ahead, advice):
    [finding] = check(ahead + source(SAFE)).findings
    assert (finding.code, finding.line) == ("bad-pragma", 1)
    assert finding.message.endswith(advice)


def test_a_size_needs_no_descriptor_below_it():
    code, descriptor = source(NO_BARRIER, 1024).split(".rodata\n")
    target, code = code.split("\n", 1)
    result = check(f"{target}\n{SIZE}.rodata\n{descriptor}.text\n{code}")
    assert (result.findings, result.lds) == ([], {"k": "proved"})
    assert check(f"{target}\n{SIZE}s_nop 0\n").findings == []


def test_a_proof_replaces_the_warning_about_copies():
    body = COPY + "s_waitcnt vmcnt(0)|" + BARRIER + READ + WAIT + USE
    assert codes(check(source(body))) == []
    assert codes(check(source(body, 1024))) == [("unchecked-lds-copy", "warning")]


def test_one_mark_does_not_speak_for_another_copy():
    marked = COPY + "; asyncmark|; wait_asyncmark(0)|s_waitcnt vmcnt(0)|"
    assert codes(check(source(marked, 1024))) == []
    assert codes(check(source(marked + COPY, 1024))) == [("unchecked-lds-copy", "warning")]


def test_barriers_that_hand_over_only_lds():
    body = f"global_load_dword v9, v1, s[2:3]|{WRITE}s_waitcnt vmcnt(0) lgkmcnt(0)|{BARRIER}{READ}{WAIT}{USE}"
    body += "v_add_f32 v4, v9, v4|"
    drained = ["s_waitcnt vmcnt(0) lgkmcnt(0)"]
    assert waits_at_barriers(repaired(source(body), rebuild=True)) == drained
    assert waits_at_barriers(repaired(source(body), rebuild=True, barriers="lds")) == ["s_waitcnt lgkmcnt(0)"]
    assert waits_at_barriers(fix(source(body, 1024), rebuild=True, barriers="lds").text) == drained


def test_a_failure_of_the_prover_is_no_proof(monkeypatch):
    # Compiled code calls compiled code directly, so the failure is put into a module that is not compiled.
    monkeypatch.setattr(phases.Phases, "__init__", lambda *_: [][0])
    result = check(source(SAFE))
    assert (result.lds, result.findings) == ({"k": "unchecked"}, [])
    assert "IndexError" in result.lds_reasons["k"].message


def test_code_that_writes_no_lds_has_no_verdict():
    assert check(source(READ + WAIT + USE)).lds == {}
