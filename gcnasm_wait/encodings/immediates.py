"""Operands made of named bit fields, such as `vmcnt(0) & lgkmcnt(1)` or `hwreg(HW_REG_MODE, 0, 4)`.

Source: what llvm-mc 22 accepts and encodes.
"""

from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.targets import Target

#: Gives the value of an absolute expression, or raises ValueError.
Evaluate = Callable[[str], int]

_OPENING: Final = regex(r"(\w+)\s*\(")
_SEPARATOR: Final = regex(r"\s*[&,|]?\s*")

# Name: first bit, largest value (which does not wait). In the order that LLVM prints them.
_DEPCTR_FIELDS: Final = {
    "hold_cnt": (7, 1),
    "sa_sdst": (0, 1),
    "va_vdst": (12, 15),
    "va_sdst": (9, 7),
    "va_ssrc": (8, 1),
    "va_vcc": (1, 1),
    "vm_vsrc": (2, 7),
}

_DELAY_IDS: Final = (
    *("NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4"),
    *("TRANS32_DEP_1", "TRANS32_DEP_2", "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1"),
    *("SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3"),
)
_DELAY_SKIPS: Final = ("SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4")
_DELAY_FIELDS: Final = {
    "instid0": (0, 15, _DELAY_IDS),
    "instskip": (4, 7, _DELAY_SKIPS),
    "instid1": (7, 15, _DELAY_IDS),
}
LONGEST_DELAY_SKIP: Final = len(_DELAY_SKIPS) - 1

HWREG_MODE: Final = 1
HWREG_SCHED_MODE: Final = 26
# By number, the names after `HW_REG_` or `HW_REG_WAVE_`.
_HWREG_NAMES: Final = {
    1: "MODE",
    2: "STATUS",
    3: "TRAPSTS",
    4: "HW_ID STATE_PRIV",
    5: "GPR_ALLOC",
    6: "LDS_ALLOC",
    7: "IB_STS",
    10: "PERF_SNAPSHOT_DATA",
    11: "PERF_SNAPSHOT_PC_LO",
    12: "PERF_SNAPSHOT_PC_HI",
    15: "SH_MEM_BASES PERF_SNAPSHOT_DATA1",
    16: "TBA_LO PERF_SNAPSHOT_DATA2",
    17: "TBA_HI EXCP_FLAG_PRIV",
    18: "TMA_LO EXCP_FLAG_USER",
    19: "TMA_HI TRAP_CTRL",
    20: "XCC_ID FLAT_SCR_LO SCRATCH_BASE_LO",
    21: "SQ_PERF_SNAPSHOT_DATA FLAT_SCR_HI SCRATCH_BASE_HI",
    22: "SQ_PERF_SNAPSHOT_DATA1 XNACK_MASK",
    23: "SQ_PERF_SNAPSHOT_PC_LO HW_ID1",
    24: "SQ_PERF_SNAPSHOT_PC_HI HW_ID2",
    25: "POPS_PACKER",
    26: "SCHED_MODE",
    28: "IB_STS2",
    29: "SHADER_CYCLES SHADER_CYCLES_LO",
    30: "SHADER_CYCLES_HI",
    31: "DVGPR_ALLOC_LO",
    32: "DVGPR_ALLOC_HI",
    33: "XNACK_STATE_PRIV",
}
_HWREGS: Final = {name: number for number, names in _HWREG_NAMES.items() for name in names.split()}

MESSAGE_GS_DONE: Final = 3
MESSAGE_DEALLOC_VGPRS: Final = 3  # the same number, from gfx11


def split_fields(text: str) -> list[tuple[str, str]]:
    """The names and arguments of `a(1) & b(2)`. Empty if the text does not begin that way."""
    fields: list[tuple[str, str]] = []
    at = 0
    while at < len(text):
        opening = _OPENING.match(text, at)
        if opening is None or opening.group(1) in ("max", "or"):
            if fields:
                raise ValueError(f"expected a name and a value in parentheses, not '{text[at:]}'")
            break
        at, depth = opening.end(), 1
        while depth:
            if at == len(text):
                raise ValueError(f"a parenthesis is not closed in '{text}'")
            depth += (text[at] == "(") - (text[at] == ")")
            at += 1
        fields.append((opening.group(1), text[opening.end() : at - 1].strip()))
        separator = _SEPARATOR.match(text, at)
        at = separator.end() if separator else at
    return fields


