"""Which code addresses scalar registers may hold, so that indirect jumps and calls can be followed.

A value is `plus - minus + offset`, where the first two are positions in the listing. Only the low
half of an address is followed. Each register holds a set of values, paths join by union, and a set
that outgrows `_MOST_VALUES` becomes unknown, so there are finitely many states.
"""

import re
from typing import Final, NamedTuple

from gcnasm_wait import operands as syntax
from gcnasm_wait.cfg.listing import Listing
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.instruction import Instruction

NOWHERE: Final = -1
#: As `plus`: a symbol that is not in this file's code.
ELSEWHERE: Final = -2
#: As `plus`: a place in this file's code, but which one is not known.
SOMEWHERE: Final = -3

_MOST_VALUES: Final = 64
_OPERATION: Final = re.compile(r"s_(addk?|sub|c?movk?|cselect)(?:_co|_nc)?_[biu](?:32|64)")
_FORCED_LITERAL: Final = re.compile(r"lit(?:64)?(?=\()")
_RELOCATED: Final = re.compile(r"@(?:rel32@lo|rel64)")


class Value(NamedTuple):
    plus: int
    minus: int
    offset: int


#: None among the values stands for anything else. An absent register holds nothing that is known.
Values = frozenset[Value | None]
Registers = dict[int, Values]
UNKNOWN: Final[Values] = frozenset([None])
LOST: Final = Value(SOMEWHERE, NOWHERE, 0)


def is_position(value: Value | None) -> bool:
    """Whether it is the address of the instruction at `value.plus`."""
    return value is not None and value.plus >= 0 and value.minus < 0 and value.offset == 0


def is_stray(value: Value | None) -> bool:
    """Whether it points into this file's code, but not at an instruction that is known."""
    if value is None or value.minus >= 0:
        return False
    return value.plus == SOMEWHERE or (value.plus >= 0 and value.offset != 0)


def blurred(values: Values) -> Values:
    """What stands for these values and any more of their kind."""
    inside = any(is_position(value) or is_stray(value) for value in values)
    return frozenset([None, LOST]) if inside else UNKNOWN


def inputs_of(instruction: Instruction) -> int:
    """The registers whose values its result is followed from."""
    if _OPERATION.fullmatch(instruction.opcode.name) is None:
        return 0
    mask = 0
    for field in instruction.fields[instruction.first_source :]:
        mask |= field & -field
    return mask & r.SCALARS


