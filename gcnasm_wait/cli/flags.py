"""Reading plain flags without typer, whose import takes longer than a small kernel does.

Each flag gives the value of the parameter of the same name in `commands/app.py`, and a test holds the two
together. Nothing is decided here: what the values mean is left to the code that both paths share.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Final, Literal, get_args

from gcnasm_wait.options import Flat, LdsDma, Macros

Format = Literal["text", "json", "sarif", "github"]

#: Flag to parameter and kind. The kind is bool, False (a negation), str, int, list (may be repeated) or a
#: Literal.
Flags = Mapping[str, tuple[str, object]]

ANALYSIS: Final[Flags] = {
    "--mcpu": ("mcpu", str),
    "--wave64": ("wave64", bool),
    "--no-wave64": ("wave64", False),
    "-I": ("include_dirs", list),
    "--defsym": ("defsym", list),
    "--strict": ("strict", bool),
    "--flat": ("flat", Flat),
    "--lds-dma": ("lds_dma", LdsDma),
    "--llvm-mc": ("llvm_mc", str),
    "--select": ("select", list),
    "--ignore": ("ignore", list),
    "--no-settings": ("no_settings", bool),
}
REPAIR: Final[Flags] = {
    "--prune": ("prune", bool),
    "--rebuild": ("rebuild", bool),
    "--force-zero": ("force_zero", bool),
    "--macros": ("macros", Macros),
    "--expand": ("expand", bool),
    "--annotate": ("annotate", bool),
    "--verify": ("verify", bool),
}
_JOBS: Final[Flags] = {"-j": ("jobs", int)}

#: For each command, the flags that make its `Common`, then those that it takes itself.
COMMANDS: Final[Mapping[str, tuple[Flags, Flags]]] = {
    "fix": (
        {**ANALYSIS, **REPAIR, **_JOBS},
        {
            "-o": ("output", str),
            "-i": ("in_place", bool),
            "--diff": ("diff", bool),
            "--check": ("check", bool),
        },
    ),
    "check": ({**ANALYSIS, **_JOBS}, {"--format": ("format", Format), "-q": ("quiet", bool)}),
}


def read_flags(words: Iterable[str], flags: Flags) -> tuple[dict[str, Any], list[str]]:
    """The values by parameter, and the other arguments. Raises ValueError for anything irregular."""
    values: dict[str, Any] = {}
    arguments = []
    rest = iter(words)
    for word in rest:
        if word == "-" or not word.startswith("-"):
            arguments.append(word)
            continue
        if word.startswith("--"):
            flag, joined, attached = word.partition("=")
        else:
            flag, joined, attached = word[:2], word[2:], word[2:]
        if flag not in flags:
            raise ValueError(f"unknown option {word}")
        name, kind = flags[flag]
        if kind is bool or kind is False:
            if joined:
                raise ValueError(f"{flag} takes no value")
            values[name] = kind is bool
            continue
        value = attached if joined else next(rest, None)
        if value is None:
            raise ValueError(f"{flag} needs a value")
        if kind is list:
            values.setdefault(name, []).append(value)
        elif kind is str or value in get_args(kind):
            values[name] = value
        elif kind is int and value.isdecimal():
            values[name] = int(value)
        else:
            raise ValueError(f"{flag} takes {' or '.join(get_args(kind)) or 'a number'}, not '{value}'")
    return values, arguments
