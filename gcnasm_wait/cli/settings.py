"""Finding the `[tool.gcnasm-wait]` table that governs a file.

Most runs have none, so the TOML parser is loaded only for a pyproject.toml that may hold one.
"""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Final

from gcnasm_wait.cli.files import read_bytes

if TYPE_CHECKING:
    from gcnasm_wait.cli.pyproject import Project

# The table's name after `tool.`, or else a bare `tool` that may have it among its keys.
_MAY_HAVE_TABLE: Final = rb"""tool["']?\s*(?:\.\s*["']?gcnasm[-_]wait|[\]=])"""


def layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Fields of `Options` where `over` wins. Symbols add up, and its include folders come first.

    What is ignored adds up too, except for what `over` selects.
    """
    ignored = [name for name in under.get("ignore", ()) if name not in over.get("select", ())]
    return {
        **under,
        **over,
        "include_dirs": (*over.get("include_dirs", ()), *under.get("include_dirs", ())),
        "ignore": (*ignored, *over.get("ignore", ())),
        "defsym": {**under.get("defsym", {}), **over.get("defsym", {})},
    }


def project_of(path: str) -> "Project | None":
    """The table that governs a file. Raises InputError if it is faulty."""
    return project_in(os.path.dirname(os.path.abspath(path)))


@cache
def project_in(directory: str) -> "Project | None":
    """The same for all that a folder holds. Its path must be absolute."""
    path = os.path.join(directory, "pyproject.toml")
    if os.path.isfile(path):
        data = read_bytes(path, path)
        if re.search(_MAY_HAVE_TABLE, data):
            from gcnasm_wait.cli.pyproject import read_project

            if project := read_project(path, data):
                return project
    parent = os.path.dirname(directory)
    return project_in(parent) if parent != directory else None