def join(old: Registers, new: Registers) -> Registers:
    """`old` itself if it already covers `new`."""
    joined = old
    for register in old.keys() | new.keys():
        had = old.get(register, UNKNOWN)
        values = had | new.get(register, UNKNOWN)
        if len(values) > _MOST_VALUES:
            values = (had if len(had) > _MOST_VALUES else values) | blurred(values)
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
        #: Pairs of positions.
        self.rigid: set[tuple[int, int]] = set()

    def run(self, start: int, end: int, known: Registers) -> Registers:
        """The registers after `code[start:end]`."""
        code = self.listing.code
        counting = False
        tracked = sum(1 << register for register in known)
        for position in range(start, end):
            instruction = code[position]
            if instruction.traits & op.GET_PC:
                values: Values = frozenset([Value(position + 1, NOWHERE, 0)])
                counting = True
            elif self.wanted:
                if not (instruction.writes | instruction.loads) & (self.wanted | tracked):
                    continue
                values = self._result(position, instruction, known)
            elif not (counting or instruction.touches & tracked or instruction.loads & tracked):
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

    def _result(self, position: int, instruction: Instruction, known: Registers) -> Values:
        operation = _OPERATION.fullmatch(instruction.opcode.name)
        if operation is None:
            return UNKNOWN
        texts = syntax.split(instruction.operands)[1:]
        sources = [
            known.get(r.lowest(field), UNKNOWN) if field else self.constant(position, text)
            for field, text in zip(instruction.fields[1:], texts, strict=False)
        ]
        kind = operation.group(1)
        if kind.endswith("k"):
            sources = [frozenset([_short(value) for value in values]) for values in sources]
        if instruction.first_source == 0:
            sources.insert(0, known.get(r.lowest(instruction.fields[0]), UNKNOWN))
        if kind.startswith("mov"):
            return sources[0] if len(sources) == 1 else UNKNOWN
        if len(sources) != 2:
            return UNKNOWN
        if kind.startswith("c"):
            return sources[0] | sources[1]
        for text, values in zip(texts, sources, strict=False):
            if _RELOCATED.search(text):  # the relocation accounts for where the getpc is
                return frozenset(value and Value(value.plus, NOWHERE, 0) for value in values)
        sign = -1 if kind == "sub" else 1
        results = frozenset(self._sum(a, b, sign) for a in sources[0] for b in sources[1])
        return results if len(results) <= _MOST_VALUES else blurred(results)

    def constant(self, position: int, text: str) -> Values:
        listing = self.listing
        if text.startswith("lit"):
            text = _FORCED_LITERAL.sub("", text, 1)
        try:
            plus, minus, offset = listing.program.symbols.relative(text, listing.index(position))
        except ValueError:
            return UNKNOWN
        if not plus:
            return UNKNOWN if minus else frozenset([Value(NOWHERE, NOWHERE, _signed(offset))])
        to = listing.label(plus.partition("@")[0], position)
        if minus:
            origin = listing.label(minus, position)
        else:  # a lone label in a literal is counted from the literal, which follows the opcode's word
            origin, offset = position, offset - 4
        if "@" not in plus and minus in ("", "."):
            self._pin_to_getpc(position)
        if to is None or origin is None or "@got" in plus or "@abs" in plus:
            return frozenset([Value(ELSEWHERE, NOWHERE, 0)])
        return frozenset([Value(to, origin, offset)])

    def _pin_to_getpc(self, position: int) -> None:
        code = self.listing.code
        for earlier in range(position - 1, self.listing.piece_at(position).start - 1, -1):
            if code[earlier].traits & op.GET_PC:
                self.rigid.add((earlier, position))
                return

    def _sum(self, first: Value | None, second: Value | None, sign: int) -> Value | None:
        if any(value is not None and value.plus == ELSEWHERE for value in (first, second)):
            return Value(ELSEWHERE, NOWHERE, 0)
        if first is None or second is None or SOMEWHERE in (first.plus, second.plus):
            result = None
            for value in first, second:
                if value is not None and value.plus >= 0 and value.minus < 0:  # may now point anywhere
                    piece = self.listing.piece_at(value.plus)
                    self.rigid.add((piece.start, piece.end - 1))
                    result = LOST
                elif value is not None and value.plus == SOMEWHERE:
                    result = LOST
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
            base, other = sorted(added, key=lambda anchor: abs(anchor - taken[0]))
            offset += self.listing.address(base) - self.listing.address(taken[0])
            self.rigid.add((min(base, taken[0]) - 1, max(base, taken[0])))
            added, taken = [other], []
        if len(added) > 1 or len(taken) > 1:
            return None
        if added and not taken and offset:
            return self._displaced(added[0], offset)
        return Value(added[0] if added else NOWHERE, taken[0] if taken else NOWHERE, offset)

    def _displaced(self, anchor: int, offset: int) -> Value | None:
        listing = self.listing
        address = listing.address(anchor) + offset
        found = listing.position_at(anchor, address)
        piece = listing.piece_at(anchor)
        reach = found if found is not None else piece.start if offset < 0 else piece.end - 1
        self.rigid.add((min(anchor, reach) - 1, max(anchor, reach)))  # a jump passes no line above it
        if found is not None:
            return Value(found, NOWHERE, 0)
        # Further arithmetic may yet bring it onto an instruction.
        inside = listing.address(piece.start) <= address <= listing.address(piece.end - 1)
        return Value(anchor, NOWHERE, offset) if inside else None

    def relative_target(self, position: int, known: Registers) -> Values:
        """Where `s_add_pc_i64` leads."""
        instruction = self.listing.code[position]
        through = instruction.reads
        distances = (
            known.get(r.lowest(through), UNKNOWN)
            if through
            else self.constant(position, instruction.operands)
        )
        return frozenset(self._sum(Value(position + 1, NOWHERE, 0), distance, 1) for distance in distances)


def _short(value: Value | None) -> Value | None:
    """A 16-bit immediate, which is sign-extended."""
    if value is None or value.plus != NOWHERE:
        return None
    return Value(NOWHERE, NOWHERE, (value.offset + 0x8000 & 0xFFFF) - 0x8000)


def _signed(number: int) -> int:
    return (number + 0x80000000 & 0xFFFFFFFF) - 0x80000000
