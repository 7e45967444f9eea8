"""Where every statement lands, found by assembling the program with a label before each one."""

import re
import struct
import tempfile
from pathlib import Path
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from gcnasm_wait.binary import sanitise, tools
from gcnasm_wait.binary.tools import ToolError
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.lexer import DIRECTIVE, INSTRUCTION, RAW
from gcnasm_wait.options import Options
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.symbols import ExpressionError
from gcnasm_wait.textio import encode

_MARK = "gcnasm_wait."
_HALF_REGISTER = re.compile(r"[\d\]]\.[lh]\b")
_ERROR = re.compile(r"^(?:.*program\.s:(\d+):\d+: |.*?)error: (.*)", re.MULTILINE)


class Assembled(NamedTuple):
    #: The address of each statement, or -1 outside the sections that hold code.
    addresses: list[int]
    #: The bytes of each data directive in those sections, by its index.
    data: dict[int, bytes]


def assembler(target: Target, options: Options) -> list[str]:
    """The command that turns text for a processor into an object file."""
    triple, processor = "-triple=amdgcn-amd-amdhsa", f"-mcpu={target.llvm_name}"
    return [tools.find("llvm-mc", options), triple, processor, "-filetype=obj"]


def features(target: Target, wave64: bool, half_registers: bool) -> str:
    """The value for `-mattr`."""
    generation = target.version[0]
    chosen = []
    if generation >= 10 and wave64:
        chosen.append("+wavefrontsize64")
    if generation >= 11:
        chosen.append("+real-true16" if half_registers else "-real-true16")
    return ",".join(chosen)


def is_wave64(program: Program, options: Options) -> bool:
    if options.wave64 is not None:
        return options.wave64
    for index, statement in enumerate(program.statements):
        if statement.kind == DIRECTIVE and statement.name == ".amdhsa_wavefront_size32":
            try:
                return program.symbols.evaluate(statement.operands, index) == 0
            except ExpressionError:
                return False
        if statement.kind == RAW and re.match(r"\s*wavefront_size\s*=\s*6\b", statement.operands):
            return True
    return False


def assemble(program: Program, options: Options, folder: Path) -> Assembled:
    statements = program.statements
    in_code = [span.executable for span in program.spans for _ in range(span.start, span.end)]
    codes = sanitise.assemblable(program)
    halves = any(each.kind == INSTRUCTION and _HALF_REGISTER.search(each.operands) for each in statements)
    text, output = folder / "program.s", folder / "program.o"
    attributes = features(program.target, is_wave64(program, options), halves)
    command = [*assembler(program.target, options), f"-mattr={attributes}"]
    command += [*(f"-I={path}" for path in options.include_dirs), str(text), "-o", str(output)]
    prelude = sanitise.prelude(program)

    def refused() -> list[tuple[int, str]]:
        """Assemble. Returns the errors, each with its statement's index or -1."""
        lines = [*prelude]
        for index, code in enumerate(codes):
            if not in_code[index]:
                lines += ("", code, "")
            elif sanitise.switches_section(statements[index]):
                lines += (code, f"{_MARK}{index}:", "")
            else:
                lines += (f"{_MARK}{index}:", code, f"{_MARK}e{index}:" * sanitise.is_data(statements[index]))
        text.write_bytes(encode("\n".join([*lines, ""])))
        result = tools.run(command)
        if "is not a recognized processor" in result.stderr:
            raise ToolError(f"{command[0]} does not know {program.target.processor}: use a newer LLVM")
        if result.returncode == 0:
            return []
        errors = _ERROR.findall(result.stderr) or [("", result.stderr.strip().partition("\n")[0])]
        return [((int(line) - 1 - len(prelude)) // 3 if line else -1, message) for line, message in errors]

    errors = refused()
    stand_ins = {
        index: code
        for index, _ in errors
        if 0 <= index < len(codes) and (code := sanitise.stand_in(program, index))
    }
    if stand_ins:
        for index, code in stand_ins.items():
            codes[index] = code
        original = dict(reversed(errors))
        errors = [(index, original.get(index, message)) for index, message in refused()]
    if errors:
        index, message = errors[0]
        if not 0 <= index < len(codes):
            raise ToolError(f"llvm-mc refuses {program.source.name}: {message}")
        raise ToolError(f"llvm-mc refuses {statements[index].error(message)}")
    try:
        return _read_marks(output, len(statements))
    except (OSError, ELFError) as error:  # as after an alignment that overflows
        raise ToolError(f"llvm-mc wrote an object that cannot be read: {error}") from None


def addresses_of(program: Program, options: Options) -> list[int]:
    with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as name:
        return assemble(program, options, Path(name)).addresses


def _read_marks(path: Path, count: int) -> Assembled:
    addresses, data = [-1] * count, {}
    ends: list[tuple[int, int, int]] = []
    with path.open("rb") as file:
        elf = ELFFile(file)
        table, strings = elf.get_section_by_name(".symtab"), elf.get_section_by_name(".strtab")
        if table is None or strings is None:
            return Assembled(addresses, {})
        names, mark = strings.data(), _MARK.encode()
        # There is a symbol for every statement, and the library's own iterator is slow.
        for offset, _, _, section, address, _ in struct.iter_unpack("<IBBHQQ", table.data()):
            if names.startswith(mark, offset):
                name = names[offset + len(mark) : names.index(b"\0", offset)]
                if name.isdigit():
                    addresses[int(name)] = address
                elif name[1:].isdigit():
                    ends.append((int(name[1:]), section, address))
        contents = {section: elf.get_section(section).data() for section in {end[1] for end in ends}}
    for index, section, end in ends:
        data[index] = contents[section][addresses[index] : end]
    return Assembled(addresses, data)
