"""How many bytes a statement takes, as far as its text shows: the least and the most.

Only the assembler knows every encoding, so the bounds are wide where the text leaves a choice.
Source: the chapters on microcode formats in AMD's instruction set guides.
"""

import re
from functools import cache
from typing import Final

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir import operand_registers as syntax
from gcnasm_wait.source.program import Program

#: Stands for no upper bound.
UNBOUNDED: Final = 1 << 40
LONGEST_INSTRUCTION: Final = 20

_SMEM: Final = regex(
    r"s_(?:load|store|buffer|scratch|atomic|dcache|atc|memtime|memreal|prefetch|gl1|get_waveid)"
)
_WITHOUT_LITERAL: Final = regex(
    r"s_(?:wait|nop|endpgm|c?branch|call|subvector|barrier$|barrier_wait|barrier_leave|clause|delay|sleep$"
    r"|set(?:prio|halt|kill|reg_b32|_vgpr|_inst|_gpr_idx_mode)|getreg|sendmsg|trap|code_end|inst_pre|version"
    r"|round_mode|denorm_mode|(?:c?mov|cmp|add|mul)k_|[a-z]+perflevel)|ds_(?:param|direct)_load|lds_"
)
_ALWAYS_LITERAL: Final = regex(r"s_setreg_imm32|[sv]_(?:dual_)?(?:mad|fma)[am]k_")
_VMEM: Final = regex(r"(?:t?buffer|flat|global|scratch|tensor)_")
#: Vector instructions that take one word, on every target that has them, if their operands allow it.
_SHORT_VALU: Final = regex(
    r"v_(?:nop|(?:mov|not|and|or|xor|lshlrev|lshrrev|readfirstlane)_b32|ashrrev_i32|(?:min|max)_[iu]32"
    r"|(?:add|sub|subrev)(?:_nc)?_u32|(?:add|sub|subrev|mul|min|max|mac|fmac|rcp|rsq|sqrt|exp|log)_f32"
    r"|cvt_(?:f32_(?:[iu]32|f16)|(?:[iu]32|f16)_f32)|mul_[iu]32_[iu]24)"
)
_REGISTER: Final = regex(
    r"(?:[vsa]|ttmp|acc)(?:\d+|\[.*\])(?:\.[lh])?|(?:vcc|exec|flat_scratch)(?:_lo|_hi)?|m0|scc|null|off"
)
_INLINE_FLOAT: Final = regex(r"-?(?:0\.5|[124]\.0)|0\.0")
#: The inline floats as 32-bit patterns, without their sign.
_FLOAT_BITS: Final = (0x3F000000, 0x3F800000, 0x40000000, 0x40800000, 0x3E22F983)
_WIDTHS: Final = {
    f".{name}": width
    for width, names in (
        (1, "byte dc.b"),
        (2, "short hword value 2byte dc dc.w"),
        (4, "long int 4byte single float dc.l dc.s"),
        (8, "quad 8byte double dc.a dc.d"),
        (16, "octa"),
    )
    for name in names.split()
}
_ARGUMENT: Final = regex(r"(?:[^,(']|\([^()]*\)|'\\?.'|\()+")
COUNTED: Final = (".fill", ".space", ".skip", ".zero")
_PLAIN_STRING: Final = regex(r'"[ !#-\[\]-~]*"')


@cache
def mnemonic_size(target: Target, name: str) -> tuple[int, int]:
    """The bounds that hold whatever the operands are."""
    name = name.lower()
    if _WITHOUT_LITERAL.match(name):
        return 4, 4
    if _SMEM.match(name):
        return (8, 8) if target.has(Feature.LONG_SMEM) else (4, 8)
    if name.startswith("image_"):
        return (12, 12) if target.has(Feature.LONG_VMEM) else (8, LONGEST_INSTRUCTION)
    if _VMEM.match(name):
        return (12, 12) if target.has(Feature.LONG_VMEM) else (8, 8)
    if not name.startswith(("s_", "v_")):
        return 8, 8
    if "scale" in name or target.has(Feature.LITERAL64):
        return 4, LONGEST_INSTRUCTION
    return 4, 12 if name.startswith("v_") and target.has(Feature.VOP3_LITERAL) else 8


