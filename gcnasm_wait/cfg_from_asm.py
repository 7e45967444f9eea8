"""A program's functions, each with its control-flow graph.

A *callable* keeps the calling convention: it drains on entry and before it returns, and its callers
rely on that. Any other called label is a *subroutine*, analysed as part of its callers. All other
code is entered with nothing pending. Symbols that branch or fall into one another form one function.
"""

from typing import Final, NamedTuple

from gcnasm_wait.cfg.branches import Control
from gcnasm_wait.cfg.control import Walk
from gcnasm_wait.cfg.endings import ending, place_of_end
from gcnasm_wait.encodings import features
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.events import Assumptions
from gcnasm_wait.flow.order import order_blocks
from gcnasm_wait.ir.declarations import Declarations
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import CALLED, Function
from gcnasm_wait.ir.listing import DATA, END, PADDING, Listing, NeedsLayout, Refusal, SymbolRange
from gcnasm_wait.ir.wave_size import Decoders
from gcnasm_wait.options import Options
from gcnasm_wait.source.program import Program
from gcnasm_wait.values import pins

_PRELOAD_HEADER: Final = "the kernel's preload header, which must stay within its 256 bytes"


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
    decoders = Decoders(program, declared, options.wave64)
    if decoder is None:
        decoder = _decoder(program, declared, options, decoders.first_is_wave64)
    decoder.operands.symbols = program.symbols
    listing = Listing(program, declared, decoder, decoders)
    control = Control(listing)
    numbered = {listing.index(at): listing.index(target) for at, target in control.numbered.items()}
    graphs = Graphs([], [], decoder, numbered)
    pinned: set[pins.Pin] = set()
    problems: dict[int, list[int]] = {}  # by the start of a piece
    for at in listing.problems:
        problems.setdefault(listing.piece_at(at).start, []).append(at)
    walks = _walks(control)[::-1]
    while walks:
        walk = walks.pop()  # frees it, for the next function to have its memory
        pieces = sorted(walk.pieces.values(), key=_start)
        name = walk.entries[0].name
        broken = [at for piece in pieces for at in problems.get(piece.start, [])]
        pinned |= walk.addresses.fixed_size_ranges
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
    pins.hold(graphs.functions, pins.rigid_spans(listing, pinned))
    return graphs


def _start(piece: SymbolRange) -> int:
    return piece.start


def _decoder(program: Program, declared: Declarations, options: Options, wave64: bool) -> Decoder:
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
    return Decoder(target, wave64, assumed, program.symbols)


def _is_code(control: Control, piece: SymbolRange) -> bool:
    """A symbol that nothing declares to be code may be a table, unless it opens its section."""
    listing = control.listing
    declared, code, layout = listing.declared, listing.code, listing.program.layout
    if piece.name in declared.functions or piece.name in declared.kernels or piece.start == piece.section:
        return True
    encoded = set() if layout is None else layout.encoded
    if code[piece.start].opcode is not DATA and listing.index(piece.start) not in encoded:
        return True
    real = (at for at in range(piece.start, piece.end) if code[at].opcode.unit != op.PSEUDO)
    if any(listing.index(at) not in encoded for at in real):
        return True
    if piece.name in declared.objects:
        return False
    # Words are code if they hold a jump or an `s_endpgm`, or may run on into what follows.
    opcodes = [code[at].opcode for at in control.transfers_in(piece)]
    return layout is None or DATA not in opcodes or any(each.unit != op.PSEUDO for each in opcodes)


def _walks(control: Control) -> list[Walk]:
    """One walk for each set of pieces that control connects.

    Each piece is first walked alone, which shows its neighbours. An address that one piece hands to
    another may show more, so the sets are walked until they stop growing.
    """
    listing = control.listing
    entries = [piece for piece in listing.pieces if _is_code(control, piece)]
    groups = {piece.start: [piece] for piece in listing.pieces}
    called: set[int] = set()
    #: By the start of its first entry: each walk, and how many pieces its set had.
    done: dict[int, tuple[Walk, int]] = {}
    fresh = [(Walk(control, [piece], True), [piece]) for piece in entries]
    while fresh:
        for walk, members in fresh:
            done[members[0].start] = walk, len(groups[members[0].start])
        for walk, members in fresh:
            walk.run()
            walk.pieces.update({piece.start: piece for piece in members})
            called |= walk.subroutines
        for walk, members in fresh:
            for start in walk.pieces:
                _unite(groups, members[0].start, start)
        together: dict[int, list[SymbolRange]] = {}
        for piece in entries:
            together.setdefault(groups[piece.start][0].start, []).append(piece)
        fresh = []
        for members in together.values():
            walk, size = done[members[0].start]
            outer = [p for p in members if p.start not in called or p.name in listing.declared.kernels]
            if size < len(groups[members[0].start]) or 0 < len(outer) < len(walk.entries):
                fresh.append((Walk(control, outer or members), members))
        if not fresh:
            return [done[members[0].start][0] for members in together.values()]
    return []


