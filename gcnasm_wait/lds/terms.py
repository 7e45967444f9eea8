"""Words that are the same in all lanes of a wave, but depend on what the text does not show.

An *atom* numbers an unknown word: an argument, a loaded value, or an operation on other atoms. Equal
operations on equal atoms get one number, so a test that is made twice is seen to be one test. An atom
is *varying* if each wave may have its own value of it, and otherwise holds for the whole workgroup.

Lane masks and flags are kept as truth tables, so that `c | ~c` restores exec after an if and its else.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from gcnasm_wait.lds.bits import (
    ADD,
    AND,
    BITWISE,
    COMPARES,
    EQUAL,
    EXACT,
    LESS,
    MUL,
    OR,
    SCALING,
    SUB,
    WORD,
    XOR,
    Bits,
    combine,
    scale,
)

_MOST_LEAVES: Final = 5


class Term(NamedTuple):
    """`atom + offset`, with what is known of the bits of that sum."""

    atom: int
    offset: int = 0
    bits: int = 0
    unknown: int = WORD


class Table(NamedTuple):
    """Each bit is that of `rows[n]`, where bit k of n is the same bit of the atom `leaves[k]`."""

    leaves: tuple[int, ...]
    rows: tuple[int, ...]


class Test(NamedTuple):
    """Whether an atom is one of the `length` numbers from `first` on, which may wrap round."""

    subject: int
    first: int
    length: int


Scalar = int | Term | Table


def bits_of(value: Scalar) -> Bits:
    if isinstance(value, int):
        return value, 0
    if isinstance(value, Term):
        return value.bits, value.unknown
    least, most = WORD, 0
    for row in value.rows:
        least, most = least & row, most | row
    return least, least ^ most


class Terms:
    """The atoms of one exploration."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._varying: list[bool] = []
        #: By atom: the set of those that it is made from, and that are made from no other.
        self.roots: list[int] = []
        self._root_count = 0
        #: The atoms that are all ones if a test holds, and else zero.
        self.tests: dict[int, Test] = {}
        #: Paths and waves repeat many operations on the same words.
        self._results: dict[tuple[str, Scalar, Scalar], Scalar] = {}

    def fresh(self, varying: bool) -> Term:
        self._varying.append(varying)
        self.roots.append(0 if varying else 1 << self._root_count)
        self._root_count += not varying
        return Term(len(self.roots) - 1)

    def named(self, name: Hashable) -> Term:
        """An input of the whole workgroup."""
        if name not in self._numbers:
            self._numbers[name] = self.fresh(False).atom
        return Term(self._numbers[name])

    def is_varying(self, value: Scalar) -> bool:
        return any(self._varying[atom] for atom in _atoms(value))

    def roots_of(self, value: Scalar) -> int:
        roots = 0
        for atom in _atoms(value):
            roots |= self.roots[atom]
        return roots

    def is_by_cases(self, value: Scalar) -> bool:
        """Whether it is a constant once some tests are decided."""
        if isinstance(value, Table):
            return all(leaf in self.tests for leaf in value.leaves)
        return isinstance(value, int)

    def term(self, value: Term | Table) -> Term:
        return value if isinstance(value, Term) else Term(self._atom(value, value.leaves), 0, *bits_of(value))

    def call(self, name: Hashable, compute: Callable[..., int] | None, values: Sequence[Scalar]) -> Scalar:
        """Any function of its arguments alone. Without `compute` it is unknown even for constants."""
        if compute is not None and all(map(self.is_by_cases, values)):
            if (result := self._by_rows(compute, values)) is not None:
                return result
        return self._opaque(name, values)

    def apply(self, operation: str, a: Scalar, b: Scalar) -> Scalar:
        key = operation, a, b
        result = self._results.get(key)
        if result is None:
            result = self._results[key] = self._result_of(operation, a, b)
        return result

    def _result_of(self, operation: str, a: Scalar, b: Scalar) -> Scalar:
        if isinstance(a, int):
            if isinstance(b, int):
                return EXACT[operation](a, b)
            if operation in (AND, OR, XOR, ADD, MUL, EQUAL):
                return self.apply(operation, b, a)
        if operation not in COMPARES and b == {AND: WORD, MUL: 1}.get(operation, 0):
            return a
        if operation in BITWISE or (self.is_by_cases(a) and self.is_by_cases(b)):
            if (result := self._by_rows(EXACT[operation], (a, b))) is not None:
                return result
        if operation not in SCALING:
            bits, unknown = combine(operation, bits_of(a), bits_of(b))
        else:
            bits, unknown = scale(operation, bits_of(a), b) if isinstance(b, int) else (0, WORD)
        if not unknown:
            return bits
        if operation in COMPARES:
            return self._compare(operation, a, b)
        if operation not in (ADD, SUB):
            return Term(self._opaque(operation, (a, b)).atom, 0, bits, unknown)
        (x, first), (y, second) = self.split(a), self.split(b)
        offset = EXACT[operation](first, second)
        if operation == SUB and x == y:
            return offset
        atoms = [atom for atom in (x, y) if atom >= 0]
        return Term(x if y < 0 else self._atom((operation, x, y), atoms), offset, bits, unknown)

    def select(self, condition: Scalar, chosen: Scalar, other: Scalar) -> Scalar:
        """`condition` is 0 or 1."""
        if isinstance(condition, int):
            return chosen if condition else other
        mask = self.apply(SUB, 0, self.nonzero(condition))
        kept = self.apply(AND, other, self.apply(XOR, mask, WORD))
        return chosen if chosen == other else self.apply(OR, self.apply(AND, chosen, mask), kept)

    def nonzero(self, value: Scalar) -> Scalar:
        return self.apply(XOR, self.apply(EQUAL, value, 0), 1)

    def split(self, value: Scalar) -> tuple[int, int]:
        """An atom, or -1 for none, and an offset."""
        return (-1, value) if isinstance(value, int) else self.term(value)[:2]

    def _atom(self, key: Hashable, atoms: Sequence[int]) -> int:
        number = self._numbers.get(key)
        if number is None:
            number = self._numbers[key] = len(self.roots)
            roots = 0
            for atom in atoms:
                roots |= self.roots[atom]
            self.roots.append(roots)
            self._varying.append(any(self._varying[atom] for atom in atoms))
        return number

    def _opaque(self, name: Hashable, values: Sequence[Scalar]) -> Term:
        parts = tuple(map(self.split, values))
        return Term(self._atom(("call", name, parts), [atom for atom, _ in parts if atom >= 0]))

    def _compare(self, operation: str, a: Scalar, b: Scalar) -> Scalar:
        if operation == EQUAL and not isinstance(b, int):
            return self.apply(EQUAL, self.apply(SUB, a, b), 0)
        (x, first), (y, second) = self.split(a), self.split(b)
        if y < 0:
            test = Test(x, -first & WORD, second) if operation == LESS else Test(x, second - first & WORD, 1)
        elif x < 0:
            test = Test(y, first + 1 - second & WORD, WORD - first)
        else:
            test = Test(self._opaque(LESS, (a, b)).atom, 1, 1)
        leaf = self._atom(("test", test), [test.subject])
        self.tests[leaf] = test
        return Table((leaf,), (0, 1))

    def _table(self, value: Scalar) -> Table:
        if isinstance(value, Term):
            leaf = self._opaque(ADD, (value,)).atom if value.offset else value.atom
            return Table((leaf,), (value.bits, value.bits | value.unknown))
        return Table((), (value,)) if isinstance(value, int) else value

    def _by_rows(self, compute: Callable[..., int], values: Sequence[Scalar]) -> Scalar | None:
        tables = [self._table(value) for value in values]
        leaves = tuple(sorted({leaf for table in tables for leaf in table.leaves}))
        if len(leaves) > _MOST_LEAVES:
            return None
        ranked = tuple([(tuple(map(leaves.index, table.leaves)), table.rows) for table in tables])
        result = _combined(compute, len(leaves), ranked)
        if isinstance(result, Table):
            return Table(tuple([leaves[rank] for rank in result.leaves]), result.rows)
        return result


