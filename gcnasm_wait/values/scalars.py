"""What one instruction, or one edge, does to the facts.

A 64-bit value is its two halves. Whatever an instruction writes and no row explains gets a new unknown, and
so does SCC after any scalar instruction that has a result but no row.
"""

from bisect import insort
from functools import lru_cache
from typing import Final, NamedTuple

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.ir.function import LAUNCHED, Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant, Operand, Register
from gcnasm_wait.values import ranges, terms
from gcnasm_wait.values.assumptions import Assumption, Assumptions
from gcnasm_wait.values.facts import Facts
from gcnasm_wait.values.integers import Input, Operation, Row, arguments, constant_argument, row_of
from gcnasm_wait.values.ranges import MASK, NONZERO, SIGN, ZERO
from gcnasm_wait.values.terms import AND, OR, XOR, Term, Value

FOLLOWED: Final = r.SCALARS | r.SCC
_SCC: Final = r.lowest(r.SCC)
#: A write to any other, such as a trap temporary, may be ignored outside a trap handler.
_WRITABLE: Final = r.SGPRS | r.VCC | r.M0 | r.EXEC | r.SCC
_HALF_MASKS: Final = (r.VCC_LO, r.VCC_HI, r.EXEC_LO, r.EXEC_HI)
#: A callee, a trap handler, and `s_movreld`, whatever its index is thought to be.
_WRITES_ANYTHING: Final = op.CALLS | op.TRAP | op.INDEXED_RESULT
#: SCC is a field of a hardware register, and some barriers answer in it. LLVM has `s_mulk` write it.
_MAY_WRITE_SCC: Final = ("s_setreg_", "s_barrier_leave", "s_barrier_signal_isfirst", "s_mulk_")
#: For each branch: the registers that it tests, and whether it is taken when they are all zero.
_TESTS: Final = {
    "s_cbranch_scc0": (r.SCC, True),
    "s_cbranch_scc1": (r.SCC, False),
    "s_cbranch_vccz": (r.VCC, True),
    "s_cbranch_vccnz": (r.VCC, False),
    "s_cbranch_execz": (r.EXEC, True),
    "s_cbranch_execnz": (r.EXEC, False),
}
#: For each bitwise operation: its term, and what the second operand is first XORed with.
_BITWISE: Final = {
    Operation.AND: (AND, 0),
    Operation.OR: (OR, 0),
    Operation.XOR: (XOR, 0),
    Operation.ANDN2: (AND, MASK),
    Operation.ORN2: (OR, MASK),
}

#: A value of 32 or 64 bits, low half first.
Halves = list[Value]
Numbers = tuple[int, ...]


class Effect(NamedTuple):
    """What an instruction does to the followed registers."""

    written: int
    #: None if all that it writes is unknown.
    row: Row | None = None
    result: Numbers = ()
    #: For each argument: its registers, or else its constant halves. Both are empty if it is unknown.
    sources: tuple[tuple[Numbers, Numbers], ...] = ()
    clears_scc: bool = False


