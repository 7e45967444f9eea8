"""`gcnasm-wait-cc`: run a compiler or assembler with its AMD GPU assembly filtered on the way.

A build sends every compile through here, so one that cannot hold GPU code is handed over at once,
before anything else is imported.
"""

import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Final, NoReturn

_USAGE: Final = """\
Usage: gcnasm-wait-cc clang|llvm-mc|ld.lld [ARGUMENT]...

Run the tool, and repair the waits in its AMD GPU assembly before that is assembled.

GCNASM_WAIT_FLAGS may hold the flags of 'gcnasm-wait fix' that choose how to analyse and repair, and:
  --check          report what is missing and repair nothing
  --warn-only      go on with the build when findings remain or code could not be analysed
  --check-at-link  let a compile leave bitcode, since its link goes through this launcher too
"""

_DRIVER: Final = r"clang|hipcc|^(cc|c\+\+)(\.exe)?$"
LINKER: Final = r"^(ld\.)?lld(-[\d.]+)?(\.exe)?$|clang-linker-wrapper"

# Any word that could bring in GPU code. A needless match costs one dry run of the driver.
_GPU_HINT: Final = r"amdgcn|amdgpu|gfx\d|hip|offload|openmp|\.cui?$|^@|^--config"
# A word that can only choose an AMD GPU as the target.
_GPU_TARGET: Final = (
    r"(--?(target|m?triple|m?arch|mcpu|offload-arch|foffload)=)(amdgcn|amdgpu|gfx\d)|amdgcn-amd-\w+$"
)


def main() -> NoReturn:
    command = sys.argv[1:]
    if not command or command[0].startswith("-"):
        asked = command in (["-h"], ["--help"])
        print(_USAGE, end="", file=sys.stdout if asked else sys.stderr)
        sys.exit(0 if asked else 2)
    # A cache in front of the compiler would be handed its inner jobs, which it cannot cache.
    cached = len(command) > 1 and os.path.basename(command[0]) in ("ccache", "sccache")
    inner = command[1:] if cached else command
    name = os.path.basename(inner[0])
    is_assembler, is_linker = "llvm-mc" in name, re.search(LINKER, name)
    known = is_assembler or is_linker or re.search(_DRIVER, name)
    if known:
        may_hold_gpu_code = is_linker or any(re.search(_GPU_HINT, word) for word in (name, *inner[1:]))
    else:
        may_hold_gpu_code = any(re.match(_GPU_TARGET, word) for word in inner[1:])
    if not may_hold_gpu_code:
        _hand_over(command)

    from gcnasm_wait.cli.console import cleaning_up, run_and_exit

    def launch() -> int:
        from gcnasm_wait.cli.launcher import clang, linker, llvm_mc, stage

        if not known:
            problem = f"{name} is neither clang, llvm-mc nor lld, so its GPU code cannot be checked"
            advice = "put gcnasm-wait-cc directly before one of them, or leave it out and check the output"
            return stage.stage_from_environment().refuse(problem, advice) or _hand_over(command)
        with cleaning_up():
            if is_linker:
                return linker.run(inner)
            status = llvm_mc.run(inner) if is_assembler else clang.run(inner)
        return _hand_over(command) if status is None else status

    gc.disable()
    run_and_exit(launch)


def _hand_over(command: Sequence[str]) -> NoReturn:
    """Become the tool."""
    for name in "SIGPIPE", "SIGXFSZ":  # Python ignores these, and the tool would inherit that.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        print(
            f"gcnasm-wait-cc: error: cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True
        )
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
