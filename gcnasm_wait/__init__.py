"""Check and repair the waits in AMD GPU assembly."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath

from gcnasm_wait._version import __version__
from gcnasm_wait.options import Flat, LdsDma, Macros, Options
from gcnasm_wait.results import CheckResult, Finding, FixResult, InputError, Note

__all__ = ["CheckResult", "Finding", "FixResult", "InputError", "Note", "__version__", "check", "fix"]
