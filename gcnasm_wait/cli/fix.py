"""The `fix` command."""

import os
import sys
from collections.abc import Sequence
from functools import partial

from gcnasm_wait.cli.batch import run_batch
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import CommandError, has_colour, write_err, write_error, write_out
from gcnasm_wait.cli.files import STDIO, fingerprint, is_input, read_bytes, write_bytes
from gcnasm_wait.cli.inputs import SOURCE_SUFFIXES, FixedBytes, find_files, fix_bytes
from gcnasm_wait.options import Options
from gcnasm_wait.report.text import format_findings, format_line
from gcnasm_wait.results import InputError, exit_status

#: A repair, and the fingerprint of the text that it was made from.
_Done = tuple[FixedBytes, int]


def run_fix(
    paths: Sequence[str], common: Common, output: str | None, in_place: bool, diff: bool, check: bool
) -> int:
    """Repair each file, write what was asked for, and return the worst exit status of any file."""
    _check_usage(paths, output, in_place, diff, check)
    colour = has_colour(sys.stderr)
    onto_input = output is not None and is_input(paths[0] if paths else STDIO, output)
    status = 0

    def write(name: str, done: _Done) -> int:
        (findings, changed, data), read = done
        write_err(format_findings(findings, colour))
        if in_place:
            if changed:
                write_bytes(name, data, read)
        elif output is not None and output != STDIO:
            write_bytes(output, data, read if onto_input else None)
        elif diff or not check:
            write_out(data)
        if check and changed:
            write_err(format_line(name, "note", "fix would change this file", colour))
            return max(exit_status(findings), 1)
        return exit_status(findings)

    def deliver(name: str, value: _Done | InputError) -> None:
        nonlocal status
        try:
            status = 2 if isinstance(value, InputError) else max(status, write(name, value))
        except InputError as error:
            status = 2
            write_error(error)

    files = find_files(paths, SOURCE_SUFFIXES, not common.no_settings)
    if in_place or diff:
        files = _without_aliases(files)
    run_batch(partial(_repair, as_diff=diff), files, common, deliver)
    return status


def _repair(path: str, name: str, options: Options, as_diff: bool) -> _Done:
    held = [read_bytes(path, name)]
    read = fingerprint(held[0])
    return fix_bytes(held.pop(), name, options, as_diff), read  # `fix_bytes` frees what nothing else holds.


def _without_aliases(files: list[str | InputError]) -> list[str | InputError]:
    """One name for each file, its own rather than a link's, so that no edit is made twice."""
    chosen: dict[object, str | InputError] = {}
    for file in files:
        key = os.path.realpath(file) if isinstance(file, str) else file
        if key not in chosen or not os.path.islink(str(file)):
            chosen[key] = file
    return list(chosen.values())


def _check_usage(paths: Sequence[str], output: str | None, in_place: bool, diff: bool, check: bool) -> None:
    if output is not None and in_place:
        raise CommandError("-o and -i cannot be used together")
    if (output is not None or in_place) and (diff or check):
        raise CommandError("--diff and --check write no file, so they cannot be used with -o or -i")
    if in_place and (not paths or STDIO in paths):
        raise CommandError("-i needs a file: standard input cannot be edited in place")
    several = len(paths) > 1 or any(path != STDIO and os.path.isdir(path) for path in paths)
    if several and not (in_place or diff or check):
        raise CommandError("several files or a folder need -i, --diff or --check")
