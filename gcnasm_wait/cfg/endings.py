"""What it means to run off the end of a function.

A shader returns to its epilog that way, and hand-written code may go on into the next function. Either may
be meant, so both are checked. A kernel has no epilog. Compiled code also ends like this at an `unreachable`,
where nothing is owed; but since that is a guess, what its waits had retired there stays retired.
"""

from typing import Final

from gcnasm_wait.cfg.branches import Control
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.ir.function import AFTER, AT
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.listing import DATA, END, PADDING, Listing, SymbolRange

_RETURN: Final = Instruction(Opcode("end of the function", op.PSEUDO, traits=op.RETURNS), "")
_RETURN.must_be_ready = r.RETURN | r.LATE_SCC
_NO_RETURN: Final = Instruction(Opcode("end of the function", op.PSEUDO, traits=op.ORDERS), "")
#: The number of the `s_trap` that aborts. Source: AMDGPUUsage, "Trap Handler ABI".
_ABORT: Final = "s_trap 2"


def _is_compiled(listing: Listing, end: int) -> bool:
    """Whether the size is given as compilers give it, or comes from a code object."""
    size = listing.sizes.get(end, "")
    return size.startswith(".Lfunc_end") or (size.isdigit() and listing.program.layout is not None)


def _last(listing: Listing, piece: SymbolRange) -> Instruction:
    at = piece.closed - 1
    while (
        at > piece.start and listing.code[at].traits & op.FILLER and not listing.code[at].traits & op.RETURNS
    ):
        at -= 1
    return listing.code[max(at, piece.start)]


def _calls(instruction: Instruction) -> bool:
    return instruction.opcode.flow in (op.CALL, op.CALL_REGISTER)


def _has_returned(instruction: Instruction) -> bool:
    return bool(instruction.traits & op.RETURNS) or instruction.text == _ABORT


def _is_aligned_for_launch(listing: Listing, end: int, after: int) -> bool:
    """Compilers begin each kernel and shader at a multiple of 256 bytes."""
    if listing.program.layout is not None:
        return listing.address(after) % 256 == 0
    between = listing.program.statements[listing.index(end) : listing.index(after)]
    return any(each.name == ".p2align" and each.operands == "8" for each in between)


def falls_past(control: Control, piece: SymbolRange) -> bool:
    """Whether control that reaches the piece's `.size` goes on to what follows."""
    listing, end = control.listing, piece.closed
    if end not in listing.sizes:
        return False
    after = end + 1
    while listing.code[after].opcode is PADDING:
        after += 1
    last = _last(listing, piece)
    if listing.code[after].opcode is END or _has_returned(last):
        return False
    if not _is_compiled(listing, end):
        return True
    following = listing.piece_at(after)
    return not (
        _calls(last)
        or listing.code[after].opcode is DATA
        or following.name in listing.declared.kernels
        or _is_aligned_for_launch(listing, end, after)
        or (control.may_be_callable(following) and control.opens_with_drain(following))
        or listing.declared.has_llvm_comments(piece.owner)
    )


def ending(control: Control, piece: SymbolRange, is_callable: bool, jumped: bool) -> Instruction:
    """What stands for the piece's `END`. `jumped` says that an unconditional jump leads there."""
    listing = control.listing
    last = _last(listing, piece)
    if piece.owner in listing.declared.kernels or (is_callable and _is_compiled(listing, piece.closed)):
        return _NO_RETURN
    if jumped:  # as LLVM does for every return to an epilog that is not last
        return _RETURN
    if _calls(last) and (is_callable or _is_compiled(listing, piece.closed)):
        return _NO_RETURN
    # LLVM marks any other return, but a tool may have dropped the mark. So look for further signs.
    exits = any(listing.code[at].opcode.name == "s_endpgm" for at in control.transfers_in(piece))
    stores = last.event is not None and not last.loads
    if (exits or stores) and listing.declared.has_llvm_comments(piece.owner):
        return _NO_RETURN
    if exits and stores and _is_compiled(listing, piece.closed):
        return _NO_RETURN
    return _NO_RETURN if last.text == _ABORT else _RETURN


def place_of_end(control: Control, piece: SymbolRange) -> int:
    """After the last line that control passes, and so ahead of a label that only measures the function."""
    listing = control.listing
    end, statements = piece.closed, listing.program.statements
    if end in control.numbered.values():
        return listing.index(end) * 4 + AT
    last = listing.index(max(end - 1, piece.start))
    for index in listing.labels_in(end, end + 1):
        name = statements[index].name
        if name != piece.measure or any(
            name in listing.code[at].operand_text for at in range(piece.start, end)
        ):
            last = index
    layout = listing.program.layout
    is_plain = statements[last].frame.call is None and (layout is None or last not in layout.encoded)
    return last * 4 + AFTER if is_plain or end not in listing.sizes else listing.index(end) * 4 + AT