class Scalars:
    """An *edge* is 0 where a branch falls through, and 1 where it is taken.

    A *step* is a position, or `~position` for the assumptions that hold ahead of it.
    """

    def __init__(
        self, function: Function, assumptions: Assumptions | None = None, is_lenient: bool = False
    ) -> None:
        self.function = function
        self.assumptions = assumptions or Assumptions()
        #: Whether a path that breaks an assumption goes on without it.
        self._is_lenient = is_lenient
        #: The statements of the assumptions that some path has been seen to obey, and to break.
        self.obeyed: set[int] = set()
        self.broken: set[int] = set()
        #: Where a growing range stops, in order: at the constants that have been tested so far.
        self.bounds = [0, SIGN, ranges.LIMIT]
        self._rows: dict[str, Row | None] = {}
        self._effects: dict[Instruction, Effect] = {}
        decoder, code = function.decoder, function.code
        # A call that is followed into some callees may come straight back from others.
        self._blind_calls = {
            block.end - 1
            for block in function.blocks
            if block.end > block.start and code[block.end - 1].opcode.flow in (op.CALL, op.CALL_REGISTER)
            if block.fall_through is not None
        }
        self._ever_set = 0
        for position, instruction in enumerate(code):
            if instruction.writes & FOLLOWED & ~self._ever_set:
                self._ever_set |= self._written(position)
        #: The positions of the additions that clear SCC ahead of a jump.
        self.without_carry = {self._address_step(block) for block in function.blocks}
        # Wave64 is also the guess where nothing shows the size, and the choice for a file with both sizes.
        self._may_be_wave32 = (
            decoder.wave64
            and decoder.target.has(Feature.WAVE32)
            and any((each.writes | each.loads) & (r.VCC | r.EXEC) in _HALF_MASKS for each in code)
        )

    def _address_step(self, block: Block) -> int:
        """The `s_addc_u32 s5, s5, 0` that leaves SCC for `s_setpc_b64 s[4:5]`, or -1.

        It clears SCC, since the jump was followed and no code lies across the end of the address space.
        """
        code = self.function.code
        if (
            block.end > block.start
            and block.successors
            and code[block.end - 1].opcode.flow == op.JUMP_REGISTER
        ):
            through = code[block.end - 1].reads
            for position, written in reversed(self.writers(block)):
                if written & (through | r.SCC):
                    return position if _adds_only_carry(code[position], through & through << 1) else -1
        return -1

    def writers(self, block: Block) -> list[tuple[int, int]]:
        """The positions that may change followed registers, with those registers."""
        found: list[tuple[int, int]] = []
        for position, each in enumerate(self.function.code[block.start : block.end], block.start):
            if each.opcode.unit == op.SALU or each.writes & FOLLOWED or each.loads & FOLLOWED:
                written = self._written(position)
                if written:
                    found.append((position, written))
        return found

    def steps(self, block: Block) -> list[tuple[int, int]]:
        """`writers`, with the assumptions among them."""
        found, ahead = self.writers(block), self.assumptions.ahead
        if ahead:
            found += [(~position, 0) for position in range(block.start, block.end) if position in ahead]
            found.sort(key=order_of_step)
        return found

    def has_assumed_edges(self, block: Block) -> bool:
        return block.index in self.assumptions.on_edges or block.index in self.assumptions.never_taken

    def assumed_on_edges(self, block: Block) -> int:
        edges = self.assumptions.on_edges.get(block.index)
        return _named([each for own in edges.values() for each in own]) if edges else 0

    def _written(self, position: int) -> int:
        instruction = self.function.code[position]
        opcode, registers = instruction.opcode, instruction.writes | instruction.loads
        if opcode.unit != op.SALU:
            return registers & FOLLOWED
        if instruction.traits & _WRITES_ANYTHING or position in self._blind_calls:
            return FOLLOWED
        if opcode.name == "s_mov_b64" and instruction.writes == r.VCC:
            if _register_numbers(instruction.operands.positional[-1], 64) == numbers_of(r.VCC):
                return 0  # This is the cure for a stale vccz, which changes no value.
        if opcode.name.startswith(_MAY_WRITE_SCC) or (registers and self._row(instruction) is None):
            registers |= r.SCC
        return registers & FOLLOWED | (r.EXEC if opcode.hidden_writes & r.EXEC else 0)

    def read(self, position: int) -> int:
        """The registers from which `step` may compute an instruction's results."""
        if position < 0:
            return _named(self.assumptions.ahead[~position])
        instruction = self.function.code[position]
        if self._followed_row(instruction) is None:
            return 0
        return instruction.reads & FOLLOWED | (r.EXEC if instruction.hidden_reads & r.EXEC else 0)

    def tested(self, block: Block) -> int:
        """The registers that decide the branch which ends a block.

        Code that tests a flag which it never sets is a sketch, whose branches may each go either way.
        """
        if block.end == block.start or block.fall_through is None or block.taken is None:
            return 0
        tested = test_of(self.function.code[block.end - 1])[0]
        return tested if tested & (self._ever_set | self.assumptions.registers) else 0

    def at_entry(self, block: Block) -> Facts:
        """A wave is launched with some lane active, but a fragment that tests exec may start anywhere."""
        facts, function = Facts({}, {}), self.function
        if block.entry == LAUNCHED and (block.start == 0 or _is_padding(function, block)):
            if function.kernel is not None or not any(test_of(each)[0] & r.EXEC for each in function.code):
                lanes = r.EXEC if function.decoder.wave64 else r.EXEC_LO
                facts.narrowed[_any_lane(lanes)] = NONZERO
        assumed = facts.copy()
        return assumed if block.start == 0 and self._assume(assumed, self.assumptions.at_entry) else facts

    def meaning(self, block: Block, positions: list[int]) -> object:
        """Equal for two blocks only if `step` and `follow` do the same in both."""
        branch = self.function.code[block.end - 1].opcode.name if self.tested(block) else ""
        # Assumptions are told apart by where they stand, since each gets a verdict of its own.
        steps = [step if step < 0 else self._effect(step) for step in positions]
        return branch, block.index if self.has_assumed_edges(block) else -1, *steps

    def may_take(self, block: Block, edge: int) -> bool:
        """What is known of an edge without any facts."""
        return not edge or block.index not in self.assumptions.never_taken

    def follow(self, facts: Facts, block: Block, edge: int) -> bool:
        """Add what taking an edge shows. Returns False if no run takes it."""
        if not self.has_assumed_edges(block):
            return self._follow_test(facts, block, edge)
        comment = self.assumptions.never_taken.get(block.index)
        is_open = self._is_lenient and not self._follow_test(facts.copy(), block, 0)
        if not self._follow_test(facts, block, edge):
            return False
        if comment is not None:
            (self.broken if edge else self.obeyed).add(comment.at)
            if edge and not is_open:
                return False
        return self._assume(facts, self.assumptions.on_edges.get(block.index, {}).get(edge, []))

    def _assume(self, facts: Facts, assumptions: list[Assumption]) -> bool:
        for each in assumptions:
            for bound in each.values.bounds:
                if bound not in self.bounds:
                    insort(self.bounds, bound)
            value = _any_bit([facts.read(number) for number in numbers_of(each.registers)])
            if each.registers == r.SCC:
                value = terms.is_set(value)
            if facts.copy().narrow(value, each.values):
                facts.narrow(value, each.values)
                self.obeyed.add(each.at)
            else:
                self.broken.add(each.at)
                if not self._is_lenient:
                    return False
        return True

    def _follow_test(self, facts: Facts, block: Block, edge: int) -> bool:
        tested = self.tested(block)
        if not tested:
            return True
        is_zero = bool(edge) == test_of(self.function.code[block.end - 1])[1]
        numbers = numbers_of(tested)[: 1 if is_zero and self._may_be_wave32 else 2]
        return facts.narrow(_any_bit([facts.read(n) for n in numbers]), ZERO if is_zero else NONZERO)

    def step(self, facts: Facts, position: int) -> bool:
        """Run one instruction. Returns False if no run gets past it."""
        if position < 0:
            return self._assume(facts, self.assumptions.ahead[~position])
        effect = self._effect(position)
        if effect.written == FOLLOWED:
            facts.registers.clear()
            facts.narrowed.clear()
            return True
        results: dict[int, Value] = {} if effect.row is None else _results(facts, effect.row, effect)
        if effect.clears_scc:
            results[_SCC] = 0
        for number in numbers_of(effect.written):
            is_known = number in results and bool(_WRITABLE >> number & 1)
            facts.write(number, results[number] if is_known else facts.fresh())
        return True

    def _row(self, instruction: Instruction) -> Row | None:
        opcode = instruction.opcode
        if opcode.name not in self._rows:
            is_scalar = opcode.unit == op.SALU
            self._rows[opcode.name] = row_of(opcode.name, self.function.decoder.target) if is_scalar else None
        return self._rows[opcode.name]

    def _followed_row(self, instruction: Instruction) -> Row | None:
        """A product of two registers, or a carry chain, parts many paths and seldom decides one."""
        row = self._row(instruction)
        if row is not None and row.operation in (Operation.OTHER, Operation.MULTIPLY):
            return row if (instruction.reads & FOLLOWED).bit_count() < 2 else None
        return row

    def _effect(self, position: int) -> Effect:
        if position in self.without_carry or position in self._blind_calls:
            return Effect(self._written(position), clears_scc=position in self.without_carry)
        instruction = self.function.code[position]
        if instruction not in self._effects:
            self._effects[instruction] = self._read_effect(position)
        return self._effects[instruction]

    def _read_effect(self, position: int) -> Effect:
        instruction, written = self.function.code[position], self._written(position)
        row = self._followed_row(instruction)
        operands = () if row is None else instruction.operands.positional
        fed = None if row is None else arguments(row, operands)
        if row is None or fed is None:
            return Effect(written)
        result = _register_numbers(operands[0], row.width) if row.width else ()
        sources: list[tuple[Numbers, Numbers]] = []
        for index, source in enumerate(fed):
            bits = row.sources[index]
            if isinstance(source, Input):
                hidden = numbers_of(r.EXEC if source is Input.EXEC else r.SCC)[: _words(bits)]
                sources.append((result if source is Input.OLD else hidden, ()))
            elif isinstance(source, Constant):
                sources.append(((), _constant_halves(row, index, source, bool(instruction.symbol_values))))
            else:
                sources.append((_register_numbers(source, bits), ()))
        if row.operation is Operation.COMPARE:
            for bound in [half + n for _, halves in sources for half in halves for n in (0, 1)]:
                insort(self.bounds, bound)
        return Effect(written, row, result, tuple(sources))


