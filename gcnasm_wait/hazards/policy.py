"""Which rules apply where, in one search of one function."""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.function import Function
from gcnasm_wait.hazards import names
from gcnasm_wait.hazards.rulebook import rulebook

_EXEMPT: Final = {"hazard": op.EXEMPT_FROM_HAZARDS, "missing-alu-wait": op.EXEMPT_FROM_ALU_WAITS}


class Policy:
    """Unless it is `lenient`, no comment or setting switches a rule off."""

    __slots__ = ("book", "function", "lenient", "silenced")

    def __init__(self, function: Function, strict: bool, lenient: bool = True) -> None:
        self.function = function
        self.lenient = lenient
        chosen = names.choice_in(function.traits) if lenient else 0
        self.book = rulebook(function.decoder.target, function.decoder.wave64, strict, chosen)
        #: The positions and rules of the hazards that a comment has silenced by name.
        self.silenced: set[tuple[int, str]] = set()

    def applies(self, rule: str, position: int, code: str) -> bool:
        """Asked once a hazard is found and before its cure is counted on, so that it hides no other."""
        if not self.lenient:
            return True
        traits = self.function.code[position].traits
        if traits >> op.FIRST_RULE_TRAIT != 0 and traits & names.exemption(rule) != 0:
            self.silenced.add((position, rule))
            return False
        return rule not in self.book.ignored and traits & _EXEMPT[code] == 0
