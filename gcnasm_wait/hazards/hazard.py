"""What a rule reports."""

from mypy_extensions import mypyc_attr

from gcnasm_wait.ir.function import Edit


class Reason:
    """Why a cure is needed."""

    __slots__ = ("_message", "_note", "producer", "rule")

    def __init__(self, rule: str, producer: int, message: str = "", note: str = "") -> None:
        #: The rule's name, such as `valu-exec-then-dpp`.
        self.rule = rule
        #: A position, or -1 if the rule has none.
        self.producer = producer
        self._message = message
        self._note = note

    def words(self) -> tuple[str, str]:
        """What is said of the consumer's line, and of the producer's."""
        return self._message, self._note


@mypyc_attr(acyclic=True)
class Hazard:
    """A consumer that comes too soon after a producer. Both are positions in the function."""

    __slots__ = ("advice", "code", "consumer", "edits", "reason", "shortfall")

    def __init__(
        self,
        consumer: int,
        code: str,
        reason: Reason,
        edits: tuple[Edit, ...],
        shortfall: int = 1,
        advice: str = "",
    ) -> None:
        self.consumer = consumer
        #: `hazard` or `missing-alu-wait`.
        self.code = code
        self.reason = reason
        #: What the author can do about an erratum, which no edit cures.
        self.advice = advice
        self.edits = edits
        #: How many wait states are lacking; 1 for a rule that does not count them.
        self.shortfall = shortfall

    @property
    def rule(self) -> str:
        return self.reason.rule

    @property
    def producer(self) -> int:
        return self.reason.producer
