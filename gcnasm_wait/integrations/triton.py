"""Filtering every kernel that Triton compiles for an AMD GPU, between its assembly and its binary.

Triton's own hook for compile stages is not enough for that. It has one slot, which the next user takes
over, it never sees an override, and in 3.6 it is no part of the cache keys. So four of Triton's
functions are wrapped, which are alike in all the versions that `install` accepts.
"""

import hashlib
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any, Final, NamedTuple

from gcnasm_wait.checker import check_text
from gcnasm_wait.library import fix_text, options_from
from gcnasm_wait.options import Options
from gcnasm_wait.report.spelling import with_keywords
from gcnasm_wait.report.text import format_error, format_findings
from gcnasm_wait.results import Finding, InputError, exit_status, for_a_build

__all__ = ["WaitError", "WaitWarning", "install"]

_VERSIONS: Final = ("3.6", "3.7", "3.8", "3.9")


class WaitError(RuntimeError):
    """A kernel has findings that remain, or code that could not be analysed."""


class WaitWarning(UserWarning):
    """Findings that do not stop the compile."""


class _Settings(NamedTuple):
    options: Options
    check: bool
    warn_only: bool


class _Compile:
    """The filter for one kernel.

    Findings wait until the text is assembled, since an override may yet take the place of that text.
    """

    def __init__(self, settings: _Settings, arch: str, warp_size: int) -> None:
        given = settings.options.mcpu or ""
        mcpu = given if given.startswith(f"{arch}:") else arch  # The user may know that XNACK is off.
        self._options = settings.options._replace(mcpu=mcpu, wave64=warp_size == 64)
        self._settings = settings
        self._text: str | None = None
        self._outcome: list[Finding] | InputError = []
        self._binary = b""

    def join(self, stages: dict[str, Callable[..., Any]]) -> None:
        """Put the filter into Triton's stages."""
        emit, assemble = stages["amdgcn"], stages["hsaco"]

        def filtered(text: str, metadata: dict[str, Any]) -> str:
            return self.filter(text, f"{metadata.get('name', 'kernel')}.amdgcn")

        def emitted(source: Any, metadata: dict[str, Any]) -> str:
            text = emit(source, metadata)
            if warps := metadata.get("num_warps"):
                size = warps * (64 if self._options.wave64 else 32)
                self._options = self._options._replace(workgroup_size=str(size))
            return filtered(text, metadata)

        def binary(text: str, metadata: dict[str, Any]) -> Any:
            if text != self._text:  # The compile began with assembly, or a hook added a stage.
                text = filtered(text, metadata)
            self._report(self._outcome)
            self._binary = assemble(text, metadata)
            return self._binary

        stages["amdgcn"] = emitted
        stages["hsaco"] = binary

    def filter(self, text: str, name: str) -> str:
        try:
            if self._settings.check:
                self._outcome = check_text(text, name, self._options).findings
            else:
                fixed = fix_text(text, name, self._options)
                self._outcome, text = fixed.findings, fixed.text
        except InputError as error:
            self._outcome = error
        self._text = text
        return text

    def check_binary(self, binary: bytes, name: str) -> None:
        """A binary that overrides the kernel's own can only be checked."""
        if binary == self._binary:
            return
        from gcnasm_wait.objects.check import check_code

        outcome: list[Finding] | InputError
        try:
            outcome = check_code(binary, name, self._options).findings
        except InputError as error:
            outcome = error
        self._report(outcome)

    def _report(self, outcome: list[Finding] | InputError) -> None:
        if isinstance(outcome, InputError):
            failed, messages = True, format_error(outcome)
        else:
            findings = for_a_build(outcome)
            failed, messages = exit_status(findings) != 0, format_findings(findings)
        messages = with_keywords(messages.rstrip())
        if failed and not self._settings.warn_only:
            raise WaitError(messages)
        if messages:
            warnings.warn(messages, WaitWarning, stacklevel=1)


# Triton may compile in several threads at once.
_current: Final[ContextVar[_Compile]] = ContextVar("compile")


def install(*, check: bool = False, warn_only: bool = False, **options: Any) -> None:
    """Repair the waits of every kernel that is compiled from now on.

    `options` are those of `gcnasm_wait.fix`, but the processor is always Triton's. With `check`
    nothing is repaired. What remains raises `WaitError`, or with `warn_only` warns.
    A second call replaces the first. Raises RuntimeError for a version of Triton that is not supported.
    """
    settings = _Settings(options_from(options), check, warn_only)
    _require_triton()
    # This covers all that can change the output or the verdict. Else Triton's caches would hide the change.
    key = f"-gcnasm-wait-{_digest(settings)}"

    def add_stages(original: Any, backend: Any, stages: Any, options: Any, *rest: Any, **named: Any) -> None:
        original(backend, stages, options, *rest, **named)
        _current.set(_Compile(settings, options.arch, options.warp_size))
        _current.get().join(stages)

    def keyed(original: Any, *arguments: Any) -> Any:
        return original(*arguments) + key

    backend = import_module("triton.backends.amd.compiler").HIPBackend
    _wrap(backend, "add_stages", add_stages)
    _wrap(backend, "hash", keyed)  # This goes into the key of the cache on disk.
    _wrap(import_module("triton.runtime.jit"), "compute_cache_key", keyed)  # And this is the key in memory.
    _wrap(import_module("triton.compiler.compiler"), "parse", _read_override)


def _require_triton() -> None:
    try:
        version = import_module("triton").__version__  # The distribution has several names.
    except ModuleNotFoundError as error:
        error.add_note("gcnasm-wait installs no Triton. Use PyTorch's, or install the package 'triton'.")
        raise
    if ".".join(version.split(".")[:2]) not in _VERSIONS:
        raise RuntimeError(f"gcnasm-wait supports Triton {_VERSIONS[0]} to {_VERSIONS[-1]}, not {version}")


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Send calls of a function to `wrapper(function, ...)`, in place of any earlier wrapper of ours."""
    present = getattr(owner, name)
    original = getattr(present, "without_gcnasm_wait", present)

    def wrapped(*arguments: Any, **named: Any) -> Any:
        return wrapper(original, *arguments, **named)

    vars(wrapped)["without_gcnasm_wait"] = original
    setattr(owner, name, wrapped)


def _read_override(parse: Any, path: str, stage: str, context: Any) -> Any:
    """Triton reads every file that overrides a stage's result through `parse`."""
    contents = parse(path, stage, context)
    if stage == "amdgcn":
        return _current.get().filter(contents, str(path))
    if stage == "hsaco":
        _current.get().check_binary(contents, str(path))
    return contents


def _digest(settings: _Settings) -> str:
    """Hash the settings with our code and tables, since two installs from git can share a version number."""
    digest = hashlib.sha256(repr(settings).encode(errors="backslashreplace"))
    for path in sorted(Path(__file__).parent.parent.rglob("*")):
        if path.suffix in (".py", ".txt"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
