"""`gcnasm-wait:` comments fail safely. The expected values are model-labelled."""

import re

import pytest

from gcnasm_wait import check, fix

RACE = "k:\n  ds_read_b32 v1, v0\n  v_mov_b32 v2, v1 {}\n  s_endpgm\n"
DPP = "k:\n  v_mov_b32 v1, v0\n  v_mov_b32_dpp v2, v1 row_shr:1 {}\n  s_endpgm\n"
BAD = "bad-pragma"


def found(text, mcpu="gfx900", **options):
    return sorted((each.line, each.code) for each in check(text, mcpu=mcpu, **options).findings)


WORDS = """\
|IGNORE|Ignore[missing-wait]|ignore [hazard]|ignore [missing-wait]|ignore\t[hazard]|ignore[]|ignore(hazard)
ignore (hazard)|ignore{hazard}|ignore<hazard>|ignore=hazard|ignore: hazard|ignore hazard|ignore, hazard
ignore hazzard for now|ignore[ ]|ignore[*]|ignore[hazard|ignore]|ignore[missing-wait|ignore[missing_wait]
ignore[MISSING-WAIT]|ignore[missing-wait, bogus]|ignore[hazard]x|ignore[[missing-wait]]|ignroe|ignored
ignore[hazard][missing-wait]|ignore-all|ignore[missing-wait] ignore [hazard]|ignore[missing-wait], kep
disable|ignore bogus|ignore[missing-wait; hazard]|ignore[default]|ignore.hazard|ignore (hazard, limit) x"""
MARKERS = """\
gcnasm_wait:|gcnasm-wait|GCNASM-WAIT:|Gcnasm-Wait:|gcnasm-wait :|gcnasm wait:|gcnasmwait:|gcnasm-wiat:
gcnsam-wait:|gcn-asm-wait:|gcnasm-wait=|gcnasm-waits:|gcnasm:|see gcnasm_wait:"""


@pytest.mark.parametrize(
    "comment",
    [
        *(f"; gcnasm-wait: {words}" for words in re.split("[|\n]", WORDS)),
        *(f"; {marker} ignore[missing-wait]" for marker in re.split("[|\n]", MARKERS)),
        "; gcnasm-wait-ignore",
    ],
)
def test_slip_silences_nothing_and_is_reported(comment):
    text = RACE.format(comment)
    assert found(text) == [(3, BAD), (3, "missing-wait")]
    fixed = fix(text, mcpu="gfx900")
    assert (fixed.changed, fixed.ok, [each.code for each in fixed.findings]) == (True, True, [BAD])


@pytest.mark.parametrize(
    "comment",
    [
        "; gcnasm-wait: ignore",
        ";gcnasm-wait:ignore[missing-wait]",
        "// gcnasm-wait: ignore[hazard missing-wait]",
        "/* gcnasm-wait: ignore */",
        "; only lane 0 ; gcnasm-wait: ignore[ missing-wait ] ; see above",
        "; gcnasm-wait: ignore[missing-wait] v[1] is dead",
        "; gcnasm-wait: ignore[missing-wait] intentional",
        "; gcnasm-wait: ignore[missing-wait]: [see the manual]",
        "; gcnasm-wait: ignore[missing-wait] (benign)",
        "; gcnasm-wait: ignore[missing-wait] keeps the pipe full",
        "; gcnasm-wait: ignore[hazard], ignore[missing-wait]",
        "; gcnasm-wait: ignore because v1 is dead",
        "; gcnasm-wait: ignore (v1 is dead)",
        "; gcnasm-wait: ignore -- benign",
    ],
)
def test_comment_may_give_a_reason(comment):
    assert found(RACE.format(comment)) == []


def test_reason_is_no_bare_ignore():
    assert (3, "missing-wait") in found(RACE.format("; gcnasm-wait: ignore[hazard] ignore it for now"))


