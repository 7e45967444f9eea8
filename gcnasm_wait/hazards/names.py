"""The names of the rules, and how a comment or a setting singles one out.

Each rule has three traits: one exempts an instruction from it, and two switch it off or on for a function.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Final

from gcnasm_wait.encodings.features import Gcn, Rdna
from gcnasm_wait.encodings.opcodes import FIRST_RULE_TRAIT
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.hazards.rule import Rule


class _Tables:
    """Every row of every table. A table is built on first need, since a target uses only some."""

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rows(True, True))

    def of(self, target: Target) -> list[Rule]:
        """The rows that a processor has in some mode."""
        rows = self._rows(any(map(target.has, Gcn)), any(map(target.has, Rdna)))
        return [rule for rule in rows if target.has(rule.feature)]

    def _rows(self, with_gcn: bool, with_rdna: bool) -> list[Rule]:
        from gcnasm_wait.hazards.rules import memory

        rows: list[Rule] = []
        if with_gcn:
            from gcnasm_wait.hazards.rules import gcn, mfma

            rows += [*mfma.RULES, *gcn.RULES]
        if with_rdna:
            from gcnasm_wait.hazards.rules import rdna

            rows += rdna.RULES
        return [*rows, *memory.RULES]


RULES: Final = _Tables()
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


@cache
def _numbers() -> dict[str, int]:
    names = sorted({*[rule.name for rule in RULES], *_OTHERS, *ERRATA, *_CODES})
    return {name: number for number, name in enumerate(names)}


def rule_names() -> frozenset[str]:
    """Every name that `Hazard.rule` can have."""
    return frozenset(_numbers()).difference(_CODES)


def _traits(words: Iterable[str], kind: int) -> int:
    numbers = {_numbers()[word] for word in words if word in _numbers()}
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
    return frozenset([name for name, number in _numbers().items() if marks >> 3 * number & 1])
