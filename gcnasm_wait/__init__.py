"""Check and repair the waits in AMD GPU assembly."""

from importlib import import_module
from typing import TYPE_CHECKING

from gcnasm_wait._version import __version__

__all__ = [
    "CheckResult",
    "Finding",
    "FixResult",
    "InputError",
    "Note",
    "TextEdit",
    "__version__",
    "check",
    "fix",
]

if TYPE_CHECKING:
    from gcnasm_wait.library import check, fix
    from gcnasm_wait.results import CheckResult, Finding, FixResult, InputError, Note, TextEdit
else:
    # The command passes through this module too, and starts faster without these.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".library" if name.islower() else ".results", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
