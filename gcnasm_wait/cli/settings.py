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


def settings_for(path: str) -> dict[str, Any]:
    """The fields of `Options` that are set for a file. Raises InputError if the table is faulty."""
    path = os.path.abspath(path)
    project = _nearest(os.path.dirname(path))
    values: dict[str, Any] = {}
    for layer in project.layers(path) if project else ():
        values = layered(values, layer)
    return values


def is_excluded(path: str) -> bool:
    """Whether a search through a directory should pass over this file or folder."""
    path = os.path.abspath(path)
    project = _nearest(os.path.dirname(path))
    return project is not None and project.excludes(path)


def suffixes_for(folder: str) -> tuple[str, ...] | None:
    """The endings of assembly files in a folder, if its settings choose them."""
    project = _nearest(os.path.abspath(folder))
    return None if project is None else project.suffixes


def baseline_of(path: str) -> str | None:
    """The path of the baseline that the settings of a file name."""
    project = _nearest(os.path.dirname(os.path.abspath(path)))
    return None if project is None else project.baseline


@cache
def _nearest(directory: str) -> "Project | None":
    path = os.path.join(directory, "pyproject.toml")
    if os.path.isfile(path):
        data = read_bytes(path, path)
        if re.search(_MAY_HAVE_TABLE, data):
            from gcnasm_wait.cli.pyproject import read_project

            if project := read_project(path, data):
                return project
    parent = os.path.dirname(directory)
    return _nearest(parent) if parent != directory else None
