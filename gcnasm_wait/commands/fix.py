"""The `fix` command."""

import os
import sys
from collections.abc import Sequence
from functools import partial

from gcnasm_wait.commands.batch import run_batch
from gcnasm_wait.commands.common import Common
from gcnasm_wait.commands.console import CommandError, has_colour, write_err, write_error, write_out
from gcnasm_wait.commands.files import STDIO, write_bytes
from gcnasm_wait.commands.inputs import SOURCE_SUFFIXES, find_files, fix_bytes
from gcnasm_wait.options import Options
from gcnasm_wait.pipeline import leave_last_run_unfreed
from gcnasm_wait.report.text import format_findings, format_line
from gcnasm_wait.results import CheckResult, InputError

#: What remains wrong, whether the file changed, and the repaired file or the patch.
_Repair = tuple[CheckResult, bool, bytes]


def run_fix(
    paths: Sequence[str],
    common: Common,
    output: str | None = None,
    in_place: bool = False,
    diff: bool = False,
    check: bool = False,
) -> int:
    """Repair each file, write what was asked for, and return the worst exit status of any file."""
    _check_usage(paths, output, in_place, diff, check)
    leave_last_run_unfreed()
    colour = has_colour(sys.stderr)
    status = 0

    def write(name: str, result: CheckResult, changed: bool, data: bytes) -> int:
        write_err(format_findings(result.findings, colour))
        if in_place:
            if changed:
                write_bytes(name, data)
        elif output is not None and output != STDIO:
            write_bytes(output, data)
        elif diff or not check:
            write_out(data)
        if check and changed:
            write_err(format_line(name, "note", "fix would change this file", colour))
            return max(result.exit_code, 1)
        return result.exit_code

    def deliver(name: str, value: _Repair | InputError) -> None:
        nonlocal status
        try:
            status = 2 if isinstance(value, InputError) else max(status, write(name, *value))
        except InputError as error:
            status = 2
            write_error(error)

    files = find_files(paths, SOURCE_SUFFIXES, not common.no_settings)
    if in_place or diff:
        files = _without_aliases(files)
    run_batch(partial(_repair, diff), files, common, deliver)
    return status


def _repair(diff: bool, data: bytes, name: str, options: Options) -> _Repair:
    result, repaired = fix_bytes(data, name, options)
    remaining = CheckResult(result.findings, result.analysed, result.not_analysed)
    if diff:
        from gcnasm_wait.report.diff import format_diff

        return remaining, repaired != data, format_diff(name, data, repaired)
    return remaining, repaired != data, repaired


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
