"""A target: one processor with the record of its family, and the spellings that name it."""

from enum import StrEnum
from functools import cache
from typing import Final

from gcnasm_wait.encodings.families import FAMILIES, Family
from gcnasm_wait.encodings.features import Feature, Gcn, Rdna
from gcnasm_wait.encodings.regex import regex

PROCESSORS: Final = {name: family for family in FAMILIES for name in family.processors}
#: By EF_AMDGPU_MACH number. The first three are those of other names: gfx940, gfx941 and gfx1154.
ELF_MACHINES: Final = {0x40: "gfx942", 0x4B: "gfx942", 0x57: "gfx1153"} | {
    number: name for family in FAMILIES for name, number in family.processors.items()
}

# Other names for a processor: product names, LLVM's defaults, retired numbers, and processors to
# which LLVM 24 gives the same waits.
_ALIASES: Final = {
    "gfx600": "tahiti generic",
    "gfx601": "pitcairn verde",
    "gfx602": "hainan oland",
    "gfx700": "kaveri generic-hsa",
    "gfx701": "hawaii",
    "gfx703": "kabini mullins",
    "gfx704": "bonaire",
    "gfx801": "carrizo",
    "gfx802": "iceland tonga gfx800",
    "gfx803": "fiji polaris10 polaris11 gfx804",
    "gfx805": "tongapro",
    "gfx810": "stoney",
    "gfx900": "gfx901",
    "gfx902": "gfx903",
    "gfx904": "gfx905",
    "gfx906": "gfx907",
    "gfx942": "gfx940 gfx941",
    "gfx1153": "gfx1154",
}
ALIASES: Final = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}

# The processor follows the triple's last field: LLVM 22 writes amdgcn-amd-amdhsa--gfx950,
# LLVM 24 amdgpu9.50-amd-amdhsa-unknown-gfx950.
_TRIPLE: Final = regex(r"^amd(?:gcn|gpu[\w.]*)-\w*-\w*-(?:-|unknown-|\w+-(?!\d|generic|hsa|strict))?")
_FEATURE: Final = regex(r":(xnack|sramecc)([+-])|\+(xnack|sram-?ecc)")


def features_of(family: Family, processor: str) -> frozenset[StrEnum]:
    """All that a record says yes to for one processor. Raises ValueError unless it answers everything."""
    present: set[StrEnum] = set()
    for kind, text in ((Feature, family.features), (Gcn, family.gcn_hazards), (Rdna, family.rdna_hazards)):
        if text is None:
            continue
        unanswered = {member.value: member for member in kind}
        for answer in text.split():
            name, _, only = answer[1:].partition(":")
            if answer[0] not in "+-" or name not in unanswered:
                raise ValueError(f"{family.name}: '{answer}' is unknown or repeated")
            feature = unanswered.pop(name)
            if answer[0] == "+" and (not only or processor in only.split(",")):
                present.add(feature)
        if unanswered:
            raise ValueError(f"{family.name} has no answer for {', '.join(unanswered)}")
    return frozenset(present)


@cache
def _features(processor: str) -> frozenset[StrEnum]:
    return features_of(PROCESSORS[processor], processor)


class Target:
    def __init__(self, processor: str, xnack: bool | None = None) -> None:
        self.processor: Final = processor
        #: None if unspecified, which means that the code must work with it on.
        self.xnack: Final = xnack
        self.family: Final = PROCESSORS[processor]
        self._features = _features(processor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and self.processor == other.processor and self.xnack == other.xnack

    def __hash__(self) -> int:
        return hash(self.processor)

    def __repr__(self) -> str:
        return f"Target({self.processor!r}, {self.xnack})"

    def has(self, feature: StrEnum) -> bool:
        return feature in self._features

    @property
    def llvm_name(self) -> str:
        """The `-mcpu` for LLVM's assembler and disassembler. A strict variant has its base's encodings."""
        return self.processor.removesuffix("-strict")

    @property
    def replays(self) -> bool:
        """Whether a memory access may be replayed after a page fault."""
        return self.has(Feature.XNACK) and self.xnack is not False

    @property
    def version(self) -> tuple[int, int, int]:
        """Generation, minor and stepping, as the assembler's predefined symbols give them."""
        if self.processor.endswith("-generic"):
            numbers = [*map(int, self.processor[3:].split("-")[:-1]), 0]
            return numbers[0], numbers[1], 0
        name = self.llvm_name
        return int(name[3:-2]), int(name[-2], 16), int(name[-1], 16)


def parse_target(text: str) -> Target:
    """Read `gfx942:xnack-`, with or without a triple in front. Raises ValueError if it is unknown."""
    wanted = _TRIPLE.sub("", text.strip().lower())
    name = _FEATURE.sub("", wanted)
    processor = ALIASES.get(name, name)
    if processor not in PROCESSORS:
        if ":" in name:
            raise ValueError(f"unknown feature in '{text}': only xnack and sramecc, each with + or -")
        from difflib import get_close_matches

        close = get_close_matches(name, [*PROCESSORS, *ALIASES], n=1)
        raise ValueError(f"unknown processor '{name}'" + (f"; did you mean {close[0]}?" if close else ""))
    xnack = None
    for feature, sign, old_feature in _FEATURE.findall(wanted):
        if "xnack" in (feature, old_feature):
            xnack = sign != "-"
    return Target(processor, xnack)
