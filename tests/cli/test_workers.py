"""`-j`: workers give what one process gives, and none outlives the command."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import COMMAND, RACY, SAFE, UNKNOWN, being_read, run, with_fault, write

AS_ON_OTHER_SYSTEMS = [
    sys.executable,
    "-c",
    "from gcnasm_wait.cli import workers; workers._START_METHOD = 'spawn'\n"
    "from gcnasm_wait.__main__ import main; main()",
]
either_kind = pytest.mark.parametrize("command", [COMMAND, AS_ON_OTHER_SYSTEMS], ids=["forked", "spawned"])


def outcome(done):
    return done.returncode, done.stdout, done.stderr


@either_kind
def test_output_is_that_of_one_process(command):
    wider_than_a_pipe = RACY.replace(b"v2, v1", b"v2, v1 ;" + b"x" * 200_000)
    write({"a.s": RACY, "b.s": wider_than_a_pipe, "c.s": UNKNOWN, "d.s": b"\0", "e.s": SAFE, "f.s": RACY})
    alone = run("fix", "--diff", ".")
    assert len(alone.stdout) > 200_000
    assert outcome(run("fix", "--diff", "-j2", ".", command=command)) == outcome(alone)


@either_kind
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_stops_the_workers(command, number):
    write({"k.s": RACY})
    os.mkfifo("slow.s")
    process = subprocess.Popen([*command, "fix", "-i", "-j2", "slow.s", "k.s"], stderr=subprocess.PIPE)
    with open("slow.s", "wb"):  # Opens once a worker is reading.
        process.send_signal(number)
        # A worker that lived on would hold the pipe open.
        assert process.communicate(timeout=120)[1] == b""
    assert process.returncode in (128 + number, -number)
    assert Path("k.s").read_bytes() == RACY


@either_kind
def test_workers_end_when_the_command_is_killed(command):
    for name in ("a.s", "b.s"):
        os.mkfifo(name)
    process = subprocess.Popen([*command, "check", "-j2", "a.s", "b.s"], stderr=subprocess.PIPE)
    with open("a.s", "wb") as first, open("b.s", "wb") as second:
        process.kill()
        process.wait()
        first.write(RACY)
        second.write(RACY)
    assert process.communicate(timeout=120)[1] == b""


@pytest.mark.parametrize("children", [signal.SIG_DFL, signal.SIG_IGN], ids=["waited-for", "ignored"])
def test_killed_worker_costs_only_its_file(children):
    write({f"{name}.s": RACY for name in "abcdef"})
    command = with_fault("open", being_read("a.s", "b.s", "e.s"), "signal.raise_signal(signal.SIGKILL)")
    names = sorted(os.listdir())
    done = run(
        "fix",
        "-i",
        "-j2",
        *names,
        command=command,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, children),
    )
    assert done.returncode == 2
    assert done.stderr.decode().splitlines() == [
        f"{name}.s: error: a worker process was killed before this file was done" for name in "abe"
    ]
    assert [Path(name).read_bytes() for name in names] == [RACY, RACY, SAFE, SAFE, RACY, SAFE]


def test_no_process_to_be_had():
    write({"a.s": RACY, "b.s": RACY})
    refusal = "raise OSError(11, os.strerror(11))"
    done = run("fix", "-i", "-j2", ".", command=with_fault("os.fork", "True", refusal))
    assert outcome(done) == (2, b"", b"gcnasm-wait: error: resource temporarily unavailable\n")
    assert Path("a.s").read_bytes() == RACY
