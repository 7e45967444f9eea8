"""What the branches of a path have shown: for some atoms, the ranges in which they lie."""

from typing import Final

from gcnasm_wait.lds.bits import WORD
from gcnasm_wait.lds.lanes import Registers
from gcnasm_wait.lds.terms import Scalar, Table, Term, Terms, Test, given, simplest

#: Half-open, in order.
Ranges = tuple[tuple[int, int], ...]
#: Never changed once made.
Facts = dict[int, Ranges]

_END: Final = WORD + 1
_ANY: Final[Ranges] = ((0, _END),)


def assume(facts: Facts, test: Test, truth: bool) -> Facts:
    return facts | {test.subject: _where(facts, test, truth)}


def settle(value: Scalar, facts: Facts, terms: Terms) -> Scalar:
    """The value, with every test that the facts decide put in."""
    if not facts or not isinstance(value, Table):
        return value
    table = value
    for leaf in value.leaves:
        test = terms.tests.get(leaf)
        if test is not None and test.subject in facts:
            if not _where(facts, test, True):
                table = given(table, leaf, False)
            elif not _where(facts, test, False):
                table = given(table, leaf, True)
    return value if table is value else simplest(table)


def pinned(registers: Registers, atom: int, facts: Facts, terms: Terms) -> Registers:
    """With an atom put in as a number, if the facts leave it only one."""
    (first, end), *others = facts[atom]
    if others or end - first > 1:
        return registers
    parts = {each: terms.split(held) for each, held in registers.items() if isinstance(held, Term | Table)}
    return registers | {each: first + offset & WORD for each, (base, offset) in parts.items() if base == atom}


def implied(old: Facts, new: Facts) -> Facts:
    """Those of the old facts that follow from the new."""
    return {
        atom: ranges for atom, ranges in old.items() if atom in new and _both(new[atom], ranges) == new[atom]
    }


def _where(facts: Facts, test: Test, truth: bool) -> Ranges:
    first, length = (
        (test.first, test.length) if truth else (test.first + test.length & WORD, _END - test.length)
    )
    end = first + length
    ranges = ((first, end),) if end <= _END else ((0, end - _END), (first, _END))
    return _both(facts.get(test.subject, _ANY), ranges)


def _both(these: Ranges, those: Ranges) -> Ranges:
    return tuple([(max(a, c), min(b, d)) for a, b in these for c, d in those if max(a, c) < min(b, d)])
