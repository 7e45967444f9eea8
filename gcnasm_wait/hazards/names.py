"""The names of the rules, and how a comment or a setting singles one out.

Each rule has three traits: one exempts an instruction from it, and two switch it off or on for a function.
"""

from collections.abc import Iterable
from typing import Final

from gcnasm_wait.encodings.opcodes import FIRST_RULE_TRAIT
from gcnasm_wait.hazards.rules import gcn, memory, mfma, rdna

#: Every row of every table.
RULES: Final = (*mfma.RULES, *gcn.RULES, *rdna.RULES, *memory.RULES)
#: The faults that no wait or nop cures.
ERRATA: Final = (
    *("shift-by-last-vgpr", "packed-f32-op-sel", "dual-reads-last-vgpr", "scalar-store-then-endpgm"),
)
#: The rules that are no row of a table.
_OTHERS: Final = (
    *("half-vcc-then-vccz", "smem-then-vccz", "mask-write-then-read", "sgpr-write-then-read"),
    *("expert-valu-then-memory", "expert-memory-then-write", "expert-work-then-return"),
    *("nop-before-dealloc", "priority-after-export", "priority-at-entry", "idle-before-getreg"),
    *("wait-before-async-arrive", "wait-after-async-arrive", "nops-before-setreg-mode"),
    *("nop-before-first-prefetch", "valu-after-perm-pk16"),
)

#: A choice may switch off all the rules of one of these, but for those that it selects.
_CODES: Final = ("hazard", "missing-alu-wait")

EXEMPT: Final = 0
IGNORED: Final = 1
SELECTED: Final = 2

_NAMES: Final = sorted({*[rule.name for rule in RULES], *_OTHERS, *ERRATA, *_CODES})
_NUMBERS: Final = {name: number for number, name in enumerate(_NAMES)}


def rule_names() -> frozenset[str]:
    """Every name that `Hazard.rule` can have."""
    return frozenset(_NUMBERS).difference(_CODES)


def table_rule_names() -> frozenset[str]:
    return rule_names().difference(_OTHERS, ERRATA)


def _traits(words: Iterable[str], kind: int) -> int:
    numbers = {_NUMBERS[word] for word in words if word in _NUMBERS}
    return sum([1 << FIRST_RULE_TRAIT + 3 * number + kind for number in numbers])


def exemption(rule: str) -> int:
    """The trait of an instruction to which one rule does not apply; 0 for a word that names no rule."""
    return _traits([rule], EXEMPT)


def choice(select: Iterable[str], ignore: Iterable[str]) -> int:
    """The traits of a function in which some rules of `--strict` are on, and some rules are off."""
    return _traits(select, SELECTED) | _traits(ignore, IGNORED)


def choice_in(traits: int) -> int:
    """The `choice` among a function's traits."""
    if traits >> FIRST_RULE_TRAIT == 0:
        return 0
    return choice(named_by(traits, SELECTED), named_by(traits, IGNORED))


def named_by(traits: int, kind: int) -> frozenset[str]:
    """The rules that the traits mark as `EXEMPT`, `IGNORED` or `SELECTED`."""
    marks = traits >> FIRST_RULE_TRAIT + kind
    if marks == 0:
        return frozenset()
    return frozenset([name for name, number in _NUMBERS.items() if marks >> 3 * number & 1])
