"""A function as the analyses see it: instructions in a list, and blocks that are ranges of it."""

from array import array
from enum import Flag
from typing import Final, NewType

from mypy_extensions import mypyc_attr

from gcnasm_wait.encodings.registers import name_of
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.kernel import Kernel
from gcnasm_wait.lexer import LABEL, Statement
from gcnasm_wait.source.program import Program

# How control may enter a block from outside the function.
NO_ENTRY: Final = 0
LAUNCHED: Final = 1  # by hardware, with nothing pending
CALLED: Final = 2  # by a caller that may have anything in flight

# The sides of a statement or an instruction.
BEFORE: Final = 0
AT: Final = 1
AFTER: Final = 2

#: A statement's index and a side of it, packed so that places sort in the order of the text. Where control
#: runs off the end of a function, a pseudo-instruction stands `AFTER` its last line.
Place = NewType("Place", int)


def place_of(index: int, side: int) -> Place:
    return Place(index * 4 + side)


def index_of(place: int) -> int:
    return place >> 2


def side_of(place: int) -> int:
    return place & 3


class Edge(Flag):
    """How control passes from a block to a successor."""

    FALL_THROUGH = 1
    TAKEN = 2  # a branch to a label
    CALL = 4  # into a subroutine
    RETURN = 8  # out of a subroutine, or from a shader to its epilog
    JUMP = 16  # to any other computed address


class Block:
    """`code[start:end]`, which edits may leave empty.

    A subroutine has its own blocks for each chain of calls that reaches it, so that each caller's
    state stays apart. Those blocks share their ranges.
    """

    __slots__ = ("end", "entry", "fall_through", "index", "leaves_by", "predecessors", "start", "successors")

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end
        #: Its position in `Function.blocks`.
        self.index = 0
        self.entry = NO_ENTRY
        #: Each neighbour is listed once, in no order that means anything.
        self.successors: list[Block] = []
        self.predecessors: list[Block] = []
        #: The successor that follows without a jump. A call that leaves the graph falls through too.
        self.fall_through: Block | None = None
        #: The kind of its other edges. A jump that may or may not be a return counts as `JUMP`.
        self.leaves_by: Edge | None = None

    @property
    def taken(self) -> "Block | None":
        """Where its branch to a label leads, which may be the same block as `fall_through`."""
        if self.leaves_by is not Edge.TAKEN:
            return None
        return next((each for each in self.successors if each is not self.fall_through), self.fall_through)

    def edge_to(self, successor: "Block") -> Edge:
        """The kind of an edge. A conditional branch to the next line gives `FALL_THROUGH | TAKEN`."""
        if successor is not self.fall_through:
            return self.leaves_by or Edge.JUMP
        return Edge.FALL_THROUGH | Edge.TAKEN if successor is self.taken else Edge.FALL_THROUGH

    def link(self, successor: "Block", edge: Edge) -> None:
        if edge is Edge.FALL_THROUGH:
            self.fall_through = successor
        else:
            self.leaves_by = edge if self.leaves_by is None or self.leaves_by is edge else Edge.JUMP
        if successor not in self.successors:
            self.successors.append(successor)
            successor.predecessors.append(self)

    def split_fall_through(self, between: "Block") -> None:
        """Put a new block on the edge that falls through. A taken edge stays as it is."""
        target = self.fall_through
        assert target is not None
        if target is self.taken:
            self.successors.insert(0, between)
            target.predecessors.append(between)
        else:
            self.successors[self.successors.index(target)] = between
            target.predecessors[target.predecessors.index(self)] = between
        self.fall_through, between.predecessors = between, [self]
        between.fall_through, between.successors = target, [target]


class Function:
    """One symbol's code, with any that it branches into or calls as a subroutine.

    A *position* is an index into `code`. Edits give a new function, with new positions.
    """

    def __init__(self, name: str, program: Program, decoder: Decoder) -> None:
        self.name = name
        self.program = program
        self.decoder = decoder
        self.code: list[Instruction] = []
        self.places = array("I")
        #: In reverse post-order within each region, and the regions in their order.
        self.blocks: list[Block] = []
        #: The strongly connected components, in topological order. Where blocks share code, a wait for one
        #: of them is a wait in the others, so the components from the first to the last form one region.
        self.regions: list[list[Block]] = []
        #: Whether any two blocks have the same range.
        self.shares_code = False
        #: The same code with a graph of only the paths that can run, if that differs; see `values.splitting`.
        self.split: Function | None = None
        #: Whether that has yet to be worked out.
        self.may_split = False
        #: Its descriptor and metadata, if it has them.
        self.kernel: Kernel | None = None
        #: The index of the descriptor's directive that gives another wave size than the options; or -1.
        self.contradicted = -1
        #: Has at least the traits of all its instructions, so that a pass can skip it at once.
        self.traits = 0
        #: Pairs of statement indices between which the size of the code must not change, and why.
        self.fixed_size_ranges: list[tuple[int, int, str]] = []

    def like(self) -> "Function":
        """A function with no code or blocks yet, of which all else is the same."""
        twin = Function(self.name, self.program, self.decoder)
        twin.shares_code, twin.kernel, twin.contradicted = self.shares_code, self.kernel, self.contradicted
        twin.traits, twin.fixed_size_ranges = self.traits, self.fixed_size_ranges
        return twin

    def set_regions(self, components: list[list[Block]]) -> None:
        """Take the blocks from their strongly connected components, which are in topological order."""
        self.blocks = [block for component in components for block in component]
        self.regions = _with_copies_together(components) if self.shares_code else components

    def copy_graph(self, other: "Function") -> None:
        """Give this function blocks of its own, with the ranges, edges and regions of another's."""
        blocks = self.blocks = [Block(block.start, block.end) for block in other.blocks]
        for block in other.blocks:
            copy = blocks[block.index]
            copy.index, copy.entry, copy.leaves_by = block.index, block.entry, block.leaves_by
            copy.successors = [blocks[each.index] for each in block.successors]
            copy.predecessors = [blocks[each.index] for each in block.predecessors]
            if block.fall_through is not None:
                copy.fall_through = blocks[block.fall_through.index]
        self.regions = [blocks[region[0].index : region[-1].index + 1] for region in other.regions]

    def release(self) -> None:
        """Free the code and the graph. Edges are cycles, and the command runs without the cycle collector."""
        for block in self.blocks:
            block.successors.clear()
            block.predecessors.clear()
            block.fall_through = None
        self.blocks, self.regions, self.code, self.places = [], [], [], self.places[:0]
        if self.split is not None:
            self.split.release()

    def index(self, position: int) -> int:
        """The index of the instruction's statement or, if it was inserted, of the one beside it."""
        return index_of(self.places[position])

    def statement(self, position: int) -> Statement:
        return self.program.statements[self.index(position)]

    def extent(self) -> tuple[int, int]:
        """The indices of its first and last statements."""
        return index_of(min(self.places)), index_of(max(self.places))

    def is_inserted(self, position: int) -> bool:
        return side_of(self.places[position]) != AT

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


def _with_copies_together(components: list[list[Block]]) -> list[list[Block]]:
    last_copy = {block.start: number for number, component in enumerate(components) for block in component}
    regions: list[list[Block]] = []
    reach = -1
    for number, component in enumerate(components):
        if number > reach:
            regions.append([])
        regions[-1] += component
        for block in component:
            reach = max(reach, last_copy[block.start])
    return regions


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
