"""The `gcnasm-wait` entry point."""

import gc
from typing import NoReturn


def main() -> NoReturn:
    # An analysis makes millions of objects that all live until its end, so collecting finds nothing.
    # Nor does it among those that the imports make.
    gc.disable()
    from gcnasm_wait.cli.app import run
    from gcnasm_wait.cli.console import run_and_exit

    run_and_exit(run)


if __name__ == "__main__":
    main()
