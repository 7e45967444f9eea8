"""Which rules apply where, in one search of one function."""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.hazards import names
from gcnasm_wait.hazards.rulebook import rulebook
from gcnasm_wait.ir.function import Function

_EXEMPT: Final = {"hazard": op.EXEMPT_FROM_HAZARDS, "missing-alu-wait": op.EXEMPT_FROM_ALU_WAITS}


class Policy:
    """Unless it is `lenient`, no comment or setting switches a rule off."""

    def __init__(self, function: Function, strict: bool, lenient: bool = True) -> None:
        self.function = function
        self.lenient = lenient
        chosen = names.choice_in(function.traits) if lenient else 0
        self.book = rulebook(function.decoder.target, function.decoder.wave64, strict, chosen)
        #: The positions, rules and codes of the hazards that a comment has silenced.
        self.silenced: set[tuple[int, str, str]] = set()

    def applies(self, rule: str, position: int, code: str) -> bool:
        """Asked once a hazard is found and before its cure is counted on, so that it hides no other."""
        if not self.lenient:
            return True
        traits = self.function.code[position].traits
        by_name = traits >> op.FIRST_RULE_TRAIT != 0 and traits & names.exemption(rule) != 0
        if by_name or traits & _EXEMPT[code] != 0:
            self.silenced.add((position, rule, code))
            return False
        return rule not in self.book.ignored and (code not in self.book.ignored or rule in self.book.selected)
