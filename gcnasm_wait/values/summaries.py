"""Facts in a form that can be compared, so that paths which know the same share a copy of a block.

A summary keeps only the registers that a later branch can use, and names each unknown after the first of
them that holds it. A counter is thus always "the unknown in s8", with its range moved along as it steps,
and a loop comes back to a summary that it has had before.
"""

from typing import Final

from gcnasm_wait.values import ranges, terms
from gcnasm_wait.values.facts import FIRST_ANONYMOUS, Facts
from gcnasm_wait.values.followed import FOLLOWED
from gcnasm_wait.values.ranges import MASK, Range
from gcnasm_wait.values.terms import CHOICE, COMPUTED, OFFSET, ORDER, Term, Value

#: Comparisons of two unknowns that are remembered. A counter would otherwise leave one for each step.
_MOST_ORDERS: Final = 4


class Summary:
    """Never changed once made. Two that say the same are equal."""

    def __init__(self, registers: dict[int, Value], narrowed: dict[Term, Range]) -> None:
        self.registers = registers
        self.narrowed = narrowed
        #: The formulas that have a range of their own.
        self._tests: list[Term] = []
        #: What it costs to carry over an edge. A formula costs more than a constant or a register's range.
        self.weight = 4 + (len(registers) + len(narrowed)) // 4
        self._digest = 0
        for number, value in registers.items():
            self.weight += 2 * terms.size(value)
            self._digest += terms.hashed(number, value)
        for term, values in narrowed.items():
            self._digest += terms.hashed(int(values.digest & MASK), term)
            if term.parts:
                self._tests.append(term)
                self.weight += 2 * term.size

    def __hash__(self) -> int:
        return self._digest

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Summary) or self._digest != other._digest:
            return False
        return self.registers == other.registers and self.narrowed == other.narrowed

    def about(self, register: int) -> object:
        """What it says of a register, for telling summaries apart."""
        value = self.registers.get(register)
        if isinstance(value, int):
            return value
        if value is None and not self._tests:
            return self.narrowed.get(terms.unknown(register))
        inner = terms.unknowns_in(terms.unknown(register) if value is None else value)
        tests = [(term, self.narrowed[term]) for term in self._tests if inner[0] in terms.unknowns_in(term)]
        if value is None and not tests:
            return self.narrowed.get(inner[0])
        return value, frozenset(tests), *[self.narrowed.get(each) for each in inner]

    def facts(self) -> Facts:
        return Facts(self.registers.copy(), self.narrowed.copy())


NOTHING_KNOWN: Final = Summary({}, {})


def summarise(facts: Facts, wanted: int) -> Summary:
    """What the facts say of a set of registers.

    Constants, and ranges of registers that are as they were and in no formula, need no new names.
    """
    registers: dict[int, Value] = {}
    narrowed = facts.narrowed.copy()
    tangled = {each.number for term in facts.narrowed if term.parts for each in terms.unknowns_in(term)}
    for number, value in facts.registers.items():
        if wanted >> number & 1:
            if isinstance(value, int):
                registers[number] = value
            else:
                tangled.update([number, *[each.number for each in terms.unknowns_in(value)]])
    rest: list[Term] = []
    for term, values in facts.narrowed.items():
        number = term.number
        if term.parts or number in tangled:
            rest.append(term)
        elif wanted >> number & 1 and number not in facts.registers:
            only = ranges.single(values)
            if only >= 0:
                registers[number] = only
            elif values != ranges.ANY:
                continue
        del narrowed[term]
    if tangled and (held := {n: facts.read(n) for n in sorted(tangled) if wanted >> n & 1}):
        _rename(facts, held, rest, Facts(registers, narrowed))
    return Summary(registers, narrowed)


