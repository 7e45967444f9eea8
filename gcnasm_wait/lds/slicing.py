"""The instructions that feed an LDS address, exec or a branch. No others are evaluated.

Going backwards, the state has each register that such an instruction will read, with those of its bits
that can reach an address. These bits are *kept*: two visits to a loop's head are one state only if they
agree in them. So a ring's index is kept, `counter & 3` keeps two bits, and a counter that only ends the
loop keeps none. A compare stops the keeping, unless it is one of those that the caller names.

Registers and bits are only added, so this ends. Whatever is left out is unknown, which is always safe.
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Block
from gcnasm_wait.lds import expressions as x
from gcnasm_wait.lds.bits import ADD, AND, BITWISE, COMPARES, MUL, SHL, SHR, SUB, WORD
from gcnasm_wait.lds.effects import ANYTHING, EXEC, SCC, Assignments, Effects
from gcnasm_wait.lds.expressions import Expression, Node, Read
from gcnasm_wait.lds.forms import Form
from gcnasm_wait.lds.premises import Premises
from gcnasm_wait.lds.survey import Survey
from gcnasm_wait.values.followed import numbers_of, without_carry

#: By register, the bits that are kept.
Demand = dict[int, int]

_DEEPEST_MASKING: Final = 4
_NARROWING: Final = ("v_cmpx", "s_and_saveexec", "s_and_b", "s_andn2_b", "s_and_not1_b")


class Step(NamedTuple):
    position: int
    #: Each register that matters, what it gets, and the bits of it that are kept.
    assignments: tuple[tuple[int, Expression, int], ...]
    form: Form | None
    barrier: int
    #: Whether it writes only the active lanes.
    is_masked: bool
    #: The results whose old values are known to the slice, and so can stay in the other lanes.
    merged: tuple[int, ...]
    #: What comments say holds ahead of it, if anything.
    premise: Expression | None


class _State(NamedTuple):
    demand: Demand
    #: For each masked stretch of code that this lies in, the VGPRs that are read after it.
    #: A write to one of those leaves the inactive lanes as they were, so their value matters too.
    outer: tuple[int, ...]


class Slice:
    def __init__(self, survey: Survey, premises: Premises, exact: frozenset[int] = frozenset()) -> None:
        """`exact` has the positions of the compares whose arguments are to be kept."""
        self.survey, self.premises, self.function = survey, premises, survey.function
        self._forms, self._barriers, self._exact = survey.forms, survey.barriers, exact
        self._effects = Effects(survey.function)
        # The addition that finishes a jump's address clears SCC, which code may test where the jump lands.
        self._assignments: dict[int, Assignments] = {at: {SCC: 0} for at in without_carry(survey.function)}
        #: By the index of each block from which an access or a barrier can be reached.
        self.steps: dict[int, list[Step]] = {}
        self.conditions: dict[int, Expression] = {}
        #: By block and position: at its start, and after each barrier.
        self.demands: dict[tuple[int, int], Demand] = {}
        #: The positions of the instructions that compare.
        self.compares: set[int] = set()
        #: The registers of the demand in hand, as a set.
        self._live = 0
        self._solve()

    def _solve(self) -> None:
        marked = self._forms.keys() | self._barriers.keys()
        blocks = self.function.blocks
        work = {block.index for block in blocks if not marked.isdisjoint(range(block.start, block.end))}
        after: dict[int, _State] = {}
        while work:
            block = blocks[max(work)]
            work.remove(block.index)
            state = self._transfer(block, after.get(block.index))
            for predecessor in block.predecessors:
                old = after.get(predecessor.index)
                joined = state if old is None else _join(old, state)
                if joined != old:
                    after[predecessor.index] = joined
                    work.add(predecessor.index)

    def _transfer(self, block: Block, state: _State | None) -> _State:
        code, steps = self.function.code, []
        demand, outer = (dict(state.demand), state.outer) if state else ({}, ())
        if state and len(block.successors) > 1:
            self.conditions[block.index] = self._effects.condition(block.end - 1)
            self._need(self.conditions[block.index], 0, demand, block.end - 1)
        premises = self.premises
        for successor in block.successors if state else ():
            self._need(premises.on_edges.get((block.index, successor.index), 1), 0, demand, block.end - 1)
        self._live = sum([1 << register for register in demand])
        for position in range(block.end - 1, block.start - 1, -1):
            instruction, live = code[position], self._live
            written = (
                instruction.writes | r.whole(instruction.loads) if instruction.loads else instruction.writes
            ) & live
            form, barrier = self._forms.get(position), self._barriers.get(position, 0)
            premise = premises.ahead.get(position)
            if not (written or form or barrier) and premise is None:
                continue
            if barrier:
                self.demands[block.index, position + 1] = dict(demand)
            if written & r.EXEC:
                outer = _outside(instruction.opcode.name, instruction.text.endswith("-1"), outer, live)
            is_masked = bool(instruction.opcode.hidden_reads & r.EXEC) and instruction.opcode.unit != op.SALU
            results = self._results(position, written, demand)
            self._live ^= written
            for register, expression, kept in results:
                self._need(expression, kept, demand, position)
                if is_masked and any(each >> register & 1 for each in outer):
                    self._need(Read(register), kept, demand, position)
            for half in self._effects.mask(EXEC) if is_masked else ():
                self._need(half, WORD, demand, position)
            if form:
                # Whether a tensor copy is switched off is not kept: that would keep the loop's counter.
                for expression in (form.address, form.limit, *form.tensor[1:]):
                    self._need(expression, WORD, demand, position)
                self._need(form.tensor[0] if form.tensor else 0, 0, demand, position)
            self._need(premise or 0, 0, demand, position)
            merged = tuple([register for register, _, _ in results if register in demand])
            steps.append(Step(position, results, form, barrier, is_masked, merged, premise))
        self.steps[block.index] = steps[::-1]
        self.demands[block.index, block.start] = demand
        return _State(demand, outer)

    def _results(
        self, position: int, written: int, demand: Demand
    ) -> tuple[tuple[int, Expression, int], ...]:
        if not written:
            return ()
        if position not in self._assignments:
            self._assignments[position] = (
                {} if position in self.survey.skippable else self._effects.of(position)
            )
        known = self._assignments[position]
        return tuple(
            [(number, known.get(number, ANYTHING), demand.pop(number)) for number in numbers_of(written)]
        )

    def _need(self, expression: Expression, kept: int, demand: Demand, position: int) -> None:
        if isinstance(expression, Read):
            if expression.register not in demand:
                self._live |= 1 << expression.register
            demand[expression.register] = demand.get(expression.register, 0) | kept
        elif isinstance(expression, Node):
            if expression.kind in COMPARES:
                self.compares.add(position)
                kept = WORD if position in self._exact else 0
            for index, argument in enumerate(expression.arguments):
                if not isinstance(argument, int):
                    self._need(argument, kept and _reaching(expression, index, kept), demand, position)


def _reaching(node: Node, index: int, kept: int) -> int:
    """The bits of an argument on which some bits of the result depend."""
    kind, other = node.kind, node.arguments[-1 - index] if len(node.arguments) == 2 else None
    if kind in BITWISE:
        return kept & other if kind == AND and isinstance(other, int) else kept
    if kind in (SHL, SHR):
        if index or not isinstance(other, int):
            return 31 if index else WORD
        return kept >> (other & 31) if kind == SHL else kept << (other & 31) & WORD
    if kind in (ADD, SUB, MUL):
        return (1 << kept.bit_length()) - 1
    if kind == x.SELECT:
        return kept if index else 1
    if kind == x.READ_LANE and not index:
        return kept
    return 0 if kind in (x.LOAD, x.SCALAR_LOAD) or (kind == x.CALL and node.compute is None) else WORD


def _outside(name: str, enables_all: bool, outer: tuple[int, ...], live: int) -> tuple[int, ...]:
    """`_State.outer` ahead of a write to exec, by the ways in which compilers and authors nest masks."""
    if name.startswith(_NARROWING) or (name.startswith("s_mov") and outer and not enables_all):
        return outer[1:]
    if name.startswith(("s_or_b", "s_mov")):
        return (live & r.VECTORS, *outer)[:_DEEPEST_MASKING]
    return (live & r.VECTORS | (outer[0] if outer else 0), *outer[1:])


def _join(old: _State, new: _State) -> _State:
    demand = old.demand | {
        register: kept | old.demand.get(register, 0) for register, kept in new.demand.items()
    }
    longer, shorter = sorted((old.outer, new.outer), key=len, reverse=True)
    return _State(
        demand, tuple([a | b for a, b in zip(longer, shorter, strict=False)]) + longer[len(shorter) :]
    )