class Depctr:
    """The operand of `s_wait_alu` and `s_waitcnt_depctr`, as the fields that wait: `{"sa_sdst": 0}`."""

    def __init__(self, target: Target) -> None:
        self.mnemonic = target.family.alu_wait or ""
        self.fields = dict(_DEPCTR_FIELDS) if self.mnemonic else {}
        if not target.has(Feature.HOLD_COUNT):
            self.fields.pop("hold_cnt", None)
        self._decoded: dict[int, dict[str, int]] = {}
        #: The value that waits for nothing, with the undefined bits clear.
        self.idle = sum(largest << first for first, largest in self.fields.values())

    def parse(self, text: str, evaluate: Evaluate) -> int:
        named = split_fields(text)
        if not named:
            return evaluate(text) & 0xFFFF
        waits: dict[str, int] = {}
        for written, argument in named:
            name = written.removeprefix("depctr_")
            if name == written or name not in self.fields:
                raise ValueError(f"'{written}' is not a dependency counter of this target")
            waits[name] = evaluate(argument)
            if not 0 <= waits[name] <= self.fields[name][1]:
                raise ValueError(f"{written} takes 0 to {self.fields[name][1]}, not {waits[name]}")
        return self.encode(waits)

    def decode(self, value: int) -> dict[str, int]:
        if value not in self._decoded:
            self._decoded[value] = {
                name: value >> first & largest
                for name, (first, largest) in self.fields.items()
                if value >> first & largest != largest
            }
        return self._decoded[value].copy()

    def encode(self, waits: dict[str, int]) -> int:
        value = self.idle
        for name, count in waits.items():
            first, largest = self.fields[name]
            value = value & ~(largest << first) | count << first
        return value

    def is_plain(self, value: int) -> bool:
        """Whether the undefined bits are all alike, as in any assembler's output. Others stay as they are."""
        return value & ~self.idle in (0, 0xFFFF & ~self.idle)

    def strongest(self, first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
        """The minimum of each field. An AND of the two values could fall below both."""
        return {name: min(first.get(name, 15), second.get(name, 15)) for name in first | second}

    def text(self, waits: dict[str, int]) -> str:
        return " ".join(f"depctr_{n}({waits[n]})" for n in self.fields if n in waits) or f"{self.idle:#x}"


def parse_delay(text: str, evaluate: Evaluate) -> int:
    named = split_fields(text)
    if not named:
        return evaluate(text) & 0xFFFF
    value = 0
    for name, argument in named:
        if name not in _DELAY_FIELDS or argument not in _DELAY_FIELDS[name][2]:
            raise ValueError(f"'{name}({argument})' is not a field of s_delay_alu")
        value |= _DELAY_FIELDS[name][2].index(argument) << _DELAY_FIELDS[name][0]
    return value


def delay_skip(value: int) -> int:
    """How many instructions after the first target the second one is. 0 if there is no second."""
    return value >> 4 & 7 if value >> 7 & 15 else 0


def delay_text(value: int, skip: int | None) -> str:
    """The operand with another distance to its second target, or with no second target."""
    value = value & 15 if skip is None else value & ~0x70 | skip << 4
    fields = [(name, value >> first & mask, names) for name, (first, mask, names) in _DELAY_FIELDS.items()]
    if value >> 11 or any(number >= len(names) for _, number, names in fields):
        return f"{value:#x}"
    return " | ".join(f"{name}({names[number]})" for name, number, names in fields if number) or "0"


def parse_hwreg(text: str, evaluate: Evaluate, target: Target) -> int:
    """The encoded operand: register in bits 5:0, first bit in 10:6, width less one in 15:11."""
    if text.startswith("{"):
        pairs = [each.partition(":") for each in _arguments(text[1:].partition("}")[0])]
        given = {name.strip(): value.strip() for name, _, value in pairs}
        arguments = [given.get("id", "0"), given.get("offset", "0"), given.get("size", "32")]
    elif named := split_fields(text):
        arguments = [*_arguments(named[0][1]), "0", "32"][:3]
    else:
        return evaluate(text) & 0xFFFF
    name = arguments[0].removeprefix("HW_REG_").removeprefix("WAVE_")
    if arguments[0].startswith("HW_REG_") and name in _HWREGS:
        number = target.family.moved_hwregs.get(name, _HWREGS[name])
    else:
        number = evaluate(arguments[0])
    return number & 63 | (evaluate(arguments[1]) & 31) << 6 | (evaluate(arguments[2]) - 1 & 31) << 11


def _arguments(text: str) -> list[str]:
    """Split at the commas outside parentheses."""
    arguments: list[str] = []
    for piece in text.split(","):
        if arguments and arguments[-1].count("(") > arguments[-1].count(")"):
            arguments[-1] += "," + piece
        else:
            arguments.append(piece)
    return [argument.strip() for argument in arguments]


def hwreg_bits(value: int) -> int:
    """The bits of the hardware register that an encoded operand covers."""
    return ((2 << (value >> 11 & 31)) - 1) << (value >> 6 & 31)


def parse_message(text: str, evaluate: Evaluate) -> int:
    """The number of a message that a rule names. Other named messages give -1."""
    named = split_fields(text)
    name = named[0][1].split(",")[0].strip() if named else text
    if name.startswith("MSG_"):
        return {"MSG_GS_DONE": MESSAGE_GS_DONE, "MSG_DEALLOC_VGPRS": MESSAGE_DEALLOC_VGPRS}.get(name, -1)
    return evaluate(name) & 0x8F
