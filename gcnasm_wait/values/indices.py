"""The values that the index of `movrel` and `s_set_gpr_idx_on` can have.

This runs the facts of `scalars` over the instructions that feed an index or a branch, with one summary for
each block. So an index is bounded by masks and arithmetic, by the compares that guard it, and by `assume`.
Paths join in a summary that covers both. A loop is widened at the constants that are tested, then without
them, and is at last given up, so the analysis ends.
"""

from functools import lru_cache
from typing import Final

from gcnasm_wait.encodings import modes
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Register
from gcnasm_wait.values import ranges
from gcnasm_wait.values.assumptions import Assumptions, is_fork
from gcnasm_wait.values.facts import Facts
from gcnasm_wait.values.followed import FOLLOWED
from gcnasm_wait.values.ranges import ANY, Range
from gcnasm_wait.values.scalars import Scalars
from gcnasm_wait.values.searches import believed
from gcnasm_wait.values.slices import Slices
from gcnasm_wait.values.split_graph import with_feasible_paths
from gcnasm_wait.values.summaries import NOTHING_KNOWN, Summary, covering, summarise
from gcnasm_wait.values.terms import Value
from gcnasm_wait.values.work_items import FIRST_LANE, Sides, first_lanes

_M0: Final = r.lowest(r.M0)
#: `s_set_gpr_idx_on` sets only some bits of m0, so its index is kept whole under a number that is free.
_GPR_INDEX: Final = _M0 + 1
_SETS_INDEX: Final = ("s_set_gpr_idx_on", "s_set_gpr_idx_idx")
_GPR_INDEX_BITS: Final = 0xFF
_MOVREL: Final = op.INDEXED_SOURCE | op.INDEXED_RESULT
#: These take two indices from fields of m0, neither of which is more than the whole.
_TWO_INDICES: Final = ("s_movrelsd_2_b32", "v_movrelsd_2_b32", "v_swaprel_b32")
#: How often a block's summary may grow towards tested constants, and how often at all.
_CAREFUL_WIDENINGS: Final = 12
_WIDENINGS: Final = 24


def possible_indices(function: Function, positions: set[int], workgroup_size: Sides) -> dict[int, int]:
    """What may be added to the register numbers at each of some positions, as `Mode.indices` has it."""
    indices = _Indices(_WithIndex(function, believed(function) if function.may_split else None, positions))
    found = indices.solved(workgroup_size)
    if function.may_split and any(indices.has_outgrown(position, found[position]) for position in found):
        # An index may step beside the counter that ends its loop. The split graph has such a loop unrolled.
        split = with_feasible_paths(function)
        if split is not function:
            unrolled = _WithIndex(split, None, positions)
            unrolled.tested = [0] * len(split.blocks)  # Its branches are settled already.
            for position, values in _Indices(unrolled).solved(workgroup_size).items():
                found[position] = ranges.intersection(found.get(position, ANY), values)
    return {at: _as_bits(values, function.code[at]) for at, values in found.items() if values.bounds}


def _as_bits(values: Range, instruction: Instruction) -> int:
    """A range that has no useful bound may be negative, so it shows nothing."""
    most = ranges.most(values)
    if most >= r.VECTOR_COUNT:
        return modes.ANY_INDEX
    if instruction.opcode.name in _TWO_INDICES or instruction.traits & (op.SDWA | op.DPP):
        return r.span(0, most + 1)
    return _bits_of(values)


@lru_cache(256)
def _bits_of(values: Range) -> int:
    return sum(
        [1 << n for n in range(ranges.least(values), ranges.most(values) + 1) if ranges.has(values, n)]
    )


class _WithIndex(Scalars):
    """Has the index as one more register, and a step that reads it ahead of each use."""

    def __init__(self, function: Function, assumptions: Assumptions | None, uses: set[int]) -> None:
        super().__init__(function, assumptions)
        self.uses = uses
        for position in uses:
            self.assumptions.ahead.setdefault(position, [])

    def writers(self, block: Block) -> list[tuple[int, int]]:
        found: list[tuple[int, int]] = []
        for position, written in super().writers(block):
            instruction = self.function.code[position]
            if instruction.traits & op.INDEXED_RESULT:
                written &= ~r.M0
            elif written & r.M0 and instruction.opcode.name != "s_set_gpr_idx_mode":
                written |= 1 << _GPR_INDEX
            found.append((position, written))
        return found

    def read(self, position: int) -> int:
        code, registers = self.function.code, super().read(position)
        if ~position in self.uses:
            return registers | (r.M0 if code[~position].opcode.traits & _MOVREL else 1 << _GPR_INDEX)
        if position >= 0 and code[position].opcode.name in _SETS_INDEX:
            return sum(code[position].operand_registers[:1]) & FOLLOWED
        return registers


