"""A program's functions, each with its control-flow graph.

A *callable* keeps the calling convention: it drains on entry and before it returns, and its callers
rely on that. Any other called label is a *subroutine*, analysed as part of its callers. All other
code is entered with nothing pending. Symbols that branch or fall into one another form one function.
"""

from bisect import bisect_left
from typing import Final, NamedTuple

from gcnasm_wait import lexer
from gcnasm_wait.cfg.branches import Control, Refusal
from gcnasm_wait.cfg.control import Walk
from gcnasm_wait.cfg.listing import DATA, PADDING, Declarations, Listing, NeedsLayout, Piece
from gcnasm_wait.cfg.order import order_blocks
from gcnasm_wait.decode import Decoder
from gcnasm_wait.encodings import features
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.events import Assumptions
from gcnasm_wait.function import CALLED, Function
from gcnasm_wait.options import Options
from gcnasm_wait.source.program import Program

_PRELOAD_HEADER: Final = "the kernel's preload header, which must stay within its 256 bytes"
_COUNTED_BYTES: Final = "code whose size in bytes is built into an address"


class Unanalysed(NamedTuple):
    """A function that is left as it is. Each problem is a statement index, a code and a message."""

    name: str
    problems: list[tuple[int, str, str]]
    #: Whether LLVM's assembler could settle it.
    needs_layout: bool = False


class Graphs(NamedTuple):
    functions: list[Function]
    unanalysed: list[Unanalysed]
    decoder: Decoder
    #: For each branch whose operand is a number: its statement index, and that of its target.
    numbered: dict[int, int]


def build(program: Program, options: Options, decoder: Decoder | None = None) -> Graphs:
    """`decoder` may be that of an earlier version of the program, whose cache then serves."""
    declared = Declarations(program)
    if decoder is None:
        decoder = _decoder(program, declared, options)
    decoder.operands.symbols = program.symbols
    listing = Listing(program, declared, decoder)
    control = Control(listing)
    numbered = {listing.index(at): listing.index(target) for at, target in control.numbered.items()}
    graphs = Graphs([], [], decoder, numbered)
    rigid: list[tuple[int, int, str]] = []
    problems: dict[int, list[int]] = {}  # by the start of a piece
    for at in listing.problems:
        problems.setdefault(listing.piece_at(at).start, []).append(at)
    walks = _walks(control)[::-1]
    while walks:
        walk = walks.pop()  # frees it, for the next function to have its memory
        pieces = sorted(walk.pieces.values(), key=_start)
        name = walk.entries[0].name
        broken = [at for piece in pieces for at in problems.get(piece.start, [])]
        for first, last in walk.addresses.rigid:
            last = min(last, len(listing.code) - 1)
            rigid.append((listing.index(max(first, 0)), listing.index(last), _COUNTED_BYTES))
        refusal = walk.refusal
        if broken:
            graphs.unanalysed.append(
                Unanalysed(name, [(listing.index(at), *listing.problems[at]) for at in broken])
            )
        elif refusal is not None:
            code = refusal.code if isinstance(refusal, Refusal) else "machine-code"
            problem = (listing.index(refusal.position), code, str(refusal))
            graphs.unanalysed.append(Unanalysed(name, [problem], isinstance(refusal, NeedsLayout)))
        elif walk.blocks:
            graphs.functions.append(_function(name, walk, pieces, options))
    for function in graphs.functions if rigid else []:  # one function's arithmetic may span another
        first, last = function.extent()
        function.rigid += [span for span in rigid if span[0] <= last and first <= span[1]]
    return graphs


def _start(piece: Piece) -> int:
    return piece.start


def _decoder(program: Program, declared: Declarations, options: Options) -> Decoder:
    target = program.target
    # Before gfx9, flat is how global memory is reached. A split work-group has no LDS.
    no_lds = declared.descriptors > 0 and sum(declared.split_groups) == declared.descriptors
    generic_flat = (
        options.flat == "generic"
        if options.flat
        else target.among(features.GLOBAL_INSTRUCTIONS) and not no_lds
    )
    doubtful_flat = options.flat is None and not target.among(features.GLOBAL_INSTRUCTIONS)
    assumed = Assumptions(generic_flat, doubtful_flat, options.lds_dma == "wait", options.strict)
    return Decoder(target, _is_wave64(program, declared, options), assumed, program.symbols)


