"""From the part of a listing that control reaches to a `Function` with code and positions of its own."""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir import convention
from gcnasm_wait.ir.function import CALLED, Block, Function
from gcnasm_wait.ir.listing import END, PADDING, Listing, Refusal, SymbolRange
from gcnasm_wait.options import Options

_PRELOAD_HEADER: Final = "the kernel's preload header, which must stay within its 256 bytes"
_PRELOAD_HEADER_WORDS: Final = 64


class Reach:
    """What control reaches from some entries. Its positions are those of the listing."""

    def __init__(self, entries: list[SymbolRange]) -> None:
        self.entries = entries
        #: The ranges that it touches, by their starts.
        self.ranges = {symbol.start: symbol for symbol in entries}
        self.blocks: list[Block] = []
        self.shares_code = False
        #: The positions that are called as subroutines.
        self.subroutines: set[int] = set()
        #: `op.RETURNS` or `op.CALLS`, for the jumps and calls that cross the calling convention.
        self.abi_transfers: dict[int, int] = {}
        #: The ends of functions that control runs off, each with the unconditional jumps to it.
        self.ends: dict[int, set[int]] = {}
        #: What could not be followed, if anything.
        self.refusal: Refusal | None = None
        #: The pairs of positions between which its addresses count bytes.
        self.pinned: tuple[tuple[int, int], ...] = ()

    def in_order(self) -> list[SymbolRange]:
        return self.entries if len(self.ranges) == 1 else [self.ranges[at] for at in sorted(self.ranges)]


def extract(listing: Listing, reach: Reach, options: Options) -> Function:
    """The function, with its blocks not yet ordered. It takes them over from `reach`."""
    declared, ranges, name = listing.declared, reach.in_order(), reach.entries[0].name
    stated = [symbol for symbol in reach.entries if symbol.name in declared.wave64] or ranges
    decoder = next((symbol.decoder for symbol in stated if symbol.decoder.wave64), stated[0].decoder)
    function = Function(name, listing.program, decoder)
    function.kernel = declared.kernels.get(name)
    shifts: dict[int, int] = {}
    for symbol in ranges:
        shifts[symbol.start] = len(function.code) - symbol.start
        end = symbol.end
        while end > symbol.start and listing.code[end - 1].opcode is END and end - 1 not in reach.ends:
            end -= 1
        function.code += listing.code[symbol.start : end]
        function.places += listing.places[symbol.start : end]
        function.traits |= symbol.traits
        kernel = declared.kernels.get(symbol.name)
        function.kernel = function.kernel or kernel
        if kernel is not None and kernel.setting("user_sgpr_kernarg_preload_length"):
            _protect_header(function, listing, symbol)
        if options.wave64 is not None and declared.wave64.get(symbol.name) == (not symbol.decoder.wave64):
            function.contradicted = declared.wave_directives.get(symbol.name, function.contradicted)

    for position, trait in reach.abi_transfers.items():
        _add_trait(function, position + shifts[listing.range_at(position).start], trait)
    callables = _callables(listing, reach)
    for position, jumps in reach.ends.items():
        symbol = listing.range_at(position)
        at = position + shifts[symbol.start]
        is_callable = any(each.name == symbol.owner for each in callables)
        function.code[at] = convention.ending(listing, symbol, is_callable, bool(jumps))
        function.places[at] = convention.place_of_end(listing, symbol)
        function.traits |= function.code[at].traits
        for jump in jumps:  # LLVM puts the epilog's waits ahead of the jump, and there they stay.
            _add_trait(function, jump + shifts[listing.range_at(jump).start], op.ORDERS)
    if options.force_zero:  # It makes any function open with a drain.
        callables = [symbol for symbol in reach.entries if convention.may_be_callable(listing, symbol)]

    called = {symbol.start for symbol in callables}
    for block in reach.blocks:
        if block.entry and block.start in called:
            block.entry = CALLED
        shift = shifts[ranges[0].start if len(ranges) == 1 else listing.range_at(block.start).start]
        block.start += shift
        block.end += shift
    function.blocks, function.shares_code = reach.blocks, reach.shares_code
    return function


def _add_trait(function: Function, position: int, trait: int) -> None:
    old = function.code[position]
    must_be_ready = old.must_be_ready | (convention.READY_AT_RETURN if trait == op.RETURNS else 0)
    function.code[position] = old.replace(traits=old.traits | trait, must_be_ready=must_be_ready)
    function.traits |= trait


def _callables(listing: Listing, reach: Reach) -> list[SymbolRange]:
    """The entries that keep the calling convention."""
    returns = op.RETURNS in reach.abi_transfers.values()
    jumps_out = any(listing.code[at].opcode.flow not in op.CALL_FLOWS for at in reach.abi_transfers)
    return [
        symbol
        for symbol in reach.entries
        if convention.may_be_callable(listing, symbol)
        if returns
        or symbol.is_called
        or convention.opens_with_drain(listing, symbol)
        or (jumps_out and not listing.declared.is_shader(symbol.name))
    ]


def _protect_header(function: Function, listing: Listing, symbol: SymbolRange) -> None:
    """Firmware that preloads arguments enters 256 bytes in, past a header ending in a branch or padding."""
    for position in range(symbol.start, min(symbol.end, symbol.start + _PRELOAD_HEADER_WORDS)):
        opcode = listing.code[position].opcode
        if opcode.flow == op.BRANCH or opcode is PADDING:
            first, last = listing.index(symbol.start) - 1, listing.index(position) + 1
            function.fixed_size_ranges.append((first, last, _PRELOAD_HEADER))
        if opcode.flow != op.NEXT or opcode is PADDING:
            return
