"""`fix`: what it writes, where, and with which exit status."""

import os
import stat
from pathlib import Path

import pytest
from cli_support import LOAD, NO_TARGET, RACY, SAFE, TARGET, UNKNOWN, USE, WAIT, run, write


@pytest.mark.parametrize("words", [[], ["-"], ["k.s"], ["k.s", "-o", "-"], ["k.s", "-o", "/dev/stdout"]])
def test_repair_goes_to_stdout_in_silence(words):
    write({"k.s": RACY})
    done = run("fix", *words, input=RACY)
    assert (done.returncode, done.stdout, done.stderr) == (0, SAFE, b"")
    assert Path("k.s").read_bytes() == RACY


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: b"; caf\xe9 \xff\r\n" + text.replace(b"\n", b"\r\n").rstrip(),
        lambda text: ("\ufeff" + text.decode()).encode("utf-16-le"),
    ],
    ids=["latin-1 with CRLF", "UTF-16"],
)
def test_bytes_survive_in_any_locale(dress):
    done = run("fix", input=dress(RACY), env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"})
    assert done.stdout == dress(SAFE)


def test_text_is_written_when_a_function_was_not_analysed():
    other = b"\t.type other,@function\nother:\n\tv_no_such_thing v0\n\ts_endpgm\n"
    done = run("fix", input=RACY + other)
    assert (done.returncode, done.stdout) == (2, SAFE + other)
    assert done.stderr.startswith(b"<stdin>:8: error[unknown-mnemonic]: ")


def test_unreadable_input_writes_nothing():
    write({"out.s": b"old"})
    done = run("fix", "-o", "out.s", input=NO_TARGET)
    assert (done.returncode, done.stdout, Path("out.s").read_bytes()) == (2, b"", b"old")
    assert b"--mcpu" in done.stderr


def test_object_file_needs_source():
    done = run("fix", input=b"\x7fELF\2\1\1\0")
    assert done.returncode == 2
    assert b"needs assembly source" in done.stderr


def test_output_file_is_made_under_the_umask():
    done = run("fix", "-o", "out.s", input=RACY, umask=0o027)
    assert (done.returncode, done.stdout, Path("out.s").read_bytes()) == (0, b"", SAFE)
    assert stat.S_IMODE(os.stat("out.s").st_mode) == 0o640


def test_in_place_keeps_mode_and_symlink():
    write({"real/k.s": RACY})
    os.chmod("real/k.s", 0o751)
    os.symlink("real/k.s", "link.s")
    assert run("fix", "-i", "link.s").returncode == 0
    assert os.readlink("link.s") == "real/k.s"
    assert Path("real/k.s").read_bytes() == SAFE
    assert stat.S_IMODE(os.stat("real/k.s").st_mode) == 0o751
    assert os.listdir("real") == ["k.s"]


def test_in_place_leaves_a_safe_file_untouched():
    write({"k.s": SAFE})
    os.utime("k.s", (1, 1))
    assert run("fix", "-i", "k.s").returncode == 0
    assert os.stat("k.s").st_mtime == 1


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_one_bad_file_does_not_stop_the_others(jobs):
    write({"d/a.s": RACY, "d/b.s": NO_TARGET, "d/c.asm": RACY, "d/d.s": UNKNOWN, "d/e.o": b"\x7fELF"})
    done = run("fix", "-i", "-j", jobs, "missing.s", "d")
    assert done.returncode == 2
    assert Path("d/a.s").read_bytes() == Path("d/c.asm").read_bytes() == SAFE
    places = [line.split(b": ")[0] for line in done.stderr.splitlines() if b": error" in line]
    assert places == [b"missing.s", b"d/b.s", b"d/d.s:3"]


@pytest.mark.parametrize(("text", "status"), [(RACY, 1), (SAFE, 0), (UNKNOWN, 2)])
def test_check_flag_writes_nothing(text, status):
    write({"k.s": text})
    done = run("fix", "--check", "k.s")
    assert (done.returncode, done.stdout, Path("k.s").read_bytes()) == (status, b"", text)
    assert (b"would change" in done.stderr) == (status == 1)


def test_diff_names_a_linked_file_once():
    write({"d/k.s": RACY, "d/safe.s": SAFE})
    os.symlink("k.s", "d/alias.s")
    done = run("fix", "--diff", "./d")
    old = [b" " + line for line in RACY.splitlines(True)]
    lines = [b"--- a/d/k.s\n+++ b/d/k.s\n@@ -1,5 +1,6 @@\n", *old[:3], b"+" + WAIT, *old[3:]]
    assert (done.returncode, done.stdout) == (0, b"".join(lines))
    assert Path("d/k.s").read_bytes() == RACY


def test_flags_reach_the_analysis():
    write({"inc/load.inc": LOAD})
    text = b'.include "load.inc"\n.if USED == 16\n' + USE + b".else\n\ts_endpgm\n.endif\n"
    flags = ["fix", "--mcpu=gfx942", "-Iinc", "--defsym"]
    assert WAIT in run(*flags, "USED=0x10", input=text).stdout
    assert run(*flags, "USED=010", input=text).stdout == text


def test_repair_flags_reach_the_analysis():
    idle = TARGET + b"k:\n\tv_mov_b32 v1, 0\n" + WAIT + b"\ts_endpgm\n"
    assert run("fix", input=idle).stdout == idle
    assert run("fix", "--prune", input=idle).stdout == idle.replace(WAIT, b"")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-i", b"standard input"),
        ("-i k.s -o x.s", b"together"),
        ("--diff -i k.s", b"write no file"),
        ("k.s k.s", b"several files"),
        (". -o x.s", b"several files"),
        ("--diff - -", b"only once"),
        ("--mcpu gfx9420 k.s", b"did you mean gfx942?"),
        ("--defsym N k.s", b"NAME=INTEGER"),
    ],
)
def test_bad_usage(words, message):
    write({"k.s": RACY})
    done = run("fix", *words.split())
    assert (done.returncode, done.stdout, os.listdir()) == (2, b"", ["k.s"])
    assert message in done.stderr
