"""Symbol values over time, so that an operand can be evaluated after the whole file was read.

A name means its latest definition before the statement that uses it, or failing that its first one
after. Applied to the text of definitions too, this one rule gives the assembler's behaviour, both for
`.set i, i+1` and for names that are defined late. So a definition is stored as text and evaluated only
when somebody asks, with an explicit stack, since a counter's chain is as long as the program.
"""

import re
from bisect import bisect_left
from operator import attrgetter
from sys import intern
from typing import Final

from mypy_extensions import mypyc_attr

from gcnasm_wait.lexer import INSTRUCTION, Statement
from gcnasm_wait.source.expressions import (
    ATOM,
    Expression,
    ExpressionError,
    Relative,
    absolute,
    as_relative,
    compute,
    parse,
)

__all__ = ["ExpressionError", "Relative", "SymbolValues", "Symbols"]

#: Some symbols, each with its value at one statement, or None if it has none there.
SymbolValues = tuple[tuple[str, int | Relative | None], ...]

#: The assembler raises these past every register that an instruction names.
_REGISTER_COUNTS: Final = {".amdgcn.next_free_vgpr": "v", ".amdgcn.next_free_sgpr": "s"}
_REGISTER: Final = r"(?<![\w.$@]){}(?:([0-9]{{1,4}})(?![\w$])|\s*\[(?:[^\]:]*:)?([^\]:]*)\])"
_UNEVALUATED: Final = ExpressionError()


@mypyc_attr(acyclic=True)
class _Definition:
    __slots__ = ("at", "busy", "epoch", "outcome", "text", "varies")

    def __init__(self, at: int, text: str, varies: bool) -> None:
        self.at = at
        self.text = text
        #: The value, or why there is none. Only a number is final: the rest holds for one `epoch`.
        self.outcome: int | Relative | ExpressionError = _UNEVALUATED
        self.epoch = -1
        #: Whether another target or `--defsym` could change it. Complete once it has been evaluated.
        self.varies = varies
        self.busy = False


_PLACE: Final = attrgetter("at")


def _seen_from(history: list[_Definition], at: int) -> _Definition:
    last = history[-1]
    return last if last.at < at else history[max(bisect_left(history, at, key=_PLACE) - 1, 0)]


class _RegisterCount:
    """One of the next-free symbols: `counts[i]` is its value at statement i, as far as was needed."""

    def __init__(self, bank: str) -> None:
        self.pattern = _REGISTER.format(bank)
        self.counts = [0]
        self.busy = False


