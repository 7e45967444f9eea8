"""Reading and checking one `[tool.gcnasm-wait]` table."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple

from gcnasm_wait.encodings.targets import parse_target
from gcnasm_wait.options import OFFERS, Flag, workgroup_size_text
from gcnasm_wait.results import InputError
from gcnasm_wait.review.selection import parse_names

_TABLE: Final = "tool.gcnasm-wait"


class _Kind(NamedTuple):
    description: str
    holds: Callable[[Any], bool]


def _list_of(item: type, description: str) -> _Kind:
    return _Kind(description, lambda value: type(value) is list and all(type(v) is item for v in value))


_STRINGS: Final = _list_of(str, "a list of strings")
_KINDS: Final = {
    bool: _Kind("true or false", lambda value: type(value) is bool),
    str: _Kind("a string", lambda value: type(value) is str),
    tuple: _STRINGS,
    Mapping: _Kind(
        "a table of integers",
        lambda value: type(value) is dict and all(type(v) is int for v in value.values()),
    ),
}


def _kind_of(offer: Flag) -> _Kind:
    described = " or ".join(f'"{choice}"' for choice in offer.choices)
    return _KINDS.get(offer.kind) or _Kind(described, lambda value: value in offer.choices)


OPTION_KEYS: Final = {
    name.replace("_", "-"): _kind_of(offer) for name, offer in OFFERS.items() if offer.is_setting
} | {"workgroup-size": _Kind("a number or a list of sides", lambda value: type(value) in (int, list, str))}
TOP_KEYS: Final = OPTION_KEYS | {
    "baseline": _KINDS[str],
    "exclude": _STRINGS,
    "suffixes": _Kind(
        'a list of endings, as in [".s", ".gcn"]',
        lambda value: _STRINGS.holds(value) and all(re.fullmatch(r"\.[^*?/]+", each) for each in value),
    ),
    "overrides": _list_of(dict, "a list of tables"),
}
OVERRIDE_KEYS: Final = OPTION_KEYS | {"paths": _STRINGS}

_WILDCARDS: Final = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Project:
    """The checked table of one pyproject.toml. Methods take paths that lie under its folder."""

    def __init__(self, root: str, table: dict[str, Any]) -> None:
        _check(table, TOP_KEYS, f"[{_TABLE}]")
        self._root = root
        self.baseline = os.path.join(root, table["baseline"]) if table.get("baseline") else None
        self.suffixes = tuple(table["suffixes"]) if "suffixes" in table else None
        self._values = self._fields(table)
        self._exclude = _matcher(table.get("exclude", ()))
        self._overrides = []
        for number, override in enumerate(table.get("overrides", ()), 1):
            where = f"entry {number} of [[{_TABLE}.overrides]]"
            _check(override, OVERRIDE_KEYS, where)
            if not override.get("paths"):
                raise ValueError(f"{where} needs 'paths'")
            self._overrides.append((_matcher(override["paths"]), self._fields(override)))

    def layers(self, path: str) -> list[dict[str, Any]]:
        """The sets of `Options` fields that apply to a file, weakest first."""
        relative = self._relative(path)
        return [self._values, *(values for paths, values in self._overrides if paths.fullmatch(relative))]

    def excludes(self, path: str) -> bool:
        return self._exclude.fullmatch(self._relative(path)) is not None

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self._root).replace(os.sep, "/")

    def _fields(self, table: dict[str, Any]) -> dict[str, Any]:
        values = {key.replace("-", "_"): value for key, value in table.items() if key in OPTION_KEYS}
        values["include_dirs"] = [os.path.join(self._root, name) for name in values.get("include_dirs", ())]
        for key in "select", "ignore":
            if key in values:
                values[key] = parse_names(f"'{key}' in [{_TABLE}]", values[key])
        if "workgroup_size" in values:
            values["workgroup_size"] = workgroup_size_text(values["workgroup_size"])
        return values


def read_project(path: str, data: bytes) -> Project | None:
    """None if the file has no table of ours."""
    try:
        tools = tomllib.loads(data.decode("utf-8-sig")).get("tool")
        if not isinstance(tools, dict):
            return None
        if "gcnasm_wait" in tools:
            raise ValueError(f"the table is spelt [{_TABLE}], with a hyphen")
        table = tools.get("gcnasm-wait")
        if table is None:
            return None
        if not isinstance(table, dict):
            raise ValueError(f"{_TABLE} must be a table")
        return Project(os.path.dirname(path), table)
    except ValueError as error:
        raise InputError(str(error), path) from None


def _check(table: dict[str, Any], keys: dict[str, _Kind], where: str) -> None:
    for key, value in table.items():
        if key not in keys:
            from difflib import get_close_matches

            close = get_close_matches(key, keys, n=1)
            hint = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(keys)}"
            raise ValueError(f"unknown key '{key}' in {where}; {hint}")
        if not keys[key].holds(value):
            raise ValueError(f"'{key}' in {where} must be {keys[key].description}")
    for key in sorted(table.keys() & {"mcpu", "default-mcpu"}):
        try:
            parse_target(table[key])
        except ValueError as error:
            raise ValueError(f"'{key}' in {where}: {error}") from None


def _matcher(patterns: list[str]) -> re.Pattern[str]:
    """Matches a relative path that is, or lies under, what one of the glob patterns names."""
    choices = []
    for pattern in patterns:
        pieces = re.split(r"(\*\*/?|\*|\?)", pattern.removeprefix("./").rstrip("/"))
        choices.append("".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces))
    return re.compile(f"(?:{'|'.join(choices)})(?:/.*)?", re.DOTALL)
