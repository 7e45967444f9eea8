"""Launching clang: ask the driver for its jobs with `-###`, and run them with the filter in between.

The driver compiles straight to an object. For device code alone, that job is replaced by the two
that the driver would run under `-via-file-asm`. Host jobs and bundling are run as planned.

Device code may instead be compiled to bitcode, for the linker to finish. If it is linked with no other
file's, the driver is asked for machine code after all. Else the link is checked, or the command refused.
"""

import os
import re
import tempfile
from collections.abc import Sequence
from typing import Final

from gcnasm_wait.cli.console import CommandError, write_err
from gcnasm_wait.cli.files import STDIO, read_bytes, write_bytes
from gcnasm_wait.cli.launcher import linker
from gcnasm_wait.cli.launcher.jobs import Job, Plan, plan, with_flags
from gcnasm_wait.cli.launcher.stage import (
    Stage,
    Unit,
    call,
    remove_output,
    stage_from_environment,
    target_fields,
)

_DIAGNOSTIC: Final = re.compile(r"\b(?:warning|note|remark): ")
_BITCODE_ACTIONS: Final = ("-emit-llvm-bc", "-emit-llvm", "-ffat-lto-objects")

# These make HIP compile to machine code. The first is enough from clang 23, whose default is bitcode.
# Before that, the new offload driver gives bitcode whatever else it is told.
_WITHOUT_LTO: Final = (("-fno-offload-lto",), ("-fno-offload-lto", "--no-offload-new-driver"))

_SPIRV: Final = (
    "code for amdgcnspirv is compiled when it is loaded, so it cannot be checked: drop that target"
)


def run(command: Sequence[str]) -> int | None:
    """The exit status, or None if the command makes no device code and should run as it is."""
    if "-###" in command:
        return None
    with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as scratch:
        asked = plan(command, scratch)
        if asked is None:
            return _run_unplanned(command)
        wants_bitcode = "-emit-llvm" in command
        command, jobs = (command, asked.jobs) if wants_bitcode else _without_lto(command, asked.jobs, scratch)
        if any(job.on_device("-cc1", "-emit-obj") for job in jobs):
            jobs = _through_assembly(jobs, plan(with_flags(command, "-via-file-asm"), scratch))
        links = any(linker.is_linker(job.words) for job in jobs)
        unfinished = [] if links or wants_bitcode else _bitcode_jobs(jobs)
        makes_spirv = not wants_bitcode and any(map(_makes_spirv, jobs))
        assembles = any(job.on_device("-cc1", "-S") or job.on_device("-cc1as") for job in jobs)
        if not (assembles or links or unfinished or makes_spirv):
            return None
        stage = stage_from_environment()
        if makes_spirv and (status := stage.refuse(_SPIRV)):
            return status
        if unfinished and not stage.check_at_link and (status := stage.refuse(*_left_to_link(unfinished[0]))):
            return status
        write_err("".join(line for line in asked.lines if "-v" in command or _DIAGNOSTIC.search(line)))
        return _replay(jobs, stage, scratch)


def _run_unplanned(command: Sequence[str]) -> int:
    """Run a command that was refused under `-###`. Mostly it is wrong, and the driver says why."""
    if status := call(command).returncode:
        return status
    message = f"{command[0]} does not list its jobs with -###, so nothing was checked"
    if status := stage_from_environment().refuse(message):
        remove_output(Job(list(command)).value("-o"))
    return status


def _bitcode_jobs(jobs: list[Job]) -> list[Job]:
    """The device compiles whose bitcode no later compile turns into machine code."""
    compiled = {job.words[-1] for job in jobs if job.on_device("-cc1")}
    return [
        job
        for job in jobs
        if any(job.on_device("-cc1", action) for action in _BITCODE_ACTIONS)
        if job.value("-o") not in compiled
    ]


def _makes_spirv(job: Job) -> bool:
    return job.value("-triple").startswith("spirv64-amd") and any(
        action in job.words for action in (*_BITCODE_ACTIONS, "-emit-obj", "-S")
    )


def _without_lto(command: Sequence[str], jobs: list[Job], scratch: str) -> tuple[Sequence[str], list[Job]]:
    """The command and its jobs, changed to compile to machine code if that loses nothing.

    Without `-fgpu-rdc` a HIP file's device code is linked alone, unless the linker is given more by hand.
    """
    bitcode = _bitcode_jobs(jobs)
    stands_alone = all("-fcuda-is-device" in job.words and "-fgpu-rdc" not in job.words for job in bitcode)
    if bitcode and stands_alone and not any(word.startswith("-Xoffload-linker") for word in command):
        for flags in _WITHOUT_LTO:
            changed = with_flags(command, *flags)
            if (other := plan(changed, scratch)) and not _bitcode_jobs(other.jobs):
                return changed, other.jobs
    return command, jobs


def _left_to_link(job: Job) -> tuple[str, ...]:
    """Why a compile to bitcode is refused, and the ways out."""
    problem = "the GPU code is left as bitcode for a later link, so it cannot be checked here"
    at_link = "put gcnasm-wait-cc before the link command too, and add --check-at-link to GCNASM_WAIT_FLAGS"
    if "-fopenmp-is-target-device" in job.words:  # OpenMP's device runtime is bitcode.
        return problem, at_link
    flag = "-fno-gpu-rdc" if "-fgpu-rdc" in job.words else "-fno-lto"
    return problem, f"compile with {flag}, if the code needs nothing from other files", f"or {at_link}"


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
        elif linker.is_linker(job.words):
            status = linker.run(job.words, stage, scratch)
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
