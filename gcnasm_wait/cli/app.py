"""The commands as typer declares them. Each loads its own module only when it runs."""

import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Final, Literal

import typer
from typer import Argument, Option

from gcnasm_wait._version import __version__
from gcnasm_wait.cli.common import JOBS, NO_SETTINGS, STDIN_FILENAME, Common
from gcnasm_wait.cli.console import CommandError, write_out
from gcnasm_wait.cli.flags import with_flags
from gcnasm_wait.options import COMMON_OFFERS, OFFERS, Offer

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


def command(offers: Mapping[str, Offer]) -> Callable[[Callable[..., int]], Callable[..., int]]:
    """Register a function that returns an exit status as a command, with these flags as its `common`."""

    def register(function: Callable[..., int]) -> Callable[..., int]:
        call = with_flags(function, {**offers, **STDIN_FILENAME, **NO_SETTINGS})
        app.command(function.__name__, help=inspect.getdoc(function), epilog=_EXIT_STATUS)(call)
        return function

    return register


def _exit(status: int, version: bool) -> None:
    raise typer.Exit(status)


def _show_version(wanted: bool) -> None:
    if wanted:
        write_out(f"gcnasm-wait {__version__}\n")
        raise typer.Exit


@app.callback(result_callback=_exit)
def _program(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Check and repair the waits in AMD GPU assembly."""


@command(OFFERS | JOBS)
def fix(
    common: Common,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="[FILE]...",
            help="Assembly files, or folders of .s, .asm and .amdgcn files. None, or -, is standard input.",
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


@command(COMMON_OFFERS | JOBS)
def check(
    common: Common,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Files, or folders to search. None, or -, is standard input."),
    ] = None,
    format: Annotated[
        Literal["text", "json", "sarif", "github"], Option("--format", help="How to write the findings.")
    ] = "text",
    quiet: Annotated[bool, Option("-q", "--quiet", help="Show no summary and no progress bar.")] = False,
    baseline: Annotated[
        str | None, Option("--baseline", metavar="FILE", help="Report only findings that FILE does not hold.")
    ] = None,
    write_baseline: Annotated[
        str | None,
        Option(
            "--write-baseline", metavar="FILE", help="Record the findings in FILE, and do not report them."
        ),
    ] = None,
    no_baseline: Annotated[
        bool, Option("--no-baseline", help="Report all findings, whatever baseline the settings name.")
    ] = False,
) -> int:
    """Report missing waits and hazards, and change nothing.

    Findings go to standard output. A summary of what was and was not analysed goes to standard error.
    """
    from gcnasm_wait.cli.check import baselines_for, run_check

    baselines = baselines_for(common, baseline, write_baseline, no_baseline)
    return run_check(paths or [], common, format, quiet, baselines)


@command(COMMON_OFFERS)
def explain(
    common: Common,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE[:LINE]...",
            help="The file, or one line of it. - is standard input. For a line of an included file, name "
            "that beside the file that includes it.",
        ),
    ] = None,
    html: Annotated[
        str | None,
        Option("--html", metavar="OUT", help="Write one self-contained page to OUT, in place of the text."),
    ] = None,
    trace: Annotated[
        str | None,
        Option("--trace", metavar="CSV", help="Show the stalls that rocprof's thread trace measured."),
    ] = None,
    rule: Annotated[
        str | None,
        Option("--rule", metavar="NAME", help="Read no file, but say what a code or rule means."),
    ] = None,
) -> int:
    """Say what each wait is for, and how weak it could be.

    For each wait: what it retires, which consumer needs it, the weakest count that would do, and why
    it is kept when no register needs it, and its estimated stall. For any other line: what is in
    flight there.
    """
    if rule is not None:
        if files or html is not None or trace is not None:
            raise CommandError("--rule takes no file and no --html or --trace")
        from gcnasm_wait.cli.rule import run_rule

        return run_rule(rule)
    from gcnasm_wait.cli.explain import run_explain

    return run_explain(files or ["-"], common, html, trace)


@command(COMMON_OFFERS)
def view(
    common: Common,
    file: Annotated[
        str, Argument(metavar="FILE", help="Assembly or compiled code. None, or -, is standard input.")
    ] = "-",
    kind: Annotated[
        Literal["code", "waits", "schedule", "summary"], Option("--as", help="Which view to print.")
    ] = "code",
) -> int:
    """Print a stable view, for a snapshot, FileCheck or git diff.

    'code' leaves out comments and debug information. 'waits' keeps only its memory operations, waits
    and branches. 'schedule' has the order of memory operations, waits, nops, barriers and matrix
    instructions, without registers. 'summary' has a few figures for each function and loop.
    """
    from gcnasm_wait.cli.view import run_view

    return run_view(file, common, kind)


@command({"expand": OFFERS["expand"]} | COMMON_OFFERS)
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


def _drop_other_commands(words: list[str]) -> None:
    """Typer builds every command's parser before it runs one, which a small file would feel."""
    named = [each for each in app.registered_commands if [each.name] == words[:1]]
    app.registered_commands = named or app.registered_commands


def run() -> int:
    _drop_other_commands(sys.argv[1:])
    try:
        app(prog_name="gcnasm-wait")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
