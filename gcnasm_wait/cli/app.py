"""The program as typer sees it. Each command is declared by the module of its name."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Final

import typer

from gcnasm_wait._version import __version__
from gcnasm_wait.cli.console import write_out

COMMANDS: Final = ("fix", "check", "explain", "view", "bisect")

_EXIT_STATUS: Final = (
    "Exit status: 0 if clean or all repaired, 1 if findings remain, "
    "2 for bad usage, bad input or code that could not be analysed."
)


def _exit(status: int, version: bool) -> None:
    raise typer.Exit(status)


def _show_version(wanted: bool) -> None:
    if wanted:
        write_out(f"gcnasm-wait {__version__}\n")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Check and repair the waits in AMD GPU assembly."""


def application(commands: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog=_EXIT_STATUS,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(result_callback=_exit)(_program)
    for name in commands:
        app.command(name, epilog=_EXIT_STATUS)(getattr(import_module(f"gcnasm_wait.cli.{name}"), name))
    return app


def run() -> int:
    """Typer builds every command's parser before it runs one, so it is given only those that may be meant."""
    first = sys.argv[1:2]
    named = [name for name in COMMANDS if name in first]
    try:
        application(named if named or first == ["--version"] else COMMANDS)(prog_name="gcnasm-wait")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
