"""Filtering every kernel that Triton compiles for an AMD GPU, between its assembly and its binary."""

import hashlib
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from gcnasm_wait.checker import check_text
from gcnasm_wait.library import fix_text, options_from
from gcnasm_wait.options import Options
from gcnasm_wait.report.text import format_error, format_findings
from gcnasm_wait.results import InputError, exit_status

__all__ = ["WaitError", "WaitWarning", "install"]


class WaitError(RuntimeError):
    """A kernel has findings that remain, or code that could not be analysed."""


class WaitWarning(UserWarning):
    """Findings that do not stop the compile."""


def install(*, check: bool = False, warn_only: bool = False, **options: Any) -> None:
    """Repair the waits of every kernel that is compiled from now on.

    `options` are those of `gcnasm_wait.fix`, but the target is always Triton's. With `check`
    nothing is repaired. What remains raises `WaitError`, or with `warn_only` warns.
    A hook that was there before still runs, first. A second call replaces the first.
    """
    try:
        runtime = import_module("triton").knobs.runtime
    except ModuleNotFoundError as error:
        error.add_note("Triton comes with gcnasm-wait's extra 'triton'.")
        raise
    if not hasattr(runtime, "add_stages_inspection_hook"):
        raise RuntimeError("this version of Triton has no hook for its compile stages")
    earlier = runtime.add_stages_inspection_hook
    if isinstance(earlier, _Hook):
        earlier = earlier.earlier
    runtime.add_stages_inspection_hook = _Hook(options_from(options), check, warn_only, earlier)


class _Hook:
    def __init__(
        self, options: Options, check: bool, warn_only: bool, earlier: Callable[..., Any] | None
    ) -> None:
        self.earlier = earlier
        self._options = options
        self._check = check
        self._warn_only = warn_only
        # All that can change the output or the verdict. Else Triton's cache would hide the change.
        self._key = f"gcnasm-wait {_own_digest()} {options!r} {check} {warn_only}"
        self._hash = _digest(self._key)

    def __call__(
        self,
        backend: Any = None,
        stages: Any = None,
        options: Any = None,
        language: Any = None,
        capability: Any = None,
    ) -> tuple[str, str] | None:
        if stages is None:  # Triton asks for its disk and memory cache keys, at every launch.
            if self.earlier is None:
                return self._key, self._hash
            key, digest = self.earlier()
            return f"{key} {self._key}", f"{digest}{self._hash}"
        if self.earlier is not None:
            self.earlier(backend, stages, options, language, capability)
        if emit := stages.get("amdgcn"):  # Other vendors have no such stage.
            ours = self._options._replace(mcpu=options.arch, wave64=options.warp_size == 64)
            stages["amdgcn"] = lambda source, metadata: self._filter(emit(source, metadata), metadata, ours)
        return None

    def _filter(self, text: str, metadata: dict[str, Any], options: Options) -> str:
        name = f"{metadata.get('name', 'kernel')}.amdgcn"
        try:
            if self._check:
                findings = check_text(text, name, options).findings
            else:
                fixed = fix_text(text, name, options)
                findings, text = fixed.findings, fixed.text
            ok, messages = exit_status(findings) == 0, format_findings(findings)
        except InputError as error:
            ok, messages = False, format_error(error)
        if not ok and not self._warn_only:
            raise WaitError(messages.rstrip())
        if messages:
            warnings.warn(messages.rstrip(), WaitWarning, stacklevel=1)
        return text


def _own_digest() -> str:
    """Of the package's code and tables, since two installs from git can share a version number."""
    root = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*")):
        if path.suffix in (".py", ".txt"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
