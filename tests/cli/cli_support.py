"""Small kernels, and ways to run the command as a user does."""

import os
import subprocess
import sys
from pathlib import Path

COMMAND = [sys.executable, "-m", "gcnasm_wait"]

TARGET = b'\t.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n'
LOAD = b"k:\n\tglobal_load_dword v1, v0, s[0:1]\n"
WAIT = b"\ts_waitcnt vmcnt(0)\n"
USE = b"\tv_mov_b32 v2, v1\n\ts_endpgm\n"

RACY = TARGET + LOAD + USE  # the finding is at line 4
SAFE = TARGET + LOAD + WAIT + USE
UNKNOWN = TARGET + b"k:\n\tv_no_such_thing v0\n\ts_endpgm\n"
NO_TARGET = LOAD + USE


def run(*words, input=b"", command=COMMAND, **how):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    done = subprocess.run([*command, *words], input=input, timeout=120, **streams)
    assert b"Traceback" not in (done.stderr or b"")
    return done


def being_read(*names):
    """A condition on `open`: one of these files is read in its own turn, not in the search for includes."""
    return f"args[0] in {names!r} and sys._getframe(1).f_code.co_name != '_include_names'"


def with_fault(event, condition, fault):
    """The command, with `fault` run when the interpreter is about to do `event`."""
    program = (
        "import os, signal, sys\n"
        "def hook(event, args):\n"
        f"    if event == {event!r} and {condition}: {fault}\n"
        "sys.addaudithook(hook)\n"
        "from gcnasm_wait.__main__ import main; main()"
    )
    return [sys.executable, "-B", "-c", program]


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)


def start_on_terminal(*words, **how):
    """The process, and the descriptor from which `read_terminal` takes both of its streams."""
    ours, theirs = os.openpty()
    process = subprocess.Popen([*COMMAND, *words], stdout=theirs, stderr=theirs, **how)
    os.close(theirs)
    return process, ours


def read_terminal(process, terminal):
    shown = b""
    with open(terminal, "rb", buffering=0) as screen:
        try:
            while more := screen.read(4096):
                shown += more
        except OSError:
            pass  # How Linux says that the other side has closed.
    process.wait()
    return shown
