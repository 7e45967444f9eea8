"""What the instructions, edges and comments of one function do to the facts."""

from bisect import insort
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.ir.function import LAUNCHED, Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values import ranges, terms
from gcnasm_wait.values.assumptions import Assumption, Assumptions, is_fork
from gcnasm_wait.values.facts import Facts
from gcnasm_wait.values.followed import FOLLOWED, numbers_of, read_by, test_of, without_carry, written_by
from gcnasm_wait.values.integers import Operation
from gcnasm_wait.values.outcomes import Effect, any_bit, apply, effect_of
from gcnasm_wait.values.ranges import NONZERO, SIGN, ZERO
from gcnasm_wait.values.terms import OR, Term, Value

_HALF_MASKS: Final = (r.VCC_LO, r.VCC_HI, r.EXEC_LO, r.EXEC_HI)
_LOW_LANES: Final = terms.unknown(r.lowest(r.EXEC_LO))
_ALL_LANES: Final = Term(OR, (_LOW_LANES, terms.unknown(r.lowest(r.EXEC_HI))))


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
        self._effects: dict[Instruction, Effect] = {}
        decoder, code = function.decoder, function.code
        # A call that is followed into some callees may come straight back from others.
        self._blind_calls = {
            block.end - 1
            for block in function.blocks
            if block.end > block.start and code[block.end - 1].opcode.flow in (op.CALL, op.CALL_REGISTER)
            if block.fall_through is not None
        }
        self._without_carry = without_carry(function)
        #: By a block's index: the registers that decide the branch which ends it.
        self.tested = self._tested()
        # Wave64 is also the guess where nothing shows the size, and the choice for a file with both sizes.
        self._may_be_wave32 = (
            decoder.wave64
            and decoder.target.has(Feature.WAVE32)
            and any((each.writes | each.loads) & (r.VCC | r.EXEC) in _HALF_MASKS for each in code)
        )

    def _tested(self) -> list[int]:
        """Code that tests a flag which it never sets is a sketch, whose branches may each go either way."""
        code = self.function.code
        tests = [
            test_of(code[block.end - 1])[0] if block.end > block.start and is_fork(block) else 0
            for block in self.function.blocks
        ]
        flags, never_set = 0, FOLLOWED
        for each in set(tests):
            flags |= each
        for position, instruction in enumerate(code):
            if instruction.writes & never_set:
                never_set &= ~self._written(position)
                if not flags & never_set:
                    return tests
        known = ~never_set | self.assumptions.registers
        return [each if each & known else 0 for each in tests]

    def writers(self, block: Block) -> list[tuple[int, int]]:
        """The positions that may change followed registers, with those registers."""
        found: list[tuple[int, int]] = []
        for position in range(block.start, block.end):
            each = self.function.code[position]
            changed = r.either(each.writes, each.loads)
            if each.opcode.unit == op.SALU or (changed and changed & FOLLOWED):
                written = self._written(position)
                if written:
                    found.append((position, written))
        return found

    def steps(self, block: Block) -> list[tuple[int, int]]:
        """`writers`, with the assumptions among them."""
        found, ahead = self.writers(block), self.assumptions.ahead
        if ahead:
            found += [(~position, 0) for position in range(block.start, block.end) if position in ahead]
            found.sort(key=_order_of_step)
        return found

    def has_assumed_edges(self, block: Block) -> bool:
        return block.index in self.assumptions.on_edges or block.index in self.assumptions.never_taken

    def assumed_on_edges(self, block: Block) -> int:
        edges = self.assumptions.on_edges.get(block.index)
        return _named([each for own in edges.values() for each in own]) if edges else 0

    def _written(self, position: int) -> int:
        return FOLLOWED if position in self._blind_calls else written_by(self.function.code[position])

    def read(self, position: int) -> int:
        """The registers from which `step` may compute an instruction's results."""
        if position < 0:
            return _named(self.assumptions.ahead[~position])
        return read_by(self.function.code[position])

    def at_entry(self, block: Block) -> Facts:
        """A wave is launched with some lane active, but a fragment that tests exec may start anywhere."""
        facts, function = Facts({}, {}), self.function
        if block.entry == LAUNCHED and (block.start == 0 or _is_padding(function, block)):
            if function.kernel is not None or not any(test_of(each)[0] & r.EXEC for each in function.code):
                facts.narrowed[_ALL_LANES if function.decoder.wave64 else _LOW_LANES] = NONZERO
        assumed = facts.copy()
        return assumed if block.start == 0 and self._assume(assumed, self.assumptions.at_entry) else facts

    def meaning(self, block: Block, positions: tuple[int, ...]) -> object:
        """Equal for two blocks only if `step` and `follow` do the same in both."""
        branch = self.function.code[block.end - 1].opcode.name if self.tested[block.index] else ""
        # Assumptions are told apart by where they stand, since each gets a verdict of its own.
        steps = [step if step < 0 else self._effect(step) for step in positions]
        return branch, block.index if self.has_assumed_edges(block) else -1, tuple(steps)

    def may_take(self, block: Block, edge: int) -> bool:
        """What is known of an edge without any facts."""
        return not edge or block.index not in self.assumptions.never_taken

    def flags(self, facts: Facts, block: Block) -> list[Value]:
        """What the registers hold that a block's branch tests."""
        return [facts.read(number) for number in numbers_of(self.tested[block.index])]

    def follow(self, facts: Facts, flags: list[Value], block: Block, edge: int) -> bool:
        """Add what taking an edge shows. Returns False if no run takes it."""
        if not self.has_assumed_edges(block):
            return self._follow_test(facts, flags, block, edge)
        comment = self.assumptions.never_taken.get(block.index)
        is_open = self._is_lenient and not self._follow_test(facts.copy(), flags, block, 0)
        if not self._follow_test(facts, flags, block, edge):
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
            value = any_bit([facts.read(number) for number in numbers_of(each.registers)])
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

    def _follow_test(self, facts: Facts, flags: list[Value], block: Block, edge: int) -> bool:
        if not flags:
            return True
        if bool(edge) != test_of(self.function.code[block.end - 1])[1]:
            return facts.narrow(any_bit(flags), NONZERO)
        return facts.narrow(flags[0] if self._may_be_wave32 else any_bit(flags), ZERO)

    def step(self, facts: Facts, position: int) -> bool:
        """Run one instruction. Returns False if no run gets past it."""
        if position < 0:
            return self._assume(facts, self.assumptions.ahead[~position])
        apply(self._effect(position), facts)
        return True

    def _effect(self, position: int) -> Effect:
        if position in self._without_carry or position in self._blind_calls:
            return Effect(self._written(position), clears_scc=position in self._without_carry)
        instruction = self.function.code[position]
        effect = self._effects.get(instruction)
        if effect is None:
            effect = self._effects[instruction] = effect_of(instruction)
            if effect.row is not None and effect.row.operation is Operation.COMPARE:
                for bound in [half + n for _, halves in effect.sources for half in halves for n in (0, 1)]:
                    insort(self.bounds, bound)
        return effect


def _order_of_step(step: tuple[int, int]) -> int:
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
