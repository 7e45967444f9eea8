"""Launching a linker, which generates GPU code itself when it is given bitcode.

That code never exists as assembly, so it is checked in the linker's output and cannot be repaired.
A link of machine code alone is not checked: its objects were filtered when they were compiled, with
the `gcnasm-wait:` comments that an object no longer has.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from gcnasm_wait.cli.console import write_err
from gcnasm_wait.cli.files import read_bytes
from gcnasm_wait.cli.launcher import LINKER
from gcnasm_wait.cli.launcher.jobs import Job
from gcnasm_wait.cli.launcher.stage import (
    Stage,
    Unit,
    call,
    remove_output,
    stage_from_environment,
    with_response_files,
)

_TRIPLE: Final = r"--device-(?:compiler|linker)=(amd(?:gcn|gpu)[^=]*)="


def is_linker(command: Sequence[str]) -> bool:
    return re.search(LINKER, os.path.basename(command[0])) is not None


def run(command: Sequence[str], stage: Stage | None = None, temporary: str | None = None) -> int:
    """Link, and check any GPU code that was generated on the way. Returns the exit status.

    An output in the folder `temporary` is none that the user knows by name.
    """
    words = with_response_files(command[1:])
    with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as scratch:
        if status := call([*command, *_saving_generated(command[0], words, scratch)]).returncode:
            return status
        kept = [path for word in words for path in re.findall(r"\bobj-path=(.+)", word)]
        if not any(map(_is_gpu_object, [*Path(scratch).iterdir(), *map(Path, kept)])):
            return 0
    output = _output(words)
    if output == os.devnull:  # A build system is only trying its flags.
        return 0
    known_as = None if temporary and output.startswith(temporary) else output
    status = 2
    try:
        status = _check(read_bytes(output, output), known_as, stage or stage_from_environment())
    finally:
        if status:
            remove_output(output)
    return status


def _saving_generated(tool: str, words: list[str], folder: str) -> list[str]:
    """The flags by which lld saves the object that it generates, wherever the bitcode came from."""
    flag = f"--lto-obj-path={folder}/generated"
    if any(re.search(r"\bobj-path=", word) for word in words):
        return []
    if "linker-wrapper" not in os.path.basename(tool):
        return [flag]
    triples = {"amdgcn-amd-amdhsa", *(triple for word in words for triple in re.findall(_TRIPLE, word))}
    return [f"--device-linker={triple}={flag}" for triple in sorted(triples)]


def _is_gpu_object(path: Path) -> bool:
    from gcnasm_wait.binary.containers import is_code_object

    if not path.is_file():
        return False
    with path.open("rb") as file:
        return is_code_object(file.read(64))


def _output(words: list[str]) -> str:
    joined = [match[1] for word in words if (match := re.fullmatch(r"(?:-o|--output=)(.+)", word))]
    job = Job(words)
    return job.value("-o") or job.value("--output") or (joined[-1] if joined else "a.out")


def _check(data: bytes, output: str | None, stage: Stage) -> int:
    from gcnasm_wait.binary.sections import Unreadable

    status = 0
    try:
        for code, target in _code_objects(data):
            name = f"<{target} code linked into {output}>" if output else f"<linked {target} code>"
            verdict = stage.check_linked(code, Unit(name, output or "a.out", {"mcpu": target}))
            write_err(verdict.messages)
            status = max(status, verdict.status)
    except Unreadable as error:
        return stage.refuse(f"the GPU code that the linker generated cannot be checked: {error}") or status
    return status


def _code_objects(data: bytes) -> Iterator[tuple[bytes, str]]:
    """Each code object that holds any code, with its target."""
    from gcnasm_wait.binary import code_object, containers, load, sections

    members = list(containers.members(data))
    for member in members:
        if member.data is not None and not containers.is_empty(member.data):
            yield member.data, load.describe(code_object.target_of(member.data, None))
    if not members:
        raise sections.Unreadable("it was not found in the output")
    if any(member.data is None for member in members):
        raise sections.Unreadable("some of it is still bitcode or SPIR-V")
