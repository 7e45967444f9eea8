"""What each code and rule means, with an example and its source.

codes.toml and rules.toml have a table for each name, with these keys:

    meaning   whole sentences
    source    where the fact comes from; left out for a check that is this tool's own
    example   the lines of a function `k` that has the finding; an `s_endpgm` is added if they need one
    command   the words after `gcnasm-wait` that report it
"""

import os
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any, Final, NamedTuple

from gcnasm_wait.encodings.targets import PROCESSORS, Target
from gcnasm_wait.hazards.names import RULES
from gcnasm_wait.hazards.rule import Rule

#: The short forms in which the tables of rules name their sources.
_SOURCES: Final = {
    r"(?:check|fix)\w+": r"\g<0> in LLVM's GCNHazardRecognizer.cpp",
    r"GCNHazardRecognizer|SIInsertWaitcnts": r"\g<0>.cpp in LLVM",
    r"ACO": "aco_insert_NOPs.cpp in Mesa",
    r"ISA": "AMD's ISA guides",
}


class Entry(NamedTuple):
    name: str
    meaning: str
    source: str
    #: Empty for the one code that no input is known to give.
    example: str
    command: str
    #: For a row of a table of rules, the families or processors that have it.
    targets: str


@cache
def entries(file: str) -> dict[str, Entry]:
    """By name, the entries of `codes` or of `rules`."""
    with open(os.path.join(os.path.dirname(__file__), f"{file}.toml"), "rb") as stream:
        return {name: _entry(name, table) for name, table in tomllib.load(stream).items()}


def _entry(name: str, table: dict[str, Any]) -> Entry:
    rows = [rule for rule in RULES if rule.name == name]
    sources = [rule.source for rule in rows] or [table.get("source", "a check of this tool's own")]
    source = "; ".join(dict.fromkeys(map(_in_full, sources)))
    meaning = " ".join(table["meaning"].split())
    example = _function(table["example"]) if "example" in table else ""
    return Entry(name, meaning, source, example, table.get("command", ""), _targets(rows))


def _in_full(source: str) -> str:
    for pattern, template in _SOURCES.items():
        if match := re.fullmatch(pattern, source):
            return match.expand(template)
    return source


def _function(lines: list[str]) -> str:
    ends = lines[-1].startswith(("s_endpgm", "s_setpc", "s_rfe", ".end_"))
    whole = ["k:", *lines, *([] if ends else ["s_endpgm"])]
    return "".join(f"{line}\n" if line.endswith(":") else f"    {line}\n" for line in whole)


def _targets(rows: list[Rule]) -> str:
    usual = _having(rule for rule in rows if not rule.strict)
    strict = [processor for processor in _having(rows) if processor not in usual]
    parts = [_by_family(usual), f"with --strict, {_by_family(strict)}" if strict else ""]
    return "; ".join(filter(None, parts))


def _having(rows: Iterable[Rule]) -> list[str]:
    features = {rule.feature for rule in rows}
    return [processor for processor in PROCESSORS if any(map(Target(processor).has, features))]


def _by_family(processors: list[str]) -> str:
    """A family's name stands for its processors if all of them are there."""
    names = [
        PROCESSORS[each].name if set(PROCESSORS[each].processors) <= set(processors) else each
        for each in processors
    ]
    return ", ".join(dict.fromkeys(names))
