"""Code addresses and distances between labels, and the code whose size they take for granted.

A value is `plus - minus + offset`, where the first two are positions in the listing. Only the low half of
an address is followed. An edit changes such a number, so all that a branch may learn of it is what the
order of the text shows: `far - here` is positive if `far` is further down.

An address that labels give follows an edit by itself. One that counts bytes pins the code that it
spans, and one that goes where it cannot be followed, as into a VGPR, pins its whole section.
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.listing import DATA, Listing
from gcnasm_wait.ir.operands import Constant, Reference, Register
from gcnasm_wait.lexer import LABEL
from gcnasm_wait.values import pins, ranges
from gcnasm_wait.values.ranges import ANY, MASK, Range, signed

NOWHERE: Final = -1
#: As `plus`: a symbol that is not in this file's code.
ELSEWHERE: Final = -2
#: As `plus`: a place in this file's code, but which one is not known.
SOMEWHERE: Final = -3
#: As `plus`: an entry of a table that lies among the code. An index is taken to stay within its table.
IN_TABLE: Final = -4

_RELATIVE: Final = ("", "rel32@lo", "rel32", "rel64")
#: No section is taken to be longer, in bytes.
_LONGEST_SECTION: Final = 1 << 30


class Value(NamedTuple):
    plus: int
    minus: int
    offset: int

    def is_number(self) -> bool:
        return self.plus == NOWHERE and self.minus < 0

    def is_in_code(self) -> bool:
        """Whether it is an address in this file's code."""
        return self.minus < 0 and (self.plus >= 0 or self.plus <= SOMEWHERE)

    def is_position(self) -> bool:
        """Whether it is the address of the instruction at `plus`."""
        return self.plus >= 0 and self.minus < 0 and self.offset == 0


#: A range stands for a value that is not known.
Option = Value | Range
LOST: Final = Value(SOMEWHERE, NOWHERE, 0)
_OUTSIDE: Final = Value(ELSEWHERE, NOWHERE, 0)
_ENTRY: Final = Value(IN_TABLE, NOWHERE, 0)


def number(value: int) -> Value:
    return Value(NOWHERE, NOWHERE, signed(value & MASK, 32))


def address(position: int) -> Value:
    return Value(position, NOWHERE, 0)


