"""`check`: findings, folders, the summary, and what only a terminal gets."""

import os
import time

import pytest
from cli_support import NO_TARGET, RACY, SAFE, UNKNOWN, read_terminal, run, start_on_terminal, write


def places(done):
    return [line.split(b": ")[0].decode() for line in done.stdout.splitlines() if b": error[" in line]


def test_clean_input_gives_only_the_summary():
    done = run("check", input=SAFE)
    assert (done.returncode, done.stdout) == (0, b"")
    assert done.stderr == b"gcnasm-wait: analysed 1 function in 1 file; no findings\n"


def test_findings_go_to_stdout_without_colour():
    done = run("check", "-q", "--stdin-filename", "mine.s", input=RACY)
    assert (done.returncode, done.stderr) == (1, b"")
    assert done.stdout.startswith(b"mine.s:4: error[missing-wait]: ")
    assert b"\nmine.s:3: note: " in done.stdout


def test_summary_counts_what_was_not_analysed():
    write({"a.s": NO_TARGET, "b.s": UNKNOWN, "c.s": RACY, "d.s": SAFE})
    done = run("check", ".")
    assert (done.returncode, places(done)) == (2, ["b.s:3", "c.s:4"])
    assert done.stderr.splitlines()[-1] == (
        b"gcnasm-wait: analysed 2 functions in 3 files; could not analyse 1 function and 1 file; 2 errors"
    )


def test_folders_are_searched_in_order_and_once():
    write(dict.fromkeys(["z.txt", "d/b.s", "d/a/x.asm", "d/notes.txt", "d/.git/x.s", "d/c.S"], RACY))
    os.symlink("..", "d/loop")
    assert places(run("check", "z.txt", "d", "./d/b.s")) == ["z.txt:4", "d/a/x.asm:4", "d/b.s:4"]


def test_folder_without_files_is_not_clean():
    done = run("check", ".")
    assert done.returncode == 2
    assert b"has no .s, .asm, .amdgcn, .o, .co, .hsaco, .hipfb, .so, .a, .kpack files" in done.stderr


def test_jobs_change_nothing_in_the_output():
    write({f"{n}.s": [RACY, NO_TARGET, UNKNOWN][n % 3] + b"; filler\n" * n for n in range(9)})
    one, many = (run("check", "-j", jobs, ".", "-", input=RACY) for jobs in "13")
    assert (many.returncode, many.stdout, many.stderr) == (one.returncode, one.stdout, one.stderr)
    assert len(places(many)) == 7


def test_file_name_need_not_be_utf8():
    write({os.fsdecode(b"caf\xe9.s"): RACY})
    assert run("check", ".").stdout.startswith(b"caf\xe9.s:4: ")


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(environment, coloured):
    write({"k.s": RACY})
    shown = read_terminal(*start_on_terminal("check", "k.s", env=os.environ | environment))
    assert b"error[missing-wait]:" in shown
    assert (b"\x1b[1;31m" in shown) == coloured


def test_long_run_shows_a_bar_and_erases_it():
    os.mkfifo("slow.s")
    write({"k.s": SAFE})
    process, terminal = start_on_terminal("check", "slow.s", "k.s")
    with open("slow.s", "wb") as slow:
        time.sleep(0.6)
        slow.write(SAFE)
    assert b"] 1/2 files\r\x1b[Kgcnasm-wait: analysed 2" in read_terminal(process, terminal)
