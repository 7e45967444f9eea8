"""An instruction as assignments to 32-bit registers. Whatever is not understood is assigned the unknown."""

import struct
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Keyword, Operand, Operands, Register
from gcnasm_wait.lds import expressions as x
from gcnasm_wait.lds.bits import ADD, AND, EQUAL, OR, SHL, WORD
from gcnasm_wait.lds.expressions import Expression, Node, Read, Words, field, node
from gcnasm_wait.values.followed import numbers_of, test_of
from gcnasm_wait.values.integers import Input, Operation, Row, arguments, constant_argument, row_of

Assignments = dict[int, Expression]

SCC: Final = r.lowest(r.SCC)
VCC: Final = r.lowest(r.VCC)
EXEC: Final = r.lowest(r.EXEC)
M0: Final = r.lowest(r.M0)
ANYTHING: Final = Node(x.UNKNOWN)

_PARTS: Final = {
    **{f"BYTE_{n}": (8 * n, 8) for n in range(4)},
    **{f"WORD_{n}": (16 * n, 16) for n in range(2)},
    "DWORD": (0, 32),
}
#: An integer instruction sees their bits, and a disassembler writes `s_cmp_eq_u32 s4, 1.0`.
_INLINE_FLOATS: Final = {
    str(value): int.from_bytes(struct.pack(">f", value), "big")
    for value in (0.5, 1.0, 2.0, 4.0, -0.5, -1.0, -2.0, -4.0)
}
_UNDERSTOOD: Final = {"bitop3", "op_sel", "src0_sel", "src1_sel", "dst_sel", "dst_unused"}
#: These give equal lanes for equal lanes. Integer division goes through them.
_FLOATING: Final = regex(
    r"[sv]_(s_)?(cvt|rcp|rcp_iflag|mul|add|sub|fma|fmac|fmaak|fmamk|mac|mad|trunc|floor|ceil|min|max|cmpx?_[a-z]+)"
    r"(_[fiu](32|64))+|s_get_?pc_[bi]64"
)
_PLAIN_LOAD: Final = regex(
    r"(global|buffer)_load_(dword(x\d)?|b\d+|[ui]\d+|[us](byte|short))|ds_(read|load)_[biu]\d+"
)
_SCALAR_LOAD: Final = regex(r"s_(buffer_)?load_(dword(?:x\d+)?|b\d+|u16)")
#: Source: `zeroesHigh16BitsOfDest` in LLVM.
_ZERO_HIGH_HALF: Final = regex(r"v_((add|sub|subrev|mul_lo)_u|(lsh[lr]rev|ashrrev|min|max)_[biu])16")


class _NotUnderstood(Exception):
    pass


def words_of(operand: Operand, count: int) -> Words:
    """Unknown unless it names just so many registers, as it does not under an unknown bank or index."""
    if isinstance(operand, Register) and not operand.is_modified and not operand.text.endswith("z"):
        first = r.lowest(operand.mask)
        if operand.mask == r.span(first, count):
            return tuple([read(number) for number in range(first, first + count)])
    return (0 if isinstance(operand, Keyword) and operand.text == "null" else ANYTHING,) * count


def read(number: int) -> Expression:
    return field(Read(SCC), 0, 1) if number == SCC else Read(number)