@pytest.mark.parametrize(
    "line",
    [
        "; repaired by gcnasm-wait",
        "; gcnasm-wait ignores this",
        "; checked with gcnasm-wait: no findings",
        "; wait: keep the order",
        "; amdgcn: keep",
        '.ident "gcnasm-wait: KEEP"',
        "s_waitcnt vmcnt(0) ; gcnasm-wait: keep, for the fence",
        "L: s_nop 0 ; gcnasm-wait: keep",
        ".if 0\nv_mov_b32 v2, v1 ; gcnasm-wait: ignore\n.endif",
    ],
)
def test_harmless_line_gets_no_warning(line):
    assert found(f"k:\n{line}\ns_endpgm\n") == []


@pytest.mark.parametrize(
    "line",
    [
        "; gcnasm-wait: keep",
        "# gcnasm-wait: keep",
        "L: ; gcnasm-wait: keep",
        "v_mov_b32 v2, v1 ; gcnasm-wait: keep",
        ".set x, 1 ; gcnasm-wait: keep",
        "/* gcnasm-wait: keep */ s_waitcnt vmcnt(0)",
        "s_waitcnt vmcnt(0) ; gcnasm-wait: KEEP",
        "; gcnasm-wait: ignore[hazard]",
        "v_mov_b32 v2, v1 ; gcnasm-wait: ignore",
        "v_mov_b32 v2, v1 ; gcnasm-wait: ignore[valu-exec-then-dpp]",
        "v_mov_b32 v2, v1 ; gcnasm-wait: ignore[limit]",
        "; async_mark",
    ],
)
def test_comment_that_does_nothing_is_reported(line):
    text = f"k:\n{line}\ns_endpgm\n"
    assert found(text) == [(2, BAD)]
    assert [(each.line, each.code) for each in fix(text, mcpu="gfx900", prune=True).findings] == [(2, BAD)]
    assert found(text, ignore=[BAD]) == []


def test_ignore_that_serves_one_expansion_is_used_and_stays_so_when_expanded():
    text = (
        ".macro m\nv_mov_b32 v2, v1 ; gcnasm-wait: ignore[missing-wait]\n.endm\n"
        ".macro n\nv_nop\nv_mov_b32 v3, v0\ns_waitcnt vmcnt(0)\n.endm\n"
        "k:\nm\nds_read_b32 v1, v0\nm\nn ; gcnasm-wait: keep\ns_endpgm\n"
    )
    assert found(text) == found(fix(text, mcpu="gfx900", expand=True).text) == []


def test_each_reader_of_one_load_needs_its_own_ignore():
    use = "v_mov_b32 v2, v1 ; gcnasm-wait: ignore[missing-wait]\n"
    assert found(f"k:\nds_read_b32 v1, v0\n{use}{use}s_waitcnt lgkmcnt(0)\n{use}s_endpgm\n") == [(6, BAD)]


def test_ignore_may_serve_strict_another_target_or_an_unselected_code():
    strict = (
        "k:\nv_cmpx_eq_u32 vcc, v0, v1\nglobal_store_dword v[0:1], v2, off ; gcnasm-wait: ignore[hazard]\n"
    )
    assert found(strict + "s_endpgm\n") == []
    text = DPP.format("; gcnasm-wait: ignore[valu-vgpr-then-dpp]")
    assert found(text) == found(text, "gfx1100") == found(text, ignore=["hazard"]) == []
    assert found('.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"\n' + text, "gfx1100") == [(4, BAD)]
    assert found(DPP.format("; gcnasm-wait: ignore[hazard, bad-pragma]"), "gfx1100") == []


def test_included_file_is_searched(tmp_path):
    (tmp_path / "body.inc").write_text("v_nop\n; gcnasm-wait: keep\n")
    [finding] = check('k:\n.include "body.inc"\ns_endpgm\n', mcpu="gfx900", include_dirs=[tmp_path]).findings
    assert (finding.code, finding.line, finding.file.endswith("body.inc")) == (BAD, 2, True)
