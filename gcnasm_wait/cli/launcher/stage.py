"""The stage that the launcher adds to a build: filter device assembly, then assemble it."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any, Final, NamedTuple

from gcnasm_wait.cli.common import NO_SETTINGS, Common, parse_defsyms
from gcnasm_wait.cli.console import CommandError, has_colour, internal_error, reason, write_err
from gcnasm_wait.cli.files import STDIO, read_bytes
from gcnasm_wait.cli.launcher.line_markers import to_source_lines
from gcnasm_wait.options import OFFERS
from gcnasm_wait.report.text import format_error, format_findings, format_line
from gcnasm_wait.results import InputError, exit_status

VARIABLE: Final = "GCNASM_WAIT_FLAGS"


class Unit(NamedTuple):
    """A piece of device assembly, and what the tool's command line says about it."""

    #: What messages call it.
    name: str
    #: The file that the user wrote, whose settings apply.
    origin: str
    #: Fields of `Options`.
    known: dict[str, Any]


class Verdict(NamedTuple):
    """The assembly to go on with, unless `status` is to end the build."""

    data: bytes
    status: int
    messages: str


def target_fields(
    cpu: str | None, features: Sequence[str], include_dirs: Iterable[str], defsyms: Iterable[str]
) -> dict[str, Any]:
    """The fields of `Options` that LLVM's spelling of a target and of assembler flags stands for."""
    signs = {feature[1:]: feature[:1] for feature in features}
    fields: dict[str, Any] = {"include_dirs": tuple(include_dirs), "defsym": parse_defsyms(defsyms)}
    if cpu:
        fields["mcpu"] = f"{cpu}:xnack{signs['xnack']}" if "xnack" in signs else cpu
    if "wavefrontsize64" in signs or signs.get("wavefrontsize32") == "+":
        fields["wave64"] = signs.get("wavefrontsize64") == "+"
    return fields


def call(command: Sequence[str], **streams: Any) -> subprocess.CompletedProcess[bytes]:
    """Run a tool. Death by a signal gives the status that a shell would report."""
    try:
        done = subprocess.run(command, **streams)
    except OSError as error:
        raise CommandError(f"cannot run {command[0]}: {reason(error)}") from None
    if done.returncode < 0:
        write_err(format_line("", "error", f"{command[0]} was ended by signal {-done.returncode}"))
        done.returncode = 128 - done.returncode
    return done


def warn(message: str) -> None:
    write_err(format_line("", "warning", message, has_colour(sys.stderr)))


class Stage:
    """The filter, as the environment variable sets it up."""

    def __init__(self, common: Common, check: bool = False, warn_only: bool = False) -> None:
        self._common = common
        self._check_only = check
        self._warn_only = warn_only

    def filter(self, data: bytes, unit: Unit) -> Verdict:
        from gcnasm_wait.cli.inputs import check_bytes, fix_bytes

        colour = has_colour(sys.stderr)
        try:
            options = self._common.options(unit.origin, unit.known)
            if self._check_only:
                findings, repaired = check_bytes(data, unit.name, options).findings, data
            else:
                findings, _, repaired = fix_bytes(data, unit.name, options)
        except Exception as failure:
            error = failure if isinstance(failure, InputError) else internal_error(failure, unit.name)
            if self._warn_only:
                return Verdict(data, 0, format_error(error, colour, "warning"))
            return Verdict(data, 2, format_error(error, colour))
        findings = to_source_lines(findings, data, unit.name)
        if self._warn_only:
            findings = [replace(finding, severity="warning") for finding in findings]
        return Verdict(
            repaired, 0 if self._warn_only else exit_status(findings), format_findings(findings, colour)
        )

    def assemble(self, path: str, unit: Unit, command: Callable[[str, str | None], list[str]]) -> int:
        """Filter the file at `path` and assemble the result, leaving the file as it is.

        `command(input, output)` is the assembler's command line, where None is the user's output.
        """
        try:
            data = read_bytes(path, unit.name)
        except InputError:
            return call(command(path, None)).returncode  # The assembler says so in its own words.
        piped = path == STDIO
        verdict = self.filter(data, unit)
        if verdict.data == data and not verdict.status:
            write_err(verdict.messages)
            return call(command(path, None), input=data if piped else None).returncode

        with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as scratch:

            def try_original() -> int:
                """Let the assembler speak of the lines as the user wrote them."""
                discarded = os.path.join(scratch, "discarded")
                return call(command(path, discarded), input=data if piped else None).returncode

            if verdict.status:
                status = try_original()
                write_err("" if status else verdict.messages)
                return status or verdict.status
            write_err(verdict.messages)
            if piped:
                done = call(command(STDIO, None), input=verdict.data, stderr=subprocess.PIPE)
            else:
                folder = tempfile.mkdtemp(dir=scratch)
                copy = os.path.join(folder, os.path.basename(path))
                with open(copy, "wb") as file:
                    file.write(verdict.data)
                # Debug information must name the source, and be the same from run to run.
                renamed = f"-fdebug-prefix-map={folder}={os.path.dirname(path) or os.curdir}"
                done = call([*command(copy, None), renamed], stderr=subprocess.PIPE)
            if done.stderr and not try_original() and done.returncode:
                write_err(os.fsdecode(done.stderr))
            return done.returncode


def stage_from_environment() -> Stage:
    flags = os.environ.get(VARIABLE, "")
    if not flags:
        return Stage(Common())  # Most builds set none, and need not wait for typer to load.
    import typer

    from gcnasm_wait.cli.flags import with_flags

    def stage(
        common: Common,
        check: Annotated[bool, typer.Option("--check")] = False,
        warn_only: Annotated[bool, typer.Option("--warn-only")] = False,
    ) -> Stage:
        return Stage(common, check, warn_only)

    parser = typer.Typer(add_completion=False)
    parser.command(add_help_option=False)(with_flags(stage, OFFERS | NO_SETTINGS))
    try:
        made: Stage = parser(shlex.split(flags), standalone_mode=False)
    except (ValueError, CommandError) as error:
        raise CommandError(f"{VARIABLE}: {error}") from None
    except typer.TyperException as error:
        raise CommandError(f"{VARIABLE}: {error.format_message()}") from None
    return made
