"""The values that the index of `movrel` and `s_set_gpr_idx_on` can have.

This runs the facts of `scalars` over the instructions that feed an index or a branch, with one summary for
each block. So an index is bounded by masks and arithmetic, by the compares that guard it, and by `assume`.
Paths join in a summary that covers both. A loop is widened at the constants that are tested, then without
them, and is at last given up, so the analysis ends.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Register
from gcnasm_wait.values import ranges
from gcnasm_wait.values.assumptions import assumptions_of, is_fork
from gcnasm_wait.values.facts import Facts
from gcnasm_wait.values.paths import LIMITS
from gcnasm_wait.values.ranges import ANY, Range
from gcnasm_wait.values.scalars import FOLLOWED, Scalars, order_of_step
from gcnasm_wait.values.searches import search_paths
from gcnasm_wait.values.splitting import with_feasible_paths
from gcnasm_wait.values.summaries import NOTHING_KNOWN, Summary, covering, summarise
from gcnasm_wait.values.terms import Value
from gcnasm_wait.values.work_items import FIRST_LANE, Sides, first_lanes

_M0: Final = r.lowest(r.M0)
#: `s_set_gpr_idx_on` sets only some bits of m0, so its index is kept whole under a number that is free.
_GPR_INDEX: Final = _M0 + 1
_SETS_INDEX: Final = ("s_set_gpr_idx_on", "s_set_gpr_idx_idx")
_GPR_INDEX_BITS: Final = 0xFF
_MOVREL: Final = op.INDEXED_SOURCE | op.INDEXED_RESULT
#: How often a block's summary may grow towards tested constants, and how often at all.
_CAREFUL_WIDENINGS: Final = 12
_WIDENINGS: Final = 24


def index_ranges(function: Function, positions: set[int], workgroup_size: Sides) -> dict[int, Range]:
    """What is added to the register numbers at each of some positions."""
    is_assumed = function.may_split and bool(assumptions_of(function, {}).blocks)
    believed = search_paths(function, LIMITS).assumptions if is_assumed else None
    indices = _Indices(Scalars(function, believed), positions, True)
    found = indices.solved(workgroup_size)
    if function.may_split and any(indices.has_outgrown(position, found[position]) for position in found):
        # An index may step beside the counter that ends its loop. The split graph has such a loop unrolled.
        split = with_feasible_paths(function)
        if split is not function:
            for position, values in _Indices(Scalars(split), positions, False).solved(workgroup_size).items():
                found[position] = ranges.intersection(found.get(position, ANY), values)
    return {position: values for position, values in found.items() if values.bounds}


class _Slice(Analysis[int]):
    """Liveness, as in `slices`, from the uses of an index as well as from the branches."""

    def __init__(self, scalars: Scalars, uses: set[int], heeds_branches: bool) -> None:
        self.scalars = scalars
        self.uses = uses
        self.heeds_branches = heeds_branches
        #: By a block's index: the steps to visit, each with whether it is to be evaluated.
        self.steps: dict[int, list[tuple[int, bool]]] = {}
        self._writers: dict[int, dict[int, int]] = {}

    def is_backward(self) -> bool:
        return True

    def initial(self, block: Block) -> int:
        return self.scalars.tested(block) | self.scalars.assumed_on_edges(block) if self.heeds_branches else 0

    def join(self, old: int, new: int) -> int:
        return old | new

    def transfer(self, block: Block, state: int) -> int:
        code, steps = self.scalars.function.code, []
        if block.index not in self._writers:
            writers = dict.fromkeys(self.uses.intersection(range(block.start, block.end)), 0)
            writers.update(self.scalars.steps(block))
            self._writers[block.index] = dict(sorted(writers.items(), key=order_of_step, reverse=True))
        for position, written in self._writers[block.index].items():
            if position < 0:
                state |= self.scalars.read(position)
                steps.append((position, True))
                continue
            instruction = code[position]
            if instruction.traits & op.INDEXED_RESULT:
                written &= ~r.M0
            elif written & r.M0 and instruction.opcode.name != "s_set_gpr_idx_mode":
                written |= 1 << _GPR_INDEX
            is_wanted = bool(written & state)
            if is_wanted:
                is_setter = instruction.opcode.name in _SETS_INDEX
                read = sum(instruction.operand_registers[:1]) if is_setter else self.scalars.read(position)
                state = state & ~written | read & FOLLOWED
            if position in self.uses:
                state |= r.M0 if instruction.opcode.traits & _MOVREL else 1 << _GPR_INDEX
            if is_wanted or position in self.uses:
                steps.append((position, is_wanted))
        self.steps[block.index] = steps[::-1]
        return state


class _Indices(Analysis[Summary]):
    def __init__(self, scalars: Scalars, uses: set[int], heeds_branches: bool) -> None:
        self.function = scalars.function
        self.scalars = scalars
        self.slice = _Slice(self.scalars, uses, heeds_branches)
        self._live = Solver(self.function, self.slice)
        self._first_lanes: dict[int, Range] = {}
        self._widenings: dict[int, int] = {}
        #: By position: the index on the first visit, and on the last visit of each block that has it.
        self._first: dict[int, Range] = {}
        self._last: dict[tuple[int, int], Range] = {}

    def solved(self, workgroup_size: Sides) -> dict[int, Range]:
        self._live.solve()
        code = self.function.code
        steps = [position for each in self.slice.steps.values() for position, _ in each if position >= 0]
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
        return summarise(self.scalars.at_entry(block), self._live.after[block.index] or 0)

    def join(self, old: Summary, new: Summary) -> Summary:
        if old.key == new.key:
            return old
        both = covering(old, new, [])
        return old if both.key == old.key else both

    def widen(self, block: Block, old: Summary, joined: Summary) -> Summary:
        times = self._widenings[block.index] = self._widenings.get(block.index, 0) + 1
        if times > _WIDENINGS:
            return NOTHING_KNOWN
        bounds = self.scalars.bounds if times <= _CAREFUL_WIDENINGS else [0, ranges.SIGN, ranges.LIMIT]
        return covering(old, joined, bounds)

    def transfer(self, block: Block, state: Summary) -> Summary | None:
        steps = self.slice.steps[block.index]
        if not steps:
            return state
        facts = state.facts()
        for position, is_wanted in steps:
            if position in self.slice.uses:
                values = self._last[position, block.index] = self._index(facts, position)
                self._first.setdefault(position, values)
            if position < 0:
                if not self.scalars.step(facts, position):
                    return None
            elif is_wanted:
                self._step(facts, position)
        return summarise(facts, self._live.before[block.index] or 0)

    def along(self, block: Block, following: Block, state: Summary) -> Summary | None:
        is_open = not self.slice.initial(block) and not self.scalars.has_assumed_edges(block)
        if is_open or (is_fork(block) and block.taken is block.fall_through):
            return state
        facts = state.facts()
        edge = int(following is block.taken) if is_fork(block) else block.successors.index(following)
        if not self.scalars.follow(facts, block, edge):
            # Under `--all-paths` even this edge is taken.
            return None if self.function.may_split else state
        return summarise(facts, self._live.after[following.index] or 0)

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
