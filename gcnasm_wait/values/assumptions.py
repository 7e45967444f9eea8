"""What the `assume` and `never-taken` comments of a function state, and where in its graph.

An `assume` holds at its place in the text, for whatever passes there. Ahead of a loop's label it thus
holds on the way in, and not on the back edge:

    s_load_dword s8, s[0:1], 0  ; gcnasm-wait: assume s8 >= 2
loop:

Whether the code contradicts a comment is decided in `searches`.
"""

from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.function import AFTER, Block, Edge, Function, side_of
from gcnasm_wait.source import pragmas
from gcnasm_wait.values import ranges
from gcnasm_wait.values.ranges import MASK, SIGN, Range

_SECTION_SWITCH: Final = regex(r"\.(?:(?:push|pop|sub)?section|previous|text|data|rodata|bss)$")
_FOLLOWED: Final = r.SGPRS | r.VCC | r.M0 | r.EXEC | r.SCC


class Assumption:
    """`at` is the index of its statement. A pair is only ever zero or not. `never-taken` has no registers."""

    def __init__(self, at: int, registers: int = 0, values: Range = ranges.ANY) -> None:
        self.at: Final = at
        self.registers: Final = registers
        self.values: Final = values


class Assumptions:
    """An *edge* counts a block's successors. A conditional branch falls through on 0 and is taken on 1."""

    def __init__(self) -> None:
        #: By the position ahead of which they hold.
        self.ahead: dict[int, list[Assumption]] = {}
        #: By a block's index and then by an edge.
        self.on_edges: dict[int, dict[int, list[Assumption]]] = {}
        self.at_entry: list[Assumption] = []
        #: By the index of the branch's block.
        self.never_taken: dict[int, Assumption] = {}
        #: By an assumption's statement: the indices of the blocks in which the runs that obey it go on.
        self.blocks: dict[int, list[int]] = {}
        #: By statement: why a comment has no effect.
        self.refused: dict[int, str] = {}
        #: The registers that `assume` comments name.
        self.registers = 0


def assumptions_of(function: Function, refused: dict[int, str]) -> Assumptions:
    """Those that are not refused already."""
    found = Assumptions()
    found.refused = dict(refused)
    main = function.program.source
    if not any(source.has_pragmas for source in (main, *main.included)):
        return found
    for block in function.blocks:
        for position in range(block.start, block.end):
            if side_of(function.places[position]) != AFTER:
                _read_gap(function, block, position, found)
        if block.end > block.start and is_fork(block) and not function.is_inserted(block.end - 1):
            at = function.index(block.end - 1)
            if at not in refused and pragmas.is_never_taken(function.program.statements[at]):
                found.never_taken[block.index] = Assumption(at)
                found.blocks.setdefault(at, []).append(block.index)
    return found


def is_fork(block: Block) -> bool:
    return block.leaves_by is Edge.TAKEN and block.fall_through is not None


def gap_ahead(function: Function, position: int) -> range:
    """The statements that control may pass between an instruction and the one before it, nearest first."""
    statements, last = function.program.statements, function.index(position)
    previous = function.index(position - 1) if position else -1
    at = last - 1
    while at > (previous if previous <= last else -1):
        kind, name = statements[at].kind, statements[at].name
        if kind == lexer.DIRECTIVE and _SECTION_SWITCH.match(name):
            break
        if kind == lexer.LABEL and name == function.name:
            break
        # A wait or a nop that has no position was deleted.
        if kind == lexer.INSTRUCTION and not name.lower().startswith(("s_wait", "s_soft_wait", "s_nop")):
            break
        at -= 1
    return range(last - 1, at, -1)


def _read_gap(function: Function, block: Block, position: int, found: Assumptions) -> None:
    statements, gap = function.program.statements, gap_ahead(function, position)
    for at in gap[::-1]:
        if statements[at].kind != lexer.COMMENT or statements[at].name != lexer.ASSUME or at in found.refused:
            continue
        try:
            assumption = _stated(function, at)
        except ValueError as error:
            found.refused[at] = str(error)
            continue
        labels = [each for each in gap if statements[each].kind == lexer.LABEL]
        if position > block.start or not labels or labels[0] < at:
            found.ahead.setdefault(position, []).append(assumption)
        elif not _put_on_edges(function, block, assumption, labels, found):
            continue
        found.blocks.setdefault(at, []).append(block.index)
        found.registers |= assumption.registers


def _put_on_edges(
    function: Function, block: Block, assumption: Assumption, labels: list[int], found: Assumptions
) -> bool:
    """For a comment that a label follows. Returns whether anything passes it on the way into the block."""
    statements = function.program.statements
    above = {statements[each].name for each in labels if each < assumption.at}
    is_passed = block.start == 0 and block.entry != 0
    if is_passed:
        found.at_entry.append(assumption)
    for source in block.predecessors:
        if source.end == source.start:
            continue
        last, edges = function.code[source.end - 1], []
        if source.fall_through is block and source.end == block.start:
            edges.append(0 if is_fork(source) else source.successors.index(block))
        if source.taken is block and last.opcode.flow in (op.BRANCH, op.CONDITIONAL):
            edges += [int(is_fork(source))] if last.operand_text in above else []
        for edge in edges:
            found.on_edges.setdefault(source.index, {}).setdefault(edge, []).append(assumption)
            is_passed = True
    return is_passed


def _stated(function: Function, at: int) -> Assumption:
    """Raises ValueError with what is wrong."""
    claim = pragmas.claim_of(function.program.statements[at].operands)
    operands = function.decoder.operands.read(claim.register, at)
    registers = operands[0] if len(operands) == 1 and pragmas.is_register(claim.register) else 0
    if not registers or registers & ~_FOLLOWED or registers.bit_count() > 2:
        raise ValueError(f"'{claim.register}' is not an SGPR, a pair of them, m0, vcc, exec or scc")
    try:
        value = function.program.symbols.evaluate(claim.value, at)
    except ValueError as error:
        raise ValueError(f"'{claim.value}' is not a constant: {error}") from None
    if registers.bit_count() == 2 and (value or claim.relation not in ("==", "!=")):
        raise ValueError("a pair of registers takes only '== 0' or '!= 0'")
    if not -SIGN <= value <= MASK:
        raise ValueError(f"{claim.value} does not fit in 32 bits")
    is_signed = not claim.is_unsigned and value < SIGN
    return Assumption(at, registers, ranges.related(claim.relation, value & MASK, is_signed))
