"""The `fix` command."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from gcnasm_wait import textio
from gcnasm_wait.cli.batch import run_batch
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import CommandError, has_colour, write_err, write_error, write_out
from gcnasm_wait.cli.files import STDIO, fingerprint, is_input, read_bytes, write_bytes
from gcnasm_wait.cli.folders import SOURCE_SUFFIXES
from gcnasm_wait.cli.fragments import Grouping, group
from gcnasm_wait.cli.inputs import FixedBytes, find_files, fix_bytes
from gcnasm_wait.fixer import Passes, check_modes
from gcnasm_wait.options import Options
from gcnasm_wait.report.diff import format_diff
from gcnasm_wait.report.text import format_findings, format_line
from gcnasm_wait.results import InputError, exit_status

#: A repair, and the fingerprint of the text that it was made from.
_Done = tuple[FixedBytes, int]


@dataclass
class _Fragment:
    """A named file that another includes. Each file that does so takes it as the one before left it."""

    name: str
    original: str
    encoding: str
    #: The fingerprint of what the disk holds.
    read: int
    text: str
    passes: Passes = field(default_factory=list)


def run_fix(
    paths: Sequence[str], common: Common, output: str | None, in_place: bool, diff: bool, check: bool
) -> int:
    """Repair each file, write what was asked for, and return the worst exit status of any file."""
    _check_usage(paths, output, in_place, diff, check)
    try:
        check_modes(Options(**common.given))
    except ValueError as error:
        raise CommandError(str(error)) from None
    colour = has_colour(sys.stderr)
    onto_input = output is not None and is_input(paths[0] if paths else STDIO, output)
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
    grouping = group(files, common)
    if "lines" in common.given and len(grouping.tops) > 1:
        raise CommandError("--lines needs one file, with any that it includes")
    fragments = {
        os.path.realpath(path): _read(path) for found in grouping.fragments.values() for path in found
    }
    shared = _shared(grouping)
    if Options(**common.given).loosens:
        for path in shared:
            message = "several files include this one, so it is left as it is; name it beside one of them"
            write_err(format_line(fragments.pop(os.path.realpath(path)).name, "warning", message, colour))
        shared = []
    for batch in [[each] for each in grouping.tops] if shared else [grouping.tops]:
        texts = {
            top: {real: fragments[real].text for real in map(os.path.realpath, found) if real in fragments}
            for top, found in grouping.fragments.items()
        }
        run_batch(partial(_repair, as_diff=diff, texts=texts), batch, common, deliver)
    for each in fragments.values():
        if diff:
            write_out(format_diff(each.name, each.original, each.passes, each.encoding))
        if check and each.text != each.original:
            write_err(format_line(each.name, "note", "fix would change this file", colour))
            status = max(status, 1)
    return status


def _read(path: str) -> _Fragment:
    data = read_bytes(path, path)
    text, encoding = textio.decode(data)
    return _Fragment(path, text, encoding, fingerprint(data), text)


def _shared(grouping: Grouping) -> list[str]:
    """The fragments that several files include. A wait that one of them can spare, another may need."""
    uses = Counter(path for found in grouping.fragments.values() for path in found)
    return [path for path, count in uses.items() if count > 1]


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
