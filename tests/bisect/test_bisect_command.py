"""The `bisect` command, with a simulator as its test."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import gcnasm_wait

SIMULATOR = shlex.join([sys.executable, "-SE", str(Path(__file__).with_name("bisect_simulator.py"))])

# The loads at lines 6 and 11 race with the stores above them.
KERNEL = """\
\t.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
k:
\tglobal_store_dword v0, v1, s[0:1] offset:4
\tv_mov_b32 v2, 0
\tglobal_load_dword v3, v0, s[0:1] offset:64
\tglobal_load_dword v4, v0, s[0:1] offset:4 ; \xff
\tglobal_store_dword v0, v1, s[0:1] offset:8
\tv_mov_b32 v5, 0
\ts_clause 0x1
\tglobal_load_dword v6, v0, s[0:1] offset:128
\tglobal_load_dword v7, v0, s[0:1] offset:8
\ts_endpgm
""".replace("\n", "\r\n").encode("latin-1")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("temporary files").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary files"))


def bisect(test, *flags, kernel=KERNEL):
    Path("k.s").write_bytes(kernel)
    command = [sys.executable, "-m", "gcnasm_wait", "bisect", "k.s", "--test", test, "--repeat", "1", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert Path("k.s").read_bytes() == kernel
    assert not list(Path("temporary files").iterdir())
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr
    done.lines = [
        int(line) for line in re.findall(r"^k\.s:(\d+): help: a drain is needed", done.stdout, re.M)
    ]
    return done


def test_finds_both_drains_and_writes_a_file_with_only_those():
    done = bisect(SIMULATOR, "-o", "out.s")
    assert (done.returncode, done.lines) == (0, [6, 11])
    assert "k.s:7: global_store_dword v0, v1, s[0:1] offset:8, until vscnt(0)" in done.stdout
    assert "suspects" in done.stderr
    repaired = Path("out.s").read_bytes()
    assert repaired.count(b"s_waitcnt_vscnt") == 2
    # The second drain splits the clause, which is then too short to keep.
    assert re.sub(rb"\ts_waitcnt.*\n", b"", repaired) == KERNEL.replace(b"\ts_clause 0x1\r\n", b"")
    assert gcnasm_wait.check(repaired.decode("latin-1")).ok


@pytest.mark.parametrize("test", ["{0} {{}} && rm {{}}", '{0} "$GCNASM_WAIT_FILE" && true'])
def test_ways_to_get_the_candidate(test):
    assert bisect(test.format(SIMULATOR)).lines == [6, 11]


def test_repeats_catch_a_flaky_failure():
    assert "the original does not fail in 1 run" in bisect(f"{SIMULATOR} --every 3 first").stderr
    done = bisect(f"{SIMULATOR} --every 3 second", "--repeat", "3")
    assert done.lines == [6, 11]
    assert "does not show in every run" in done.stderr


def test_run_that_hangs_is_stopped_and_counts_as_failed():
    done = bisect("sleep 60; : {}", "--timeout", "0.1")
    assert "the original ... fails in run 1 (no end after 0.1 s)" in done.stderr


MACRO = b"""\
.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
.macro load n, at
global_load_dword v\\n, v0, s[0:1] offset:\\at
.endm
k:
load 2, 8
global_store_dword v0, v1, s[0:1] offset:4
load 3, 4
s_endpgm
"""


def test_expand_narrows_a_macro_to_one_expansion():
    done = bisect(SIMULATOR, "--expand", "-o", "out.s", kernel=MACRO)
    assert done.lines == [3]
    assert "k.s:8: note: in load, expanded here" in done.stdout
    assert Path("out.s").read_text().count("s_waitcnt_vscnt") == 1


def test_line_in_a_macro_is_drained_in_all_its_expansions():
    assert bisect("grep -A1 s_waitcnt_vscnt {} | grep -q global_load", kernel=MACRO).lines == [3]


@pytest.mark.parametrize(
    ("test", "flags", "kernel", "status", "message"),
    [
        ("true", [], KERNEL, 1, "the original does not fail"),
        ("echo wrong sum; false", [], KERNEL, 1, "  wrong sum\ngcnasm-wait: --force-zero does not cure it"),
        ("false", [], KERNEL.replace(b"v5, 0", b"v5, v3"), 1, "check already finds faults"),
        ("false", [], KERNEL.replace(b"v_mov_b32 v5", b"v_what v5"), 2, "could not be analysed"),
        ("./absent", [], KERNEL, 2, "the test could not be run"),
        ("false", [], b"\x7fELF", 2, "bisect needs assembly source"),
        ("false", ["-o", "./k.s"], KERNEL, 2, "-o names the original"),
        ("false", ["-o", "no/out.s"], KERNEL, 2, "no such folder"),
        ("false", ["--timeout", "0"], KERNEL, 2, "--timeout takes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_why_there_is_no_answer(test, flags, kernel, status, message):
    done = bisect(test, *flags, kernel=kernel)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