@lru_cache(maxsize=4096)
def _combined(
    compute: Callable[..., int], count: int, tables: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...]
) -> Scalar:
    """Leaves go by their ranks, from 0 to `count`, since the same few tables come again with other atoms."""
    columns = []
    for leaves, rows in tables:
        indices = [0]
        for leaf in range(count):
            step = 1 << leaves.index(leaf) if leaf in leaves else 0
            indices += [index + step for index in indices]
        columns.append([rows[index] for index in indices])
    return simplest(Table(tuple(range(count)), tuple(map(compute, *columns))))


def given(table: Table, leaf: int, truth: bool) -> Table:
    """With one leaf decided."""
    k = table.leaves.index(leaf)
    rows = tuple([row for n, row in enumerate(table.rows) if n >> k & 1 == truth])
    return Table(table.leaves[:k] + table.leaves[k + 1 :], rows)


def simplest(table: Table) -> Scalar:
    """Without the leaves that make no difference."""
    for leaf in table.leaves:
        without = given(table, leaf, False)
        if without == given(table, leaf, True):
            table = without
    return table if table.leaves else table.rows[0]


def _atoms(value: Scalar) -> tuple[int, ...]:
    return () if isinstance(value, int) else (value.atom,) if isinstance(value, Term) else value.leaves