def instruction_size(program: Program, name: str, operands: str, index: int) -> tuple[int, int]:
    target, name = program.target, name.lower()
    least, most = mnemonic_size(target, name)
    if name.startswith("image_") and ", [" not in operands:
        return least, least
    if least == most or name.startswith("image_") or _SMEM.match(name):
        return least, most
    try:
        parts = syntax.split(operands)
    except ValueError:
        return 4, LONGEST_INSTRUCTION
    least = most = 4 if _ALWAYS_LITERAL.match(name) else 0
    for part in parts:
        if not _REGISTER.fullmatch(part):
            surely, perhaps = _literal(program, part, index, name.endswith(("32", "32_e32")))
            least, most = max(least, surely), max(most, perhaps)
    if most and "64" in name.removesuffix("_e64") and target.has(Feature.LITERAL64):
        most = 8
    if name.startswith("s_") or name.endswith("_e32"):
        return 4 + least, 4 + most
    if _SHORT_VALU.fullmatch(name) and _fits_one_word(parts):
        return 4 + least, 4 + most
    if name.startswith("v_dual_") or "scale" in name:
        return 8, 16 if "scale" in name else 12
    is_long = name.endswith(("_e64", "_dpp", "_sdwa")) or name.startswith(("v_mfma", "v_wmma", "v_fma_"))
    return 8 if is_long else 4, 8 + most if target.has(Feature.VOP3_LITERAL) else 8


def _fits_one_word(parts: list[str]) -> bool:
    """No modifier, and a VGPR as the second source."""
    if any(":" in part.partition("[")[0] or "|" in part or part.startswith(("-v", "-s")) for part in parts):
        return False
    if any(part.startswith(("abs", "neg", "sext", "clamp", "row_")) for part in parts):
        return False
    return len(parts) <= 2 or (len(parts) == 3 and re.fullmatch(r"v\d+|v\[.*\]", parts[2]) is not None)


def _literal(program: Program, text: str, index: int, is_32_bits: bool) -> tuple[int, int]:
    """The bytes that an operand adds."""
    if _INLINE_FLOAT.fullmatch(text):
        return 0, 0 if is_32_bits else 4
    if "@" in text or text.startswith("lit"):
        return 4, 4
    try:
        value = program.symbols.evaluate(text, index)
    except ValueError:
        return 0, 4
    if -16 <= value <= 64:
        return 0, 0
    is_plain = is_32_bits and -(1 << 31) <= value < 0xFFFFFFF0 and value & 0x7FFFFFFF not in _FLOAT_BITS
    return 4 if is_plain else 0, 4


def arguments(operands: str) -> list[str]:
    return [part.strip() for part in _ARGUMENT.findall(operands)]


def width_of(name: str) -> int:
    """The bytes for each operand of a directive such as `.long`, and 0 for any other."""
    return _WIDTHS.get(name, 0)


def unit_of(program: Program, index: int) -> int:
    """The bytes that the count of a directive such as `.fill` stands for, and 0 for any other."""
    statement = program.statements[index]
    parts = arguments(statement.operands)
    if statement.name == ".fill" and len(parts) > 1:
        return min(program.symbols.evaluate(parts[1], index), 8)
    return 1 if statement.name in COUNTED else 0


def data_size(program: Program, index: int) -> tuple[int, int]:
    statement = program.statements[index]
    name, parts = statement.name, arguments(statement.operands)
    try:
        if name in _WIDTHS:
            size = _WIDTHS[name] * len(parts)
        elif name in COUNTED and parts:
            size = max(program.symbols.evaluate(parts[0], index), 0) * unit_of(program, index)
        elif name in (".ascii", ".asciz", ".string"):
            if not _PLAIN_STRING.fullmatch(statement.operands):
                return 0, 4 * len(statement.operands)
            size = len(statement.operands) - 2 + (name != ".ascii")
        else:
            return 0, UNBOUNDED
    except ValueError:
        return 0, UNBOUNDED
    return size, size