def _unite(groups: dict[int, list[SymbolRange]], first: int, second: int) -> None:
    smaller, larger = sorted([groups[first], groups[second]], key=len)
    if smaller is not larger:
        larger += smaller
        groups.update({piece.start: larger for piece in smaller})


def _function(name: str, walk: Walk, pieces: list[SymbolRange], options: Options) -> Function:
    listing, control = walk.listing, walk.control
    declared = listing.declared
    sizes = [piece.decoder for piece in walk.entries if piece.name in declared.wave64]
    sizes = sizes or [piece.decoder for piece in pieces]
    function = Function(name, listing.program, next((each for each in sizes if each.wave64), sizes[0]))
    function.next_free_vgpr = declared.registers.get((name, ".amdhsa_next_free_vgpr"))
    function.accum_offset = declared.registers.get((name, ".amdhsa_accum_offset"))
    shifts: dict[int, int] = {}
    for piece in pieces:
        shifts[piece.start] = len(function.code) - piece.start
        end = piece.end
        while end > piece.start and listing.code[end - 1].opcode is END and end - 1 not in walk.ends:
            end -= 1
        function.code += listing.code[piece.start : end]
        function.places += listing.places[piece.start : end]
        function.traits |= piece.traits
        function.is_kernel = function.is_kernel or piece.name in declared.kernels
        if piece.name in declared.preloading:
            _protect_header(function, control, piece)
        if options.wave64 is not None and declared.wave64.get(piece.name) == (not piece.decoder.wave64):
            function.contradicted = declared.wave_directives.get(piece.name, function.contradicted)

    leaves = returns = False
    for position, trait in walk.abi_transfers.items():
        instruction = listing.code[position].copy()
        instruction.traits |= trait
        if trait == op.RETURNS:
            instruction.must_be_ready |= r.RETURN | r.LATE_SCC
        function.code[position + shifts[listing.piece_at(position).start]] = instruction
        function.traits |= trait
        leaves = leaves or instruction.opcode.flow in (op.JUMP_REGISTER, op.JUMP_RELATIVE)
        returns = returns or trait == op.RETURNS
    callables = {
        piece.start: piece.name
        for piece in walk.entries
        if control.may_be_callable(piece)
        if returns
        or piece.start in control.called
        or control.opens_with_drain(piece)
        or (leaves and not declared.is_shader(piece.name))
    }
    names = set(callables.values())
    for position, jumps in walk.ends.items():
        piece = listing.piece_at(position)
        at = position + shifts[piece.start]
        function.code[at] = ending(control, piece, piece.owner in names, bool(jumps))
        function.places[at] = place_of_end(control, piece)
        function.traits |= function.code[at].traits | (op.ORDERS if jumps else 0)
        for jump in jumps:  # LLVM puts the epilog's waits ahead of the jump, and there they stay
            at = jump + shifts[listing.piece_at(jump).start]
            function.code[at] = function.code[at].copy()
            function.code[at].traits |= op.ORDERS
    if options.force_zero:  # which makes any function open with a drain
        callables = {piece.start: piece.name for piece in walk.entries if control.may_be_callable(piece)}

    for block in walk.blocks:
        if block.entry and block.start in callables:
            block.entry = CALLED
        shift = shifts[pieces[0].start if len(pieces) == 1 else listing.piece_at(block.start).start]
        block.start += shift
        block.end += shift
    function.shares_code = walk.shares_code
    function.set_regions(order_blocks(walk.blocks))
    return function


def _protect_header(function: Function, control: Control, piece: SymbolRange) -> None:
    """Firmware that preloads arguments enters 256 bytes in, past a header ending in a branch or padding."""
    listing, following = control.listing, control.transfers_in(piece)[:1]
    for position in range(piece.start, min(piece.end, piece.start + 64, *[at + 1 for at in following])):
        opcode = listing.code[position].opcode
        if opcode.flow == op.BRANCH or opcode is PADDING:
            function.fixed_size_ranges.append(
                (listing.index(piece.start) - 1, listing.index(position) + 1, _PRELOAD_HEADER)
            )
            return
