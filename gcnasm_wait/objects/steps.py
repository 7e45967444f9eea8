"""An unlinked object in terms that stay the same when waits come and go.

A *step* is an instruction that does work, or a word of data among the code. A place in code is named by
the step that it reaches, so a branch to a wait and a branch to the instruction behind that wait are alike.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Final, NamedTuple

from gcnasm_wait.binary.elf import Elf
from gcnasm_wait.binary.sections import Section
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.targets import Target

# What `fix` may add, change or drop: waits, hints, padding, and the separators that change no register.
_IDLE: Final = re.compile(
    r"s_wait(?!_event)|[sv]_nop|s_clause|s_delay_alu|s_code_end"
    r"|s_mov_b64 vcc, vcc$|s_mov_b32 null, 0$|v_cmp_eq_u32_e64 null, 0, 0$|v_mov_b32_e32 (v\d+), \1$"
)

#: The number of a section, or the name of a symbol that lies in none.
Base = int | str
#: A base, the index of a step if the base holds code, and the bytes from there.
Spot = tuple[Base, int, int]


class Patch(NamedTuple):
    """A relocation. `kind` is as in `ElfRelocation`, and `offset` is the symbol's plus the addend."""

    kind: str
    base: Base
    offset: int


class Step(NamedTuple):
    offset: int
    text: str
    data: bytes


@dataclass(frozen=True)
class Contents:
    """Sections are named by their numbers."""

    names: list[str]
    code: dict[int, Section]
    steps: dict[int, list[Step]]
    #: The other sections that get loaded. Debugging information is not among them.
    data: dict[int, bytes]
    #: The section and the offset of each.
    symbols: dict[str, tuple[int, int]]
    #: By the section and offset that they patch.
    patches: dict[tuple[int, int], Patch]

    def patch_in(self, number: int, step: Step) -> tuple[int, Patch] | None:
        """The relocation of a step, with the offset that it patches."""
        for at in range(step.offset, step.offset + len(step.data), 4):
            if (number, at) in self.patches:
                return at, self.patches[number, at]
        return None

    def place(self, base: Base, offset: int) -> Spot:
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


def contents_of(elf: Elf, code: dict[int, Section], target: Target) -> Contents:
    """The contents of an object, given its decoded sections."""
    data = {n: elf.contents(n) for n, header in enumerate(elf.headers) if header.is_loaded and n not in code}
    patches = {}
    for number in [*code, *data]:
        for at, kind, symbol, addend in elf.relocations(number):
            patches[number, at] = Patch(kind, symbol.section or symbol.name, symbol.value + addend)
    steps = {number: _steps(section, target) for number, section in code.items()}
    symbols = {symbol.name: (symbol.section, symbol.value) for symbol in elf.symbols()}
    return Contents([header.name for header in elf.headers], code, steps, data, symbols, patches)


def _steps(section: Section, target: Target) -> list[Step]:
    sets_priority = target.has(Rdna.EXPORT_PRIORITY)
    steps, offset = [], 0
    while offset < len(section.data):
        text, size = section.instructions.get(offset, ("", 4))
        data = section.data[offset : offset + size]
        # `.org` and some alignments fill with zeros.
        if any(data) and not _IDLE.match(text) and not (sets_priority and text.startswith("s_setprio ")):
            steps.append(Step(offset, text or f".long {int.from_bytes(data, 'little'):#x}", data))
        offset += size
    return steps
