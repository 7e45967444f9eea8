"""A program as text that today's llvm-mc accepts, in which every statement keeps its size.

Only addresses and data bytes are taken from the result. So whatever adds no bytes is left out, and an
instruction that the assembler refuses may be replaced by any other of the same size.
"""

import re

from gcnasm_wait.binary.tools import ToolError
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.ir import sizes
from gcnasm_wait.lexer import ASSIGNMENT, DIRECTIVE, INSTRUCTION, LABEL
from gcnasm_wait.source import limits
from gcnasm_wait.source.declared import RETIRED_VERSION_SYMBOLS
from gcnasm_wait.source.directives import ALIGNMENT, DATA
from gcnasm_wait.source.flatten import code_of, given_values
from gcnasm_wait.source.names import ASSIGNING
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.sections import RETIRED_SECTIONS, SECTION_DIRECTIVES
from gcnasm_wait.source.symbols import ExpressionError

_KEPT = (DATA | ALIGNMENT | ASSIGNING | SECTION_DIRECTIVES) - {".prefalign"}
_DESCRIPTOR_BYTES = {".amdhsa_kernel": 64, ".amd_kernel_code_t": 256}
_COUNTED = re.compile(r"\.(?:fill|zero|space|skip|org|dcb|ds|b?align|p2align)")

# On gfx8 and gfx9 these were renamed, some of them twice, and kept their encodings.
_RENAMED = {
    Feature.ADD_U32_NAMES: {
        f"v_{operation}{old}": f"v_{operation}_u32"
        for operation in ("add", "sub", "subrev", "addc", "subb", "subbrev")
        for old in ("_i32", "_co_u32")
    },
    Feature.ADD_CO_NAMES: {
        f"v_{operation}{old}": f"v_{operation}_co_u32"
        for operation in ("add", "sub", "subrev", "addc", "subb", "subbrev")
        for old in ("_i32", "_u32")
    },
}
_MEMORY = ("ds_", "flat_", "global_", "scratch_", "buffer_", "tbuffer_")


def prelude(program: Program) -> list[str]:
    """The symbols that the program takes for granted."""
    versions = zip(RETIRED_VERSION_SYMBOLS, program.target.version, strict=True)
    return [*(f".set {name}, {value}" for name, value in versions), *given_values(program)]


def lines(program: Program) -> list[str]:
    """One line, perhaps empty, for each statement."""
    codes = []
    reserved = 0
    for index, statement in enumerate(program.statements):
        kind, name = statement.kind, statement.name
        if kind != DIRECTIVE:
            codes.append(code_of(statement) if kind in (INSTRUCTION, LABEL, ASSIGNMENT) else "")
        elif name in RETIRED_SECTIONS:
            codes.append(f'.section {name}, "{"ax" if name == ".hsatext" else "a"}"')
        elif name in _DESCRIPTOR_BYTES:
            codes.append(f".zero {_DESCRIPTOR_BYTES[name]}")
        elif name in _KEPT:
            codes.append(code_of(statement))
            reserved += _reserved_bytes(program, index) if _COUNTED.match(name) else 0
            if reserved > limits.MACHINE_BYTES:
                refusal = limits.exceeded("bytes of fill and padding", limits.MACHINE_BYTES)
                raise ToolError(str(statement.error(refusal)))
        else:
            codes.append("")
    return codes


def _reserved_bytes(program: Program, index: int) -> int:
    """Roughly how many bytes a directive asks for by a count."""
    statement = program.statements[index]
    try:
        count = max(program.symbols.evaluate(sizes.arguments(statement.operands)[0], index), 0)
    except (ExpressionError, IndexError):
        return 0
    if "align" in statement.name:
        boundary = 1 << min(count, 64) if statement.name.startswith(".p2") else count
        return boundary if boundary > 4096 else 0
    return count if statement.name in (".zero", ".space", ".skip", ".org") else 4 * count


def stand_in(program: Program, index: int) -> str | None:
    """For an instruction that llvm-mc refused: text of the same size, if its size is certain."""
    statement, target = program.statements[index], program.target
    if statement.kind != INSTRUCTION:
        return None
    name, operands = statement.name.lower(), statement.operands
    stem = re.sub(r"_(?:e32|e64|dpp|sdwa)$", "", name)
    for feature, renamed in _RENAMED.items():
        if stem in renamed and target.has(feature):
            return f"{renamed[stem]}{name[len(stem) :]} {operands}"
    if name.startswith(_MEMORY):
        return f".zero {sizes.instruction_size(program, name, operands, index)[0]}"
    if name.startswith("v_dual_") and target.has(Feature.SHORT_DUALS):
        return _dual_stand_in(name, operands)
    return None


def _dual_stand_in(name: str, operands: str) -> str | None:
    """Eight bytes, and four more if either half has a literal."""
    if re.search(r"fma[am]k", name + operands):
        return ".zero 12"
    values = [part.strip() for part in re.split(r",|::\s*\w+", operands)]
    constants = [value for value in values if not re.fullmatch(r"[vs]\d+|vcc_lo|exec_lo", value)]
    if len(constants) > 2:
        return None
    # The same holds for this instruction, so the assembler decides what is a literal.
    return "v_fma_f32 v0, {}, {}, v0".format(*constants, "v0")
