"""Finding and running llvm-mc and llvm-objdump."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from gcnasm_wait.options import Options
from gcnasm_wait.source import limits

#: Names llvm-mc, or the folder that holds it, when the option does not.
ENVIRONMENT_VARIABLE = "GCNASM_WAIT_LLVM_MC"
DEFAULT_ROCM = "/opt/rocm"


class ToolError(Exception):
    """LLVM is missing, or refuses its input."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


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
    if result.returncode < 0:
        reason = re.search(r"LLVM ERROR: (.*)", result.stderr)
        raise ToolError(f"{name} crashed" + (f": {reason.group(1)}" if reason else ""))
    return result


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
