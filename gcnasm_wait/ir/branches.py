"""Where the branches and calls that name their destination lead."""

from contextlib import suppress

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.listing import Listing, NeedsLayout, Refusal


class Undefined(Refusal):
    """The target is a symbol that only the linker knows."""


def direct_targets(listing: Listing) -> dict[int, int]:
    """The destination of each such instruction, by position. One that has none is left out."""
    targets: dict[int, int] = {}
    for position in listing.transfers:
        instruction = listing.code[position]
        if instruction.opcode.flow in op.DIRECT_FLOWS:
            target = listing.labels.get(instruction.operand_text)
            if target is not None:
                targets[position] = target
                continue
            with suppress(NeedsLayout, Refusal):  # It is raised again if control gets there.
                targets[position] = direct_target(listing, position)
    return targets


def direct_target(listing: Listing, position: int) -> int:
    """The destination of one. Raises NeedsLayout or a Refusal, which says why it has none."""
    symbols = listing.program.symbols
    try:
        operands = listing.code[position].operands.positional
        text = operands[-1].text if operands else ""
        found = None if symbols.is_assigned(text) else listing.label(text, position)
        if found is not None:
            return found
        label, minus, words = symbols.relative(text, listing.index(position))
    except ValueError as error:
        raise Refusal(position, "bad-operand", str(error)) from None
    if not label and not minus:
        return _counted_target(listing, position, words)
    found = None if minus or words else listing.label(label, position)
    if found is None:
        name = label.partition("@")[0].strip('"')
        is_here = minus or name[:1].isdigit() or name in listing.data_labels
        kind = Refusal if is_here or listing.label(name, position) is not None else Undefined
        raise kind(position, "unresolved-jump", f"'{text}' is not a label in this file's code")
    return found


def _counted_target(listing: Listing, position: int, words: int) -> int:
    """The destination of a branch whose operand is a signed 16-bit count of words."""
    if listing.program.layout is None:
        raise NeedsLayout(position, "this branch gives its target as a number")
    address = listing.address(position) + 4 + 4 * ((words + 0x8000 & 0xFFFF) - 0x8000)
    found = listing.position_at(position, address)
    listing.numbered[position] = listing.position_around(position, address) if found is None else found
    if found is None:
        listing.program.layout.strays[listing.index(position)] = address
        raise Refusal(position, "unresolved-jump", "this branch does not land on an instruction")
    return found
