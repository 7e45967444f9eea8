"""The command line as typer declares it: flags and help. The work is done in `commands/`."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Final

import typer
from typer import Argument, Option

from gcnasm_wait._version import __version__
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import write_out
from gcnasm_wait.cli.flags import Format
from gcnasm_wait.options import Flat, LdsDma, Macros

_EXIT_STATUS: Final = (
    "Exit status: 0 if clean or all repaired, 1 if findings remain, "
    "2 for bad usage, bad input or code that could not be analysed."
)

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_EXIT_STATUS,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

#: Parameter name to annotation. Each value reaches `Common`, and is None if the flag is absent.
Shared = dict[str, Any]

COMMON: Final[Shared] = {
    "mcpu": Annotated[
        str | None,
        Option(
            "--mcpu",
            metavar="TARGET",
            help="The processor, as gfx942 or gfx942:xnack-. By default, the one that the file names.",
        ),
    ],
    "wave64": Annotated[
        bool | None,
        Option(
            "--wave64/--no-wave64",
            help="From gfx10, take waves to be 64 lanes wide, or 32. By default, the text decides.",
            show_default=False,
        ),
    ],
    "include_dirs": Annotated[
        list[str] | None,
        Option("-I", "--include-dir", metavar="DIR", help="Search DIR for .include files. May be repeated."),
    ],
    "defsym": Annotated[
        list[str] | None,
        Option(
            "--defsym",
            metavar="NAME=VALUE",
            help="Define an integer symbol, as llvm-mc does. May be repeated.",
        ),
    ],
    "strict": Annotated[
        bool | None,
        Option(
            "--strict/--no-strict",
            help="Also demand what only some sources ask for, and what LLVM does out of caution.",
            show_default=False,
        ),
    ],
    "flat": Annotated[
        Flat | None,
        Option(
            "--flat",
            help="Whether flat_ instructions reach only global memory, or LDS too. By default they are "
            "generic from gfx9; before that they are checked as global, but no wait is loosened on "
            "that assumption.",
        ),
    ],
    "lds_dma": Annotated[
        LdsDma | None,
        Option(
            "--lds-dma",
            help="For copies into LDS that have no async marks: trust the waits as written, or make every "
            "LDS access wait. The default trusts them and warns.",
        ),
    ],
    "llvm_mc": Annotated[
        str | None,
        Option(
            "--llvm-mc",
            metavar="PATH",
            help="The llvm-mc that decodes data words and numeric branches. By default, one from PATH.",
        ),
    ],
    "select": Annotated[
        list[str] | None,
        Option(
            "--select",
            metavar="CODE|RULE",
            help="Report and repair only these. A rule of --strict is switched on by its name, and 'default' "
            "stands for all that is on anyway. May be repeated, or hold commas.",
        ),
    ],
    "ignore": Annotated[
        list[str] | None,
        Option(
            "--ignore",
            metavar="CODE|RULE",
            help="Neither report nor repair these. Code that could not be analysed is always reported. "
            "May be repeated, or hold commas.",
        ),
    ],
    "jobs": Annotated[
        int | None,
        Option(
            "-j",
            "--jobs",
            metavar="N",
            min=0,
            help="Work on N files at once; 0 is one for each processor. The default is 1.",
        ),
    ],
    "stdin_filename": Annotated[
        str | None,
        Option(
            "--stdin-filename",
            metavar="PATH",
            help="The name of standard input, for messages, includes and settings.",
        ),
    ],
    "no_settings": Annotated[
        bool | None, Option("--no-settings", help="Ignore [tool.gcnasm-wait] in pyproject.toml.")
    ],
}

REPAIR: Final[Shared] = {
    "prune": Annotated[
        bool | None,
        Option("--prune", help="Also drop waits that retire nothing on any path and that no hazard needs."),
    ],
    "rebuild": Annotated[
        bool | None,
        Option(
            "--rebuild",
            help="Also recompute register waits from scratch. What the input had retired at a barrier, "
            "atomic, cache operation, coherent access, message or call stays retired there. This "
            "assumes that no fence or volatile access lacks such a marker: pin the wait of one that "
            "does with '; gcnasm-wait: keep'.",
        ),
    ],
    "force_zero": Annotated[
        bool | None,
        Option(
            "--force-zero",
            help="Drain every counter before every instruction, to learn whether a bug is a race.",
        ),
    ],
    "macros": Annotated[
        Macros | None,
        Option(
            "--macros",
            help="When the expansions of one line need different counts: report them (exact, the default) "
            "or write the strongest.",
        ),
    ],
    "expand": Annotated[
        bool | None, Option("--expand", help="Write the program with its macros expanded, exactly repaired.")
    ],
    "annotate": Annotated[
        bool | None, Option("--annotate", help="Say in a trailing comment what each wait is for.")
    ],
    "verify": Annotated[
        bool | None,
        Option(
            "--verify",
            help="Assemble input and output with LLVM, and write nothing unless the other instructions, "
            "branch targets and PC-relative addresses are the same and the object checks clean.",
        ),
    ],
}


def command(*shared: Shared) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Register a function that returns an exit status as a command.

    It gains the flags of `shared`, and receives them together as its parameter `common`.
    """
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for group in shared
        for name, annotation in group.items()
    ]

    def register(function: Callable[..., int]) -> Callable[..., int]:
        def call(**values: Any) -> None:
            given = {flag.name: value for flag in added if (value := values.pop(flag.name)) is not None}
            raise typer.Exit(function(common=Common(**given), **values))

        own = [item for item in inspect.signature(function).parameters.values() if item.name != "common"]
        vars(call)["__signature__"] = inspect.Signature(own + added)
        call.__annotations__ = {item.name: item.annotation for item in own + added}
        app.command(function.__name__, help=inspect.getdoc(function), epilog=_EXIT_STATUS)(call)
        return function

    return register


