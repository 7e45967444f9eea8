"""The sections, symbols and relocations of an ELF file."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO, Final, NamedTuple

from elftools.elf.constants import SH_FLAGS, SHN_INDICES
from elftools.elf.elffile import ELFFile

from gcnasm_wait.binary.sections import Unreadable

# The R_AMDGPU_ relocations that count from their own place. Source: "Relocation Records" in AMDGPUUsage.
_RELOCATIONS: Final = {4: "REL32", 5: "REL64", 10: "REL32_LO", 11: "REL32_HI", 14: "REL16"}
_RELOCATIONS.update({7: "GOTPCREL", 8: "GOTPCREL32_LO", 9: "GOTPCREL32_HI"})


class Header(NamedTuple):
    name: str
    type: str
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int

    @property
    def is_code(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_EXECINSTR) and self.type == "SHT_PROGBITS" and self.size > 0

    @property
    def is_loaded(self) -> bool:
        return bool(self.flags & SH_FLAGS.SHF_ALLOC) and self.type != "SHT_NOBITS"


class ElfSymbol(NamedTuple):
    name: str
    #: Its STT_ number.
    type: int
    is_global: bool
    #: The number of its section, or 0 if it lies in none.
    section: int
    value: int
    size: int


class ElfRelocation(NamedTuple):
    offset: int
    #: Its name without `R_AMDGPU_`, or its number if it is absolute.
    kind: str
    symbol: ElfSymbol
    addend: int


def part(data: bytes, start: int, size: int, what: str) -> bytes:
    if start < 0 or start + size > len(data):
        raise Unreadable(f"this file is damaged or truncated: {what} runs past the end")
    return data[start : start + size]


def headers_of(file: BinaryIO) -> list[Header]:
    fields = [f"sh_{name}" for name in ("type", "flags", "addr", "offset", "size", "link", "info")]
    try:
        return [Header(each.name, *(each[name] for name in fields)) for each in ELFFile(file).iter_sections()]
    except Exception as error:  # pyelftools trusts its input, so damage surfaces as an exception of any type.
        raise damaged(error) from None


def damaged(error: Exception) -> Unreadable:
    return Unreadable(f"this ELF file is damaged or truncated ({error or type(error).__name__})")


@dataclass(frozen=True)
class Elf:
    """An AMDGPU file, and so a 64-bit little-endian one."""

    data: bytes
    _tables: dict[int, list[ElfSymbol]] = field(default_factory=dict)

    @cached_property
    def headers(self) -> list[Header]:
        return headers_of(io.BytesIO(self.data))

    @property
    def is_linked(self) -> bool:
        return self.data[16] != 1  # ET_REL

    def contents(self, number: int) -> bytes:
        header = self.headers[number]
        return part(self.data, header.offset, header.size, header.name)

    def symbols(self) -> list[ElfSymbol]:
        """Those that have a name and lie in a section."""
        tables = [n for n, header in enumerate(self.headers) if header.type in ("SHT_SYMTAB", "SHT_DYNSYM")]
        return [each for table in tables for each in self._symbol_table(table) if each.name and each.section]

    def _symbol_table(self, number: int) -> list[ElfSymbol]:
        # There may be a symbol for every statement, and the library's own iterator is slow.
        if number not in self._tables:
            names, table = self.contents(self.headers[number].link) + b"\0", []
            for start, info, section, value, size in struct.iter_unpack("<IBxHQQ", self.contents(number)):
                name = names[start : names.find(0, start)].decode(errors="replace")
                section = section if section < SHN_INDICES.SHN_LORESERVE else 0
                table.append(ElfSymbol(name, info & 15, info > 15, section, value, size))
            self._tables[number] = table
        return self._tables[number]

    def relocations(self, number: int) -> Iterator[ElfRelocation]:
        """Those that patch a section."""
        for table, header in enumerate(self.headers):
            if header.info != number or header.type not in ("SHT_RELA", "SHT_REL"):
                continue
            symbols, patched = self._symbol_table(header.link), self.contents(number)
            layout = "<QIIq" if header.type == "SHT_RELA" else "<QII"
            for offset, code, symbol, *addends in struct.iter_unpack(layout, self.contents(table)):
                kind = _RELOCATIONS.get(code, str(code))
                if not addends:  # The addend is then in the patched word, unless that is a branch.
                    addends = [0] if kind == "REL16" else list(struct.unpack_from("<i", patched, offset))
                yield ElfRelocation(offset, kind, symbols[symbol], addends[0])

    def notes(self) -> Iterator[tuple[int, bytes]]:
        """The type and the contents of each note."""
        for number, header in enumerate(self.headers):
            data, start = self.contents(number) if header.type == "SHT_NOTE" else b"", 0
            while start + 12 <= len(data):
                name_size, size, kind = struct.unpack_from("<III", data, start)
                start += 12 + name_size + -name_size % 4
                yield kind, data[start : start + size]
                start += size + -size % 4
