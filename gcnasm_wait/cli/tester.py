"""Running the user's command on a candidate."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import Final, NamedTuple

from gcnasm_wait.results import InputError

VARIABLE: Final = "GCNASM_WAIT_FILE"

#: How a shell says that it could not run a command.
_NOT_RUN: Final = (126, 127)
_TAIL_BYTES: Final = 2000
_TAIL_LINES: Final = 10


class Failure(NamedTuple):
    #: Which run it was, from 1.
    run: int
    how: str
    #: The last lines that the command wrote.
    output: list[str]


class Tester:
    """Each candidate is written to `path`, which is ours to overwrite."""

    def __init__(self, command: str, path: str, repeat: int, timeout: float) -> None:
        quoted = subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(path)
        names_file = "{}" in command or VARIABLE in command
        self._command = command.replace("{}", quoted) if names_file else f"{command} {quoted}"
        self._path = path
        self._timeout = timeout
        self.repeat = repeat
        self.runs = 0

    def test(self, candidate: bytes) -> Failure | None:
        """None if every run passes."""
        for run in range(1, self.repeat + 1):
            with open(self._path, "wb") as file:  # afresh, since a command may edit or remove it
                file.write(candidate)
            with tempfile.TemporaryFile() as log:
                status = self._run(log.fileno())
                log.seek(max(log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
                output = log.read().decode(errors="replace").splitlines()[-_TAIL_LINES:]
            if status in _NOT_RUN:
                raise InputError(f"the test could not be run: {output[-1] if output else f'status {status}'}")
            if status is None:
                return Failure(run, f"no end after {self._timeout:g} s", output)
            if status:
                return Failure(run, f"status {status}" if status > 0 else f"signal {-status}", output)
        return None

    def _run(self, log: int) -> int | None:
        """The exit status, or None at the time limit."""
        self.runs += 1
        # In a session of its own, a kernel that hangs can be stopped with all that the shell started.
        process = subprocess.Popen(
            self._command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, VARIABLE: self._path},
            start_new_session=True,
        )
        try:
            return process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.returncode is None:
                if sys.platform == "win32":
                    process.kill()
                else:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                process.wait()