class _Indices(Analysis[Summary]):
    def __init__(self, scalars: _WithIndex) -> None:
        self.function = scalars.function
        self.scalars = scalars
        self.slices = Slices(scalars)
        self._first_lanes: dict[int, Range] = {}
        self._widenings: dict[int, int] = {}
        #: By position: the index on the first visit, and on the last visit of each block that has it.
        self._first: dict[int, Range] = {}
        self._last: dict[tuple[int, int], Range] = {}

    def solved(self, workgroup_size: Sides) -> dict[int, Range]:
        code = self.function.code
        steps = [position for each in self.slices.solved().positions for position in each if position >= 0]
        if reads := [position for position in steps if code[position].opcode.name == FIRST_LANE]:
            self._first_lanes = first_lanes(self.function, reads, workgroup_size)
        Solver(self.function, self).solve()
        found: dict[int, Range] = {}
        for (position, _), values in self._last.items():
            found[position] = ranges.union(found.get(position, values), values)
        return found

    def has_outgrown(self, position: int, values: Range) -> bool:
        """Whether a loop has taken a bound away."""
        first = self._first[position]
        return bool(first.bounds) and ranges.most(first) < _GPR_INDEX_BITS <= ranges.most(values)

    def initial(self, block: Block) -> Summary:
        return summarise(self.scalars.at_entry(block), self.slices.wanted[block.index])

    def join(self, old: Summary, new: Summary) -> Summary:
        if old == new:
            return old
        both = covering(old, new, [])
        return old if both == old else both

    def widen(self, block: Block, old: Summary, joined: Summary) -> Summary:
        times = self._widenings[block.index] = self._widenings.get(block.index, 0) + 1
        if times > _WIDENINGS:
            return NOTHING_KNOWN
        bounds = self.scalars.bounds if times <= _CAREFUL_WIDENINGS else [0, ranges.SIGN, ranges.LIMIT]
        return covering(old, joined, bounds)

    def transfer(self, block: Block, state: Summary) -> Summary | None:
        steps = self.slices.positions[block.index]
        if not steps:
            return state
        facts = state.facts()
        for step in steps:
            if step >= 0:
                self._step(facts, step)
            elif not self.scalars.step(facts, step):
                return None
            elif ~step in self.scalars.uses:
                values = self._last[~step, block.index] = self._index(facts, ~step)
                self._first.setdefault(~step, values)
        wanted = self.scalars.tested[block.index] | self.scalars.assumed_on_edges(block)
        for successor in block.successors:
            wanted |= self.slices.wanted[successor.index]
        return summarise(facts, wanted)

    def along(self, block: Block, following: Block, state: Summary) -> Summary | None:
        is_open = not self.scalars.tested[block.index] and not self.scalars.has_assumed_edges(block)
        if is_open or (is_fork(block) and block.taken is block.fall_through):
            return state
        facts = state.facts()
        edge = int(following is block.taken) if is_fork(block) else block.successors.index(following)
        if not self.scalars.follow(facts, self.scalars.flags(facts, block), block, edge):
            # Under `--all-paths` even this edge is taken.
            return None if self.function.may_split else state
        return summarise(facts, self.slices.wanted[following.index])

    def _index(self, facts: Facts, position: int) -> Range:
        if self.function.code[position].opcode.traits & _MOVREL:
            return facts.range_of(facts.read(_M0))
        index = facts.read(_GPR_INDEX)
        values = facts.range_of(index)
        if not values.bounds or ranges.most(values) <= _GPR_INDEX_BITS:
            return values
        few = ranges.few(values)  # The slots may be given above the index, but it is not meant to wrap.
        return ranges.listed([n & _GPR_INDEX_BITS for n in few]) if few and few[-1] < ranges.SIGN else ANY

    def _step(self, facts: Facts, position: int) -> None:
        instruction = self.function.code[position]
        name, written = instruction.opcode.name, instruction.writes | instruction.loads
        index = self._operand(facts, position) if name in _SETS_INDEX else None
        m0 = facts.range_of(facts.read(_M0)) if instruction.traits & op.INDEXED_RESULT else ANY
        self.scalars.step(facts, position)
        if m0 != ANY:  # `s_movreld` may write any SGPR, but not its own index.
            facts.write(_M0, facts.fresh(m0))
        if written & r.M0 and name != "s_set_gpr_idx_mode":
            facts.write(_GPR_INDEX, facts.read(_M0) if index is None else index)
        bound = _field_range(instruction) if name == "s_bfe_u32" else self._first_lanes.get(position, ANY)
        if bound != ANY and instruction.operand_registers[0] & (r.SGPRS | r.VCC | r.M0):
            facts.narrow(facts.read(r.lowest(instruction.operand_registers[0])), bound)

    def _operand(self, facts: Facts, position: int) -> Value:
        for operand in self.function.code[position].operands.positional[:1]:
            if isinstance(operand, Constant):
                return operand.value & ranges.MASK
            if isinstance(operand, Register) and operand.mask & (r.SGPRS | r.M0):
                return facts.read(r.lowest(operand.mask))
        return facts.fresh()


def _field_range(extract: Instruction) -> Range:
    """The result of `s_bfe_u32`, whose last operand has the field's width from bit 16 up."""
    field = extract.operands.positional[-1]
    width = field.value >> 16 & 127 if isinstance(field, Constant) else 32
    return ranges.between(0, (1 << width) - 1) if width < 32 else ANY