def order_of_step(step: tuple[int, int]) -> int:
    return 2 * step[0] + 1 if step[0] >= 0 else 2 * ~step[0]


def _named(assumptions: list[Assumption]) -> int:
    registers = 0
    for each in assumptions:
        registers |= each.registers
    return registers


def _is_padding(function: Function, entry: Block) -> bool:
    """Nops that fall into other code, as behind the header of a kernel whose arguments are preloaded."""
    following = entry.fall_through
    if following is None or not all(each.traits & op.NOP for each in function.code[entry.start : entry.end]):
        return False
    return any(each.start < entry.start for each in following.predecessors)


def test_of(branch: Instruction) -> tuple[int, bool]:
    """The registers that a branch tests, if any, and whether it is taken when they are all zero."""
    test = _TESTS.get(branch.opcode.name) if branch.opcode.flow == op.CONDITIONAL else None
    return (0, False) if test is None else (test[0] & branch.hidden_reads, test[1])


def _adds_only_carry(instruction: Instruction, register: int) -> bool:
    if instruction.opcode.name != "s_addc_u32" or instruction.operand_registers != (register, register, 0):
        return False
    addend = instruction.operands.positional[-1]
    return isinstance(addend, Constant) and addend.value == 0


def _constant_halves(row: Row, index: int, constant: Constant, is_symbolic: bool) -> Numbers:
    """Empty if in doubt. A symbol that is set further down becomes a 32-bit literal, even if it is -1."""
    value, words = constant_argument(row, index, constant), _words(row.sources[index])
    if value is None or (value >> 32 and is_symbolic):
        return ()
    return (value & MASK, value >> 32)[:words]


