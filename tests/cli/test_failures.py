"""When the system fails the command, the original stays whole and the message is short or absent."""

import os
import resource
import signal
from pathlib import Path

import pytest
from cli_support import RACY, SAFE, being_read, run, with_fault, write


def assert_untouched():
    assert (os.listdir(), Path("k.s").read_bytes()) == (["k.s"], RACY)


def test_disk_fills_part_of_the_way():
    write({"k.s": RACY})
    done = run(
        *("fix", "-i", "k.s"),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
    )
    assert (done.returncode, done.stderr) == (2, b"k.s: error: cannot write: file too large\n")
    assert_untouched()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("verb", ["fix", "check"])
def test_stdout_on_a_full_disk(verb):
    with open("/dev/full", "wb") as full:
        done = run(verb, input=RACY, stdout=full)
    assert done.returncode == 2
    assert done.stderr == b"gcnasm-wait: error: cannot write to standard output: no space left on device\n"


def test_read_only_file_is_refused_even_to_root():
    write({"k.s": RACY})
    os.chmod("k.s", 0o444)
    done = run("fix", "-i", "k.s")
    assert (done.returncode, done.stderr) == (2, b"k.s: error: cannot write: the file is read-only\n")
    assert_untouched()


@pytest.mark.parametrize("words", [["fix"], ["check", "--quiet"]], ids=["plain", "typer"])
def test_closed_pipe_is_silent(words):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(*words, input=RACY, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(("descriptor", "message"), [(0, b"input is closed"), (1, b"output is closed")])
def test_closed_stream(descriptor, message):
    done = run("fix", input=RACY, preexec_fn=lambda: os.close(descriptor))
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize("flag", ["-i", "--in-place"], ids=["plain", "typer"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_interrupt_just_before_the_file_is_replaced(flag, name):
    write({"k.s": RACY})
    command = with_fault("os.rename", "True", f"signal.raise_signal(signal.{name})")
    done = run("fix", flag, "k.s", command=command)
    assert done.returncode in (128 + signal.Signals[name], -signal.Signals[name])
    assert done.stderr == b""
    assert_untouched()


def test_unexpected_exception_costs_only_its_file():
    write({"a.s": RACY, "b.s": RACY})
    done = run("fix", "-i", "a.s", "b.s", command=with_fault("open", being_read("a.s"), "1 / 0"))
    assert (done.returncode, Path("b.s").read_bytes()) == (2, SAFE)
    assert done.stderr.startswith(b"a.s: error: internal error")
    assert done.stderr.endswith(b"ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize("flag", ["-q", "--quiet"], ids=["plain", "typer"])
def test_unexpected_exception_outside_any_file(flag):
    done = run("check", flag, ".", command=with_fault("os.scandir", "args[0] == '.'", "1 / 0"))
    assert done.returncode == 2
    assert done.stderr.startswith(b"gcnasm-wait: error: internal error")
    assert done.stderr.count(b"\n") == 1


@pytest.mark.parametrize("words", ["explain - --html k.s", "bisect - --test false -o k.s"])
def test_an_input_that_comes_on_standard_input_is_not_overwritten(words):
    write({"k.s": SAFE})
    with open("k.s", "rb") as source:
        done = run(*words.split(), input=None, stdin=source)
    assert done.returncode == 2 and b" names the " in done.stderr
    assert Path("k.s").read_bytes() == SAFE
