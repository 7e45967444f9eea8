"""Which code addresses scalar registers may hold, so that indirect jumps and calls can be followed.

A value is `plus - minus + offset`, where the first two are positions in the listing. Only the low
half of an address is followed. Each register holds a set of values, paths join by union, and a set
that outgrows `_MOST_VALUES` becomes unknown, so there are finitely many states.

An address that labels give follows an edit by itself. One that counts bytes pins the code that it
spans, and one that goes where it cannot be followed, as into a VGPR, pins its whole section.
"""

import re
from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.listing import BROKEN, DATA, Listing
from gcnasm_wait.ir.operands import Constant, Operand, Reference, Register
from gcnasm_wait.lexer import LABEL
from gcnasm_wait.values import pins

NOWHERE: Final = -1
#: As `plus`: a symbol that is not in this file's code.
ELSEWHERE: Final = -2
#: As `plus`: a place in this file's code, but which one is not known.
SOMEWHERE: Final = -3
#: As `plus`: an entry of a table that lies among the code. An index is taken to stay within its table.
IN_TABLE: Final = -4

_MOST_VALUES: Final = 64
_OPERATION: Final = re.compile(r"s_(addk?|sub|c?movk?|cselect)(?:_co|_nc)?_[biu](?:32|64)")
_RELATIVE: Final = ("", "rel32@lo", "rel32", "rel64")


class Value(NamedTuple):
    plus: int
    minus: int
    offset: int


#: None among the values stands for anything else. An absent register holds nothing that is known.
Values = frozenset[Value | None]
Registers = dict[int, Values]
UNKNOWN: Final[Values] = frozenset([None])
LOST: Final = Value(SOMEWHERE, NOWHERE, 0)
_OUTSIDE: Final = Value(ELSEWHERE, NOWHERE, 0)
_ENTRY: Final = Value(IN_TABLE, NOWHERE, 0)


class Destinations(NamedTuple):
    """Where a jump or call may lead: to some positions, and perhaps to three other kinds of place."""

    positions: list[int]
    #: Nothing is known of the address.
    unknown: bool = False
    #: It is known, and is no place in this file's code.
    outside: bool = False
    #: It points into this file's code, but at no instruction that is known.
    stray: bool = False

    def number(self) -> int:
        return len(self.positions) + self.unknown + self.outside + self.stray


def _is_position(value: Value | None) -> bool:
    """Whether it is the address of the instruction at `value.plus`."""
    return value is not None and value.plus >= 0 and value.minus < 0 and value.offset == 0


def _is_stray(value: Value | None) -> bool:
    """Whether it points into this file's code, but not at an instruction that is known."""
    if value is None or value.minus >= 0:
        return False
    return value.plus <= SOMEWHERE or (value.plus >= 0 and value.offset != 0)


def _blurred(values: Values) -> Values:
    """What stands for these values and any more of their kind."""
    inside = any(_is_position(value) or _is_stray(value) for value in values)
    return frozenset([None, LOST]) if inside else UNKNOWN


def inputs_of(instruction: Instruction) -> int:
    """The registers whose values its result is followed from."""
    if _OPERATION.fullmatch(instruction.opcode.name) is None:
        return 0
    mask = 0
    for field in instruction.operand_registers[instruction.first_source :]:
        mask |= field & -field
    return mask & r.SCALARS


def join(old: Registers, new: Registers) -> Registers:
    """`old` itself if it already covers `new`."""
    joined = old
    for register in old.keys() | new.keys():
        had = old.get(register, UNKNOWN)
        values = had | new.get(register, UNKNOWN)
        if len(values) > _MOST_VALUES:
            values = (had if len(had) > _MOST_VALUES else values) | _blurred(values)
        if len(values) > len(had):
            joined = dict(old) if joined is old else joined
            joined[register] = values
    return joined


