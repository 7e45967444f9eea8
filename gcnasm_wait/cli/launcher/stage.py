"""The stage that the launcher adds to a build: filter device assembly, then assemble it."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any, Final, NamedTuple

from gcnasm_wait.cli.common import Common, parse_defsyms
from gcnasm_wait.cli.console import CommandError, has_colour, internal_error, reason, write_err
from gcnasm_wait.cli.files import STDIO, read_bytes
from gcnasm_wait.cli.launcher.line_markers import to_source_lines
from gcnasm_wait.options import OFFERS, Options
from gcnasm_wait.report.spelling import with_variable
from gcnasm_wait.report.text import format_error, format_findings, format_line
from gcnasm_wait.results import InputError, exit_status, for_a_build

VARIABLE: Final = "GCNASM_WAIT_FLAGS"

_NO_REPAIR: Final = (
    "code that the linker generates is checked but never changed; "
    "for a repair, compile without -flto, -fgpu-rdc and -Xoffload-linker"
)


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


def with_response_files(words: Sequence[str], depth: int = 0) -> list[str]:
    expanded = []
    for word in words:
        if word.startswith("@") and depth < 16:  # A file that names itself is left for llvm-mc to refuse.
            try:
                with open(word[1:], "rb") as file:
                    expanded += with_response_files(shlex.split(os.fsdecode(file.read())), depth + 1)
                continue
            except (OSError, ValueError):
                pass  # LLVM takes an unreadable response file for an ordinary word.
        expanded.append(word)
    return expanded


def remove_output(path: str) -> None:
    """A build system takes an output that exists for one that was made without fault."""
    if os.path.isfile(path):
        os.remove(path)


class Stage:
    """The filter, as the environment variable sets it up."""

    def __init__(
        self, common: Common, check: bool = False, warn_only: bool = False, check_at_link: bool = False
    ) -> None:
        self._common = common
        self._check_only = check
        self._warn_only = warn_only
        self.check_at_link = check_at_link

    def refuse(self, message: str, *advice: str) -> int:
        """Say that GPU code goes unchecked. Returns the exit status, which is 0 if the build may go on."""
        write_err(_line("warning" if self._warn_only else "error", message))
        write_err("".join(_line("help", each) for each in advice))
        return 0 if self._warn_only else 2

    def filter(self, data: bytes, unit: Unit) -> Verdict:
        return self._judge(data, unit, repair=not self._check_only)

    def check_linked(self, code_object: bytes, unit: Unit) -> Verdict:
        """Check what a linker generated, and say so if a repair was wanted."""
        verdict = self._judge(code_object, unit, repair=False)
        given = self._common.given
        rewrites = any(given.get(name) for name in ("force_zero", "prune", "rebuild"))
        if self._check_only or not (verdict.messages or rewrites):
            return verdict
        return verdict._replace(messages=verdict.messages + _line("note", _NO_REPAIR))

    def _judge(self, data: bytes, unit: Unit, repair: bool) -> Verdict:
        from gcnasm_wait.cli.inputs import check_bytes, fix_bytes

        colour = has_colour(sys.stderr)
        try:
            options = self._options(unit)
            if repair:
                findings, _, repaired, _ = fix_bytes(data, unit.name, options)
            else:
                findings, repaired = for_a_build(check_bytes(data, unit.name, options).findings), data
        except Exception as failure:
            error = failure if isinstance(failure, InputError) else internal_error(failure, unit.name)
            status, repaired = 2, data
            messages = format_error(error, colour, "warning" if self._warn_only else "error")
        else:
            findings = to_source_lines(findings, data, unit.name)
            if self._warn_only:
                findings = [replace(finding, severity="warning") for finding in findings]
            status, messages = exit_status(findings), format_findings(findings, colour)
        return Verdict(repaired, 0 if self._warn_only else status, with_variable(messages, VARIABLE))

    def _options(self, unit: Unit) -> Options:
        """The tool's target wins, but where it leaves XNACK open the user may know that it is off."""
        options = self._common.options(unit.origin, unit.known)
        given = self._common.options(unit.origin).mcpu or ""
        return options._replace(mcpu=given) if given.startswith(f"{options.mcpu}:") else options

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


def _line(kind: str, message: str) -> str:
    return format_line("", kind, message, has_colour(sys.stderr))


def stage_from_environment() -> Stage:
    flags = os.environ.get(VARIABLE, "")
    if not flags:
        return Stage(Common())  # Most builds set none, and need not wait for typer to load.
    import typer

    from gcnasm_wait.cli.flags import NO_SETTINGS, with_flags

    def stage(
        common: Common,
        check: Annotated[bool, typer.Option("--check")] = False,
        warn_only: Annotated[bool, typer.Option("--warn-only")] = False,
        check_at_link: Annotated[bool, typer.Option("--check-at-link")] = False,
    ) -> Stage:
        return Stage(common, check, warn_only, check_at_link)

    parser = typer.Typer(add_completion=False)
    parser.command(add_help_option=False)(with_flags(stage, OFFERS | NO_SETTINGS))
    try:
        made: Stage = parser(shlex.split(flags), standalone_mode=False)
    except (ValueError, CommandError) as error:
        raise CommandError(f"{VARIABLE}: {error}") from None
    except typer.TyperException as error:
        raise CommandError(f"{VARIABLE}: {error.format_message()}") from None
    return made
