"""The list of options as typer's parameters."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Final

import typer

from gcnasm_wait.cli.common import Common
from gcnasm_wait.options import Flag

_Function = Callable[..., Any]

# The flags that are about a run as a whole, and so are no options of the library.
JOBS: Final = {
    "jobs": Flag(
        "-j --jobs", "Work on N files at once; 0 is one for each processor. The default is 1.", "N", kind=int
    )
}
_STDIN_FILENAME: Final = {
    "stdin_filename": Flag(
        "--stdin-filename", "The name of standard input, for messages, includes and settings.", "PATH"
    )
}
NO_SETTINGS: Final = {
    "no_settings": Flag("--no-settings", "Ignore [tool.gcnasm-wait] in pyproject.toml.", kind=bool)
}


def command(offers: Mapping[str, Flag]) -> Callable[[_Function], _Function]:
    """Make a command of a function that returns an exit status, with these flags as its `common`."""
    return lambda function: with_flags(function, {**offers, **_STDIN_FILENAME, **NO_SETTINGS})


def with_flags(function: _Function, offers: Mapping[str, Flag]) -> _Function:
    """The function as typer must see it: with a parameter for each offer in place of its own `common`.

    It is then called with the flags that were given, together as that `Common`.
    """
    own = [each for each in inspect.signature(function).parameters.values() if each.name != "common"]
    added = [_parameter(name, offer) for name, offer in offers.items()]

    def call(**values: Any) -> Any:
        given = {name: value for name in offers if (value := values.pop(name)) is not None}
        return function(common=Common(**given), **values)

    vars(call)["__signature__"] = inspect.Signature(own + added)
    call.__doc__ = function.__doc__
    return call


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    kind: Any = list[str] if flag.kind in (tuple, Mapping) else flag.kind
    least = 0 if kind is int else None
    option = typer.Option(
        None, *flag.names.split(), help=flag.help, metavar=flag.metavar, min=least, show_default=False
    )
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=kind)
