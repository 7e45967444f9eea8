"""A function as the analyses see it: instructions in a list, and blocks that are ranges of it."""

from array import array
from typing import Final

from mypy_extensions import mypyc_attr

from gcnasm_wait.encodings.registers import name_of
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.lexer import LABEL, Statement
from gcnasm_wait.source.program import Program

# How control may enter a block from outside the function.
NO_ENTRY: Final = 0
LAUNCHED: Final = 1  # by hardware, with nothing pending
CALLED: Final = 2  # by a caller that may have anything in flight

# An instruction's *place* is four times the index of a statement, plus one of these. Where control runs
# off the end of a function, a pseudo-instruction stands `AFTER` its last line.
BEFORE: Final = 0
AT: Final = 1
AFTER: Final = 2


class Block:
    """`code[start:end]`, which edits may leave empty.

    A subroutine has its own blocks for each chain of calls that reaches it, so that each caller's
    state stays apart. Those blocks share their ranges.
    """

    __slots__ = ("end", "entry", "index", "predecessors", "start", "successors")

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end
        #: Its position in `Function.blocks`.
        self.index = 0
        self.entry = NO_ENTRY
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []


class Function:
    """One symbol's code, with any that it branches into or calls as a subroutine.

    A *position* is an index into `code`. Edits give a new function, with new positions.
    """

    __slots__ = (
        *("blocks", "code", "decoder", "is_kernel", "name", "places", "program"),
        *(
            "accum_offset",
            "contradicted",
            "next_free_vgpr",
            "regions",
            "fixed_size_ranges",
            "shares_code",
            "traits",
        ),
    )

    def __init__(self, name: str, program: Program, decoder: Decoder) -> None:
        self.name = name
        self.program = program
        self.decoder = decoder
        self.code: list[Instruction] = []
        self.places = array("I")
        #: In reverse post-order within each region, and the regions in their order.
        self.blocks: list[Block] = []
        #: The strongly connected components, in topological order.
        self.regions: list[list[Block]] = []
        #: Whether any two blocks have the same range.
        self.shares_code = False
        #: Whether it has a kernel descriptor.
        self.is_kernel = False
        #: From that descriptor: how many vector registers it has, and at which of them the AGPRs begin.
        self.next_free_vgpr: int | None = None
        self.accum_offset: int | None = None
        #: The index of the descriptor's directive that gives another wave size than the options; or -1.
        self.contradicted = -1
        #: Has at least the traits of all its instructions, so that a pass can skip it at once.
        self.traits = 0
        #: Pairs of statement indices between which the size of the code must not change, and why.
        self.fixed_size_ranges: list[tuple[int, int, str]] = []

    def like(self) -> "Function":
        """A function with no code or blocks yet, of which all else is the same."""
        twin = Function(self.name, self.program, self.decoder)
        twin.shares_code, twin.is_kernel = self.shares_code, self.is_kernel
        twin.next_free_vgpr, twin.accum_offset = self.next_free_vgpr, self.accum_offset
        twin.traits, twin.fixed_size_ranges, twin.contradicted = (
            self.traits,
            self.fixed_size_ranges,
            self.contradicted,
        )
        return twin

    def release(self) -> None:
        """Free the code and the graph. Edges are cycles, and the command runs without the cycle collector."""
        for block in self.blocks:
            block.successors.clear()
            block.predecessors.clear()
        self.blocks, self.regions, self.code, self.places = [], [], [], array("I")

    def index(self, position: int) -> int:
        """The index of the instruction's statement or, if it was inserted, of the one beside it."""
        return self.places[position] >> 2

    def statement(self, position: int) -> Statement:
        return self.program.statements[self.index(position)]

    def extent(self) -> tuple[int, int]:
        """The indices of its first and last statements."""
        return min(self.places) >> 2, max(self.places) >> 2

    def is_inserted(self, position: int) -> bool:
        return self.places[position] & 3 != AT

    def has_label_before(self, position: int) -> bool:
        """Whether a label lies between an instruction and the one before it."""
        return self.has_label_between(self.index(position - 1) if position else -1, self.index(position))

    def has_label_between(self, first: int, last: int) -> bool:
        """Whether a label lies between two statements, given by their indices."""
        statements = self.program.statements
        return any(statements[index].kind == LABEL for index in range(first + 1, last))

    def register_name(self, position: int, registers: int) -> str:
        """The instruction's own name for the first of these registers that it spells out."""
        spelt = self.decoder.operands.spelling(
            self.code[position].operand_text, self.index(position), registers
        )
        return spelt or name_of(registers, self.decoder.banked)

    def evaluate(self, position: int, text: str) -> int:
        """The value of part of an instruction's operands. Raises ValueError if it has none."""
        return self.program.symbols.evaluate(text, self.index(position))


@mypyc_attr(acyclic=True)
class Edit:
    """Put `code` `BEFORE` or `AFTER` a position, in its block; or `AT` it, in place of what is there.

    After a conditional branch means on the edge that falls through.
    """

    __slots__ = ("call", "code", "position", "where")

    def __init__(self, position: int, where: int, code: tuple[Instruction, ...], call: int = -1) -> None:
        self.position = position
        self.where = where
        self.code = code
        #: The macro call ahead of whose line the code is written, if not beside the position's own line.
        self.call = call