def _show_version(wanted: bool) -> None:
    if wanted:
        write_out(f"gcnasm-wait {__version__}\n")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Check and repair the waits in AMD GPU assembly."""


@command(REPAIR, COMMON)
def fix(
    common: Common,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="[FILE]...",
            help="Assembly files, or folders of .s and .asm files. None, or -, is standard input.",
        ),
    ] = None,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="OUT", help="Write to OUT, not to standard output.")
    ] = None,
    in_place: Annotated[
        bool, Option("-i", "--in-place", help="Replace each file that needs a change, in one step.")
    ] = False,
    diff: Annotated[bool, Option("--diff", help="Write a patch, for 'git apply' or 'patch -p1'.")] = False,
    check: Annotated[bool, Option("--check", help="Write no file, and exit 1 if one would change.")] = False,
) -> int:
    """Add each missing wait, as weak as is safe.

    Every other byte is kept. The assembly goes to standard output, and whatever could not be
    repaired is reported on standard error.
    """
    from gcnasm_wait.cli.fix import run_fix

    return run_fix(files or [], common, output, in_place, diff, check)


@command(COMMON)
def check(
    common: Common,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Files, or folders to search. None, or -, is standard input."),
    ] = None,
    format: Annotated[Format, Option("--format", help="How to write the findings.")] = "text",
    quiet: Annotated[bool, Option("-q", "--quiet", help="Show no summary and no progress bar.")] = False,
) -> int:
    """Report missing waits and hazards, and change nothing.

    Findings go to standard output. A summary of what was and was not analysed goes to standard error.
    """
    from gcnasm_wait.cli.check import run_check

    return run_check(paths or [], common, format, quiet)


#: The flags of the commands that take one file.
SINGLE: Final[Shared] = {name: flag for name, flag in COMMON.items() if name != "jobs"}


@command(SINGLE)
def explain(
    common: Common,
    file: Annotated[
        str, Argument(metavar="FILE[:LINE]", help="The file, or one line of it. - is standard input.")
    ] = "-",
    html: Annotated[
        str | None,
        Option("--html", metavar="OUT", help="Write one self-contained page to OUT, in place of the text."),
    ] = None,
) -> int:
    """Say what each wait is for, and how weak it could be.

    For each wait: what it retires, which consumer needs it, the weakest count that would do, and why
    it is kept when no register needs it. For any other line: what is in flight there.
    """
    from gcnasm_wait.cli.explain import run_explain

    return run_explain(file, common, html)


@command({"expand": REPAIR["expand"]}, SINGLE)
def bisect(
    common: Common,
    file: Annotated[str, Argument(metavar="FILE", help="The kernel that fails. It is never changed.")],
    test: Annotated[
        str,
        Option(
            "--test",
            metavar="COMMAND",
            help="A shell command that exits 0 if a candidate works. The candidate's path replaces {} and "
            "is in $GCNASM_WAIT_FILE; if the command has neither, it is added as the last argument.",
        ),
    ],
    repeat: Annotated[
        int, Option("--repeat", metavar="N", min=1, help="A candidate works only if N runs in a row pass.")
    ] = 3,
    timeout: Annotated[
        float,
        Option("--timeout", metavar="SECONDS", help="Stop a run after this long, and count it as failed."),
    ] = 600,
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="Write the file with only the needed drains to OUT."),
    ] = None,
) -> int:
    """Find the few lines at which --force-zero cures a kernel.

    This is for a race through memory, which check cannot see. The exit status is 0 if the lines were
    found, and 1 if check finds faults, the original does not fail, or --force-zero does not cure it.
    """
    from gcnasm_wait.cli.bisect import run_bisect

    return run_bisect(file, common, test, repeat, timeout, output)


def run_typer(words: Sequence[str]) -> int:
    try:
        app(list(words), prog_name="gcnasm-wait")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
