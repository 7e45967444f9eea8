"""`fix --verify`: LLVM assembles the input and the output, and the two objects are judged.

They must be one program but for their waits, and the output's must check clean. Nothing here asks which
edits were made. The source is consulted only for which findings in the object were to be expected.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import product
from typing import Final

from gcnasm_wait.binary import code_object, tools
from gcnasm_wait.binary.elf import Elf
from gcnasm_wait.binary.load import decode_sections
from gcnasm_wait.binary.sections import Unreadable
from gcnasm_wait.binary.to_program import to_program
from gcnasm_wait.binary.tools import ToolError
from gcnasm_wait.binary.words import with_machine_code
from gcnasm_wait.checker import analyse, check_program
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.ir.declarations import Declarations, read_declarations
from gcnasm_wait.lexer import INSTRUCTION, Source
from gcnasm_wait.objects.compare import differences
from gcnasm_wait.objects.steps import contents_of
from gcnasm_wait.options import Options
from gcnasm_wait.results import Finding, InputError
from gcnasm_wait.review.faults import faults_of
from gcnasm_wait.review.selection import is_silenced
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.reader import read

_WAVE32: Final = "+wavefrontsize32"
_WAVE64: Final = "+wavefrontsize64"

#: The name of a section, and an offset in it.
_Address = tuple[str, int]


class _Failure(Exception):
    """Its arguments are the cause and, if a line of the input is at fault, its file and number."""


def verify(before: str, after: str, name: str, options: Options, remaining: list[Finding]) -> None:
    """Raises InputError with the cause. `remaining` is what `fix` says that it did not repair."""
    try:
        _verify(before, after, name, options, remaining)
    except (_Failure, ToolError, Unreadable, OSError) as error:
        cause, *place = error.args if isinstance(error, _Failure) else (str(error),)
        raise InputError(f"--verify failed, so nothing was written: {cause}", *place or [name]) from None


def _verify(before: str, after: str, name: str, options: Options, remaining: list[Finding]) -> None:
    program = read(before, name, options)
    target = program.target
    if not target.has(Feature.DISASSEMBLER):
        raise _Failure(f"LLVM cannot disassemble code for {target.processor}")
    waves, flags, assembled = _assemble_input(before, program, options)
    objects = [Elf(assembled)]
    if after != before:
        objects.append(Elf(_assemble_output(after, program, options, flags)))
    codes = [code_object.sections_of(elf, target) for elf in objects]
    assembled_as = options._replace(wave64={_WAVE32: False, _WAVE64: True}.get(waves))
    decode_sections([each for code in codes for each in code.values()], target, assembled_as)
    if after != before:
        old, new = (contents_of(elf, code, target) for elf, code in zip(objects, codes, strict=True))
        if difference := next(differences(old, new), ""):
            raise _Failure(f"in the assembled output, {difference}")

    # The check of the source knew how long each image address is, so here the shortest will do.
    code = to_program(list(codes[-1].values()), target, name, verifying=True)
    _name_shaders(code.program, read_declarations(program))
    findings = check_program(
        code.program, _for_object(program, options, remaining), plan_cures=False
    ).findings
    errors = [each for each in findings if each.severity == "error"]
    is_expected = _expectations(after, name, options, remaining) if errors else None
    for error in errors:
        # The disassembly has a line for each statement.
        if not (is_expected and is_expected(_address(code.program, error.line - 1), error)):
            at = code.locate(error)
            place = f"{at.function}+{at.offset or 0:#x}"
            raise _Failure(f"the assembled output is not clean: {place}: {error.code}: {error.message}")


def _for_object(program: Program, options: Options, remaining: list[Finding]) -> Options:
    """Comments do not survive assembly, so the object is not held to what they had a say in."""
    if any("asyncmark" in statement.name for statement in program.statements):
        options = options._replace(lds_dma="trust")  # Otherwise every copy would have to be waited for.
    ignored = ["missing-barrier"]  # No repair has any bearing on it.
    is_commented = any(source.has_pragmas for source in (program.source, *program.source.included))
    if is_commented or any(finding.code == "lds-race" for finding in remaining):
        ignored.append("lds-race")
        options = options._replace(lds_dma=options.lds_dma or "trust")
    return options._replace(ignore=(*options.ignore, *ignored))


def _name_shaders(disassembly: Program, declared: Declarations) -> None:
    """Give back the comment by which LLVM tells a shader that jumps on from a callable."""
    shaders = filter(declared.is_shader, declared.functions)
    trailers = [f"\t.size {name}, 0\n; Kernel info:\n" for name in shaders]
    disassembly.source = Source(
        disassembly.source.name, "".join([*(line + "\n" for line in disassembly.source.lines), *trailers])
    )


def _address(program: Program, index: int) -> _Address:
    assert program.layout is not None
    span = program.spans[bisect_right(program.spans, index, key=lambda span: span.start) - 1]
    return re.split("[,:#]", span.section)[0], program.layout.addresses[index]


def _expectations(
    text: str, name: str, options: Options, remaining: list[Finding]
) -> Callable[[_Address, Finding], bool]:
    """Whether `fix` has owned up to an error at an address of its output, or the author has silenced it."""
    program, graphs = analyse(with_machine_code(read(text, name, options), options), options)
    reported = {finding.code for finding in remaining}
    #: For each statement of an analysed function, the codes that remain in that function.
    left: dict[int, set[str]] = {}
    for function in graphs.functions:
        codes = reported & {fault.code for fault in faults_of(function, options)} if reported else set()
        left.update({function.index(position): codes for position in range(len(function.code))})
    instructions = {
        _address(program, index): index
        for index, statement in enumerate(program.statements)
        if statement.kind == INSTRUCTION
    }

    def is_expected(address: _Address, error: Finding) -> bool:
        index = instructions.get(address, -1)
        if index not in left:
            return bool(graphs.unanalysed)
        return error.code in left[index] or is_silenced(program.statements[index], error.code, error.rule)

    return is_expected


def _assemble_input(text: str, program: Program, options: Options) -> tuple[str, list[str], bytes]:
    """The wave size and the flags with which llvm-mc takes the text as it is written, and the object."""
    refusals = []
    for waves, flags in _modes(text, program, options):
        result = tools.assemble(text, program.target, options, flags)
        if isinstance(result, bytes):
            return waves, flags, result
        refusals.append(result)
    file, line, message = min(refusals, key=len)[0]
    raise _Failure(f"LLVM does not assemble the input: {message}", file or program.source.name, line)


def _assemble_output(text: str, program: Program, options: Options, flags: list[str]) -> bytes:
    if options.expand:  # It sets those symbols itself.
        flags = [flag for flag in flags if not flag.startswith("--defsym=")]
    result = tools.assemble(text, program.target, options, flags)
    if isinstance(result, bytes):
        return result
    file, line, message = result[0]
    place = f" at its line {line}" if line and not file else ""
    raise _Failure(f"LLVM does not assemble the output{place}: {message}")


def _modes(text: str, program: Program, options: Options) -> Iterator[tuple[str, list[str]]]:
    """The wave size and the flags, likeliest first. A file need not say what it was built with."""
    target, declared = program.target, program.declared
    identity = declared[1].operands if declared else ""
    system = re.search(r"(amd[\w.]+)(-\w*-\w*)(-\w*)?-gfx", identity)
    systems = ("amdpal", "amdhsa") if "pal_metadata" in text else ("amdhsa", "mesa3d")
    triples = [f"amdgcn-amd-{each}" for each in systems]
    if system:  # From LLVM 24 the architecture has a version, as in `amdgpu9.42`.
        triples = list(dict.fromkeys(["amdgcn" + system[2], "".join(system.groups("")).rstrip("-")]))
    settings = [sign + feature for feature, sign in re.findall(r":(\w+)([-+])", identity)]
    if declared is None and target.xnack is not None:
        settings.append("+xnack" if target.xnack else "-xnack")
    waves = {None: [_WAVE32, _WAVE64, f"{_WAVE32},{_WAVE64}"], False: [_WAVE32], True: [_WAVE64]}[
        options.wave64
    ]
    if not target.has(Feature.WAVE32) or not target.has(Feature.WAVE64):
        waves = [""]
    halves = ["-real-true16", "+real-true16"] if target.has(Feature.TRUE16) else [""]
    folders = (*options.include_dirs, os.path.dirname(program.source.name) or os.curdir)
    # With every label in the symbol table, a changed number can be seen to be the distance between two.
    flags = ["-save-temp-labels", *(f"-I={folder}" for folder in folders)]
    flags += [f"--defsym={symbol}={value}" for symbol, value in options.defsym.items()]
    for triple, wave, half in product(triples, waves, halves):
        attributes = ",".join(filter(None, [*settings, wave, half]))
        yield wave, [*flags, f"-triple={triple}", f"-mattr={attributes}"]
