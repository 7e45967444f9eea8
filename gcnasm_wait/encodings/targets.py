"""Processors, and the families by which every other table names them.

Source: the processor list of llvm-mc 22 and the table of processors in LLVM's AMDGPUUsage.
"""

import re
from typing import Final

#: In order of age, so that a table can say `gfx6-gfx8`. A family shares its counters and hazards.
FAMILIES: Final = (
    *("gfx6", "gfx7", "gfx8", "gfx9", "gfx908", "gfx90a", "gfx942", "gfx950"),
    *("gfx10.1", "gfx10.3", "gfx11", "gfx11.5", "gfx12", "gfx12.5"),
)

# Tags, then the processors that have them. The first tag is the family; `xnack` means that the
# processor can replay a memory access; any other tag brings in rules that are listed under it.
_PROCESSORS: Final = {
    "gfx6": "gfx600 gfx601 gfx602",
    "gfx7": "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705",
    "gfx8": "gfx802 gfx803 gfx805",
    "gfx8 xnack": "gfx801 gfx810",
    "gfx9 xnack": "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c gfx9-generic",
    "gfx908 xnack": "gfx908",
    "gfx90a xnack": "gfx90a",
    "gfx942 xnack": "gfx942 gfx9-4-generic",
    "gfx950 xnack": "gfx950",
    "gfx10.1 xnack": "gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic",
    "gfx10.3": "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic",
    "gfx11": "gfx1100 gfx1101 gfx1102 gfx1103",
    "gfx11 gfx11.5": "gfx11-generic",
    "gfx11.5": "gfx1150 gfx1151 gfx1152 gfx1153",
    "gfx12": "gfx1200 gfx1201 gfx12-generic",
    "gfx12.5 xnack": "gfx1250",
    "gfx12.5 xnack gfx1250s": "gfx1250-strict",
    "gfx12.5 xnack gfx1251": "gfx1251",
}
PROCESSORS: Final = {name: tags.split() for tags, names in _PROCESSORS.items() for name in names.split()}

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
#: LLVM 24 has these, and their rules are in no table here.
_UNSUPPORTED: Final = "gfx1170 gfx1171 gfx1172 gfx11-7-generic gfx12-5-generic gfx1310 gfx13-generic"

# The processor follows the triple's last field: LLVM 22 writes amdgcn-amd-amdhsa--gfx950,
# LLVM 24 amdgpu9.50-amd-amdhsa-unknown-gfx950.
_TRIPLE: Final = re.compile(r"^amd(?:gcn|gpu[\w.]*)-\w*-\w*-(?:-|unknown-|\w+-(?!\d|generic|hsa|strict))?")
_FEATURE: Final = re.compile(r":(xnack|sramecc)([+-])|\+(xnack|sram-?ecc)")

#: By processor: the answers of `Target.among` so far.
_AMONG: Final[dict[str, dict[str, bool]]] = {}


class Target:
    """A processor with the features that change a rule. Tables ask it `among(...)`."""

    __slots__ = ("_among", "processor", "tags", "xnack")

    def __init__(self, processor: str, xnack: bool | None = None) -> None:
        self.processor = processor
        self.tags = PROCESSORS[processor]
        #: None if unspecified, which means that the code must work with it on.
        self.xnack = xnack
        self._among = _AMONG.setdefault(processor, {})

    def __repr__(self) -> str:
        return f"Target({self.processor!r}, {self.xnack})"

    @property
    def family(self) -> str:
        return self.tags[0]

    @property
    def llvm_name(self) -> str:
        """The `-mcpu` for LLVM's assembler and disassembler. A strict variant has its base's encodings."""
        return self.processor.removesuffix("-strict")

    @property
    def replays(self) -> bool:
        """Whether a memory access may be replayed after a page fault."""
        return "xnack" in self.tags and self.xnack is not False

    @property
    def version(self) -> tuple[int, int, int]:
        """Generation, minor and stepping, as the assembler's predefined symbols give them."""
        if self.processor.endswith("-generic"):
            numbers = [*map(int, self.processor[3:].split("-")[:-1]), 0]
            return numbers[0], numbers[1], 0
        name = self.llvm_name
        return int(name[3:-2]), int(name[-2], 16), int(name[-1], 16)

    def among(self, families: str) -> bool:
        """Whether it is in a list such as `gfx6-gfx8 gfx10.1 gfx12-`, where a range may be open."""
        known = self._among.get(families)
        if known is None:
            known = any(tag in self.tags for item in families.split() for tag in _span(item))
            self._among[families] = known
        return known


def _span(item: str) -> tuple[str, ...]:
    first, dash, last = item.partition("-")
    if not dash:
        if not any(item in tags for tags in PROCESSORS.values()):
            raise KeyError(item)
        return (item,)
    return FAMILIES[FAMILIES.index(first) : FAMILIES.index(last) + 1 if last else None]


def parse_target(text: str) -> Target:
    """Read `gfx942:xnack-`, with or without a triple in front. Raises ValueError if it is unknown."""
    wanted = _TRIPLE.sub("", text.strip().lower())
    name = _FEATURE.sub("", wanted)
    processor = ALIASES.get(name, name)
    if processor not in PROCESSORS:
        if ":" in name:
            raise ValueError(f"unknown feature in '{text}': only xnack and sramecc, each with + or -")
        if name in _UNSUPPORTED.split():
            raise ValueError(f"processor '{name}' is not supported: its wait and hazard rules are not known")
        from difflib import get_close_matches

        close = get_close_matches(name, [*PROCESSORS, *ALIASES], n=1)
        raise ValueError(f"unknown processor '{name}'" + (f"; did you mean {close[0]}?" if close else ""))
    xnack = None
    for feature, sign, old_feature in _FEATURE.findall(wanted):
        if "xnack" in (feature, old_feature):
            xnack = sign != "-"
    return Target(processor, xnack)
