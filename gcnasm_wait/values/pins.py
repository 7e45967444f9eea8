"""The code that must keep its size, because an address counts its bytes.

An addend in a `s_getpc` sequence is mended where `relocated` pairs it with its getpc. Every other
count of bytes *pins* the code that it spans, and a use of an address that is not understood pins the
whole section. A pin is a pair of positions, between which nothing may be inserted or deleted.
"""

import re
from bisect import bisect_left, bisect_right
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir import sizes
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.listing import Listing
from gcnasm_wait.ir.operands import Constant, Reference
from gcnasm_wait.source.directives import ALIGNMENT, DATA
from gcnasm_wait.source.program import Program

Pin = tuple[int, int]
#: Two statement indices, and what lies between them.
Rigid = tuple[int, int, str]

#: A relocation that counts from its own literal, and the addend if that is a single word.
RELOCATION: Final = regex(
    r"(@(?:(?:rel|gotpcrel)32@(?:lo|hi)|rel64|rel32|gotpcrel)\b)(\s*[-+]\s*\w+\s*$)?", re.IGNORECASE
)
#: A symbol with its relocation and any addends. Any other operator would scale a mended addend.
_MENDABLE: Final = (
    r'[^@]*,\s*[(\s]*(?:\w+\s*\+[(\s]*)*(?:[\w.$]+|"[^"]*")@[\w@]+[)\s]*(?:[-+][^@&|^<>]*)?(?:,[^@]*)?'
)
_ADDS: Final = r"s_addc?(?:_co|_nc|_co_ci)?_[iu](?:32|64)"
_ADDS_CARRY: Final = ("s_addc_u32", "s_subb_u32", "s_add_co_ci_u32", "s_sub_co_ci_u32")
_COUNTED_BYTES: Final = "code whose size in bytes is built into an address"
_UNFOLLOWED: Final = "a section in which an address from s_getpc is used in a way that cannot be followed"


def relocated(code: list[Instruction], start: int, end: int) -> dict[int, int]:
    """For each addition of a PC-relative relocation, the getpc above it whose result it adds to, or -1."""
    pairs: dict[int, int] = {}
    getpcs: dict[int, int] = {}  # by register
    held = 0
    for position in range(start, end):
        instruction = code[position]
        written = instruction.writes | instruction.loads
        source = position if instruction.traits & op.GET_PC else -1
        if source < 0 and instruction.must_be_ready & held:
            read = instruction.reads & held
            if read and instruction.opcode.name.startswith(("s_mov_b", "s_sext")):
                source = getpcs[r.lowest(read)]
        text = instruction.operand_text
        if "@" in text and RELOCATION.search(text):
            read = instruction.reads & held
            is_plain = re.fullmatch(_ADDS, instruction.opcode.name) and re.fullmatch(_MENDABLE, text)
            pairs[position] = getpcs[r.lowest(read)] if read and is_plain else -1
        if source >= 0 and written:
            held |= written
            getpcs[r.lowest(written)] = getpcs[written.bit_length() - 1] = source
        elif written & held:
            held &= ~written
    return pairs


def whole_section(listing: Listing, position: int) -> Pin:
    """The pin on a position's section. It reaches one past each end, unlike a pin that counts bytes."""
    section = listing.range_at(min(position, len(listing.code) - 1)).section
    return section - 1, listing.section_end(section)


def size_at(listing: Listing, position: int) -> tuple[int, int]:
    instruction, index = listing.code[position], listing.index(position)
    if instruction.opcode.unit != op.PSEUDO:
        return sizes.instruction_size(
            listing.program, instruction.opcode.name, instruction.operand_text, index
        )
    kind = listing.program.statements[index].kind
    if kind == lexer.DIRECTIVE:
        return sizes.data_size(listing.program, index)
    return (4, sizes.LONGEST_INSTRUCTION) if kind == lexer.INSTRUCTION else (0, 0)


def spanning(listing: Listing, anchor: int, offset: int) -> Pin:
    """All that may lie between a position and the byte at an offset from it."""
    before, end = whole_section(listing, anchor)
    reach, left, least = anchor, abs(offset), listing.least_sizes
    while left > 0 and (reach < end if offset > 0 else reach > before + 1):
        position = reach if offset > 0 else reach - 1
        if position not in least:
            least[position] = size_at(listing, position)[0]
        left -= least[position]
        reach += 1 if offset > 0 else -1
    return (anchor - 1, reach - 1) if offset > 0 else (reach - 1, anchor)


def is_elastic(program: Program, index: int) -> bool:
    """Whether it is padding, whose size depends on where it lands."""
    statement = program.statements[index]
    if statement.kind != lexer.DIRECTIVE:
        return False
    if statement.name in ALIGNMENT:
        try:
            value = program.symbols.evaluate(statement.operands.split(",")[0].strip(), index)
        except ValueError:
            return True
        return value > (2 if statement.name.startswith(".p2") else 4)
    return statement.name in DATA and sizes.data_size(program, index)[1] == sizes.UNBOUNDED


