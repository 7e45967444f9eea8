"""The timing class of each matrix instruction, under which the rules list their counts.

An MFMA's is its pipeline and its number of passes: `xdl8`, `sgemm2`, `dgemm4`. Before gfx942 all but
the f64 forms count as XDL. Sources: SISchedule.td in LLVM, and the counts that llc 22 and 24 emit.
"""

import re
from typing import Final

from gcnasm_wait.encodings.features import Gcn
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir.instruction import Instruction

_PASSES: Final = {4: 2, 16: 8, 32: 16}
_FOUR_BIT: Final = ("MATRIX_FMT_FP4", 4)
_SIX_BIT: Final = ("MATRIX_FMT_FP6", "MATRIX_FMT_BF6", 2, 3)


def depends_on_operands(name: str) -> bool:
    return name.endswith("f8f6f4")


def of_mfma(instruction: Instruction, target: Target) -> str:
    name = instruction.opcode.name
    dimensions = re.search(r"_(\d+)x\d+x(\d+)(.*)", name)
    assert dimensions is not None
    size, depth, inputs = int(dimensions[1]), int(dimensions[2]), dimensions[3]
    passes = _PASSES[size]
    if inputs.endswith("f64"):
        return "dgemm4" if size == 4 else "dgemm16"
    if not target.has(Gcn.SGEMM):
        return f"xdl{passes}"
    if inputs.endswith("f32") and not inputs.endswith("xf32"):
        return f"sgemm{passes}"
    if depends_on_operands(name):
        # cbsz and blgp give the formats of A and B; 0 and 1 have 8 bits.
        slow = any(instruction.modifier_value(format_) not in (2, 3, 4) for format_ in ("cbsz", "blgp"))
    else:
        slow = depth == 4 and not inputs.endswith("xf32")  # the forms with several blocks
    return f"xdl{passes if slow else passes // 2}"


def of_wmma(instruction: Instruction) -> str:
    """For gfx12.5. Empty for the f32 form and those of gfx12.0, which do not run beside other VALU work."""
    name = instruction.opcode.name
    if "x16x16_" in name or name.endswith("iu4") or (name.startswith("v_swmmac_") and "x32_" in name):
        return ""
    if name.startswith("v_swmmac_"):
        return "sparse-int" if "_iu" in name else "sparse"
    if depends_on_operands(name):
        formats = [instruction.modifier_value("matrix_a_fmt"), instruction.modifier_value("matrix_b_fmt")]
        if all(format_ in _FOUR_BIT for format_ in formats):
            return "mixed4"
        return "mixed6" if all(format_ in _FOUR_BIT + _SIX_BIT for format_ in formats) else "mixed8"
    if "_iu" in name:
        return "int"
    if "x128_" in name:
        return "deep"
    if name.endswith("f16"):
        return "half"
    return "byte" if name.endswith("8") else ""


def passes(instruction: Instruction, target: Target) -> int:
    """Of an MFMA."""
    return int(of_mfma(instruction, target).lstrip("xdlsgem"))
