"""Which section each statement goes into."""

from typing import Final

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.lexer import INSTRUCTION, Statement
from gcnasm_wait.source.program import SUBSECTION, Span
from gcnasm_wait.source.symbols import Symbols

#: Sections of code object v2 that have a directive of their own name.
RETIRED_SECTIONS: Final = frozenset(
    {".hsatext", ".hsadata_global_agent", ".hsadata_global_program", ".hsarodata_readonly_agent"}
)
SECTION_DIRECTIVES: Final = RETIRED_SECTIONS | {
    *(".text", ".data", ".rodata", ".bss", ".tdata", ".tbss"),
    *(".section", ".pushsection", ".popsection", ".previous", ".subsection"),
}
_NAME: Final = regex(r'(?:"([^"]*)"|([^\s,]+))\s*,?\s*')
_ARGUMENT: Final = regex(r'(?:"[^"]*"|[^,"])+')
#: The bits of flags that are given as a number. Source: the ELF specification.
_FLAG_BITS: Final = {"x": 0x4, "M": 0x10, "o": 0x80, "G": 0x200}


class Sections:
    """Sections of one name differ if their groups, linked symbols or unique numbers do."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._current = (".text", 0)
        self._previous: tuple[str, int] | None = None
        self._stack: list[tuple[tuple[str, int], tuple[str, int] | None]] = []
        self._executable = {".text", ".hsatext", ".init", ".fini"}
        self._groups: dict[str, str] = {}
        self._starts = [(0, self._current)]

    def switch(self, statement: Statement, at: int) -> None:
        """Follow one of SECTION_DIRECTIVES, which is the first statement of the new span."""
        name = statement.name
        if name == ".popsection":
            if not self._stack:
                raise statement.error(".popsection has no .pushsection")
            self._current, self._previous = self._stack.pop()
        else:
            if name == ".pushsection":
                self._stack.append((self._current, self._previous))
            self._current, self._previous = self._destination(statement, at), self._current
        if self._current != self._starts[-1][1]:
            self._starts.append((at, self._current))

    def _destination(self, statement: Statement, at: int) -> tuple[str, int]:
        name, operands = statement.name, statement.operands
        if name == ".previous":
            if self._previous is None:
                raise statement.error(".previous has no section to go back to")
            return self._previous
        if name != ".section" and name != ".pushsection":
            number = self._symbols.evaluate(operands, at) if operands else 0
            return self._current[0] if name == ".subsection" else name, number
        match = _NAME.match(operands)
        if match is None:
            raise statement.error(f"{name} needs a section name")
        arguments = [each.strip() for each in _ARGUMENT.findall(operands, match.end())]
        number = 0
        if name == ".pushsection" and arguments and not arguments[0].startswith(('"', "#")):
            number = self._symbols.evaluate(arguments.pop(0), at)
        return self._identity(match.group(1) or match.group(2) or "", arguments, at), number

    def _identity(self, name: str, arguments: list[str], at: int) -> str:
        """The arguments are `"flags", @type, entry size, linked symbol, group, comdat, unique, number`."""
        flags = arguments[0].strip('"') if arguments and arguments[0].startswith('"') else ""
        if flags[:1].isdigit():
            bits = self._symbols.evaluate(flags, at)
            flags = "".join([flag for flag, bit in _FLAG_BITS.items() if bits & bit])
        rest = [each.strip('"') for each in arguments[3 if "M" in flags else 2 :]]
        linked = rest.pop(0) if "o" in flags and rest else ""
        group = rest.pop(0) if "G" in flags and rest else ""
        if "?" in flags:
            group = self._groups.get(self._current[0], "")
        unique = str(self._symbols.evaluate(rest[-1], at)) if rest[-2:-1] == ["unique"] else ""
        section = "\n".join([name, "" if linked == "0" else linked, group, unique]).rstrip("\n")
        self._groups[section] = group
        if (name + ".").startswith(".text.") or "x" in flags or "#execinstr" in arguments:
            self._executable.add(section)
        return section

    def spans(self, statements: list[Statement]) -> list[Span]:
        ends = [start for start, _ in self._starts[1:]] + [len(statements)]
        ranges = list(zip(self._starts, ends, strict=True))
        # Instructions in a data section are still somebody's code, and must not pass unchecked.
        for (start, (section, _)), end in ranges:
            if section not in self._executable and any(s.kind == INSTRUCTION for s in statements[start:end]):
                self._executable.add(section)
        return [
            Span(
                f"{section}{SUBSECTION}{number}" if number else section,
                section in self._executable,
                start,
                end,
            )
            for (start, (section, number)), end in ranges
            if start < end or not statements
        ]