class Effects:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.target = function.decoder.target
        #: How many registers a lane mask takes.
        self.halves = 2 if function.decoder.wave64 else 1

    def mask(self, first: int) -> Words:
        return tuple([Read(first + half) for half in range(self.halves)])

    def of(self, position: int) -> Assignments:
        """Those of the registers that it writes of which anything can be said."""
        instruction = self.function.code[position]
        name = instruction.opcode.name
        if instruction.traits & (op.DPP | op.INDEXED_SOURCE | op.INDEXED_RESULT):
            return {}
        try:
            if instruction.event is not None:
                return self._load(instruction)
            if not (
                row_of(name, self.target) or "lane_" in name or "dual" in name or _FLOATING.fullmatch(name)
            ):
                return {}
            operands = instruction.operands
            assigned = self._alu(position, name, operands)
            return assigned | self._alu(position, *operands.second) if operands.second else assigned
        except _NotUnderstood:
            return {}

    def condition(self, position: int) -> Expression:
        """1 if the branch is taken."""
        tested, if_zero = test_of(self.function.code[position])
        if not tested:
            return field(ANYTHING, 0, 1)
        is_set = read(SCC) if tested == r.SCC else x.nonzero(self.mask(r.lowest(tested)))
        return node(EQUAL, is_set, int(not if_zero))

    def _load(self, instruction: Instruction) -> Assignments:
        name, results = instruction.opcode.name, numbers_of(instruction.loads)
        scalar = _SCALAR_LOAD.fullmatch(name)
        if not (scalar or _PLAIN_LOAD.fullmatch(name)) or instruction.traits & op.ORDERS or len(results) > 16:
            return {}
        if not scalar:
            address = tuple(map(Read, numbers_of(instruction.reads & ~(r.EXEC | r.M0))))
            # A buffer's descriptor may add the lane's number to the address.
            is_exact = name[0] != "b" and len(address) <= 4 and results[-1] - results[0] < 4
            return dict.fromkeys(results, node(x.LOAD, *address)) if is_exact else {}
        operands = instruction.operands
        if len(operands.positional) < 2 or not operands.modifiers.keys() <= {"offset", "nv"}:
            return {}
        low, *rest = words_of(operands.positional[1], 4 if scalar[1] else 2)
        offsets = [*operands.positional[2:], Constant("", operands.number("offset") or 0)]
        for offset in offsets:
            unit = 1 if self.target.has(Feature.LONG_SMEM) else 4  # The short encoding counts dwords.
            low = node(
                ADD,
                low,
                offset.value * unit & WORD if isinstance(offset, Constant) else words_of(offset, 1)[0],
            )
        loaded = [node(x.SCALAR_LOAD, node(ADD, low, 4 * n), *rest) for n in range(len(results))]
        return dict(zip(results, [field(loaded[0], 0, 16)] if scalar[2] == "u16" else loaded, strict=True))

    def _alu(self, position: int, name: str, operands: Operands) -> Assignments:
        positional = operands.positional
        row = row_of(name, self.target)
        if row is None:
            return self._without_row(position, name, operands)
        feeding = arguments(row, positional)
        if feeding is None or not operands.modifiers.keys() <= _UNDERSTOOD:
            raise _NotUnderstood
        sources = [self._source(row, index, each, operands) for index, each in enumerate(feeding)]
        result = x.result_of(name, row, sources) if row.width else ()
        if row.width == 1:
            return self._compared(name, positional, result[0])
        assigned: Assignments = {}
        if name.startswith("v_"):
            if row.flag is not None:
                carry = positional[1] if len(positional) > len(row.inputs) + 1 else None
                assigned = self._ballot(carry, x.flag_of(row, sources, result))
            if row.width == 16 or operands.modifiers:
                result = self._placed(name, row, operands, result)
        elif self.function.code[position].opcode.hidden_writes & r.SCC:
            assigned[SCC] = x.flag_of(row, sources, result)
        if row.operation in (Operation.SAVE_EXEC, Operation.WRITE_EXEC):
            saved = tuple([Read(EXEC + half) for half in range(len(result))])
            assigned |= _into(positional[0], saved if row.operation is Operation.SAVE_EXEC else result)
            if EXEC in assigned:
                raise _NotUnderstood
            return assigned | dict(enumerate(result, EXEC))
        return assigned | _into(positional[0], result) if result else assigned

    def _without_row(self, position: int, name: str, operands: Operands) -> Assignments:
        positional, instruction = operands.positional, self.function.code[position]
        if name in ("v_readfirstlane_b32", "v_readlane_b32", "v_writelane_b32") and len(positional) > 1:
            words = [
                each.value & WORD if isinstance(each, Constant) else words_of(each, 1)[0]
                for each in positional
            ]
            if name != "v_writelane_b32":
                return _into(positional[0], (node(x.READ_LANE, *words[1:]),))
            here = node(EQUAL, Node(x.LANE), field(words[-1], 0, 4 + self.halves))
            return _into(positional[0], (node(x.SELECT, here, words[1], words[0]),))
        sources = numbers_of(instruction.reads & ~(r.EXEC if name[0] == "v" else 0))
        names_exec = any(isinstance(each, Register) and each.mask & r.EXEC for each in positional[1:])
        if not _FLOATING.fullmatch(name) or instruction.traits & op.SDWA or len(sources) > 6 or names_exec:
            return {}
        reads = tuple(map(read, sources))
        if name.startswith("v_cmp"):
            return self._compared(name, positional, field(Node(x.CALL, reads, position), 0, 1))
        results = numbers_of(instruction.writes)
        if instruction.traits & op.DUAL or results[-1] - results[0] > 1:
            return {}
        return {number: Node(x.CALL, reads, (position, number)) for number in results}

    def _source(self, row: Row, index: int, operand: Operand | Input, operands: Operands) -> Words:
        bits, which = row.sources[index], row.inputs[index]
        count = 2 if bits == 64 else 1
        if isinstance(operand, Constant):
            value = constant_argument(row, index, operand)
            words: Words = (ANYTHING,) * count if value is None else (value & WORD, value >> 32)[:count]
        elif bits == 32 and isinstance(operand, Keyword) and operand.text in _INLINE_FLOATS:
            words = (_INLINE_FLOATS[operand.text],)
        elif which is Input.MASK:
            mask = self.mask(VCC) if isinstance(operand, Input) else words_of(operand, self.halves)
            return (node(x.MASK_BIT, *mask),)
        elif operand is Input.OLD:
            return words_of(operands.positional[0], count)
        elif operand is Input.EXEC:
            return (Read(EXEC), Read(EXEC + 1))[:count]
        elif operand is Input.TABLE:
            table = operands.number("bitop3")
            if table is None:
                raise _NotUnderstood
            return (table & 0xFF,)
        elif isinstance(operand, Input):
            return (read(SCC) if operand is Input.SCC else Node(x.LANE),)
        else:
            words = words_of(operand, count)
        first, size = _part(operands, f"src{which}_sel")
        if isinstance(which, int) and _is_high(operand, operands, which):
            first, size = 16, 16
        if first and not isinstance(operand, Register):
            raise _NotUnderstood
        return words if min(size, bits) >= 32 else (field(words[0], first, min(size, bits)),)

    def _placed(self, name: str, row: Row, operands: Operands, result: Words) -> Words:
        """A result that fills only a part of its register."""
        destination = operands.positional[0]
        old = words_of(destination, 1)[0]
        first, size = _part(operands, "dst_sel")
        if size < 32:
            unused = str(operands.modifiers.get("dst_unused", "UNUSED_PRESERVE"))
            old = {"UNUSED_PAD": 0, "UNUSED_PRESERVE": old}.get(unused, ANYTHING)
        elif row.width != 16:
            if any(_is_high(None, operands, n) for n in range(4)) and min(row.sources) != 16:
                raise _NotUnderstood
            return result
        else:
            count = sum(isinstance(each, int) for each in row.inputs)
            first, size = 16 * _is_high(destination, operands, count), 16
            if not self.target.has(Feature.KEEPS_HIGH_HALF) or "src0_sel" in operands.modifiers:
                is_zero = not self.target.has(Feature.KEEPS_HIGH_HALF) and _ZERO_HIGH_HALF.fullmatch(name)
                old = 0 if is_zero else ANYTHING
        kept = node(AND, old, WORD ^ r.span(first, size))
        return (node(OR, kept, node(SHL, field(result[0], 0, size), first)),)

    def _compared(self, name: str, positional: tuple[Operand, ...], holds: Expression) -> Assignments:
        assigned: Assignments = {}
        if "cmpx" not in name or not self.target.has(Feature.CMPX_EXEC_ONLY):
            assigned = self._ballot(positional[0] if len(positional) > 2 else None, holds)
        if "cmpx" in name:
            assigned |= {EXEC + half: node(x.BALLOT, holds, half) for half in range(self.halves)}
        return assigned

    def _ballot(self, destination: Operand | None, holds: Expression) -> Assignments:
        mask = tuple([node(x.BALLOT, holds, half) for half in range(self.halves)])
        return dict(enumerate(mask, VCC)) if destination is None else _into(destination, mask)


def _into(destination: Operand, words: Words) -> Assignments:
    if not isinstance(destination, Register):
        return {}
    first = r.lowest(destination.mask)
    return dict(enumerate(words, first)) if destination.mask == r.span(first, len(words)) else {}


def _part(operands: Operands, selector: str) -> tuple[int, int]:
    part = _PARTS.get(str(operands.modifiers.get(selector, "DWORD")))
    if part is None:
        raise _NotUnderstood
    return part


def _is_high(operand: Operand | Input | None, operands: Operands, index: int) -> bool:
    chosen = operands.modifiers.get("op_sel", ())
    if not isinstance(chosen, tuple):
        raise _NotUnderstood
    return (isinstance(operand, Register) and operand.half == "h") or any(chosen[index : index + 1])
