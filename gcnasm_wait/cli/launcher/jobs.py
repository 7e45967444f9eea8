"""The jobs that the clang driver plans for a command, as it lists them under `-###`."""

import os
import re
import subprocess
from collections.abc import Sequence
from typing import Final, NamedTuple

from gcnasm_wait.cli.launcher.stage import call

_WORD: Final = r' "((?:[^"\\]|\\.)*)"'
_JOB: Final = re.compile(rf"^(?:{_WORD})+\r?\n", re.MULTILINE | re.DOTALL)


class Job(NamedTuple):
    """One command of the driver's plan. In a `-cc1` or `-cc1as` job the input is the last word."""

    words: list[str]

    def values(self, flag: str) -> list[str]:
        return [value for word, value in zip(self.words, self.words[1:], strict=False) if word == flag]

    def value(self, flag: str) -> str:
        return "".join(self.values(flag)[-1:])

    def on_device(self, tool: str, action: str = "-triple") -> bool:
        is_amd = self.value("-triple").startswith(("amdgcn", "amdgpu"))
        return self.words[1:2] == [tool] and is_amd and action in self.words

    def redirected(self, source: str | None = None, output: str | None = None) -> "Job":
        words = [*self.words[:-1], source or self.words[-1]]
        if output:
            words[len(words) - words[::-1].index("-o")] = output
        return Job(words)


class Plan(NamedTuple):
    jobs: list[Job]
    #: What else the driver printed.
    lines: list[str]


def plan(command: Sequence[str], scratch: str) -> Plan | None:
    """The jobs, with their temporary files in `scratch`. None if the driver refuses the command."""
    environment = os.environ | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), scratch)
    done = call(
        [command[0], "-###", *command[1:]], env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    text = os.fsdecode(done.stderr)
    rest = _JOB.sub("", text)
    if done.returncode or re.search(r"\berror: ", rest):
        return None
    jobs = [
        Job([re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, match.group(), re.DOTALL)])
        for match in _JOB.finditer(text)
    ]
    return Plan(jobs, [line for line in rest.splitlines(True) if line.strip() != "(in-process)"])


def with_flags(command: Sequence[str], *flags: str) -> list[str]:
    """The command with flags that win over its own, and that -Werror accepts where they have no use."""
    end = command.index("--") if "--" in command else len(command)
    return [
        *command[:end],
        "--start-no-unused-arguments",
        *flags,
        "--end-no-unused-arguments",
        *command[end:],
    ]
