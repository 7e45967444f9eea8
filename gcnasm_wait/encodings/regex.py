"""Regular expressions that are compiled on first use.

A run needs few of the package's patterns, and compiling them all would be a tenth of its start-up.
"""

import re
from typing import Any, cast


class _Uncompiled:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        method = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return method


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. Call the result's own methods, since the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Uncompiled(pattern, flags))
