"""A file that is named beside the file which includes it. The expected values are model-labelled."""

from pathlib import Path

from cli_support import run, write

TOP = '.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"\n.macro mac a\n\tv_fma_f32 v0, v\\a, v\\a, v0\n.endm\n'
TOP += '.include "body.s"\n'
BODY = (
    "k:\n\tds_read_b32 v1, v9\n\tds_read_b32 v2, v9\n\tmac 3\n\ts_waitcnt lgkmcnt(2)\n\tmac 1\n\ts_endpgm\n"
)
REPAIRED = BODY.replace("lgkmcnt(2)", "lgkmcnt(1)")


def test_fix_tightens_the_wait_in_a_named_fragment_and_leaves_the_macro():
    write({"top.s": TOP, "body.s": BODY})
    checked = run("fix", "--check", "body.s", "top.s")
    assert (checked.returncode, checked.stderr) == (1, b"body.s: note: fix would change this file\n")
    assert run("fix", "--diff", "top.s", "body.s").stdout.startswith(b"--- a/body.s\n")
    assert run("fix", "-i", "--macros", "strongest", "top.s", "body.s").returncode == 0
    assert (Path("top.s").read_text(), Path("body.s").read_text()) == (TOP, REPAIRED)


def test_a_file_that_was_not_named_is_not_edited():
    write({"top.s": TOP, "body.s": BODY})
    assert b"or name body.s too" in run("fix", "-i", "top.s").stderr
    assert Path("body.s").read_text() == BODY


def test_a_fragment_that_two_files_include_is_tightened_once_and_never_loosened():
    write({"a.s": TOP, "b.s": TOP, "body.s": BODY})
    assert run("fix", "--diff", ".").stdout.count(b"+\ts_waitcnt") == 1
    strong = BODY.replace("lgkmcnt(2)", "lgkmcnt(0)")
    write({"body.s": strong})
    assert b"several files include this one" in run("fix", "-i", "--recount", ".").stderr
    assert Path("body.s").read_text() == strong
    run("fix", "-i", "--recount", "--lines", "body.s:5", "a.s", "body.s")
    assert Path("body.s").read_text() == REPAIRED


def test_check_takes_a_fragment_through_its_includer_but_not_one_that_is_skipped():
    write({"top.s": TOP, "body.s": REPAIRED})
    assert run("check", ".").returncode == 0
    write({"top.s": TOP.replace('.include "body.s"', '.if 0\n.include "body.s"\n.endif')})
    assert run("check", ".").returncode == 2


def test_explain_opens_a_line_of_a_named_fragment():
    write({"top.s": TOP, "body.s": REPAIRED})
    assert run("explain", "top.s", "body.s:5").stdout.startswith(b"body.s:5: exact")