def _register_numbers(operand: Operand, bits: int) -> Numbers:
    """Empty unless it is just so many scalar registers. `vccz` and `execz` are not what they test."""
    if not isinstance(operand, Register) or operand.mask & ~r.SCALARS or operand.is_modified:
        return ()
    if operand.mask & (r.VCC | r.EXEC) and "z" in operand.text:
        return ()
    return numbers_of(operand.mask) if operand.mask.bit_count() == _words(bits) else ()


def _any_lane(lanes: int) -> Term:
    halves = tuple([terms.unknown(number) for number in numbers_of(lanes)])
    return halves[0] if len(halves) == 1 else Term(OR, halves)


@lru_cache(4096)
def numbers_of(registers: int) -> Numbers:
    numbers: list[int] = []
    while registers:
        numbers.append(r.lowest(registers))
        registers &= registers - 1
    return tuple(numbers)


def _words(bits: int) -> int:
    return 2 if bits == 64 else 1


def _any_bit(halves: Halves) -> Value:
    """A value that is zero only if all of these are."""
    return halves[0] if len(halves) == 1 else terms.bitwise(OR, halves[0], halves[1])


def _results(facts: Facts, row: Row, effect: Effect) -> dict[int, Value]:
    given: list[Halves] = []
    for bits, (numbers, constants) in zip(row.sources, effect.sources, strict=True):
        halves: Halves = [facts.read(number) for number in numbers] or list(constants)
        halves = halves or [facts.fresh() for _ in range(_words(bits))]
        given.append([terms.is_set(halves[0])] if bits == 1 else halves)
    result, flag = _constant_outcome(row, given) or _outcome(row, given)
    if row.flags_nonzero and result:
        flag = terms.is_set(_any_bit(result))
    results = {} if flag is None else {_SCC: flag}
    saved = given[row.inputs.index(Input.EXEC)] if row.operation is Operation.SAVE_EXEC else result
    results.update(zip(effect.result, saved, strict=False))
    if Input.EXEC in row.inputs:
        if not set(effect.result).isdisjoint(numbers_of(r.EXEC)):
            return {}  # the guides do not say which of the two writes of exec wins
        results.update(zip(numbers_of(r.EXEC), result, strict=False))
    return results


