"""What a rule reports."""

from typing import NamedTuple

from gcnasm_wait.function import Edit


class Hazard(NamedTuple):
    """A consumer that comes too soon after a producer. Both are positions in the function."""

    consumer: int
    #: -1 if the rule has none.
    producer: int
    #: `hazard` or `missing-alu-wait`.
    code: str
    #: The rule's name, such as `valu-exec-then-dpp`.
    rule: str
    message: str
    #: Said of the producer's line.
    note: str
    #: Said as `help`.
    cure: str
    edits: tuple[Edit, ...]
    #: How many wait states are lacking; 1 for a rule that does not count them.
    shortfall: int = 1
