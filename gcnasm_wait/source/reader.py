"""Text to `Program`."""

from gcnasm_wait.encodings.targets import parse_target
from gcnasm_wait.lexer import DIRECTIVE, Frame, Source, lex
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source.program import Program, Span
from gcnasm_wait.source.symbols import Symbols


def read(text: str, name: str, options: Options) -> Program:
    """Raises InputError for anything that the assembler's front end would refuse."""
    source = Source(name, text)
    statements = lex(Frame(source))
    spans = []
    section, start, target = ".text", 0, options.mcpu
    for index, statement in enumerate(statements):
        if statement.kind == DIRECTIVE and statement.name in (".text", ".section", ".rodata", ".data"):
            spans.append(Span(section, section.startswith(".text"), start, index))
            section, start = statement.operands.split(",")[0] or statement.name, index
        elif statement.name == ".amdgcn_target":
            target = target or statement.operands.strip('"')
    spans.append(Span(section, section.startswith(".text"), start, len(statements)))
    if target is None:
        raise InputError("the file names no target: pass --mcpu", name)
    return Program(source, statements, spans, Symbols(), parse_target(target))
