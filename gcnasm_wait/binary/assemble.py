"""Where every statement lands, found by assembling the program with a label before each one."""

import re
from typing import Final, NamedTuple

from gcnasm_wait.binary import assemblable, tools
from gcnasm_wait.binary.elf import Elf
from gcnasm_wait.binary.sections import Unreadable
from gcnasm_wait.binary.tools import Complaint, ToolError
from gcnasm_wait.ir.declarations import Declarations
from gcnasm_wait.lexer import DIRECTIVE, INSTRUCTION
from gcnasm_wait.options import Options
from gcnasm_wait.source.directives import DATA
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.sections import SECTION_DIRECTIVES

#: With a statement's index, these name the labels ahead of it and behind it.
_START: Final = "gcnasm_wait.start."
_END: Final = "gcnasm_wait.end."
_LINES_PER_STATEMENT: Final = 3
_HALF_REGISTER: Final = re.compile(r"[\d\]]\.[lh]\b")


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
        wave64 = next(iter(Declarations(program).wave64.values()), False)
    halves = any(each.kind == INSTRUCTION and _HALF_REGISTER.search(each.operands) for each in statements)
    flags = [
        *tools.mode_flags(program.target, wave64, halves),
        *(f"-I={path}" for path in options.include_dirs),
    ]
    prelude, codes = assemblable.prelude(program), assemblable.lines(program)

    def index_of(error: Complaint) -> int:
        index = (error.line - 1 - len(prelude)) // _LINES_PER_STATEMENT
        return index if not error.file and 0 <= index < len(codes) else -1

    result = tools.assemble(_marked(program, prelude, codes), program.target, options, flags)
    #: The first complaint about each statement as it was written.
    causes: dict[int, str] = {}
    if isinstance(result, list):
        causes = {index_of(each): each.message for each in reversed(result) if index_of(each) >= 0}
        stand_ins = {index: code for index in causes if (code := assemblable.stand_in(program, index))}
        if stand_ins:
            codes = [stand_ins.get(index, code) for index, code in enumerate(codes)]
            result = tools.assemble(_marked(program, prelude, codes), program.target, options, flags)
    if isinstance(result, list):
        index, message = index_of(result[0]), result[0].message
        if index < 0:
            raise ToolError(f"llvm-mc refuses {program.source.name}: {message}")
        raise ToolError(f"llvm-mc refuses {statements[index].error(causes.get(index, message))}")
    try:
        return _read_marks(Elf.read(result), len(statements), wave64)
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
