"""What can be read off a listing without following control: direct branches, leaders and callables."""

from bisect import bisect_left, bisect_right

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import CALL_COUNTERS, Counts, strongest
from gcnasm_wait.ir import operand_registers as syntax
from gcnasm_wait.ir.listing import Listing, NeedsLayout, Refusal, SymbolRange


class Undefined(Refusal):
    """The target is a symbol that only the linker knows."""


class Control:
    """What holds for the whole listing: where blocks begin, and where direct branches lead."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.targets: dict[int, int] = {}
        #: For each branch by number: the instruction at which, or else nearest to which, it lands.
        self.numbered: dict[int, int] = {}
        #: The pieces that some call relies on to drain.
        self.called: set[int] = set()
        leaders = {len(listing.code), *[piece.start for piece in listing.pieces]}
        for position in listing.transfers:
            leaders.add(position + 1)
            instruction = listing.code[position]
            if instruction.opcode.unit == op.PSEUDO:
                leaders.add(position)
            elif op.BRANCH <= instruction.opcode.flow <= op.CALL:
                target = listing.labels.get(instruction.operand_text)
                if target is None:
                    try:
                        target = self.direct_target(position)
                    except (NeedsLayout, Refusal):
                        continue  # raised again if control gets there
                self.targets[position] = target
                leaders.add(target)
        self.leaders = sorted(leaders)
        self._near = 0

    def leaders_up_to(self, position: int) -> int:
        """How many leaders are at or before a position. The answer is usually near the last one."""
        leaders = self.leaders
        for count in range(max(self._near - 4, 1), min(self._near + 5, len(leaders))):
            if leaders[count - 1] <= position < leaders[count]:
                self._near = count
                return count
        self._near = bisect_right(leaders, position)
        return self._near

    def direct_target(self, position: int) -> int:
        listing = self.listing
        instruction = listing.code[position]
        try:
            text = ["", *syntax.split(instruction.operand_text)][-1]
            found = None if listing.program.symbols.is_assigned(text) else listing.label(text, position)
            if found is not None:
                return found
            label, minus, words = listing.program.symbols.relative(text, listing.index(position))
        except ValueError as error:
            raise Refusal(position, "bad-operand", str(error)) from None
        if label or minus:
            found = None if minus or words else listing.label(label, position)
            if found is None:
                name = label.partition("@")[0].strip('"')
                is_here = minus or name[:1].isdigit() or name in listing.data_labels
                kind = Refusal if is_here or listing.label(name, position) is not None else Undefined
                raise kind(position, "unresolved-jump", f"'{text}' is not a label in this file's code")
            return found
        if listing.program.layout is None:
            raise NeedsLayout(position, "this branch gives its target as a number")
        address = listing.address(position) + 4 + 4 * ((words + 0x8000 & 0xFFFF) - 0x8000)
        found = listing.position_at(position, address)
        self.numbered[position] = listing.position_around(position, address) if found is None else found
        if found is None:
            listing.program.layout.strays[listing.index(position)] = address
            raise Refusal(position, "unresolved-jump", "this branch does not land on an instruction")
        return found

    def transfers_in(self, piece: SymbolRange) -> list[int]:
        transfers = self.listing.transfers
        return transfers[bisect_left(transfers, piece.start) : bisect_left(transfers, piece.end)]

    def may_be_callable(self, piece: SymbolRange) -> bool:
        declared = self.listing.declared
        return piece.name in declared.functions and piece.name not in declared.kernels

    def opens_with_drain(self, piece: SymbolRange) -> bool:
        counts: Counts = {}
        for position in range(piece.start, piece.end):
            instruction = self.listing.code[position]
            if not instruction.traits & (op.FILLER | op.PROLOGUE):
                break
            counts = strongest(counts, instruction.counts or {})
        largest = self.listing.decoder.counters.largest
        return all(counts.get(counter) == 0 for counter in CALL_COUNTERS if largest[counter])

    def is_callable(self, position: int) -> bool:
        """Whether a function that keeps the calling convention begins there."""
        listing = self.listing
        piece = listing.piece_at(position)
        if position != piece.start or not self.may_be_callable(piece):
            return False
        if piece.start not in self.called:
            leaves = any(listing.code[at].opcode.flow == op.JUMP_REGISTER for at in self.transfers_in(piece))
            if not leaves and not self.opens_with_drain(piece):
                return False
            self.called.add(piece.start)
        return True
