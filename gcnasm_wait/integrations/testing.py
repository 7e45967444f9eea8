"""For the tests of a project that has kernels: an assertion, and stable views of assembly.

Nothing here needs pytest or syrupy. `options` are those of `gcnasm_wait.check`, such as `mcpu`.
"""

import os
from pathlib import Path
from typing import Any

from gcnasm_wait import textio
from gcnasm_wait.binary.recognise import is_compiled
from gcnasm_wait.checker import check_text
from gcnasm_wait.library import options_from
from gcnasm_wait.objects.check import check_code
from gcnasm_wait.report.text import format_findings
from gcnasm_wait.report.views import Kind, view, written
from gcnasm_wait.results import InputError

__all__ = ["assert_waits_safe", "memory_and_waits", "normalise", "schedule", "summary"]

#: The text, the bytes of text or of compiled code, or the path of a file.
Assembly = str | bytes | os.PathLike[str]


class Digest(str):
    """A view that is no assembly, and so is stored as it is."""


class Excerpt(str):
    """A part of some assembly. The whole had instructions, though this may have none."""


def assert_waits_safe(assembly: Assembly, **options: Any) -> None:
    """Fail, with the findings, unless there is code, all of it was analysed, and no wait is missing."""
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line.
    content, name = _read(assembly, options)
    if isinstance(content, bytes) and is_compiled(content):
        result = check_code(content, name, options_from(options))
    else:
        text = content if isinstance(content, str) else textio.decode(content)[0]
        result = check_text(text, name, options_from(options))
    if not result.ok:
        raise AssertionError(f"the waits are not known to be safe\n{format_findings(result.findings)}")
    if not result.analysed:
        raise AssertionError(f"{name} holds no code to check")


def normalise(assembly: Assembly, **options: Any) -> str:
    """The assembly without comments, debug information and idents, with local labels numbered afresh."""
    return _view(assembly, "code", options)


def memory_and_waits(assembly: Assembly, **options: Any) -> str:
    """Only the memory operations, waits and async marks, with the branches and labels around them."""
    return Excerpt(_view(assembly, "waits", options))


def schedule(assembly: Assembly, **options: Any) -> str:
    """The order of memory operations, waits, nops, barriers and matrix instructions, without registers."""
    return Digest(_view(assembly, "schedule", options))


def summary(assembly: Assembly, **options: Any) -> str:
    """For each function and loop, the mix of instructions and the waits; and the registers and LDS used."""
    return Digest(_view(assembly, "summary", options))


def stored_form(assembly: Assembly) -> str:
    """What a snapshot holds, given assembly or one of its views."""
    if isinstance(assembly, Digest):
        return str(assembly)
    if isinstance(assembly, Excerpt):
        return written.render(written.statements_of(assembly, "<assembly>"), only_waits=False)
    return normalise(assembly)


def _view(assembly: Assembly, kind: Kind, options: dict[str, Any]) -> str:
    """Raises InputError where a snapshot would leave out code, and so pass whatever became of it."""
    content, name = _read(assembly, options)
    if isinstance(content, str) and "\n" not in content and os.path.isfile(content):
        raise InputError(
            f"there is no instruction in this text: to read the file, pass Path({content!r})", name
        )
    text, problems = view(content, name, kind, options_from(options))
    if problems:
        raise InputError(f"some code could not be analysed\n{format_findings(problems)}".rstrip(), name)
    return text


def _read(assembly: Assembly, options: dict[str, Any]) -> tuple[str | bytes, str]:
    """The content and its name. Takes `filename` out of the options."""
    if isinstance(assembly, str | bytes):
        return assembly, options.pop("filename", "<assembly>")
    return Path(assembly).read_bytes(), options.pop("filename", os.fspath(assembly))
