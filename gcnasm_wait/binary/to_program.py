"""Decoded sections to a `Program`, with the labels and directives that their source would have had."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

from gcnasm_wait import lexer
from gcnasm_wait.binary.outline import Outline
from gcnasm_wait.binary.sections import Kind, Section, Symbol
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.lexer import Frame, Source, Statement
from gcnasm_wait.results import Finding, Note
from gcnasm_wait.source.program import Layout, Program, Span
from gcnasm_wait.source.symbols import Symbols

#: What an operand becomes when only the linker can fill it in.
_OUTSIDE: Final = "unlinked"
_EMPTY_LITERAL: Final = re.compile(r"(?<=, )(?:lit(?:64)?\(0x0\)|0x0|0)(?=,|$)|(?<= )lit(?:64)?\(0x0\)$")
_PC_RELATIVE: Final = ("REL32", "REL32_LO", "REL64")
_NOT_IN_A_NAME: Final = re.compile(r"[^\w.$+]|^(?=\d)|^$")


class Location(NamedTuple):
    function: str
    offset: int


class Code(NamedTuple):
    """One code object. `program.source` is its listing as given, or else its disassembly."""

    program: Program
    #: The place of each line of that source that holds code, from 0.
    places: dict[int, Location]
    #: Which of a file's code objects it is. Empty if the file is one itself.
    member: str = ""
    #: By index, its image instructions with the longest addresses that they may have.
    longest: Mapping[int, Statement] = {}

    def line_of(self, function: str, offset: int) -> int | None:
        """The line, from 1, of the instruction at a place."""
        return next((line + 1 for line, place in self.places.items() if place == (function, offset)), None)

    def locate(self, finding: Finding) -> Finding:
        """The finding, with functions and offsets in place of lines."""
        notes = [self.locate_note(note) for note in finding.notes]
        if self.member:
            notes.append(Note("note", f"in {self.member}", finding.file, 0))
        function, offset = self.places.get(finding.line - 1) or (finding.function, None)
        return replace(finding, line=0, function=function, offset=offset, notes=tuple(notes), edits=())

    def locate_note(self, note: Note) -> Note:
        function, offset = self.places.get(note.line - 1) or ("", None)
        message = note.message.replace("this line", "this instruction")
        return replace(note, message=message, line=0, function=function, offset=offset)


def to_program(
    sections: list[Section], target: Target, name: str, listing: Source | None = None, verifying: bool = False
) -> Code:
    """The sections as one program. When `verifying`, their source has settled which branches are returns."""
    builder = _Builder(listing or Source(name, ""), listing is not None, verifying)
    spans = []
    for number, section in enumerate(sections):
        start = len(builder.statements)
        builder.add_section(section, number)
        # The sections of an unlinked file may share a name.
        spans.append(Span(f"{section.name}#{number}", True, start, len(builder.statements)))
    if listing is None:
        builder.frame.source = Source(name, "".join(builder.lines))
    statements = builder.statements
    program = Program(builder.frame.source, statements, spans, Symbols(statements), target)
    program.layout = Layout(builder.addresses, set())
    return Code(program, builder.places)


class _Builder:
    def __init__(self, source: Source, is_listing: bool, verifying: bool) -> None:
        self.frame = Frame(source)
        self.is_listing = is_listing
        self.verifying = verifying
        #: The disassembly, unless a listing was given.
        self.lines: list[str] = []
        self.statements: list[Statement] = []
        self.addresses: list[int] = []
        self.places: dict[int, Location] = {}
        self._names: set[str] = {_OUTSIDE}
        self._line = 0

    def _add(self, kind: int, name: str, operands: str, offset: int) -> None:
        if not self.is_listing:
            self._line = len(self.lines)
            self.lines.append(f"{name}:\n" if kind == lexer.LABEL else f"\t{name} {operands}".rstrip() + "\n")
        self.statements.append(Statement(kind, name, operands, self.frame, self._line))
        self.addresses.append(offset)

    def _unique(self, wanted: str) -> str:
        """Local symbols may repeat, and a symbol may hold any character."""
        name = stem = _NOT_IN_A_NAME.sub("_", wanted)
        number = len(self._names)
        while name in self._names:
            name, number = f"{stem}.{number}", number + 1
        self._names.add(name)
        return name

    def add_section(self, section: Section, number: int) -> None:
        outline = Outline.of(section)
        starts = sorted(outline.starts)
        names = {offset: self._unique(outline.starts[offset].name) for offset in starts}
        # Code that follows a jump is labelled as well, since only a jump can reach it.
        after_jumps = {
            offset + size
            for offset, (code, size) in section.instructions.items()
            if code.startswith("s_") and outline.stops(offset)
        }
        labels = {offset: f".L{number}_{offset:x}" for offset in outline.targets | after_jumps} | {
            offset: name for offset, name in names.items() if "+" not in name
        }
        ends, first = sorted(outline.ends), len(self.statements)
        for start, following in zip(starts, [*starts[1:], len(section.data)], strict=False):
            symbol = outline.starts[start]
            if symbol.kind == Kind.DATA:
                if len(self.statements) > first:  # Ahead of all code, nothing can run into it.
                    self._add(lexer.DIRECTIVE, ".zero", str(following - start), start)
                continue
            closing = [end for end in ends[bisect_right(ends, start) :][:1] if end <= following]
            end = closing[0] if closing else outline.code_end(start, following)
            self._line = section.lines.get(start, self._line)
            self._declare(symbol, names[start])
            self._add_code(outline, labels, names[start], start, end)
            # A shader branches to its end to reach its epilog. If a function begins there, either is meant.
            if end in outline.targets and (end not in names or (closing and not self.verifying)):
                self._add(lexer.LABEL, f".L{number}_{end:x}" + ".end" * (end in names), "", end)
                self.places.setdefault(self._line, Location(names[start], end - start))
            if closing:
                self._add(lexer.DIRECTIVE, ".size", f"{names[start]}, {end - start}", end)

    def _declare(self, symbol: Symbol, name: str) -> None:
        directives = [(".globl", name)] if symbol.kind == Kind.LABEL else [(".type", f"{name},@function")]
        if symbol.kind == Kind.KERNEL:
            directives.append((".amdhsa_kernel", name))
            directives += [(f".amdhsa_{key}", str(value)) for key, value in (symbol.descriptor or {}).items()]
            directives.append((".end_amdhsa_kernel", ""))
        for directive, operands in directives:
            self._add(lexer.DIRECTIVE, directive, operands, symbol.offset)
        self._add(lexer.LABEL, name, "", symbol.offset)

    def _add_code(self, outline: Outline, labels: dict[int, str], name: str, start: int, end: int) -> None:
        section = outline.section
        offset, in_data = start, False
        while offset < end:
            self._line = section.lines.get(offset, self._line)
            for label in labels.get(offset), section.entered.get(offset):
                if label and label != name:
                    self._add(lexer.LABEL, label, "", offset)
                    in_data = False
            code, size = section.instructions.get(offset, ("", 4))
            if code and offset + size <= end:
                if offset in outline.branches:
                    target = outline.branches[offset]
                    # A call to a label that is never defined would pass for one out of the file.
                    if target is None or target in section.instructions or not code.startswith("s_call"):
                        kept = code[: code.rfind(" ") + 1]
                        far = (section.relocations or {}).get(offset)
                        code = kept + ((far and far.label) or _OUTSIDE if target is None else labels[target])
                elif size > 4 and code.startswith("s_"):
                    code = _relocated(section, offset, code, size)
                mnemonic, _, operands = code.partition(" ")
                self._add(lexer.INSTRUCTION, mnemonic, operands.strip(), offset)
                in_data = False
            elif not in_data:
                self._add(lexer.DIRECTIVE, ".long", f"{section.word(offset):#010x}", offset)
                in_data = True
            self.places.setdefault(self._line, Location(name, offset - start))
            offset += size


def _relocated(section: Section, offset: int, code: str, size: int) -> str:
    """The instruction with the literal that the linker would give it."""
    literal, value = offset + 4, f"{_OUTSIDE}@rel32@lo"
    if section.relocations is None:
        # An assembler spends no literal on a plain zero, so this one waits for a relocation.
        if any(section.data[literal : offset + size]) or not code.startswith(("s_add", "s_mov", "s_sub")):
            return code
    elif relocation := section.relocations.get(literal):
        if relocation.target is not None and relocation.kind in _PC_RELATIVE:
            value = str(relocation.target - literal)
    else:
        return code
    text, count = _EMPTY_LITERAL.subn(value, code, 1)
    # Where the addend is kept in the literal itself, it shows as a number.
    return text if count else code[: code.rfind(" ") + 1] + value
