"""Which section each statement goes into."""

import re
from typing import Final

from gcnasm_wait.lexer import INSTRUCTION, Statement
from gcnasm_wait.source.program import Span
from gcnasm_wait.source.symbols import Symbols

#: Sections of code object v2 that have a directive of their own name.
RETIRED_SECTIONS: Final = frozenset(
    {".hsatext", ".hsadata_global_agent", ".hsadata_global_program", ".hsarodata_readonly_agent"}
)
SECTION_DIRECTIVES: Final = RETIRED_SECTIONS | {
    *(".text", ".data", ".rodata", ".bss", ".tdata", ".tbss"),
    *(".section", ".pushsection", ".popsection", ".previous", ".subsection"),
}
_NAME: Final = re.compile(r'(?:"([^"]*)"|([^\s,]+))\s*,?\s*')
_EXECUTABLE_FLAG: Final = re.compile(r'(?:[^",]*,\s*)?"[a-zA-Z?]*x|.*#execinstr')
_UNIQUE: Final = re.compile(r",\s*unique\s*,\s*(\w+)")


class Sections:
    """A subsection is laid out apart from its neighbours, so its spans are named `section:number`."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._current = (".text", 0)
        self._previous: tuple[str, int] | None = None
        self._stack: list[tuple[tuple[str, int], tuple[str, int] | None]] = []
        self._executable = {".text", ".hsatext", ".init", ".fini"}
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
        section, rest = match.group(1) or match.group(2) or "", operands[match.end() :]
        executable = (section + ".").startswith(".text.") or _EXECUTABLE_FLAG.match(rest) is not None
        if unique := _UNIQUE.search(rest):
            section += f",unique,{unique.group(1)}"
        if executable:
            self._executable.add(section)
        if name == ".pushsection" and rest and rest[0] not in '"#':
            return section, self._symbols.evaluate(rest.partition(",")[0], at)
        return section, 0

    def spans(self, statements: list[Statement]) -> list[Span]:
        ends = [start for start, _ in self._starts[1:]] + [len(statements)]
        ranges = list(zip(self._starts, ends, strict=True))
        # Instructions in a data section are still somebody's code, and must not pass unchecked.
        for (start, (section, _)), end in ranges:
            if section not in self._executable and any(s.kind == INSTRUCTION for s in statements[start:end]):
                self._executable.add(section)
        return [
            Span(f"{section}:{number}" if number else section, section in self._executable, start, end)
            for (start, (section, number)), end in ranges
            if start < end or not statements
        ]
