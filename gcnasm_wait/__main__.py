"""The `gcnasm-wait` entry point: plain invocations run at once, and typer takes all others."""

import gc
import sys
from collections.abc import Sequence
from typing import NoReturn

from gcnasm_wait.cli.console import run_and_exit


def main() -> NoReturn:
    # An analysis makes millions of objects that all live until its end: collecting finds nothing.
    gc.disable()
    run_and_exit(lambda: run(sys.argv[1:]))


def run(words: Sequence[str]) -> int:
    status = run_plain(words)
    if status is None:
        from gcnasm_wait.cli.app import run_typer

        return run_typer(words)
    return status


def run_plain(words: Sequence[str]) -> int | None:
    """The exit status, or None, with nothing done, if the command line needs typer."""
    from gcnasm_wait.cli.common import Common
    from gcnasm_wait.cli.flags import COMMANDS, read_flags

    if not words or words[0] not in COMMANDS:
        return None
    common_flags, own_flags = COMMANDS[words[0]]
    try:
        values, paths = read_flags(words[1:], {**common_flags, **own_flags})
    except ValueError:
        return None
    own = {name: values.pop(name) for name, _ in own_flags.values() if name in values}
    if words[0] == "fix":
        from gcnasm_wait.cli.fix import run_fix

        return run_fix(paths, Common(**values), **own)
    from gcnasm_wait.cli.check import run_check

    return run_check(paths, Common(**values), **own)


if __name__ == "__main__":
    main()
