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
Usage: gcnasm-wait-cc clang|llvm-mc [ARGUMENT]...

Run the tool, and repair the waits in its AMD GPU assembly before that is assembled.

GCNASM_WAIT_FLAGS may hold the flags of 'gcnasm-wait fix' that choose how to analyse and repair, and:
  --check      report what is missing and repair nothing
  --warn-only  go on with the build when findings remain or code could not be analysed
"""

_DRIVER: Final = r"clang|hipcc|^(cc|c\+\+)(\.exe)?$"

# Any word that could bring in GPU code. A needless match costs one dry run of the driver.
_GPU_HINT: Final = r"amdgcn|amdgpu|gfx\d|hip|offload|\.cui?$|^@|^--config"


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
    is_assembler = "llvm-mc" in name
    known = is_assembler or re.search(_DRIVER, name)
    if not known or not any(re.search(_GPU_HINT, word) for word in (name, *inner[1:])):
        _hand_over(command)

    from gcnasm_wait.cli.console import cleaning_up, run_and_exit

    def launch() -> int:
        from gcnasm_wait.cli.launcher import clang, llvm_mc

        with cleaning_up():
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
