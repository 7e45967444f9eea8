"""Where every statement lands, found by assembling the program with a label before each one.

Only addresses and data bytes are taken from the result. So whatever adds no bytes is left out, and an
instruction that today's llvm-mc refuses may be replaced by any other of the same size.
"""

import re
from typing import Final, NamedTuple

from gcnasm_wait.binary import tools
from gcnasm_wait.binary.elf import Elf
from gcnasm_wait.binary.sections import Unreadable
from gcnasm_wait.binary.tools import Complaint, ToolError
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.ir import sizes
from gcnasm_wait.ir.declarations import read_declarations
from gcnasm_wait.lexer import ASSIGNMENT, DIRECTIVE, INSTRUCTION, LABEL
from gcnasm_wait.options import Options
from gcnasm_wait.source import limits
from gcnasm_wait.source.declared import RETIRED_VERSION_SYMBOLS
from gcnasm_wait.source.directives import ALIGNMENT, DATA
from gcnasm_wait.source.flatten import code_of, given_values
from gcnasm_wait.source.names import ASSIGNING
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.sections import RETIRED_SECTIONS, SECTION_DIRECTIVES
from gcnasm_wait.source.symbols import ExpressionError

#: With a statement's index, these name the labels ahead of it and behind it.
_START: Final = "gcnasm_wait.start."
_END: Final = "gcnasm_wait.end."
_LINES_PER_STATEMENT: Final = 3
_HALF_REGISTER: Final = re.compile(r"[\d\]]\.[lh]\b")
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


class Assembled(NamedTuple):
    #: The address of each statement, or -1 outside the sections that hold code.
    addresses: list[int]
    #: The bytes of each data directive in those sections, by its index.
    data: dict[int, bytes]
    #: The wave size in which it was assembled: the one that is stated, or else llvm-mc's default.
    wave64: bool


def assemble(program: Program, options: Options) -> Assembled:
    """Raises ToolError. An instruction that llvm-mc refuses gets a stand-in, if its size is certain."""
    statements, wave64 = program.statements, options.wave64
    if wave64 is None:
        wave64 = next(iter(read_declarations(program).wave64.values()), False)
    halves = any(each.kind == INSTRUCTION and _HALF_REGISTER.search(each.operands) for each in statements)
    flags = [
        *tools.mode_flags(program.target, wave64, halves),
        *(f"-I={path}" for path in options.include_dirs),
    ]
    versions = zip(RETIRED_VERSION_SYMBOLS, program.target.version, strict=True)
    prelude = [*(f".set {name}, {value}" for name, value in versions), *given_values(program)]
    codes = _lines(program)

    def index_of(error: Complaint) -> int:
        index = (error.line - 1 - len(prelude)) // _LINES_PER_STATEMENT
        return index if not error.file and 0 <= index < len(codes) else -1

    result = tools.assemble(_marked(program, prelude, codes), program.target, options, flags)
    #: The first complaint about each statement as it was written.
    causes: dict[int, str] = {}
    if isinstance(result, list):
        causes = {index_of(each): each.message for each in reversed(result) if index_of(each) >= 0}
        stand_ins = {index: code for index in causes if (code := _stand_in(program, index))}
        if stand_ins:
            codes = [stand_ins.get(index, code) for index, code in enumerate(codes)]
            result = tools.assemble(_marked(program, prelude, codes), program.target, options, flags)
    if isinstance(result, list):
        index, message = index_of(result[0]), result[0].message
        if index < 0:
            raise ToolError(f"llvm-mc refuses {program.source.name}: {message}")
        raise ToolError(f"llvm-mc refuses {statements[index].error(causes.get(index, message))}")
    try:
        return _read_marks(Elf(result), len(statements), wave64)
    except Unreadable as error:  # An alignment that overflows does this.
        raise ToolError(f"llvm-mc wrote an object that cannot be read: {error}") from None


def addresses_of(program: Program, options: Options) -> list[int]:
    return assemble(program, options).addresses


def _marked(program: Program, prelude: list[str], codes: list[str]) -> str:
    lines = [*prelude]
    for span in program.spans:
        for index in range(span.start, span.end):
            statement, code = program.statements[index], codes[index]
            directive = statement.name if statement.kind == DIRECTIVE else ""
            if not span.executable:
                lines += ("", code, "")
            elif directive in SECTION_DIRECTIVES:
                lines += (code, f"{_START}{index}:", "")
            else:
                lines += (f"{_START}{index}:", code, f"{_END}{index}:" if directive in DATA else "")
    return "\n".join([*lines, ""])


def _read_marks(elf: Elf, count: int, wave64: bool) -> Assembled:
    addresses, data, symbols = [-1] * count, {}, elf.symbols()
    for symbol in symbols:
        if (number := symbol.name.removeprefix(_START)) != symbol.name and number.isdigit():
            addresses[int(number)] = symbol.value
    for symbol in symbols:
        if (number := symbol.name.removeprefix(_END)) != symbol.name and number.isdigit():
            base = elf.headers[symbol.section].offset
            data[int(number)] = elf.data[base + addresses[int(number)] : base + symbol.value]
    return Assembled(addresses, data, wave64)


def _lines(program: Program) -> list[str]:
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


def _stand_in(program: Program, index: int) -> str | None:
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
