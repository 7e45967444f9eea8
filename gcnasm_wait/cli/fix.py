"""The `fix` command."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from typer import Argument, Option

from gcnasm_wait import textio
from gcnasm_wait.cli.batch import run_batch
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import CommandError, has_colour, write_err, write_error, write_out
from gcnasm_wait.cli.files import STDIO, fingerprint, is_same_file, read_bytes, write_bytes
from gcnasm_wait.cli.flags import JOBS, command
from gcnasm_wait.cli.folders import SOURCE_SUFFIXES, find_files
from gcnasm_wait.cli.fragments import group
from gcnasm_wait.cli.inputs import FixedBytes, fix_bytes
from gcnasm_wait.fixer import Passes, check_modes
from gcnasm_wait.options import OFFERS, Options
from gcnasm_wait.report.text import format_findings, format_line
from gcnasm_wait.results import InputError, exit_status

#: A repair, and the fingerprint of the text that it was made from.
_Done = tuple[FixedBytes, int]


class _Fragment:
    """A named file that another includes. Each file that does so takes it as the one before left it."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.original, self.encoding = textio.decode(data)
        #: The fingerprint of what the disk holds.
        self.read = fingerprint(data)
        self.text = self.original
        self.passes: Passes = []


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
    paths = files or []
    _check_usage(paths, output, in_place, diff, check)
    try:
        check_modes(Options(**common.given))
    except ValueError as error:
        raise CommandError(str(error)) from None
    colour = has_colour(sys.stderr)
    onto_input = output is not None and is_same_file(paths[0] if paths else STDIO, output)
    status = 0

    def write(name: str, done: _Done) -> int:
        (findings, changed, data, included), read = done
        write_err(format_findings(findings, colour))
        for path, (text, passes) in included.items():
            fragment = fragments[path]
            if in_place:
                new = textio.encode(text, fragment.encoding)
                write_bytes(fragment.name, new, fragment.read)
                fragment.read = fingerprint(new)
            fragment.text = text
            fragment.passes += passes
        if in_place:
            if changed:
                write_bytes(name, data, read)
        elif output is not None:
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

    inputs = find_files(paths, SOURCE_SUFFIXES, not common.no_settings)
    tops, includes = group(_without_aliases(inputs) if in_place or diff else inputs, common)
    if "lines" in common.given and len(tops) > 1:
        raise CommandError("--lines needs one file, with any that it includes")
    uses = Counter(path for found in includes.values() for path in found)
    fragments = {os.path.realpath(path): _Fragment(path, read_bytes(path, path)) for path in uses}
    # Of the files that include one of these, one may need a wait that another can spare.
    shared = [path for path, count in uses.items() if count > 1]
    if Options(**common.given).loosens:
        for path in shared:
            message = "several files include this one, so it is left as it is; name it beside one of them"
            write_err(format_line(fragments.pop(os.path.realpath(path)).name, "warning", message, colour))
        shared = []
    for batch in [[each] for each in tops] if shared else [tops]:
        texts = {
            top: {real: fragments[real].text for real in map(os.path.realpath, found) if real in fragments}
            for top, found in includes.items()
        }
        run_batch(partial(_repair, as_diff=diff, texts=texts), batch, common, deliver)
    for each in fragments.values():
        if diff:
            from gcnasm_wait.report.diff import format_diff

            write_out(format_diff(each.name, each.original, each.passes, each.encoding))
        if check and each.text != each.original:
            write_err(format_line(each.name, "note", "fix would change this file", colour))
            status = max(status, 1)
    return status


def _repair(path: str, name: str, options: Options, as_diff: bool, texts: dict[str, dict[str, str]]) -> _Done:
    options = options._replace(fragments=texts.get(path, {}))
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
