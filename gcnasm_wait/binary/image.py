"""The code of one code object, whether it came from an ELF file or from a listing."""

import struct
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from gcnasm_wait.binary.disassemble import Decoded
from gcnasm_wait.encodings.targets import Target

# Kinds of symbol. Of several at one address, the first kind here names the place.
KERNEL: Final = 0
FUNCTION: Final = 1
DATA: Final = 2
LABEL: Final = 3
#: A listing does not say which of the kinds a symbol is.
UNTYPED: Final = 4


class Descriptor(NamedTuple):
    """What a kernel descriptor says that bears on waits."""

    wave32: bool
    split_groups: bool = False
    preloaded: int = 0
    #: How many VGPRs and AGPRs are allocated, and where the AGPRs begin. 0 unless they share one file.
    next_free_vgpr: int = 0
    accum_offset: int = 0


class Symbol(NamedTuple):
    offset: int
    kind: int
    name: str
    #: 0 if it is not known.
    size: int = 0
    descriptor: Descriptor | None = None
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
        return int(struct.unpack_from("<I", self.data, offset)[0])


class Image(NamedTuple):
    target: Target
    sections: list[Section]


class Unreadable(Exception):
    """The input is damaged, or holds nothing that can be checked."""


def describe(target: Target) -> str:
    return target.processor + {None: "", True: ":xnack+", False: ":xnack-"}[target.xnack]


def is_selected(target: Target, wanted: Target | None) -> bool:
    """Whether code for `target` is among what `--mcpu` asks for."""
    if wanted is None:
        return True
    either = wanted.xnack is None or target.xnack is None
    return target.processor == wanted.processor and (either or target.xnack == wanted.xnack)
