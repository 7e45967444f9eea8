"""From a file's bytes to a result. What only one kind of run needs is imported when that run comes."""

import os
from typing import TYPE_CHECKING, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.binary.recognise import is_binary, is_compiled
from gcnasm_wait.checker import check_text
from gcnasm_wait.options import Options
from gcnasm_wait.results import CheckResult, Finding, InputError

if TYPE_CHECKING:
    from gcnasm_wait.fixer import Passes


class FixedBytes(NamedTuple):
    """What remains wrong, whether the file itself changed, and what to write."""

    findings: list[Finding]
    changed: bool
    data: bytes
    #: By real path: the new text of each named include that changed, and for a patch the edits to it.
    included: "dict[str, tuple[str, Passes]]"


def check_bytes(data: bytes, name: str, options: Options) -> CheckResult:
    """Check the contents of a file of any kind. Raises InputError if they cannot be read."""
    if is_compiled(data):
        from gcnasm_wait.objects.check import check_code

        return check_code(data, name, options)
    text = textio.decode(data)[0]
    del data  # This frees it, unless the caller holds it too.
    return check_text(text, name, options)


def fix_bytes(data: bytes, name: str, options: Options, as_diff: bool = False) -> FixedBytes:
    """The repaired file, or the patch that repairs it, in the encoding of `data`."""
    from gcnasm_wait.library import fix_text

    if is_compiled(data):
        kind = "an object file" if is_binary(data) else "a disassembler's listing"
        raise InputError(f"this is {kind}, and fix needs assembly source", name)
    text, encoding = textio.decode(data)
    del data  # This frees it, unless the caller holds it too.
    passes: Passes = []
    result = fix_text(text, name, options, passes if as_diff else None)
    changed = result.text != text
    if as_diff:
        from gcnasm_wait.report.diff import format_diff

        output = format_diff(name, text, _edits_to(name, passes), encoding) if changed else b""
    else:
        del text
        output = textio.encode(result.text, encoding)
    included = {path: (new, _edits_to(path, passes)) for path, new in result.included.items()}
    return FixedBytes(result.findings, changed, output, included)


def _edits_to(path: str, passes: "Passes") -> "Passes":
    real = os.path.realpath(path)
    names = {
        name for name in {edit.file for edits in passes for edit in edits} if os.path.realpath(name) == real
    }
    return [[edit for edit in edits if edit.file in names] for edits in passes]