def _is_wave64(program: Program, declared: Declarations, options: Options) -> bool:
    if options.wave64 or not program.target.among(features.WAVE32):
        return True
    if program.target.among(features.WAVE32_ONLY) or declared.wave32:
        return False in declared.wave32
    for statement in program.statements:  # the first lane mask shows it
        if statement.kind == lexer.INSTRUCTION:
            name, operands = statement.name.lower(), statement.operands
            if name.startswith("v_dual_") or "saveexec" in name:
                return name.endswith("_b64")
            if name.startswith(("v_cmp_", "v_cndmask_")) and operands.count(",") == (
                2 if "cmp" in name else 3
            ):
                mask = operands.split(",")[0 if "cmp" in name else 3].strip().partition(" ")[0]
                return mask in ("vcc", "exec") or ":" in mask
    return True  # whose rules cover those of wave32


def _walks(control: Control) -> list[Walk]:
    """One walk for each set of pieces that control connects."""
    listing = control.listing
    declared = listing.declared
    walks: list[Walk] = []
    for piece in listing.pieces:
        # A symbol that nothing declares to be code may be a table, unless it opens its section.
        is_code = piece.name in declared.functions or piece.name in declared.kernels
        if (
            is_code
            or piece.start == piece.section
            or listing.code[piece.start].opcode is not DATA
            or any(listing.code[at].opcode.unit != op.PSEUDO for at in range(piece.start, piece.end))
        ):
            walks.append(Walk(control, [piece]))
    for walk in walks:
        walk.run()

    owners: dict[int, list[Walk]] = {}
    for walk in walks:
        group = [walk]
        for start in walk.pieces:
            group += [other for other in owners.get(start, []) if other not in group]
        for member in group:
            owners.update(dict.fromkeys(member.pieces, group))
    merged: list[Walk] = []
    for walk in walks:
        group = owners[walk.entries[0].start]
        if len(group) == 1:
            merged.append(walk)
        elif walk is group[0]:
            called = {start for member in group for start in member.subroutines}
            entries = sorted((member.entries[0] for member in group), key=_start)
            outer = [p for p in entries if p.start not in called or p.name in declared.kernels]
            merged.append(Walk(control, outer or entries))
            merged[-1].pieces.update({piece.start: piece for piece in entries})
            merged[-1].run()
    return merged


def _function(name: str, walk: Walk, pieces: list[Piece], options: Options) -> Function:
    listing, control = walk.listing, walk.control
    function = Function(name, listing.program, listing.decoder)
    function.next_free_vgpr = listing.declared.registers.get((name, ".amdhsa_next_free_vgpr"))
    function.accum_offset = listing.declared.registers.get((name, ".amdhsa_accum_offset"))
    shifts: dict[int, int] = {}
    for piece in pieces:
        shifts[piece.start] = len(function.code) - piece.start
        function.code += listing.code[piece.start : piece.end]
        function.places += listing.places[piece.start : piece.end]
        function.traits |= piece.traits
        function.is_kernel = function.is_kernel or piece.name in listing.declared.kernels
        if piece.name in listing.declared.preloading:
            _protect_header(function, listing, piece)

    leaves = False
    for position, trait in walk.crossings.items():
        instruction = listing.code[position].copy()
        instruction.traits |= trait
        if trait == op.RETURNS:
            instruction.touches |= r.RETURN | r.LATE_SCC
        function.code[position + shifts[listing.piece_at(position).start]] = instruction
        function.traits |= trait
        leaves = leaves or instruction.opcode.flow in (op.JUMP_REGISTER, op.JUMP_RELATIVE)
    # `--force-zero` makes any function open with a drain.
    callable_starts = {
        piece.start
        for piece in walk.entries
        if control.may_be_callable(piece)
        if leaves or options.force_zero or piece.start in control.called or control.opens_with_drain(piece)
    }

    for block in walk.blocks:
        if block.entry and block.start in callable_starts:
            block.entry = CALLED
        shift = shifts[pieces[0].start if len(pieces) == 1 else listing.piece_at(block.start).start]
        block.start += shift
        block.end += shift
    function.shares_code = walk.shares_code
    function.regions = order_blocks(walk.blocks)
    function.blocks = [block for region in function.regions for block in region]

    return function


def _protect_header(function: Function, listing: Listing, piece: Piece) -> None:
    """Firmware that preloads arguments enters 256 bytes in, past a header ending in a branch or padding."""
    transfers = listing.transfers
    following = transfers[bisect_left(transfers, piece.start) :][:1]
    for position in range(piece.start, min(piece.end, piece.start + 64, *[at + 1 for at in following])):
        opcode = listing.code[position].opcode
        if opcode.flow == op.BRANCH or opcode is PADDING:
            function.rigid.append(
                (listing.index(piece.start) - 1, listing.index(position) + 1, _PRELOAD_HEADER)
            )
            return
