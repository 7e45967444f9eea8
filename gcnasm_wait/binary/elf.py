"""An AMDGPU ELF file's target, code, symbols, kernel descriptors and relocations.

Source: the chapter on ELF code objects in LLVM's AMDGPUUsage, and the output of llvm-mc 22.
"""

import io
import struct
from typing import Any, Final

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from gcnasm_wait.binary import image
from gcnasm_wait.binary.containers import part, reading_elf
from gcnasm_wait.binary.image import Descriptor, Relocation, Section, Symbol, Unreadable
from gcnasm_wait.encodings.targets import Target, parse_target

# Runs of consecutive EF_AMDGPU_MACH numbers.
_MACHINE_RUNS: Final = {
    0x20: "600 601 700 701 702 703 704",
    0x28: "801 802 803 810 900 902 904 906 908 909 90c 1010 1011 1012 1030 1031 1032 1033",
    0x3A: "602 705 805 1035 1034 90a 940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942",
    0x4E: "1201 950",
    0x51: "9-generic 10-1-generic 10-3-generic 11-generic 1152",
    0x58: "1153 12-generic 1251",
    0x5F: "9-4-generic",
    0xEB: "1250-strict",
}
_MACHINES: Final = {
    number: f"gfx{name}"
    for first, run in _MACHINE_RUNS.items()
    for number, name in enumerate(run.split(), first)
}
_HSA: Final = 64
_RELOCATIONS: Final = {4: "REL32", 5: "REL64", 10: "REL32_LO", 14: "REL16"}
# Code object v2 marks its kernels with the first symbol type that is left to the operating system.
_OLD_KERNEL: Final = ("STT_LOOS", "STT_GNU_IFUNC")
_KINDS: Final = {"STT_FUNC": image.FUNCTION, "STT_OBJECT": image.DATA, "STT_NOTYPE": image.LABEL}
_SPLITS_GROUPS: Final = "gfx90a-gfx950"


def target_of(data: bytes, wanted: Target | None) -> Target:
    """The target in the header. `wanted` stands in only where the header has none that is known."""
    system, version, flags = struct.unpack("<7xBB39xI", part(data, 0, 52, "the ELF header"))
    name = _MACHINES.get(flags & 0xFF)
    if name is None:
        if wanted is None or flags & 0xFF:
            raise Unreadable(
                f"this code object is for an unknown processor (number {flags & 0xFF:#x})"
                if flags & 0xFF
                else "this code object does not say which processor it is for: pass --mcpu"
            )
        return wanted
    # Before code object v4 one bit stood for both "on" and "either".
    settings = (None, None, False, True) if system == _HSA and version >= 2 else (False, None, False, None)
    target = parse_target(name)
    return Target(target.processor, settings[flags >> 8 & 3] if target.replays else None)


def sections_of(data: bytes, target: Target) -> dict[int, Section]:
    """The sections that hold code, by their numbers and not yet decoded."""
    with reading_elf():
        elf = ELFFile(io.BytesIO(data))
        headers = list(elf.iter_sections())
        if not headers:
            raise Unreadable("this code object has no section headers, so its code cannot be found")
        reader = _Reader(data, headers, elf["e_type"] != "ET_REL", target)
        reader.read_symbols()
        reader.read_relocations()
        return reader.code


