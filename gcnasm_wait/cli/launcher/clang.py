"""Launching clang: ask the driver for its jobs with `-###`, and run them with the filter in between.

The driver compiles straight to an object. For device code alone, that job is replaced by the two
that the driver would run under `-via-file-asm`. Host jobs, bundling and linking are run as planned.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Final, NamedTuple

from gcnasm_wait.cli.console import CommandError, write_err, write_out
from gcnasm_wait.cli.files import STDIO, read_bytes, write_bytes
from gcnasm_wait.cli.launcher.stage import Stage, Unit, call, stage_from_environment, target_fields, warn

_WORD: Final = r' "((?:[^"\\]|\\.)*)"'
_JOB: Final = re.compile(rf"^(?:{_WORD})+\r?\n", re.MULTILINE | re.DOTALL)
_DIAGNOSTIC: Final = re.compile(r"\b(?:warning|note|remark): ")

# Without the brackets, -Werror would refuse the flag wherever an input is already assembly.
_VIA_ASSEMBLY: Final = ("--start-no-unused-arguments", "-via-file-asm", "--end-no-unused-arguments")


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


def run(command: Sequence[str]) -> int | None:
    """The exit status, or None if the command has no device assembly and should run as it is."""
    if "-###" in command:
        return None
    with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as scratch:
        plan = _plan(command, scratch)
        if plan is None:
            status = call(command).returncode
            if not status:
                warn(f"{command[0]} does not list its jobs with -###, so nothing was checked")
            return status
        if "-emit-llvm" not in command and _leaves_bitcode(plan.jobs):
            warn("with link-time optimisation the linker generates the device code, so it is not checked")
        jobs = plan.jobs
        if any(job.on_device("-cc1", "-emit-obj") for job in jobs):
            jobs = _through_assembly(jobs, _plan([command[0], *_VIA_ASSEMBLY, *command[1:]], scratch))
        if not any(job.on_device("-cc1", "-S") or job.on_device("-cc1as") for job in jobs):
            return None
        stage = stage_from_environment()
        write_err("".join(line for line in plan.lines if "-v" in command or _DIAGNOSTIC.search(line)))
        return _replay(jobs, stage, scratch)


def _plan(command: Sequence[str], scratch: str) -> Plan | None:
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


def _leaves_bitcode(jobs: list[Job]) -> bool:
    compiled = {job.words[-1] for job in jobs if job.on_device("-cc1")}
    return any(job.on_device("-cc1", "-emit-llvm-bc") and job.value("-o") not in compiled for job in jobs)


def _through_assembly(jobs: list[Job], split: Plan | None) -> list[Job]:
    """Replace each device compile by its two halves from `split`. Both plans have the same order."""
    others = split.jobs if split else []
    compiles = {job.value("-o"): job for job in others if job.on_device("-cc1", "-S")}
    pairs = [
        (compiles[job.words[-1]], job)
        for job in others
        if job.on_device("-cc1as") and job.words[-1] in compiles
    ]
    if len(pairs) != sum(job.on_device("-cc1", "-emit-obj") for job in jobs):
        raise CommandError("this compiler does not make its device code through assembly with -via-file-asm")
    replaced: list[Job] = []
    for job in jobs:
        if job.on_device("-cc1", "-emit-obj"):
            first, second = pairs.pop(0)
            replaced += first.redirected(source=job.words[-1]), second.redirected(output=job.value("-o"))
        else:
            replaced.append(job)
    return replaced


def _replay(jobs: list[Job], stage: Stage, scratch: str) -> int:
    origins: dict[str, str] = {}  # an intermediate file, to the user's file that it came from
    filtered: set[str] = set()
    for index, job in enumerate(jobs):
        source, output = job.words[-1], job.value("-o")
        origin = origins[output] = origins.get(source, source)
        if job.on_device("-cc1", "-S"):
            # The assembler's job is the one that has the -Wa flags.
            readers = [later for later in jobs[index + 1 :] if later.words[-1] == output]
            status = _compile(job, origin, _known(readers[0] if readers else job), stage, scratch)
            filtered.add(output)
        elif job.on_device("-cc1as") and source not in filtered:
            status = _assemble(job, origin, stage)
        else:
            status = call(job.words).returncode
        if status:
            return status
    return 0


def _compile(job: Job, origin: str, known: dict[str, object], stage: Stage, scratch: str) -> int:
    """Run a job that writes assembly, and write the filtered text in its place."""
    output, raw = job.value("-o"), os.path.join(scratch, "unfiltered.s")
    if status := call(job.redirected(output=raw).words).returncode:
        return status
    name = f"<{job.value('-target-cpu') or 'GPU'} assembly of {'stdin' if origin == STDIO else origin}>"
    verdict = stage.filter(read_bytes(raw, name), Unit(name, origin, known))
    write_err(verdict.messages)
    if not verdict.status:
        if output == STDIO:
            write_out(verdict.data)
        else:
            write_bytes(output, verdict.data)
    return verdict.status


def _assemble(job: Job, origin: str, stage: Stage) -> int:
    unit = Unit("<stdin>" if origin == STDIO else origin, origin, _known(job))
    return stage.assemble(job.words[-1], unit, lambda source, output: job.redirected(source, output).words)


def _known(job: Job) -> dict[str, object]:
    attached = [word[2:] for word in job.words if word.startswith("-I") and word != "-I"]
    defsyms = job.values("--defsym") + job.values("-defsym")
    return target_fields(
        job.value("-target-cpu"), job.values("-target-feature"), job.values("-I") + attached, defsyms
    )