class Labels:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.pinned: set[pins.Pin] = set()
        #: The positions between which a count of bytes has led.
        self.displacements: set[tuple[int, int]] = set()
        #: By the start of a symbol: what `pins.relocated` says of it.
        self._pairs: dict[int, dict[int, int]] = {}

    def pc_after(self, getpc: int) -> Value:
        return self.lose(getpc) if pins.has_padding(self.listing, getpc, getpc + 1) else address(getpc + 1)

    def named(self, position: int, operand: Reference) -> Option:
        """The value of an operand that names labels."""
        listing, symbols = self.listing, self.listing.program.symbols
        minus, offset = operand.minus, operand.offset
        name, _, relocation = operand.plus.partition("@")
        if relocation and symbols.is_assigned(name):
            try:
                name, other, more = symbols.relative(f'"{name}"', listing.index(position))
            except ValueError:
                return ANY
            if other:
                return ANY
            offset += more
        to = listing.label(name, position) if relocation.lower() in _RELATIVE else None
        if minus:
            origin = listing.label(minus, position)
        elif relocation.lower().startswith("abs"):
            return _OUTSIDE
        else:  # A lone label in a literal is counted from the literal, which follows the opcode's word.
            origin, offset = position, offset - 4
        if minus in ("", ".") and self.is_pc(address(position)) and self.getpc_of(position) < 0:
            # It moves with this instruction, whereas a label above stays with the getpc.
            self.pinned.add((position - 1, position))
        if origin is None:
            return ANY
        return Value(ELSEWHERE, origin, 0) if to is None else Value(to, origin, offset)

    def range_of(self, value: Option) -> Range:
        """The numbers that it may be, whatever waits and nops come or go."""
        if not isinstance(value, Value):
            return value
        if value.is_number():
            return ranges.exactly(value.offset & MASK)
        listing, low, high = self.listing, min(value.plus, value.minus), max(value.plus, value.minus)
        if low < 0 or listing.range_at(low).section != listing.range_at(high).section:
            return ANY
        for position in range(low, high):
            opcode = listing.code[position].opcode
            if opcode.unit != op.PSEUDO and (opcode.flow != op.NEXT or listing.code[position].writes):
                least = 4 if value.plus > value.minus else -_LONGEST_SECTION
                return ranges.shifted(ranges.between(least, least + _LONGEST_SECTION - 4), value.offset)
        return ANY

    def absolute(self, value: Option) -> Option:
        values = self.range_of(value)
        if ranges.most(values) < ranges.SIGN:
            return value
        return self.sum(number(0), value, -1) if ranges.least(values) >= ranges.SIGN else ANY

    def sum(self, first: Option, second: Option, sign: int) -> Option:
        """`first + sign * second`."""
        for value, other in (first, second), (second, first):
            if isinstance(value, Value) and value.plus == ELSEWHERE:
                if isinstance(other, Value) and other.plus >= 0 and other.minus < 0:
                    if value.minus < 0 or sign < 0:
                        self.lose(self._origin(other))
                    elif value.minus != other.plus:
                        self._pin(value.minus, other.plus)
                elif isinstance(other, Value) and other.plus == NOWHERE:
                    return value
                return _OUTSIDE
        if not isinstance(first, Value) or not isinstance(second, Value):
            return self._somewhere_from(first, second)
        if min(first.plus, second.plus) <= SOMEWHERE:
            return self._somewhere_from(first, second)
        added = [at for at in (first.plus, second.plus if sign > 0 else second.minus) if at >= 0]
        taken = [at for at in (first.minus, second.minus if sign > 0 else second.plus) if at >= 0]
        for anchor in list(added):
            if anchor in taken and len(added) + len(taken) > 2:
                added.remove(anchor)
                taken.remove(anchor)
        offset = signed(first.offset + sign * second.offset & MASK, 32)
        if len(added) == 2 and len(taken) == 1:  # It is measured from a label that is not at the getpc.
            base, far = sorted(added, key=lambda anchor: abs(anchor - taken[0]))
            offset += self._address(base) - self._address(taken[0])
            self._pin(base, taken[0])
            added, taken = [far], []
        if len(added) > 1 or len(taken) > len(added):
            lost = self.lose(max(added + taken))
            return lost if len(added) > len(taken) else ANY
        if taken:
            return Value(added[0], taken[0], offset)
        return self._displaced(added[0], offset) if added else number(offset)

    def _somewhere_from(self, first: Option, second: Option) -> Option:
        """A sum of which some part is not known."""
        result: Option = ANY
        for value in first, second:
            if isinstance(value, Value) and value.is_in_code():
                if value.plus == IN_TABLE or (value.plus >= 0 and self._is_table(value.plus)):
                    result = LOST if result == LOST else _ENTRY
                else:
                    result = LOST if value.plus < 0 else self.lose(self._origin(value))
        return result

    def getpc_of(self, position: int) -> int:
        """The getpc from which an instruction's relocation counts, if an edit mends its addend; or -1."""
        symbol = self.listing.range_at(position)
        pairs = self._pairs.get(symbol.start)
        if pairs is None:
            pairs = self._pairs[symbol.start] = pins.relocated(self.listing.code, symbol.start, symbol.end)
        return pairs.get(position, -1)

    def relocated(self, position: int, getpc: int, base: Option, literal: Option) -> Option:
        """A sum whose addend an edit mends. What exceeds the literal's distance leads past the symbol."""
        if base != address(getpc + 1) or not isinstance(literal, Value):
            self.lose(getpc)
            return self.sum(base, literal, 1)
        if literal.plus < 0:
            return _OUTSIDE
        between = [pins.size_at(self.listing, at) for at in range(getpc + 1, position)]
        distance = sum([least for least, _ in between])
        if distance != sum([most for _, most in between]) or pins.has_padding(self.listing, getpc, position):
            if self.listing.program.layout is None and self._is_table(literal.plus):
                self.pinned.add(pins.spanning(self.listing, literal.plus, literal.offset - distance))
                return _ENTRY
            distance = self._address(position) - self._address(getpc) - 4
        return self._displaced(literal.plus, literal.offset - distance)

    def _displaced(self, anchor: int, offset: int) -> Option:
        listing = self.listing
        if not offset:
            return address(anchor)
        if listing.program.layout is not None or not self._is_table(anchor):
            place = self._address(anchor) + offset
            if self._is_ahead_of_padding(anchor):
                return self.lose(anchor)
            found = listing.position_at(anchor, place)
            if found is not None:
                self._pin(anchor, found)
                self.displacements.add((anchor, found))
                return address(found)
            symbol = listing.range_at(anchor)
            last_size = max(pins.size_at(listing, symbol.end - 1)[0], 1)
            if not listing.address(symbol.start) <= place < listing.address(symbol.end - 1) + last_size:
                self.lose(anchor)
                return ANY
        # Further arithmetic may yet bring it onto an instruction.
        self.pinned.add(pins.spanning(listing, anchor, offset + (offset > 0)))
        return Value(anchor, NOWHERE, offset)

    def note_load(self, position: int, base: Value) -> None:
        """Pin what a scalar load from this address relies on."""
        if not base.is_in_code() or base.plus == IN_TABLE:
            return
        instruction = self.listing.code[position]
        operand, offset = instruction.operands.positional[2], instruction.modifier_value("offset")
        if offset is None:
            offset = operand.value if isinstance(operand, Constant) else 0 if operand.text == "null" else None
        if isinstance(offset, int) and not isinstance(operand, Register) and base.plus >= 0:
            first = base.offset + number(offset).offset
            for reach in first, first + 4 * instruction.loads.bit_count():
                self.pinned.add(pins.spanning(self.listing, base.plus, reach))
        elif base.plus < 0 or not self._is_table(base.plus):
            self.lose(position if base.plus < 0 else self._origin(base))

    def note_escape(self, position: int, value: Value) -> None:
        """Pin what an instruction that is not followed may count bytes in."""
        if value.plus == SOMEWHERE:
            self.lose(position)
        elif value.plus >= 0 and value.minus < 0 and self._is_fragile(value, self.listing.code[position]):
            self.lose(self._origin(value))

    def _is_fragile(self, value: Value, user: Instruction) -> bool:
        """Whether bytes may be counted from it out of sight. A function or a spilt link is only jumped to."""
        if self.is_pc(value):
            return True
        if self._is_table(value.plus) or (value.offset == 0 and self.is_function(value.plus)):
            return False
        flow = self.listing.code[value.plus - 1].opcode.flow if value.plus else op.NEXT
        return not (flow in op.CALL_FLOWS and user.opcode.name.startswith("v_writelane"))

    def lose(self, position: int) -> Value:
        """An address in this position's section may now point anywhere."""
        self.pinned.add(pins.whole_section(self.listing, position))
        return LOST

    def _pin(self, one: int, other: int) -> None:
        """A line put just above the first of two places would be jumped over, so that is pinned too."""
        self.pinned.add((min(one, other) - 1, max(one, other)))

    def _address(self, position: int) -> int:
        if self.listing.program.layout is None:  # The walk stops here, and sees no further use.
            self.lose(position)
        return self.listing.address(position)

    def _origin(self, value: Value) -> int:
        """A position in the section of an address, even if a getpc ends that section."""
        return value.plus - self.is_pc(value)

    def is_pc(self, value: Value) -> bool:
        """Whether it is the result of a getpc, which is of use only with a count of bytes."""
        return (
            value.plus > 0 and value.minus < 0 and bool(self.listing.code[value.plus - 1].traits & op.GET_PC)
        )

    def is_function(self, position: int) -> bool:
        if not 0 <= position < len(self.listing.code):
            return False
        symbol = self.listing.range_at(position)
        return position == symbol.start and symbol.name in self.listing.declared.functions

    def _is_table(self, position: int) -> bool:
        listing, layout = self.listing, self.listing.program.layout
        if position >= len(listing.code) or self.is_pc(address(position)):
            return False
        if listing.code[position].opcode is DATA:
            return True
        return layout is not None and listing.index(position) in layout.encoded

    def _is_ahead_of_padding(self, position: int) -> bool:
        """Whether a label of this position has another address than its instruction."""
        program = self.listing.program
        if position >= len(self.listing.code) or program.layout is None:
            return position >= len(self.listing.code)
        addresses, index = program.layout.addresses, self.listing.index(position)
        above = range(self.listing.index(position - 1) + 1 if position else 0, index)
        return any(
            program.statements[at].kind == LABEL
            and 0 <= addresses[at] < addresses[index]
            and not program.statements[at].name.startswith(".Lfunc_end")
            for at in above
        )