class _Reader:
    def __init__(self, data: bytes, headers: list[Any], linked: bool, target: Target) -> None:
        self.data = data
        self.headers = headers
        self.linked = linked
        self.target = target
        #: By the number of the section.
        self.code = {
            number: Section(header.name, part(data, header["sh_offset"], header["sh_size"], header.name))
            for number, header in enumerate(headers)
            if header["sh_flags"] & SH_FLAGS.SHF_EXECINSTR and header["sh_type"] == "SHT_PROGBITS"
            if header["sh_size"]
        }
        if sum(len(section.data) for section in self.code.values()) > len(data):
            raise Unreadable("this ELF file is damaged: its sections overlap")

    def _offset(self, symbol: Any) -> int:
        return int(symbol["st_value"] - (self.headers[symbol["st_shndx"]]["sh_addr"] if self.linked else 0))

    def _contents(self, symbol: Any, size: int) -> bytes:
        start = self.headers[symbol["st_shndx"]]["sh_offset"] + self._offset(symbol)
        return part(self.data, start, size, symbol.name)

    def read_symbols(self) -> None:
        symbols = {
            (symbol.name, symbol["st_shndx"], symbol["st_value"]): symbol
            for table in self.headers
            if isinstance(table, SymbolTableSection)
            for symbol in table.iter_symbols()
            if symbol.name and isinstance(symbol["st_shndx"], int)
        }.values()
        descriptors = {
            symbol.name.removesuffix(".kd"): symbol for symbol in symbols if symbol.name.endswith(".kd")
        }
        for symbol in symbols:
            section, kind = self.code.get(symbol["st_shndx"]), symbol["st_info"]["type"]
            if section is None:
                continue
            name, offset, size = symbol.name, self._offset(symbol), symbol["st_size"]
            if kind in _OLD_KERNEL:
                header = self._contents(symbol, 256)
                (entry,) = struct.unpack_from("<q", header, 16)
                descriptor = Descriptor(wave32=header[103] == 5)
                section.symbols.append(Symbol(offset, image.DATA, f"{name}.kd", 256))
                section.symbols.append(Symbol(offset + entry, image.KERNEL, name, 0, descriptor))
            elif name in descriptors:
                descriptor = self._descriptor(descriptors.pop(name))
                section.symbols.append(Symbol(offset, image.KERNEL, name, size, descriptor))
            elif kind in _KINDS:
                is_global = symbol["st_info"]["bind"] != "STB_LOCAL"
                section.symbols.append(Symbol(offset, _KINDS[kind], name, size, None, is_global))
        for name, symbol in descriptors.items() if self.linked else ():
            self._add_unnamed_kernel(name, symbol)
        for section in self.code.values():
            section.symbols[:] = sorted(
                (each for each in section.symbols if 0 <= each.offset < len(section.data)),
                key=lambda each: each[:3],
            )

    def _add_unnamed_kernel(self, name: str, symbol: Any) -> None:
        """The runtime needs only the descriptor's symbol: the descriptor points at the code."""
        address = symbol["st_value"] + struct.unpack_from("<q", self._contents(symbol, 64), 16)[0]
        for number, section in self.code.items():
            offset = address - self.headers[number]["sh_addr"]
            section.symbols.append(Symbol(offset, image.KERNEL, name, 0, self._descriptor(symbol)))

    def _descriptor(self, symbol: Any) -> Descriptor:
        resources, blocks, properties, preload = struct.unpack_from("<II4xHH", self._contents(symbol, 64), 44)
        if self.target.among(_SPLITS_GROUPS):  # These also keep their AGPRs behind their VGPRs.
            registers = 8 * (blocks % 64 + 1), 4 * (resources % 64 + 1)
            return Descriptor(False, bool(resources >> 16 & 1), preload & 0x7F, *registers)
        return Descriptor(bool(properties >> 10 & 1), False, preload & 0x7F)

    def read_relocations(self) -> None:
        for table in () if self.linked else self.headers:
            section = self.code.get(table["sh_info"]) if isinstance(table, RelocationSection) else None
            if section is None or section.relocations is None:
                continue
            for entry in table.iter_relocations():
                symbol = self.headers[table["sh_link"]].get_symbol(entry["r_info_sym"])
                kind, offset = _RELOCATIONS.get(entry["r_info_type"], ""), entry["r_offset"]
                if entry.is_RELA():
                    addend = entry["r_addend"]
                else:
                    addend = 0 if kind == "REL16" else struct.unpack_from("<i", section.data, offset)[0]
                number, target, label = symbol["st_shndx"], symbol["st_value"] + addend, ""
                is_here = number == table["sh_info"]
                if kind == "REL16" and number in self.code and not is_here:
                    label = self.code[number].entered[target] = f".Lfar{number}_{target:x}"
                section.relocations[offset] = Relocation(kind, target if is_here else None, label)
