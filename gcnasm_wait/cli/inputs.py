"""From the paths on a command line to files, and from a file's bytes to a result."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.binary.recognise import is_binary, is_compiled
from gcnasm_wait.checker import check_text
from gcnasm_wait.cli.console import CommandError
from gcnasm_wait.cli.files import STDIO
from gcnasm_wait.cli.folders import PassedOver, Search
from gcnasm_wait.fixer import Passes
from gcnasm_wait.library import fix_text
from gcnasm_wait.options import Options
from gcnasm_wait.report.diff import format_diff
from gcnasm_wait.results import InputError

if TYPE_CHECKING:
    from gcnasm_wait.results import CheckResult, Finding


class FixedBytes(NamedTuple):
    """What remains wrong, whether the file itself changed, and what to write."""

    findings: "list[Finding]"
    changed: bool
    data: bytes
    #: By real path: the new text of each named include that changed, and for a patch the edits to it.
    included: dict[str, tuple[str, Passes]]


def check_bytes(data: bytes, name: str, options: Options) -> "CheckResult":
    """Check the contents of a file of any kind. Raises InputError if they cannot be read."""
    if is_compiled(data):
        from gcnasm_wait.objects.check import check_code

        return check_code(data, name, options)
    return check_text(textio.decode(data)[0], name, options)


def fix_bytes(data: bytes, name: str, options: Options, as_diff: bool = False) -> FixedBytes:
    """The repaired file, or the patch that repairs it, in the encoding of `data`."""
    if is_compiled(data):
        kind = "an object file" if is_binary(data) else "a disassembler's listing"
        raise InputError(f"this is {kind}, and fix needs assembly source", name)
    text, encoding = textio.decode(data)
    del data  # frees it, unless the caller holds it too
    passes: Passes = []
    result = fix_text(text, name, options, passes if as_diff else None)
    changed = result.text != text
    if as_diff:
        output = format_diff(name, text, _edits_to(name, passes), encoding) if changed else b""
    else:
        output = textio.encode(result.text, encoding)
    included = {path: (new, _edits_to(path, passes)) for path, new in result.included.items()}
    return FixedBytes(result.findings, changed, output, included)


def _edits_to(path: str, passes: Passes) -> Passes:
    real = os.path.realpath(path)
    names = {
        name for name in {edit.file for edits in passes for edit in edits} if os.path.realpath(name) == real
    }
    return [[edit for edit in edits if edit.file in names] for edits in passes]


def find_files(
    paths: Sequence[str], suffixes: tuple[str, ...], use_settings: bool, passed: PassedOver | None = None
) -> list[str | InputError]:
    """The files to work on, each once, with an error in the place of a folder that gave none.

    Named paths keep their order, and a folder's files are sorted. No path means standard input.
    What folders hold besides is counted in `passed`.
    """
    if paths.count(STDIO) > 1:
        raise CommandError("standard input can be read only once")
    found: dict[object, str | InputError] = {}
    for path in paths or [STDIO]:
        entries: list[str | InputError] = [path]
        if path != STDIO and os.path.isdir(path):
            search = Search(suffixes, use_settings)
            entries = search.files(path)
            if passed is not None:
                passed.update(search.passed)
        for entry in entries:
            is_file = isinstance(entry, str) and entry != STDIO
            found.setdefault(os.path.abspath(str(entry)) if is_file else entry, entry)
    return list(found.values())
