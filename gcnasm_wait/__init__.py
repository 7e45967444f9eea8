"""Check and repair the waits in AMD GPU assembly."""

from typing import TYPE_CHECKING

from gcnasm_wait._version import __version__
from gcnasm_wait.results import InputError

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
    from gcnasm_wait.results import CheckResult, Finding, FixResult, Note, TextEdit
else:
    # The command passes through this module too, and starts faster without these.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from gcnasm_wait import library, results

        return getattr(library if name.islower() else results, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
