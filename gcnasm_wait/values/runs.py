"""What the instructions of one block do to the options that `addresses` keeps for each register.

`labels` adds and subtracts what names a label, and `Facts` do all the rest. To them a distance is an
unknown with a range, so of these two arms they leave only the one that can run:

    s_add_i32 s6, far, 4
    s_cmp_ge_i32 s6, 0
    s_cbranch_scc1 forward   ; s6 is added to the PC there, and its magnitude is subtracted here
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.listing import BROKEN
from gcnasm_wait.ir.operands import Constant, Operand, Reference, Register
from gcnasm_wait.values import ranges, terms
from gcnasm_wait.values.addresses import (
    MOST_OPTIONS,
    UNKNOWN,
    Addresses,
    Destinations,
    Options,
    Registers,
    blurred,
    has_labels,
    is_doubtful,
    values_in,
)
from gcnasm_wait.values.facts import Facts
from gcnasm_wait.values.followed import FOLLOWED, numbers_of, read_by, written_by
from gcnasm_wait.values.integers import Input, Operation, Row, arguments, constant_argument, scalar_row
from gcnasm_wait.values.labels import ELSEWHERE, NOWHERE, Option, Value, address, number
from gcnasm_wait.values.outcomes import apply, effect_of
from gcnasm_wait.values.ranges import NONZERO, ZERO, Range

_SCC: Final = r.lowest(r.SCC)
_ON_LABELS: Final = (Operation.MOVE, Operation.SELECT, Operation.ADD, Operation.SUB, Operation.ABS)
#: The values of SCC with which a branch falls through, and with which it is taken.
_EDGES: Final = {"s_cbranch_scc0": (NONZERO, ZERO), "s_cbranch_scc1": (ZERO, NONZERO)}


def label_inputs(instruction: Instruction) -> int:
    """The registers from which it can take an address or a distance on into its result."""
    row = scalar_row(instruction.opcode)
    if row is None or row.operation not in _ON_LABELS:
        return 0
    mask = 0
    for field in instruction.operand_registers[0 if Input.OLD in row.inputs else 1 :]:
        mask |= field & -field
    return mask & r.SCALARS


class Run:
    """The registers on the way through one block."""

    def __init__(self, addresses: Addresses, known: Registers) -> None:
        self.addresses = addresses
        self.labels = addresses.labels
        self.known = known.copy()
        #: Whether a label has gone into the facts, which the splitting of the finished graph does not know.
        self.tests_labels = False
        #: The registers of which anything is known, and those that may hold a label.
        self._tracked = self._labelled = 0
        for register, options in known.items():
            self._tracked |= 1 << register
            self._labelled |= has_labels(options) << register
        #: The registers that hold the result of a getpc of this block.
        self._counting = 0
        #: They hold only the registers that arithmetic in this block has read or written.
        self._facts = Facts({}, {})
        #: The options for which each unknown stands.
        self._among: dict[terms.Value, Options] = {}

    def through(self, start: int, end: int) -> None:
        addresses = self.addresses
        code, wanted, idle = addresses.listing.code, addresses.wanted, addresses.idle
        for position in range(start, end):
            instruction, tracked = code[position], self._tracked
            if instruction.traits & op.GET_PC:
                self._put(instruction.writes, frozenset([self.labels.pc_after(position)]))
                self._counting |= instruction.writes & -instruction.writes
            elif tracked or wanted:
                opcode, written = instruction.opcode, instruction.writes | instruction.loads
                heeded = (tracked | wanted) & r.SCALARS
                takes_label = bool(instruction.must_be_ready & self._labelled)
                if self._labelled and (takes_label or opcode.flow or opcode is BROKEN):
                    self._note_uses(position, instruction)
                if opcode.unit != op.SALU or (opcode.flow and not instruction.traits & op.TRAP):
                    if written & tracked:
                        self._put(written, UNKNOWN)
                elif (
                    takes_label
                    or (self._counting and written and not instruction.reads)
                    or (position not in idle and (instruction.must_be_ready | written) & heeded)
                ):
                    self._step(position, instruction)
                elif tracked & (r.SCC | r.EXEC | written) or instruction.traits & (
                    op.TRAP | op.INDEXED_RESULT
                ):
                    self._forget(instruction)

    def on_edge(self, branch: Instruction, edge: int) -> Registers | None:
        """The registers where a branch falls through (0) or is taken (1). None if no run goes there."""
        sides = _EDGES.get(branch.opcode.name) if self._tracked & r.SCC else None
        if sides is None:
            return self.known
        scc = self._read(_SCC)
        facts = self._facts.copy()
        if not facts.narrow(scc, sides[edge]):
            return None
        narrowed = {number: self._options(facts, facts.read(number)) for number in facts.registers}
        return {number: held for number, held in (self.known | narrowed).items() if held != UNKNOWN}

    def destinations(self, position: int) -> Destinations:
        """Where the indirect jump or call that comes next leads."""
        instruction = self.addresses.listing.code[position]
        flow = instruction.opcode.flow
        through = instruction.operand_registers[-1] if flow == op.CALL_REGISTER else instruction.reads
        options = self.known.get(r.lowest(through), UNKNOWN)
        if flow == op.JUMP_RELATIVE:
            operands = instruction.operands.positional
            distances = self._operand(position, operands[0]) if operands else UNKNOWN
            options = frozenset([self.labels.sum(address(position + 1), each, 1) for each in distances])
        seen = values_in(options)
        return Destinations(
            sorted([value.plus for value in seen if value.is_position()]),
            unknown=len(seen) < len(options),
            outside=not all(value.is_in_code() for value in seen),
            stray=any(value.is_in_code() and not value.is_position() for value in seen),
        )

    def _put(self, written: int, options: Options) -> None:
        """Give the lowest of some registers these options, and forget the others."""
        written &= FOLLOWED
        for register in numbers_of(written & self._tracked):
            self.known.pop(register, None)
            self._facts.registers.pop(register, None)
        self._tracked &= ~written
        self._counting &= ~written
        self._labelled &= ~written
        if written & r.SCALARS and options != UNKNOWN:
            self.known[r.lowest(written)] = options
            self._tracked |= written & -written
            self._labelled |= written & -written if has_labels(options) else 0

    def _step(self, position: int, instruction: Instruction) -> None:
        self.addresses.steps += 1
        row = scalar_row(instruction.opcode)
        if row is not None and self._step_on_labels(position, instruction, row):
            return
        written = written_by(instruction)
        if row is None or written == FOLLOWED:
            self._forget(instruction)
            return
        for register in numbers_of(read_by(instruction)):
            self._read(register)
        apply(effect_of(instruction), self._facts)
        self._took(written)

    def _forget(self, instruction: Instruction) -> None:
        """A trap handler or an indexed move may change any number, but is taken to leave addresses alone."""
        written = written_by(instruction)
        self._put(instruction.writes | written & ~self._labelled if written == FOLLOWED else written, UNKNOWN)

    def _took(self, written: int) -> None:
        """Note what the facts now say of some registers."""
        self._tracked |= written
        self._counting &= ~written
        self._labelled &= ~written
        for register in numbers_of(written):
            self.known[register] = self._options(self._facts, self._facts.read(register))
            if self.known[register] == UNKNOWN:
                del self.known[register]
            elif has_labels(self.known[register]):
                self._labelled |= 1 << register

    def _step_on_labels(self, position: int, instruction: Instruction, row: Row) -> bool:
        """Returns False unless the instruction takes a label in a way that is followed."""
        operation, labels = row.operation, self.labels
        is_test = operation is Operation.COMPARE and row.sources[0] == 32
        operands = instruction.operands.positional if is_test or operation in _ON_LABELS else ()
        is_named = Reference in [type(each) for each in operands]
        if not is_named and (is_test or not instruction.must_be_ready & self._labelled):
            return False
        fed = arguments(row, operands) if operands else None
        if fed is None:
            return False
        sources: list[Options] = []
        for index, source in enumerate(fed[:2]):
            if row.has_short_constant and not isinstance(source, (Input, Register)):
                short = constant_argument(row, index, source) if isinstance(source, Constant) else None
                sources.append(UNKNOWN if short is None else frozenset([number(short)]))
            else:
                sources.append(self._operand(position, operands[0] if isinstance(source, Input) else source))
        first, last = sources[0], sources[-1]
        if not (has_labels(first) or has_labels(last)):
            return False
        if is_test:
            test = terms.compared(row.relation, self._term(first), self._term(last), row.signed)
            self._facts.write(_SCC, test)
            self._took(r.SCC)
            return True
        written = instruction.writes
        if operation is Operation.MOVE:
            results = first
        elif operation is Operation.SELECT:
            scc = self._facts.range_of(self._read(_SCC))
            results = last if scc == ZERO else first | last if ranges.has(scc, 0) else first
        elif operation is Operation.ABS:
            for value in values_in(first):
                labels.note_escape(position, value)
            results, written = frozenset([labels.absolute(each) for each in first]), written | r.SCC
        else:
            results, written = self._sums(position, row, first, last), written | r.SCC
        self._put(written, results if len(results) <= MOST_OPTIONS + 2 else blurred(results))
        return True

    def _sums(self, position: int, row: Row, first: Options, last: Options) -> Options:
        instruction, labels = self.addresses.listing.code[position], self.labels
        self.addresses.steps += len(first) * len(last) // 8
        if "@" in instruction.operand_text and (getpc := labels.getpc_of(position)) >= 0:
            bases, literals = (first, last) if instruction.operand_registers[1] else (last, first)
            return frozenset([labels.relocated(position, getpc, a, b) for a in bases for b in literals])
        sign = 1 if row.operation is Operation.ADD else -1
        return frozenset([labels.sum(a, b, sign) for a in first for b in last])

    def _operand(self, position: int, operand: Operand) -> Options:
        if isinstance(operand, Register):
            return self.known.get(r.lowest(operand.mask), UNKNOWN)
        if isinstance(operand, Constant):
            return frozenset([number(operand.value)])
        if isinstance(operand, Reference) and operand.plus:
            return frozenset([self.labels.named(position, operand)])
        return UNKNOWN

    def _read(self, register: int) -> terms.Value:
        if register not in self._facts.registers:
            self._facts.write(register, self._term(self.known.get(register, UNKNOWN)))
            self._tracked |= 1 << register
        return self._facts.read(register)

    def _term(self, options: Options) -> terms.Value:
        """A new unknown for some options. Two labels at one position may differ, if padding parts them."""
        values = ranges.EMPTY
        for option in options:
            values = ranges.union(values, self.labels.range_of(option))
        if ranges.single(values) >= 0:
            return ranges.single(values)
        term = self._facts.fresh(values)
        if values_in(options):
            self._among[term] = options
            self.tests_labels = self.tests_labels or has_labels(options)
        return term

    def _options(self, facts: Facts, term: terms.Value) -> Options:
        """What a term may be, as far as that can be said without the facts."""
        values = facts.range_of(term)
        base, offset = terms.base_of(term)
        among = self._among.get(base)
        if among is not None and not offset:
            return frozenset([each for each in among if self._may_be(each, values)])
        if among is not None and not has_labels(among) and not is_doubtful(among):
            bases = values_in(self._options(facts, base))
            return frozenset([number(value.offset + offset) for value in bases])
        if isinstance(term, terms.Term) and term.kind == terms.CHOICE:
            test = facts.range_of(term.parts[0])
            arms = [arm for arm, side in ((1, NONZERO), (2, ZERO)) if self._may_be(test, side)]
            options = frozenset([each for arm in arms for each in self._options(facts, term.parts[arm])])
            return options if len(options) <= MOST_OPTIONS else blurred(options)
        few = ranges.few(values)
        if few is not None:
            return frozenset([number(value) for value in few])
        return frozenset([values]) if self.addresses.keeps_ranges else UNKNOWN

    def _may_be(self, option: Option, values: Range) -> bool:
        return bool(ranges.intersection(self.labels.range_of(option), values).bounds)

    def _note_uses(self, position: int, instruction: Instruction) -> None:
        """Pin what the instruction relies on, unless it is arithmetic or a jump that is followed."""
        labels, known, flow = self.labels, self.known, instruction.opcode.flow
        followed = label_inputs(instruction)
        if flow == op.CALL or flow in op.INDIRECT_FLOWS:
            followed = instruction.reads
            if self._labelled & ~followed and self._leaves(instruction):  # That code may use any register.
                for register in numbers_of(self._labelled & ~followed):
                    for value in values_in(known.get(register, UNKNOWN)):
                        if labels.is_pc(value):
                            labels.lose(value.plus - 1)
        elif instruction.opcode.name.startswith("s_load_") and len(instruction.operand_registers) > 2:
            followed = instruction.operand_registers[1] & -instruction.operand_registers[1]
            for value in values_in(known.get(r.lowest(followed), UNKNOWN)):
                labels.note_load(position, value)
        read = r.SCALARS if instruction.opcode is BROKEN else instruction.reads & ~followed
        for register in numbers_of(read & self._labelled):
            for value in values_in(known.get(register, UNKNOWN)):
                labels.note_escape(position, value)

    def _leaves(self, instruction: Instruction) -> bool:
        """Whether a call or jump may lead to code that is analysed apart from this."""
        labels = self.labels
        if instruction.opcode.flow == op.CALL:
            callee = instruction.operands.positional[-1:]
            return any(labels.is_function(labels.listing.labels.get(each.text, NOWHERE)) for each in callee)
        if instruction.opcode.flow == op.JUMP_RELATIVE:
            return False
        targets = self.known.get(r.lowest(instruction.reads), UNKNOWN) if instruction.reads else UNKNOWN
        return any(
            not isinstance(each, Value) or each.plus == ELSEWHERE or labels.is_function(each.plus)
            for each in targets
        )