def _constant_outcome(row: Row, given: list[Halves]) -> tuple[Halves, Value | None] | None:
    numbers: list[int] = []
    for halves in given:
        constants = [half for half in halves if isinstance(half, int)]
        if len(constants) < len(halves):
            return None
        numbers.append(sum([half << 32 * index for index, half in enumerate(constants)]))
    result = row.compute(*numbers)
    halves = [result & MASK, result >> 32]
    return halves[: _words(row.width)], None if row.flag is None else int(row.flag(*numbers))


def _outcome(row: Row, given: list[Halves]) -> tuple[Halves, Value | None]:
    """The result, which is empty if it is unknown, and SCC, which is then None."""
    operation = row.combines if Input.EXEC in row.inputs else row.operation
    first, last = given[0], given[-1]
    if operation is Operation.MOVE:
        return first, None
    if operation is Operation.SELECT:
        return [terms.choice(last[0], a, b) for a, b in zip(first, given[1], strict=True)], None
    if operation is Operation.NOT:
        return [terms.bitwise(XOR, half, MASK) for half in first], None
    if operation in _BITWISE:
        kind, inverted = _BITWISE[operation]
        halves = zip(first, last, strict=True)
        return [terms.bitwise(kind, a, terms.bitwise(XOR, b, inverted)) for a, b in halves], None
    if operation is Operation.COMPARE:
        if len(first) == 1:
            return [], terms.compared(row.relation, first[0], last[0], row.signed)
        differing = [terms.bitwise(XOR, a, b) for a, b in zip(first, last, strict=True)]
        return [], terms.compared(row.relation, _any_bit(differing), 0, False)  # these test equality only
    if operation is Operation.BIT_TEST:
        if not isinstance(last[0], int):
            return [], None
        half, bit = divmod(last[0] % row.sources[0], 32)
        return [], terms.compared(row.relation, terms.bitwise(AND, first[half], 1 << bit), 0, False)
    if row.width != 32 or any(len(halves) == 2 for halves in given):
        return [], None
    return _word_outcome(row, [halves[0] for halves in given])


def _word_outcome(row: Row, values: list[Value]) -> tuple[Halves, Value | None]:
    left, right = values[0], values[-1]
    if row.operation is Operation.ADD and isinstance(left, int):
        left, right = right, left
    result = terms.computed(row, values)
    if row.operation is Operation.SUB and not row.signed:
        borrow = terms.compared("<", left, right, False)
        return [terms.plus(left, -right) if isinstance(right, int) else result], borrow
    if row.operation not in (Operation.ADD, Operation.SUB) or not isinstance(right, int):
        return [result], None
    step = right - ranges.LIMIT if row.signed and right >= SIGN else right
    step = step if row.operation is Operation.ADD else -step
    lowest = -SIGN if row.signed else 0
    fitting = ranges.between(lowest + max(-step, 0), lowest + MASK - max(step, 0))
    return [terms.plus(left, step)], terms.within(left, ranges.complement(fitting))