def has_padding(listing: Listing, first: int, last: int) -> bool:
    """Whether the distance between two positions depends on where they land."""
    last = min(last, len(listing.code) - 1)
    return any(is_elastic(listing.program, at) for at in range(listing.index(first), listing.index(last)))


def rigid_spans(listing: Listing, pins: set[Pin]) -> list[Rigid]:
    """What these pins, and those that need no control flow to be seen, keep. In order, and apart."""
    pins = pins | _evident(listing)
    spans: list[Rigid] = []
    if not pins:
        return spans
    program = listing.program
    padding = [index for index in range(len(program.statements)) if is_elastic(program, index)]
    for first, last, why in _merged([_within_section(listing, pin) for pin in pins]):
        before = whole_section(listing, first + 1)[0]
        # Subsections may put the statements of a range in any order.
        inside = range(max(first, before + 1), min(last + 1, len(listing.code)))
        indices = [listing.index(at) for at in inside]
        if not indices:
            continue
        low, high = min(indices) - (first <= before), max(indices)
        if bisect_left(padding, high + 1) > bisect_right(padding, low):  # Any edit above changes padding.
            low = min(low, listing.index(before + 1) - 1)
        spans.append((low, high, why))
    return _merged(spans)


def hold(functions: list[Function], spans: list[Rigid]) -> None:
    """Give each function the spans that meet it, since one function's arithmetic may span another."""
    if not spans:
        return
    firsts, lasts = [span[0] for span in spans], [span[1] for span in spans]
    for function in functions:
        first, last = function.extent()
        function.fixed_size_ranges = (
            function.fixed_size_ranges + spans[bisect_left(lasts, first) : bisect_right(firsts, last)]
        )


def _within_section(listing: Listing, pin: Pin) -> Rigid:
    whole = whole_section(listing, pin[0] + 1)
    return (pin[0], whole[1] - 1, _UNFOLLOWED) if pin == whole else (pin[0], pin[1], _COUNTED_BYTES)


def _merged(spans: list[Rigid]) -> list[Rigid]:
    merged: list[Rigid] = []
    for first, last, why in sorted(spans):
        if merged and first < merged[-1][1]:
            if last > merged[-1][1]:
                merged[-1] = (merged[-1][0], last, why if first == merged[-1][0] else merged[-1][2])
        else:
            merged.append((first, last, why))
    return merged


def _evident(listing: Listing) -> set[Pin]:
    """The pins for additions to the high half of an address, which is not followed, and for prefetches."""
    code, pins = listing.code, set[Pin]()
    for symbol in listing.ranges:
        if not symbol.traits & op.GET_PC:
            continue
        pairs, getpc = relocated(code, symbol.start, symbol.end), -1
        for position in range(symbol.start, symbol.end):
            instruction = code[position]
            if instruction.traits & op.GET_PC:
                getpc = position
            elif position in pairs:
                if pairs[position] < 0 or not _has_constant_addend(instruction):
                    pins.add(whole_section(listing, position))
                elif has_padding(listing, pairs[position], position):
                    pins.add((pairs[position], position))
            elif getpc >= 0 and instruction.opcode.unit == op.SALU and _counts_from_itself(instruction):
                pins.add((getpc, position))
    if listing.program.target.has(Feature.PC_PREFETCH):
        for position, instruction in enumerate(code):
            if instruction.opcode.unit == op.SMEM and instruction.opcode.name.endswith("_pc_rel"):
                pins.update(_prefetched(listing, position))
    return pins


def _relocations(instruction: Instruction) -> list[Reference]:
    return [
        each for each in instruction.operands.positional if isinstance(each, Reference) and "@" in each.plus
    ]


def _has_constant_addend(instruction: Instruction) -> bool:
    """An addend that labels give follows an edit by itself, so mending it would count the edit twice."""
    return any(not each.minus for each in _relocations(instruction))


def _counts_from_itself(instruction: Instruction) -> bool:
    """Whether it adds a carry and a relocation that a symbol holds."""
    return instruction.opcode.name in _ADDS_CARRY and bool(_relocations(instruction))


def _prefetched(listing: Listing, position: int) -> list[Pin]:
    operands = listing.code[position].operands.positional
    first = operands[0] if operands else None
    if not isinstance(first, Constant):  # Labels follow an edit by themselves.
        return []
    if [each.text for each in operands[1:2]] != ["null"]:
        return [whole_section(listing, position)]
    offset = first.value
    # One byte more, so that the instruction at the offset stays there too.
    return [spanning(listing, position + 1, offset + (offset > 0))] if offset else []
