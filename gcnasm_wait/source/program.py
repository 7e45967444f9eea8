"""The statements that the assembler would see, in order, each with its origin."""

from typing import Final

from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.lexer import Source, Statement
from gcnasm_wait.source.symbols import Symbols

#: Parts a section's name from the number of a subsection. No name can hold it.
SUBSECTION: Final = "\0"


class Span:
    """`statements[start:end]` go into `section`."""

    __slots__ = ("end", "executable", "section", "start")

    def __init__(self, section: str, executable: bool, start: int, end: int) -> None:
        self.section = section
        self.executable = executable
        self.start = start
        self.end = end

    @property
    def whole_section(self) -> str:
        """Equal for all the subsections of one section."""
        return self.section.partition(SUBSECTION)[0]


class Layout:
    """Where the assembler puts things. Addresses count bytes from the start of each section."""

    def __init__(self, addresses: list[int], encoded: set[int]) -> None:
        #: The address of each statement. -1 outside the sections that hold code.
        self.addresses = addresses
        #: The indices of the instructions that are written as data words, not as text.
        self.encoded = encoded
        #: Those that do not start at the first byte of their source line, so no line can go before them.
        self.inner: set[int] = set()
        #: The 32-bit words of each encoded instruction.
        self.words: dict[int, tuple[int, ...]] = {}
        #: The aim of each branch by number that lands on no instruction, as one in dead code may.
        self.strays: dict[int, int] = {}

    def one_instruction_a_line(self) -> "Layout":
        """The layout once every encoded instruction has been given a line of its own."""
        layout = Layout(self.addresses, self.encoded)
        layout.words, layout.strays = self.words, self.strays
        return layout


class Program:
    """Macro definitions, conditions and repetitions are gone; assignments and labels remain."""

    def __init__(
        self,
        source: Source,
        statements: list[Statement],
        spans: list[Span],
        symbols: Symbols,
        target: Target,
        declared: tuple[Target, Statement] | None = None,
    ) -> None:
        #: The main file.
        self.source = source
        self.statements = statements
        #: In order, and covering every statement.
        self.spans = spans
        self.symbols = symbols
        #: `--mcpu`, else the file's own. Features that `--mcpu` leaves open come from the file.
        self.target = target
        #: The target that the file names, and where.
        self.declared = declared
        #: Known only once the program has been through LLVM's tools.
        self.layout: Layout | None = None
        #: Half-open ranges of the main file's lines that no statement stands for as written.
        self.elided: list[tuple[int, int]] = []
        #: The metadata of the code object that it was read from: MessagePack, or YAML for v2.
        self.notes: list[str | bytes] = []
        #: False if every statement is known to be at the top level of the main file.
        self.has_expansions = True

    def code_sections(self) -> list[list[Span]]:
        """The spans of each section that holds code, in the order of their bytes."""
        sections: dict[str, list[Span]] = {}
        for span in self.spans:
            if span.executable:
                sections.setdefault(span.whole_section, []).append(span)
        return [sorted(spans, key=_subsection) for spans in sections.values()]


def _subsection(span: Span) -> int:
    return int(span.section.partition(SUBSECTION)[2] or 0)
