"""How functions are entered and left: the calling convention, and what it means to run off an end.

A *callable* keeps the convention: it drains on entry and before it returns, and its callers rely on that.
All other code is entered with nothing pending.

A shader returns to its epilog by running off its end, and hand-written code may go on into the next function.
Either may be meant, so both are checked. A kernel has no epilog. Compiled code also ends like this at an
`unreachable`, where nothing is owed; but since that is a guess, what its waits had retired there stays so.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import CALL_COUNTERS, Counts, strongest
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.ir.function import AFTER, AT, Place, place_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.listing import DATA, END, PADDING, Listing, SymbolRange
from gcnasm_wait.ir.operands import Constant

READY_AT_RETURN: Final = r.RETURN | r.LATE_SCC
_RETURN: Final = Instruction(
    Opcode("end of the function", op.PSEUDO, traits=op.RETURNS), "", must_be_ready=READY_AT_RETURN
)
_NO_RETURN: Final = Instruction(Opcode("end of the function", op.PSEUDO, traits=op.ORDERS), "")
#: The number of the `s_trap` that aborts. Source: AMDGPUUsage, "Trap Handler ABI".
_ABORT: Final = 2


def may_be_callable(listing: Listing, symbol: SymbolRange) -> bool:
    return symbol.name in listing.declared.functions and symbol.name not in listing.declared.kernels


def opens_with_drain(listing: Listing, symbol: SymbolRange) -> bool:
    counts: Counts = {}
    for position in range(symbol.start, symbol.end):
        instruction = listing.code[position]
        if not instruction.traits & (op.FILLER | op.PROLOGUE):
            break
        counts = strongest(counts, instruction.counts or {})
    largest = symbol.decoder.counters.largest
    return all(counts.get(counter) == 0 for counter in CALL_COUNTERS if largest[counter])


def is_callable(listing: Listing, position: int) -> bool:
    """Whether a callable begins where a call leads. If so, it is marked as one that a caller relies on."""
    symbol = listing.range_at(position)
    if position != symbol.start or not may_be_callable(listing, symbol):
        return False
    if not symbol.is_called:
        flows = [listing.code[at].opcode.flow for at in listing.transfers_in(symbol)]
        symbol.is_called = op.JUMP_REGISTER in flows or opens_with_drain(listing, symbol)
    return symbol.is_called


def end_is_next_start(listing: Listing, symbol: SymbolRange) -> bool:
    """Whether a branch to the next function may as well be one to this function's end, and so a return.

    Source names one or the other. In a disassembly, a label at the end says that both have one address.
    """
    end = symbol.closed
    is_disassembled = listing.sizes.get(end, "").isdigit() and listing.program.layout is not None
    return is_disassembled and bool(listing.labels_in(end, end + 1))


def _is_compiled(listing: Listing, end: int) -> bool:
    """Whether the size is given as compilers give it, or comes from a code object."""
    size = listing.sizes.get(end, "")
    return size.startswith(".Lfunc_end") or (size.isdigit() and listing.program.layout is not None)


def _last(listing: Listing, symbol: SymbolRange) -> Instruction:
    at = symbol.closed - 1
    while (
        at > symbol.start and listing.code[at].traits & op.FILLER and not listing.code[at].traits & op.RETURNS
    ):
        at -= 1
    return listing.code[max(at, symbol.start)]


def _aborts(instruction: Instruction) -> bool:
    if instruction.opcode.name != "s_trap":
        return False
    return any(
        isinstance(each, Constant) and each.value == _ABORT for each in instruction.operands.positional
    )


def _is_aligned_for_launch(listing: Listing, end: int, after: int) -> bool:
    """Compilers begin each kernel and shader at a multiple of 256 bytes."""
    if listing.program.layout is not None:
        return listing.address(after) % 256 == 0
    between = listing.program.statements[listing.index(end) : listing.index(after)]
    return any(each.name == ".p2align" and each.operands == "8" for each in between)


def falls_past(listing: Listing, symbol: SymbolRange) -> bool:
    """Whether control that reaches the symbol's `.size` goes on to what follows."""
    end = symbol.closed
    if end not in listing.sizes:
        return False
    after = end + 1
    while listing.code[after].opcode is PADDING:
        after += 1
    last = _last(listing, symbol)
    if listing.code[after].opcode is END or last.traits & op.RETURNS or _aborts(last):
        return False
    if not _is_compiled(listing, end):
        return True
    following = listing.range_at(after)
    return not (
        last.opcode.flow in op.CALL_FLOWS
        or listing.code[after].opcode is DATA
        or following.name in listing.declared.kernels
        or _is_aligned_for_launch(listing, end, after)
        or (may_be_callable(listing, following) and opens_with_drain(listing, following))
        or listing.declared.has_llvm_comments(symbol.owner)
    )


def ending(listing: Listing, symbol: SymbolRange, keeps_convention: bool, jumped: bool) -> Instruction:
    """What stands for the symbol's `END`. `jumped` says that an unconditional jump leads there."""
    last = _last(listing, symbol)
    if symbol.owner in listing.declared.kernels or (
        keeps_convention and _is_compiled(listing, symbol.closed)
    ):
        return _NO_RETURN
    if jumped:  # LLVM jumps for every return to an epilog that is not last.
        return _RETURN
    if last.opcode.flow in op.CALL_FLOWS and (keeps_convention or _is_compiled(listing, symbol.closed)):
        return _NO_RETURN
    # LLVM marks any other return, but a tool may have dropped the mark. So look for further signs.
    exits = any(listing.code[at].opcode.name == "s_endpgm" for at in listing.transfers_in(symbol))
    stores = last.event is not None and not last.loads
    if (exits or stores) and listing.declared.has_llvm_comments(symbol.owner):
        return _NO_RETURN
    if exits and stores and _is_compiled(listing, symbol.closed):
        return _NO_RETURN
    return _NO_RETURN if _aborts(last) else _RETURN


def place_of_end(listing: Listing, symbol: SymbolRange) -> Place:
    """After the last line that control passes, and so ahead of a label that only measures the function."""
    end, statements = symbol.closed, listing.program.statements
    if end in listing.numbered.values():
        return place_of(listing.index(end), AT)
    last = listing.index(max(end - 1, symbol.start))
    for index in listing.labels_in(end, end + 1):
        name = statements[index].name
        if name != symbol.measure or any(
            name in listing.code[at].operand_text for at in range(symbol.start, end)
        ):
            last = index
    layout = listing.program.layout
    is_plain = statements[last].frame.call is None and (layout is None or last not in layout.encoded)
    return place_of(last, AFTER) if is_plain or end not in listing.sizes else place_of(listing.index(end), AT)
