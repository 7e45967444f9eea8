"""The `explain` command, on source and on compiled code."""

import re
from pathlib import Path

import pytest
from explain_support import EXAMPLE, run
from support import ROOT, llvm_mc, needs

MACRO = """\
.macro use n
  s_waitcnt vmcnt(0)
  v_mov_b32 v9, v\\n
.endm
k:
.irp n, 1, 2, 3
  global_load_dword v\\n, v0, s[0:1]
.endr
  use 1
  global_load_dword v4, v0, s[0:1]
  use 4
  s_endpgm
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.s").write_text(EXAMPLE.read_text())
    Path("m.s").write_text(MACRO)


def test_whole_file():
    status, out, err = run("explain", "k.s")
    assert re.findall(r"^k\.s:(\d+): (?!note)([a-z-]+):", out, re.M) == [
        *[("14", "exact"), ("18", "over-strong"), ("20", "idle"), ("26", "exact")],
        *[("32", "over-strong"), ("35", "missing"), ("40", "exact")],
    ]
    assert (status, err) == (1, "gcnasm-wait: 1 missing, 2 over-strong, 3 exact, 1 idle\n")


def test_sessions_on_the_page_are_what_the_command_writes(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/explain.md").read_text()
    steps = re.findall(r"^\$ gcnasm-wait (.*)\n((?:[^$`].*\n)+)", page, re.M)
    assert len(steps) >= 3
    for words, shown in steps:
        assert shown.removeprefix("...\n").removesuffix("...\n") in run(*words.split())[1]


def test_label_stands_for_the_next_instruction():
    status, out, _ = run("explain", "k.s:17")
    assert status == 0
    assert out.startswith(
        "k.s:18: note: before s_waitcnt vmcnt(0)\n  4 operations may be in flight on vmcnt\n"
    )


def test_wait_in_a_macro_gives_the_range_and_each_expansion():
    _, out, _ = run("explain", "--mcpu", "gfx942", "m.s:2")
    assert "2 expansions (1 over-strong, 1 exact); the weakest that would do: vmcnt(0..2)\n" in out
    assert "expansion 1, from m.s:9:\n    vmcnt(0) is kept, though registers need only vmcnt(2)" in out
    assert "expansion 2, from m.s:11:\n    vmcnt(0) is exact" in out


def test_other_line_in_a_macro_gives_the_range_in_flight():
    assert "3 expansions, with 0 to 2 in flight" in run("explain", "--mcpu", "gfx942", "m.s:7")[1]


def test_macro_call_shows_only_its_own_expansion():
    _, out, _ = run("explain", "--mcpu", "gfx942", "m.s:11")
    assert "1 operation may be in flight" in out
    assert "expansion 2, from m.s:11" in out
    assert "expansion 1" not in out


def test_standard_input_and_control_characters():
    text = b"k:\n\ts_waitcnt vmcnt(0)\n\ts_endpgm\n"
    _, out, _ = run("explain", "--mcpu", "gfx942", "--stdin-filename", "a\x1b.s", input=text)
    assert out.startswith("a\\x1b.s:2: idle: s_waitcnt vmcnt(0)\n")


def test_function_that_is_not_analysed_is_named_and_the_rest_explained():
    Path("two.s").write_text(".globl a, b\na:\nv_what v0\ns_endpgm\nb:\ns_waitcnt vmcnt(0)\ns_endpgm\n")
    status, out, err = run("explain", "--mcpu", "gfx942", "two.s")
    assert (status, out[:13]) == (2, "two.s:6: idle")
    assert "two.s:3: error[unknown-mnemonic]" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("k.s:0", "there is no line 0"),
        ("k.s:48", "no instruction that was analysed"),
        ("k.s:k+4", "takes a line"),
        ("absent.s:3", "absent.s: error: cannot read"),
        ("k.s --html ./k.s", "--html names the input"),
        ("k.s --html no/page.html", "cannot write"),
    ],
)
def test_bad_requests(words, message):
    status, out, err = run("explain", *words.split())
    assert (status, out) == (2, "")
    assert message in err
    assert Path("k.s").read_text() == EXAMPLE.read_text()


@needs("llvm-mc", "llvm-objdump")
def test_code_object_is_explained_by_offset_as_its_source_is_by_line():
    Path("k.o").write_bytes(llvm_mc(EXAMPLE.read_text(), "gfx942", "-filetype=obj").stdout)
    verdicts = [re.findall(r"^  \w.*", run("explain", file)[1], re.M) for file in ("k.s", "k.o")]
    assert verdicts[0] == verdicts[1]
    _, out, _ = run("explain", "k.o:tile_gemm+0x8")
    assert "k.o:tile_gemm+0x0: s_load_dwordx4 s[4:7], s[0:1], 0x0, until lgkmcnt(0)" in out
    assert "no instruction begins at tile_gemm+2" in run("explain", "k.o:tile_gemm+2")[2]
    assert '"0x8"' in run("explain", "k.o", "--html", "-")[1]
