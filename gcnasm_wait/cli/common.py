"""What every command is told on its command line, and the `Options` that follow for one file."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, Final

from gcnasm_wait.cli.console import CommandError
from gcnasm_wait.cli.files import STDIO
from gcnasm_wait.cli.settings import layered, project_of
from gcnasm_wait.encodings.targets import parse_target
from gcnasm_wait.options import Options, parse_workgroup_size
from gcnasm_wait.review.selection import parse_names

_INTEGER: Final = r"-?(?:0x[0-9a-f]+|0b[01]+|0o[0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,30})"
_PARSERS: Final = {"mcpu": parse_target, "default_mcpu": parse_target, "workgroup_size": parse_workgroup_size}


class Common:
    """The common flags. `options` holds the fields of `Options` whose flags were given."""

    def __init__(
        self, *, jobs: int = 1, no_settings: bool = False, stdin_filename: str | None = None, **options: Any
    ) -> None:
        self.jobs = jobs
        self.no_settings = no_settings
        self.stdin_filename = stdin_filename or "<stdin>"
        self.given = options
        self.given["include_dirs"] = tuple(self.given.get("include_dirs", ()))
        self.given["defsym"] = parse_defsyms(self.given.get("defsym", ()))
        for field in sorted(self.given.keys() & {"select", "ignore"}):
            try:
                self.given[field] = parse_names(f"--{field}", self.given[field])
            except ValueError as error:
                raise CommandError(str(error)) from None
        for field in sorted(self.given.keys() & _PARSERS.keys()):
            try:
                _PARSERS[field](self.given[field])
            except ValueError as error:
                raise CommandError(f"--{field.replace('_', '-')}: {error}") from None

    def name(self, path: str) -> str:
        """What messages call the input."""
        return self.stdin_filename if path == STDIO else path

    def options(self, path: str, ahead: Mapping[str, Any] | None = None) -> Options:
        """The settings for `path`, overridden by the flags, overridden by `ahead`."""
        project = None if self.no_settings else project_of(self.name(path))
        settings = project.layers(self.name(path)) if project else []
        return Options(**reduce(layered, [*settings, self.given, ahead or {}]))


def parse_defsyms(definitions: Iterable[str]) -> dict[str, int]:
    """Read `NAME=VALUE` as the assembler does: decimal, 0x, 0b, or octal after a leading 0."""
    symbols = {}
    for definition in definitions:
        name, _, value = definition.partition("=")
        match = re.fullmatch(_INTEGER, value, re.IGNORECASE)
        if not name or match is None:
            raise CommandError(f"--defsym takes NAME=INTEGER, not '{definition}'")
        number = int(value, 8 if match["octal"] else 0)
        if not -(1 << 63) <= number < 1 << 63:
            raise CommandError(f"--defsym {definition}: the value does not fit a signed 64-bit integer")
        symbols[name] = number
    return symbols
