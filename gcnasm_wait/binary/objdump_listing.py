"""The output of `llvm-objdump -d`, read back into sections.

Each instruction line carries its address and its words. Other lines, such as interleaved source, are
passed over: if one hid an instruction, the addresses show the hole, and control may not cross it.
"""

import re
import struct
from collections.abc import Iterator
from typing import Final

from gcnasm_wait.binary.disassemble import instruction_text
from gcnasm_wait.binary.sections import Kind, Relocation, Section, Symbol, Unreadable
from gcnasm_wait.source import limits

_FILE: Final = re.compile(r".*:\s+file format (\S+)")
_SECTION: Final = re.compile(r"Disassembly of section (\S+):")
_SYMBOL: Final = re.compile(r"(?:[0-9a-f]{16} )?<(.+)>:|(?:[0-9a-f]{16} )?([\w.$]+):")
_ENCODING: Final = re.compile(r"// ([0-9A-F]{12}):((?: [0-9A-F]{8})+)")
_RELOCATION: Final = re.compile(r"([0-9a-f]{16}):\s+R_AMDGPU_(\w+)\s+(.*?)(?:([-+]0x[0-9a-f]+))?")
_CODE_SECTION: Final = re.compile(r"\.(?:hsa)?text(?:\..*)?")
_SETTING: Final = re.compile(r"\.amdhsa_(\w+) (\S+)")
#: Fills holes. It decodes to nothing on any target.
_HOLE: Final = b"\xff"


def objects_in(lines: list[str]) -> Iterator[list[Section]]:
    """The code sections of each AMDGPU file that the listing covers."""
    starts = [n for n, line in enumerate(lines) if "file format" in line and _FILE.match(line)]
    for start, end in zip([0, *starts], [*starts, len(lines)], strict=True):
        header = _FILE.match(lines[start]) if start < end else None
        if header is None or "amdgpu" in header.group(1):
            if sections := _read_object(lines, start, end):
                yield sections


def _read_object(lines: list[str], start: int, end: int) -> list[Section]:
    sections: list[Section] = []
    reader: _SectionReader | None = _SectionReader(".text")
    kernels: dict[str, dict[str, int]] = {}
    settings: dict[str, int] = {}
    for number in range(start, end):
        line = lines[number].strip()
        if line.startswith("Disassembly") and (heading := _SECTION.fullmatch(line)):
            sections += reader.finish() if reader else []
            is_code = _CODE_SECTION.fullmatch(heading.group(1))
            reader = _SectionReader(heading.group(1)) if is_code else None
        elif setting := _SETTING.fullmatch(line):  # `-D` prints a kernel descriptor like this.
            if setting[1] == "kernel":
                settings = kernels[setting[2]] = {}
            elif setting[2].isdecimal():
                settings[setting[1]] = int(setting[2])
        elif reader is not None:
            reader.read(line, number)
    sections += reader.finish() if reader else []
    for section in sections:
        for index, symbol in enumerate(section.symbols):
            if symbol.name in kernels:
                section.symbols[index] = symbol._replace(kind=Kind.KERNEL, descriptor=kernels[symbol.name])
    return sections


class _SectionReader:
    def __init__(self, name: str) -> None:
        self.section = Section(name, b"")
        self.data = bytearray()
        self.base = -1
        self.skipped = 0
        #: The symbols that wait for an instruction, to take its address.
        self.names: list[str] = []
        self.relocations: list[tuple[int, str, str, int]] = []

    def read(self, line: str, number: int) -> None:
        if encoding := _ENCODING.search(line):
            words = [int(word, 16) for word in encoding.group(2).split()]
            self._add(instruction_text(line[: encoding.start()]), int(encoding.group(1), 16), words, number)
        elif symbol := _SYMBOL.fullmatch(line):
            self.names.append(symbol.group(1) or symbol.group(2))
        elif relocation := _RELOCATION.fullmatch(line):
            address, kind, name, addend = relocation.groups()
            self.relocations.append((int(address, 16), kind, name, int(addend or "0", 16)))
        elif line == "...":  # skipped zeros, which the waiting symbols stood for
            self.names.clear()

    def _add(self, code: str, address: int, words: list[int], number: int) -> None:
        if self.base < 0:
            self.base = address
        offset, section = address - self.base, self.section
        self.skipped += offset - len(self.data)
        if offset % 4 or offset < len(self.data) or self.skipped > limits.MACHINE_BYTES:
            raise Unreadable(f"the address on line {number + 1} does not follow from the one before it")
        self.data += _HOLE * (offset - len(self.data)) + struct.pack(f"<{len(words)}I", *words)
        section.symbols += [Symbol(offset, Kind.UNTYPED, name) for name in self.names]
        self.names.clear()
        section.lines[offset] = number
        if code:
            section.instructions[offset] = code, 4 * len(words)

    def finish(self) -> list[Section]:
        section = self.section
        section.data = bytes(self.data)
        places = {symbol.name: symbol.offset for symbol in section.symbols} | {section.name: -self.base}
        section.relocations = {
            address - self.base: Relocation(kind, places[name] + addend if name in places else None)
            for address, kind, name, addend in self.relocations
        } or None
        return [section] if section.data else []
