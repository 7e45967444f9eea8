"""Symbol values over time, so that an operand can be evaluated after the whole file was read."""

from typing import NamedTuple


class ExpressionError(ValueError):
    """An expression is malformed, or lacks the kind of value that was asked for."""


class Relative(NamedTuple):
    """`plus - minus + offset`. The names are labels as written (`f@rel32@lo`, `1b`), or empty."""

    plus: str
    minus: str
    offset: int


class Symbols:
    """`at` is always the index in `Program.statements` of the statement that holds the text."""

    def evaluate(self, text: str, at: int) -> int:
        """The value of an absolute expression."""
        try:
            return int(text, 0)
        except ValueError:
            raise ExpressionError(f"'{text}' is not a number") from None

    def relative(self, text: str, at: int) -> Relative:
        """The value of an expression that may name labels.

        A final `& 0xffffffff`, with which compilers take the low half of a distance, is ignored.
        """
        return Relative("", "", self.evaluate(text, at))
