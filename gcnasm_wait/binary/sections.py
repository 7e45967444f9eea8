"""The code of one code object, whether it came from an ELF file or from a listing."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Final, NamedTuple

#: The text and size of the instruction at each offset that starts one, in the order of the offsets.
Decoded = dict[int, tuple[str, int]]
#: s_nop, s_code_end, and what linkers fill with.
PADDING: Final = frozenset({0xBF800000, 0xBF9F0000, 0})


class Kind(IntEnum):
    """Of several symbols at one address, the one of the first kind names the place."""

    KERNEL = 0
    FUNCTION = 1
    DATA = 2
    LABEL = 3
    #: A listing does not say which of the kinds a symbol is.
    UNTYPED = 4


class Symbol(NamedTuple):
    offset: int
    kind: Kind
    name: str
    #: 0 if it is not known.
    size: int = 0
    #: A kernel's settings, by the names of their directives without `.amdhsa_`.
    descriptor: Mapping[str, int | None] | None = None
    is_global: bool = False


class Relocation(NamedTuple):
    """`kind` is its name without `R_AMDGPU_`. `target` is None unless it lies in the same section."""

    kind: str
    target: int | None
    #: For a branch into another section, the label that it has there.
    label: str = ""


@dataclass
class Section:
    """Offsets count bytes from its start."""

    name: str
    data: bytes
    symbols: list[Symbol] = field(default_factory=list)
    #: By the offset that they patch. None if there may be some, but the input does not show them.
    relocations: dict[int, Relocation] | None = field(default_factory=dict)
    #: Labels for the offsets that branches from other sections lead to.
    entered: dict[int, str] = field(default_factory=dict)
    instructions: Decoded = field(default_factory=dict)
    #: For a listing, the line of each offset, from 0.
    lines: dict[int, int] = field(default_factory=dict)

    def word(self, offset: int) -> int:
        return int.from_bytes(self.data[offset : offset + 4], "little")


class Unreadable(Exception):
    """The input is damaged, or holds nothing that can be checked."""


def read_beside(path: str, name: str) -> bytes:
    """A file that the one at `path` refers to, by a name that counts from its folder."""
    found = os.path.join(os.path.dirname(os.path.realpath(path)), name)
    if not os.path.isfile(found):
        raise Unreadable(f"this file refers to {name}, which was not found")
    try:
        with open(found, "rb") as file:
            return file.read()
    except OSError as error:
        raise Unreadable(f"this file refers to {name}, which cannot be read: {error.strerror}") from None
