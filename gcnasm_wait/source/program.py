"""The statements that the assembler would see, in order, each with its origin."""

from typing import NamedTuple

from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.lexer import Source, Statement
from gcnasm_wait.source.symbols import Symbols


class Span(NamedTuple):
    """`statements[start:end]` go into `section`."""

    section: str
    executable: bool
    start: int
    end: int


class Layout:
    """Where the assembler puts things. Addresses count bytes from the start of each section."""

    __slots__ = ("addresses", "encoded")

    def __init__(self, addresses: list[int], encoded: set[int]) -> None:
        #: The address of each statement. -1 outside the sections that hold code.
        self.addresses = addresses
        #: The indices of the instructions that are written as data words, not as text.
        self.encoded = encoded


class Program:
    """Macro definitions, conditions and repetitions are gone; assignments and labels remain."""

    __slots__ = ("declared", "layout", "source", "spans", "statements", "symbols", "target")

    def __init__(
        self,
        source: Source,
        statements: list[Statement],
        spans: list[Span],
        symbols: Symbols,
        target: Target,
        declared: tuple[Target, Statement] | None = None,
    ) -> None:
        #: The main file, the only one that may be edited.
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
