"""An unlinked object in terms that stay the same when waits come and go.

A *step* is an instruction that does work, or a word of data among the code. A place in code is named by
the step that it reaches, so a branch to a wait and a branch to the instruction behind that wait are alike.
"""

import io
import re
from bisect import bisect_right
from typing import Any, Final, NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from gcnasm_wait.binary.image import Section
from gcnasm_wait.encodings import features
from gcnasm_wait.encodings.targets import Target

# What `fix` may add, change or drop: waits, hints, padding, and the separators that change no register.
_IDLE: Final = re.compile(
    r"s_wait(?!_event)|[sv]_nop|s_clause|s_delay_alu|s_code_end"
    r"|s_mov_b64 vcc, vcc$|s_mov_b32 null, 0$|v_cmp_eq_u32_e64 null, 0, 0$|v_mov_b32_e32 (v\d+), \1$"
)

#: The number of a section, or the name of a symbol that lies in none.
Base = int | str
#: A base, the index of a step if the base holds code, and the bytes from there.
Place = tuple[Base, int, int]


class Patch(NamedTuple):
    """A relocation. `kind` is its R_AMDGPU_ number, and `offset` is the symbol's plus the addend."""

    kind: int
    base: Base
    offset: int


class Step(NamedTuple):
    offset: int
    text: str
    data: bytes


class Contents:
    def __init__(self, data: bytes, code: dict[int, Section], target: Target) -> None:
        """`code` holds the decoded sections, by their numbers."""
        headers = list(ELFFile(io.BytesIO(data)).iter_sections())
        self.code = code
        self.names = [header.name for header in headers]
        self.steps = {number: _steps(section, target) for number, section in code.items()}
        #: The other sections that get loaded. Debugging information is not among them.
        self.data: dict[int, bytes] = {
            number: header.data()
            for number, header in enumerate(headers)
            if header["sh_flags"] & SH_FLAGS.SHF_ALLOC and header["sh_type"] != "SHT_NOBITS"
            if number not in code
        }
        symbols = [
            symbol
            for table in headers
            if isinstance(table, SymbolTableSection)
            for symbol in table.iter_symbols()
        ]
        self.symbols: dict[str, tuple[int, int]] = {
            symbol.name: (symbol["st_shndx"], symbol["st_value"])
            for symbol in symbols
            if symbol.name and isinstance(symbol["st_shndx"], int)
        }
        #: By the section and offset that they patch.
        self.patches = {
            (table["sh_info"], entry["r_offset"]): self._patch(table["sh_info"], entry, symbols)
            for table in headers
            if isinstance(table, RelocationSection)
            and (table["sh_info"] in code or table["sh_info"] in self.data)
            for entry in table.iter_relocations()
        }

    def _patch(self, number: int, entry: Any, symbols: list[Any]) -> Patch:
        symbol, at = symbols[entry["r_info_sym"]], entry["r_offset"]
        if entry.is_RELA():
            addend = entry["r_addend"]
        else:
            data = self.code[number].data if number in self.code else self.data[number]
            is_branch = entry["r_info_type"] == 14
            addend = 0 if is_branch else int.from_bytes(data[at : at + 4], "little", signed=True)
        if isinstance(symbol["st_shndx"], int):
            return Patch(entry["r_info_type"], symbol["st_shndx"], symbol["st_value"] + addend)
        return Patch(entry["r_info_type"], symbol.name, addend)

    def patch_in(self, number: int, step: Step) -> tuple[int, Patch] | None:
        """The relocation of a step, with the offset that it patches."""
        for at in range(step.offset, step.offset + len(step.data), 4):
            if (number, at) in self.patches:
                return at, self.patches[number, at]
        return None

    def place(self, base: Base, offset: int) -> Place:
        if isinstance(base, str) or base not in self.steps or offset < 0:
            return base, -1, offset
        steps = self.steps[base]
        index = bisect_right(steps, offset, key=lambda step: step.offset + len(step.data))
        start = steps[index].offset if index < len(steps) else len(self.code[base].data)
        return base, index, max(offset - start, 0)

    def where(self, number: int, offset: int) -> str:
        """As in `gemm+0x40`."""
        before = [
            (start, name)
            for name, (section, start) in self.symbols.items()
            if section == number and start <= offset and not name.startswith(".L")
        ]
        start, name = max(before, default=(0, self.names[number]))
        return f"{name}+{offset - start:#x}"


def _steps(section: Section, target: Target) -> list[Step]:
    sets_priority = target.among(features.EXPORT_PRIORITY)
    steps, offset = [], 0
    while offset < len(section.data):
        text, size = section.instructions.get(offset, ("", 4))
        data = section.data[offset : offset + size]
        # `.org` and some alignments fill with zeros.
        if any(data) and not _IDLE.match(text) and not (sets_priority and text.startswith("s_setprio ")):
            steps.append(Step(offset, text or f".long {int.from_bytes(data, 'little'):#x}", data))
        offset += size
    return steps