class Symbols:
    """`at` is always the index in `Program.statements` of the statement that holds the text."""

    def __init__(self, statements: list[Statement] | None = None) -> None:
        self._statements = [] if statements is None else statements
        self._histories: dict[str, list[_Definition]] = {}
        self._counts = {name: _RegisterCount(bank) for name, bank in _REGISTER_COUNTS.items()}
        self._origins: list[int] | None = None
        #: The `--defsym` values, which a program needs written in to stand on its own.
        self.given: dict[str, int] = {}

    def evaluate(self, text: str, at: int) -> int:
        """The value of an absolute expression."""
        return absolute(self._compute(parse(text), self._origin(at)))

    def relative(self, text: str, at: int) -> Relative:
        """The value of an expression that may name labels.

        A final `& 0xffffffff`, with which compilers take the low half of a distance, is ignored.
        """
        return as_relative(self._compute(parse(text), self._origin(at)))

    def varies(self, text: str, at: int) -> bool:
        """Whether another target or `--defsym` could change an expression that has been evaluated."""
        for atom in parse(text).atoms:
            if isinstance(atom, str):
                history = self._histories.get(atom)
                if history is not None and _seen_from(history, at).varies:
                    return True
        return False

    def is_assigned(self, name: str) -> bool:
        return name in self._histories

    def definition(self, name: str, at: int) -> tuple[str, int]:
        """The expression that an assigned symbol stands for, and the statement that holds it."""
        definition = _seen_from(self._histories[name], at)
        return definition.text, definition.at

    def is_reassigned(self, name: str) -> bool:
        """Whether an assigned symbol may have different values at different statements."""
        return name in _REGISTER_COUNTS or len(self._histories[name]) > 1

    def assigned_in(self, text: str) -> list[str]:
        """The assigned symbols that a text names."""
        names = [atom.strip('"') for atom in re.findall(ATOM, text)]
        return [name for name in names if name in self._histories or name in _REGISTER_COUNTS]

    def values(self, names: list[str], at: int) -> SymbolValues:
        values: list[tuple[str, int | Relative | None]] = []
        for name in names:
            try:
                values.append((name, self._lookup(name, self._origin(at))))
            except ExpressionError:
                values.append((name, None))
        return tuple(values)

    def define(self, name: str, text: str, at: int, varies: bool) -> None:
        """Record an assignment. They come in the order of the statements."""
        self._histories.setdefault(name, []).append(_Definition(at, intern(text), varies))

    def unsettle(self, name: str) -> None:
        """Note that another target or `--defsym` could have assigned to the name by now."""
        history = self._histories.get(name)
        if history is not None:
            history[-1].varies = True

    def reindexed(self, origins: list[int]) -> "Symbols":
        """The same symbols, for a program whose statement i was made from statement `origins[i]`."""
        other = Symbols(self._statements)
        other._histories, other._counts, other.given = self._histories, self._counts, self.given
        earlier = self._origins
        other._origins = origins if earlier is None else [earlier[index] for index in origins]
        return other

    def _origin(self, at: int) -> int:
        origins = self._origins
        return origins[at] if origins is not None and at < len(origins) else at

    def _compute(self, expression: Expression, at: int) -> int | Relative:
        values: list[int | Relative] = []
        for atom in expression.atoms:
            values.append(atom if isinstance(atom, int) else self._lookup(atom, at))
        return values[0] if len(expression.code) == 1 else compute(expression.code, values)

    def _lookup(self, name: str, at: int) -> int | Relative:
        if name in _REGISTER_COUNTS:
            return self._register_count(name, at)
        history = self._histories.get(name)
        if history is None:
            return Relative(name, "", 0)
        definition = _seen_from(history, at)
        if definition.busy:
            raise ExpressionError(f"'{name}' is defined in terms of itself")
        if self._is_stale(definition):
            self._settle(definition)
        outcome = definition.outcome
        if isinstance(outcome, ExpressionError):
            raise outcome.with_traceback(None)
        return outcome

    def _is_stale(self, definition: _Definition) -> bool:
        return not isinstance(definition.outcome, int) and definition.epoch != len(self._histories)

    def _settle(self, wanted: _Definition) -> None:
        """Evaluate a definition after all that it depends on."""
        path = [wanted]
        while path:
            definition = path[-1]
            definition.busy = True
            try:
                expression = parse(definition.text)
                needed = self._first_stale(expression, definition)
                if needed is not None:
                    path.append(needed)
                    continue
                definition.outcome = _movable(self._compute(expression, definition.at))
            except ExpressionError as error:
                definition.outcome = error.with_traceback(None)
            definition.epoch = len(self._histories)
            definition.busy = False
            path.pop()

    def _first_stale(self, expression: Expression, user: _Definition) -> _Definition | None:
        for atom in expression.atoms:
            if isinstance(atom, str):
                history = self._histories.get(atom)
                if history is not None:
                    definition = _seen_from(history, user.at)
                    if not definition.busy and self._is_stale(definition):
                        return definition
                    user.varies = user.varies or definition.varies
        return None

    def _register_count(self, name: str, at: int) -> int:
        tally = self._counts[name]
        counts = tally.counts
        at = min(max(at, 0), len(self._statements))
        if at >= len(counts):
            if tally.busy:
                raise ExpressionError(f"'{name}' is defined in terms of itself")
            tally.busy = True
            try:
                for index in range(len(counts) - 1, at):
                    counts.append(self._count_after(name, index))
            finally:
                tally.busy = False
        return counts[at]

    def _count_after(self, name: str, index: int) -> int:
        tally, history = self._counts[name], self._histories.get(name)
        if history is not None and _seen_from(history, index + 1).at == index:
            return absolute(self._compute(parse(_seen_from(history, index + 1).text), index))
        count, statement = tally.counts[index], self._statements[index]
        if statement.kind == INSTRUCTION:
            for number, last in re.findall(tally.pattern, statement.operands):
                register = int(number) if number else absolute(self._compute(parse(last), index))
                count = max(count, register + 1)
        return count


def _movable(value: int | Relative) -> int | Relative:
    """Refuse `.` and `1b` in a definition: where the symbol is used they would mean another place."""
    if not isinstance(value, int):
        for name in value.plus, value.minus:
            if name == "." or name[:1].isdigit():
                raise ExpressionError(f"a symbol that was set from '{name}' cannot be followed: use a label")
    return value