class Addresses:
    """Follows address arithmetic, and notes the ranges whose size that arithmetic takes for granted."""

    def __init__(self, listing: Listing, wanted: int = 0) -> None:
        self.listing = listing
        #: The registers in which any plain number may be a distance. In others, only one after a getpc may.
        self.wanted = wanted
        self.pinned: set[pins.Pin] = set()
        #: By the start of a symbol: what `pins.relocated` says of it.
        self._pairs: dict[int, dict[int, int]] = {}

    def after(self, start: int, end: int, known: Registers) -> Registers:
        """The registers after `code[start:end]`."""
        code = self.listing.code
        counting = False
        tracked = sum(1 << register for register in known)
        for position in range(start, end):
            instruction = code[position]
            if tracked and (
                instruction.must_be_ready & tracked or instruction.opcode.flow or instruction.opcode is BROKEN
            ):
                self._note_uses(position, instruction, known)
            if instruction.traits & op.GET_PC:
                values: Values = frozenset([Value(position + 1, NOWHERE, 0)])
                if pins.has_padding(self.listing, position, position + 1):
                    values = frozenset([self._lose(position)])
                counting = True
            elif self.wanted:
                if not (instruction.writes | instruction.loads) & (self.wanted | tracked):
                    continue
                values = self._result(position, instruction, known)
            elif not (counting or instruction.must_be_ready & tracked or instruction.loads & tracked):
                continue
            elif instruction.opcode.unit == op.SALU:
                values = self._result(position, instruction, known)
            else:
                values = UNKNOWN
            written = (instruction.writes | instruction.loads) & r.SCALARS
            if written & tracked or values != UNKNOWN:
                known = {register: held for register, held in known.items() if not written >> register & 1}
                if values != UNKNOWN and written:
                    known[r.lowest(written)] = values
                tracked = sum(1 << register for register in known)
        return known

    def _note_uses(self, position: int, instruction: Instruction, known: Registers) -> None:
        """Pin what the instruction relies on, unless it is arithmetic or a jump that is followed."""
        followed, flow = inputs_of(instruction), instruction.opcode.flow
        if flow == op.CALL or flow in op.INDIRECT_FLOWS:
            followed = instruction.reads
            if self._leaves(position, known):  # the code there may use any register
                for register, values in known.items():
                    for value in values if not followed >> register & 1 else UNKNOWN:
                        if value is not None and self._is_pc(value):
                            self._lose(value.plus - 1)
        elif instruction.opcode.name.startswith("s_load_") and len(instruction.operand_registers) > 2:
            followed = instruction.operand_registers[1] & -instruction.operand_registers[1]
            for value in known.get(r.lowest(followed), UNKNOWN):
                self._note_load(position, value)
        read = r.SCALARS if instruction.opcode is BROKEN else instruction.reads & ~followed
        for register, values in known.items():
            for value in values if read >> register & 1 else UNKNOWN:
                if value is not None and self._is_fragile(value, instruction):
                    self._lose(position if value.plus < 0 else value.plus - self._is_pc(value))

    def _leaves(self, position: int, known: Registers) -> bool:
        """Whether a call or jump may lead to code that is analysed apart from this."""
        instruction = self.listing.code[position]
        if instruction.opcode.flow == op.CALL:
            operands = instruction.operands.positional
            return any(
                self._is_function(self.listing.labels.get(each.text, NOWHERE)) for each in operands[-1:]
            )
        if instruction.opcode.flow == op.JUMP_RELATIVE:
            return False
        targets = known.get(r.lowest(instruction.reads), UNKNOWN) if instruction.reads else UNKNOWN
        return any(
            target is None or target.plus == ELSEWHERE or self._is_function(target.plus) for target in targets
        )

    def _note_load(self, position: int, base: Value | None) -> None:
        if base is None or base.minus >= 0 or not (base.plus >= 0 or base.plus == SOMEWHERE):
            return
        instruction = self.listing.code[position]
        operand, offset = instruction.operands.positional[2], instruction.modifier_value("offset")
        if offset is None:
            offset = operand.value if isinstance(operand, Constant) else 0 if operand.text == "null" else None
        if isinstance(offset, int) and not isinstance(operand, Register) and base.plus >= 0:
            first = base.offset + _signed(offset)
            for reach in first, first + 4 * instruction.loads.bit_count():
                self.pinned.add(pins.spanning(self.listing, base.plus, reach))
        elif base.plus < 0 or not self._is_table(base.plus):
            self._lose(position if base.plus < 0 else base.plus - self._is_pc(base))

    def _is_pc(self, value: Value) -> bool:
        """Whether it is the result of a getpc, which is of use only with a count of bytes."""
        return (
            value.plus > 0 and value.minus < 0 and bool(self.listing.code[value.plus - 1].traits & op.GET_PC)
        )

    def _is_function(self, position: int) -> bool:
        if not 0 <= position < len(self.listing.code):
            return False
        symbol = self.listing.range_at(position)
        return position == symbol.start and symbol.name in self.listing.declared.functions

    def _is_table(self, position: int) -> bool:
        listing, layout = self.listing, self.listing.program.layout
        if position >= len(listing.code) or (position and listing.code[position - 1].traits & op.GET_PC):
            return False
        if listing.code[position].opcode is DATA:
            return True
        return layout is not None and listing.index(position) in layout.encoded

    def _is_fragile(self, value: Value, user: Instruction) -> bool:
        """Whether bytes may be counted from it out of sight. A function or a spilt link is only jumped to."""
        if value.plus < 0 or value.minus >= 0:
            return value.plus == SOMEWHERE
        if self._is_pc(value):
            return True
        if self._is_table(value.plus) or (value.offset == 0 and self._is_function(value.plus)):
            return False
        flow = self.listing.code[value.plus - 1].opcode.flow if value.plus else op.NEXT
        return not (flow in op.CALL_FLOWS and user.opcode.name.startswith("v_writelane"))

    def _lose(self, position: int) -> Value:
        """An address in this position's section may now point anywhere."""
        self.pinned.add(pins.whole_section(self.listing, position))
        return LOST

    def _address(self, position: int) -> int:
        if self.listing.program.layout is None:  # the walk stops here, and sees no further use
            self._lose(position)
        return self.listing.address(position)

    def _result(self, position: int, instruction: Instruction, known: Registers) -> Values:
        operation = _OPERATION.fullmatch(instruction.opcode.name)
        if operation is None:
            return UNKNOWN
        sources = [self._values(position, each, known) for each in instruction.operands.positional[1:]]
        kind = operation.group(1)
        if kind.endswith("k"):
            sources = [frozenset([_short(value) for value in values]) for values in sources]
        if instruction.first_source == 0:
            sources.insert(0, known.get(r.lowest(instruction.operand_registers[0]), UNKNOWN))
        if kind.startswith("mov"):
            return sources[0] if len(sources) == 1 else UNKNOWN
        if len(sources) != 2:
            return UNKNOWN
        if kind.startswith("c"):
            return sources[0] | sources[1]
        if "@" in instruction.operand_text and (getpc := self._getpc_of(position)) >= 0:
            first, second = sources if instruction.operand_registers[1] else sources[::-1]
            return frozenset(self._relocate(position, getpc, a, b) for a in first for b in second)
        sign = -1 if kind == "sub" else 1
        results = frozenset(self._sum(a, b, sign) for a in sources[0] for b in sources[1])
        return results if len(results) <= _MOST_VALUES else _blurred(results)

    def _getpc_of(self, position: int) -> int:
        symbol = self.listing.range_at(position)
        pairs = self._pairs.get(symbol.start)
        if pairs is None:
            pairs = self._pairs[symbol.start] = pins.relocated(self.listing.code, symbol.start, symbol.end)
        return pairs.get(position, -1)

    def _relocate(self, position: int, getpc: int, base: Value | None, literal: Value | None) -> Value | None:
        """A sum whose addend an edit mends. What exceeds the literal's distance leads past the symbol."""
        if base != Value(getpc + 1, NOWHERE, 0) or literal is None:
            self._lose(getpc)
            return self._sum(base, literal, 1)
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

    def _values(self, position: int, operand: Operand, known: Registers) -> Values:
        if isinstance(operand, Register):
            return known.get(r.lowest(operand.mask), UNKNOWN)
        if isinstance(operand, Constant):
            return frozenset([Value(NOWHERE, NOWHERE, _signed(operand.value))])
        if not isinstance(operand, Reference) or not operand.plus:
            return UNKNOWN
        listing, symbols = self.listing, self.listing.program.symbols
        minus, offset = operand.minus, operand.offset
        try:
            name, _, relocation = operand.plus.partition("@")
            if relocation and symbols.is_assigned(name):
                name, other, more = symbols.relative(f'"{name}"', listing.index(position))
                offset += more
                if other:
                    return UNKNOWN
        except ValueError:
            return UNKNOWN
        to = listing.label(name, position) if relocation.lower() in _RELATIVE else None
        if minus:
            origin = listing.label(minus, position)
        elif relocation.lower().startswith("abs"):
            return frozenset([_OUTSIDE])
        else:  # a lone label in a literal is counted from the literal, which follows the opcode's word
            origin, offset = position, offset - 4
        follows_getpc = position > 0 and listing.code[position - 1].traits & op.GET_PC
        if minus in ("", ".") and follows_getpc and self._getpc_of(position) < 0:
            # It moves with this instruction, whereas a label above stays with the getpc.
            self.pinned.add((position - 1, position))
        if origin is None:
            return UNKNOWN
        return frozenset([Value(ELSEWHERE, origin, 0) if to is None else Value(to, origin, offset)])

    def _sum(self, first: Value | None, second: Value | None, sign: int) -> Value | None:
        for value, other in (first, second), (second, first):
            if value is not None and value.plus == ELSEWHERE:
                if other is not None and other.plus >= 0 and other.minus < 0:
                    if value.minus < 0 or sign < 0:
                        self._lose(other.plus - self._is_pc(other))
                    elif value.minus != other.plus:
                        self.pinned.add((min(value.minus, other.plus) - 1, max(value.minus, other.plus)))
                elif other is not None and other.plus == NOWHERE:
                    return value
                return _OUTSIDE
        if first is None or second is None or min(first.plus, second.plus) <= SOMEWHERE:
            result = None
            for value in first, second:
                if value is None or value.minus >= 0 or value.plus == NOWHERE:
                    continue
                if value.plus == IN_TABLE or (value.plus >= 0 and self._is_table(value.plus)):
                    result = result or _ENTRY
                else:
                    result = LOST if value.plus < 0 else self._lose(value.plus - self._is_pc(value))
            return result
        added = [first.plus, second.plus if sign > 0 else second.minus]
        taken = [first.minus, second.minus if sign > 0 else second.plus]
        for anchor in list(added):
            if anchor in taken:
                added.remove(anchor)
                taken.remove(anchor)
        added, taken = [a for a in added if a >= 0], [a for a in taken if a >= 0]
        offset = _signed(first.offset + sign * second.offset)
        if len(added) == 2 and taken:  # measured from a label that is not directly after the getpc
            base, far = sorted(added, key=lambda anchor: abs(anchor - taken[0]))
            offset += self._address(base) - self._address(taken[0])
            self.pinned.add((min(base, taken[0]) - 1, max(base, taken[0])))
            added, taken = [far], []
        if len(added) > 1 or len(taken) > 1:
            self._lose(max(added + taken))
            return None
        if added and not taken:
            return self._displaced(added[0], offset)
        return Value(added[0] if added else NOWHERE, taken[0] if taken else NOWHERE, offset)

    def _displaced(self, anchor: int, offset: int) -> Value | None:
        listing = self.listing
        if not offset:
            return Value(anchor, NOWHERE, 0)
        if listing.program.layout is None and self._is_table(anchor):
            self.pinned.add(pins.spanning(listing, anchor, offset + (offset > 0)))
            return Value(anchor, NOWHERE, offset)
        address = self._address(anchor) + offset
        if self._is_ahead_of_padding(anchor):
            return self._lose(anchor)
        found = listing.position_at(anchor, address)
        if found is not None:
            # A line put just above the destination would be jumped over, so that place is pinned too.
            self.pinned.add((min(anchor, found) - 1, max(anchor, found)))
            return Value(found, NOWHERE, 0)
        symbol = listing.range_at(anchor)
        if (
            not listing.address(symbol.start)
            <= address
            < listing.address(symbol.end - 1) + self._last_size(symbol.end)
        ):
            self._lose(anchor)
            return None
        # Further arithmetic may yet bring it onto an instruction.
        self.pinned.add(pins.spanning(listing, anchor, offset + (offset > 0)))
        return Value(anchor, NOWHERE, offset)

    def _last_size(self, end: int) -> int:
        return max(pins.size_at(self.listing, end - 1)[0], 1)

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

    def destinations(self, position: int, known: Registers) -> Destinations:
        """Where an indirect jump or call leads, given the registers ahead of it."""
        instruction = self.listing.code[position]
        flow = instruction.opcode.flow
        through = instruction.operand_registers[-1] if flow == op.CALL_REGISTER else instruction.reads
        values = known.get(r.lowest(through), UNKNOWN)
        if flow == op.JUMP_RELATIVE:
            operands = instruction.operands.positional
            distances = self._values(position, operands[0], known) if operands else UNKNOWN
            values = frozenset(self._sum(Value(position + 1, NOWHERE, 0), each, 1) for each in distances)
        seen = [value for value in values if value is not None]
        return Destinations(
            sorted([value.plus for value in seen if _is_position(value)]),
            unknown=None in values,
            outside=any(not _is_position(value) and not _is_stray(value) for value in seen),
            stray=any(_is_stray(value) for value in seen),
        )

    def with_link(self, call: int, known: Registers) -> Registers:
        """The registers as the callee finds them, with the return address among them."""
        return {**known, r.lowest(self.listing.code[call].writes): frozenset([Value(call + 1, NOWHERE, 0)])}


def _short(value: Value | None) -> Value | None:
    """A 16-bit immediate, which is sign-extended."""
    if value is None or value.plus != NOWHERE:
        return None
    return Value(NOWHERE, NOWHERE, (value.offset + 0x8000 & 0xFFFF) - 0x8000)


def _signed(number: int) -> int:
    return (number + 0x80000000 & 0xFFFFFFFF) - 0x80000000
