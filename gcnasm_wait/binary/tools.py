"""Finding and running llvm-mc and llvm-objdump."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.options import Options
from gcnasm_wait.source import limits
from gcnasm_wait.textio import encode

#: Names llvm-mc, or the folder that holds it, when the option does not.
ENVIRONMENT_VARIABLE = "GCNASM_WAIT_LLVM_MC"
DEFAULT_ROCM = "/opt/rocm"

_ERROR = re.compile(r"^(?:(.*):(\d+):\d+: |.*?)error: (.*)", re.MULTILINE)


class ToolError(Exception):
    """LLVM is missing, or refuses its input."""


class UnknownProcessor(ToolError):
    """LLVM is older than the target."""


class Complaint(NamedTuple):
    """An error that a tool printed. `file` is empty and `line` 0 if it names no line of a file."""

    file: str
    line: int
    message: str


def find(name: str, options: Options) -> str:
    """The path of `llvm-mc` or `llvm-objdump`."""
    chosen = options.llvm_mc or os.environ.get(ENVIRONMENT_VARIABLE)
    if chosen:
        if found := _near(chosen, name):
            return found
        # Any LLVM can disassemble for a lone llvm-mc, but a choice that names nothing is a mistake.
        if name == "llvm-mc" or not _near(chosen, "llvm-mc"):
            raise ToolError(f"there is no {name} at {chosen}")
    roots = [os.environ.get("ROCM_PATH"), DEFAULT_ROCM]
    rocm = [os.path.join(root, folder) for root in roots if root for folder in ("llvm/bin", "lib/llvm/bin")]
    if found := _newest(name, os.get_exec_path()) or _newest(name, rocm):
        return found
    raise ToolError(
        f"machine code needs LLVM's {name}, which was not found: install LLVM or ROCm, "
        f"or name llvm-mc with --llvm-mc or {ENVIRONMENT_VARIABLE}"
    )


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    """Run a tool. Raises ToolError if it cannot start, crashes or hangs; other failures are the caller's."""
    name = os.path.basename(command[0])
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limits.TOOL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"{name} ran {limits.exceeded('seconds', limits.TOOL_SECONDS)}") from None
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror}") from None
    if unknown := re.search(r"'(.*)' is not a recognized processor", result.stderr):
        raise UnknownProcessor(f"{command[0]} does not know {unknown[1]}: use a newer LLVM")
    if result.returncode < 0:
        reason = re.search(r"LLVM ERROR: (.*)", result.stderr)
        raise ToolError(f"{name} crashed" + (f": {reason.group(1)}" if reason else ""))
    return result


def complaints(result: subprocess.CompletedProcess[str]) -> list[Complaint]:
    """Why a tool failed. Empty if it did not."""
    if result.returncode == 0:
        return []
    errors = _ERROR.findall(result.stderr) or [("", "", result.stderr.strip().partition("\n")[0])]
    return [
        Complaint(file, int(line), why) if line and file != "<instantiation>" else Complaint("", 0, why)
        for file, line, why in errors
    ]


def assemble(text: str, target: Target, options: Options, flags: list[str]) -> bytes | list[Complaint]:
    """The object that llvm-mc makes of a text, or else its errors. Those in the text itself name no file."""
    command = [find("llvm-mc", options), f"-mcpu={target.llvm_name}", "-filetype=obj", *flags]
    with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as folder:
        source, output = Path(folder, "program.s"), Path(folder, "program.o")
        source.write_bytes(encode(text))
        errors = complaints(run([*command, str(source), "-o", str(output)]))
        if not errors:
            return output.read_bytes()
    return [each._replace(file="") if each.file == str(source) else each for each in errors]


def mode_flags(target: Target, wave64: bool, half_registers: bool) -> list[str]:
    """The triple, and the features that decide how registers are spelt."""
    chosen = []
    if target.version[0] >= 10 and wave64:
        chosen.append("+wavefrontsize64")
    if target.has(Feature.TRUE16):
        chosen.append("+real-true16" if half_registers else "-real-true16")
    return ["--triple=amdgcn-amd-amdhsa", f"--mattr={','.join(chosen)}"]


def _near(chosen: str, name: str) -> str | None:
    if os.path.isdir(chosen):
        return _newest(name, [chosen])
    assembler = shutil.which(chosen)
    if assembler is None or name == "llvm-mc":
        return assembler
    for path in Path(assembler), Path(assembler).resolve():
        twin = shutil.which(str(path.with_name(path.name.replace("llvm-mc", name))))
        if found := twin if twin and "llvm-mc" in path.name else _newest(name, [str(path.parent)]):
            return found
    return None


def _newest(name: str, folders: list[str]) -> str | None:
    """The highest version among `name` and `name-22`; of equals, the one in the earliest folder."""
    pattern = re.compile(rf"{name}(?:-[0-9.]+)?(?:\.exe)?")
    found: list[str] = []
    for folder in folders:
        try:
            entries = sorted(filter(pattern.fullmatch, os.listdir(folder or ".")))
        except OSError:
            continue
        found += filter(None, (shutil.which(os.path.join(folder or ".", entry)) for entry in entries))
    return max(found, key=_version) if len(found) > 1 else next(iter(found), None)


def _version(path: str) -> int:
    # Distributions put the version into the name, or into the folder that a plain name links to.
    match = re.search(r"-(\d+)[0-9.]*(?:exe)?$", path) or re.search(r"llvm-(\d+)/", os.path.realpath(path))
    if match is None:
        try:
            match = re.search(r"version (\d+)", run([path, "--version"]).stdout)
        except ToolError:
            return -1
    return int(match.group(1)) if match else 0