def _rename(facts: Facts, held: dict[int, Value], narrowed: list[Term], kept: Facts) -> None:
    """Add to `kept` what some registers hold, and the ranges of some terms, under new names."""
    names = _names(held)

    def renamed(value: Value) -> Value:
        return value if isinstance(value, int) else names.get(value) or terms.rebuilt(value, renamed)

    def is_named(value: Value) -> bool:
        if isinstance(value, int) or value in names:
            return True
        return bool(value.parts) and all(is_named(part) for part in value.parts)

    for term, name in names.items():
        kept.narrow(name, facts.range_of(term))
    stale = [term for term in narrowed if term.kind == ORDER][:-_MOST_ORDERS]
    for term in sorted(narrowed, key=terms.size) if len(narrowed) > 1 else narrowed:
        if term not in names and term not in stale:
            value = terms.rebuilt(term, facts.settled)
            if is_named(value):
                kept.narrow(renamed(value), facts.narrowed[term])
    for number, value in held.items():
        value = renamed(value)
        if value != terms.unknown(number):
            kept.registers[number] = value


def _names(held: dict[int, Value]) -> dict[Term, Value]:
    """A new name for each unknown, and for each formula whose unknowns nothing else has.

    Such a formula tells no more than its range does. Kept whole, it would part paths that know the same.
    """
    formulas = list({formula: None for value in held.values() for formula in _formulas(value)})
    bases = {terms.base_of(value)[0] for value in held.values()}
    atoms = [_atoms(formula, bases) for formula in formulas]
    users: dict[Term, int] = {}
    for inner in atoms:
        for each in set(inner):
            users[each] = users.get(each, 0) + 1
    opaque: list[Term] = []
    for index, inner in enumerate(atoms):
        opaque += [formulas[index]] if all(users[each] == 1 for each in inner) else inner
    names: dict[Term, Value] = {}
    for number, value in held.items():
        base, offset = terms.base_of(value)
        if isinstance(base, Term) and base in opaque:
            names.setdefault(base, terms.plus(terms.unknown(number), -offset))
    named = len(names)
    for term in opaque:
        if term not in names:
            names[term] = terms.unknown(FIRST_ANONYMOUS + len(names) - named)
    return names


def _atoms(value: Value, bases: set[Value]) -> list[Term]:
    """Its unknowns. Arithmetic counts as one, unless it is a single step that registers could make again."""
    if isinstance(value, int):
        return []
    if value.kind == COMPUTED:
        inner = [part for part in value.parts if not isinstance(part, int)]
        if not all(terms.base_of(part)[0] in bases and terms.size(part) <= 2 for part in inner):
            return [value]
    return [each for part in value.parts for each in _atoms(part, bases)] if value.parts else [value]


def _formulas(value: Value) -> list[Term]:
    """The terms below a value's offsets and choices."""
    if isinstance(value, int):
        return []
    if value.kind not in (OFFSET, CHOICE):
        return [value]
    return [formula for part in value.parts for formula in _formulas(part)]


def covering(old: Summary, new: Summary, bounds: list[int]) -> Summary:
    """A summary that admits every run of both. It equals `old` if that is seen to do so already.

    A range that grows is stretched to the next of any `bounds`, so that it cannot grow a step at a time.
    """
    one, other = Facts(old.registers, old.narrowed), Facts(new.registers, new.narrowed)
    both = Facts({}, {})
    for term, values in one.narrowed.items():
        is_same = values == other.narrowed.get(term)
        both.narrowed[term] = values if is_same else _grown(values, other.range_of(term), bounds)
    shared: dict[tuple[Value, Value, int], Value] = {}
    for number in sorted(one.registers.keys() | other.registers.keys()):
        first = one.registers.get(number, terms.unknown(number))
        second = other.registers.get(number, terms.unknown(number))
        if first == second:
            both.registers[number] = first
            continue
        # Registers that differ by the same amount on both sides still do.
        (base, offset), (other_base, other_offset) = terms.base_of(first), terms.base_of(second)
        key = base, other_base, other_offset - offset & MASK
        if key not in shared:
            values = _grown(one.range_of(first), other.range_of(second), bounds)
            shared[key] = terms.plus(both.fresh(values), -offset)
        both.registers[number] = terms.plus(shared[key], offset)
    return summarise(both, FOLLOWED)


def _grown(old: Range, new: Range, bounds: list[int]) -> Range:
    both = ranges.union(old, new)
    return both if both == old or not bounds else ranges.widened(both, bounds)
