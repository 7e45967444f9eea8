"""Data in code sections, replaced by the instructions that it encodes.

A run is the bytes of consecutive data directives. It is decoded from its start, and ends at anything that
control could enter or that has bytes of its own: a label, an instruction, padding, another section.
"""

import re
import struct
from bisect import bisect_right
from typing import NamedTuple

from gcnasm_wait.binary.assemble import Assembled, assemble
from gcnasm_wait.binary.disassemble import disassemble
from gcnasm_wait.binary.image_addresses import widened
from gcnasm_wait.binary.sections import Decoded
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.ir import sizes
from gcnasm_wait.lexer import DIRECTIVE, INSTRUCTION, LABEL, Statement
from gcnasm_wait.options import Options
from gcnasm_wait.source.program import Layout, Program, Span
from gcnasm_wait.source.symbols import ExpressionError

_NUMBERS = re.compile(r"(?:(?:0[xX][0-9a-fA-F]+|[0-9]+)(?:\s*,\s*|\Z))*+")
_LITERAL_DATA = frozenset({".ascii", ".asciz", ".string", ".base64", ".incbin", ".octa"})


class _Run(NamedTuple):
    address: int
    directives: list[int]
    data: bytes

    @property
    def lead(self) -> int:
        """The bytes before the first word boundary."""
        return min(-self.address % 4, len(self.data))

    @property
    def words(self) -> bytes:
        lead = self.lead
        return self.data[lead : lead + (len(self.data) - lead) // 4 * 4]


class _Piece(NamedTuple):
    """An instruction, or with no `code`, bytes that are none."""

    address: int
    code: str
    data: bytes


def with_machine_code(program: Program, options: Options) -> Program:
    """The program with its layout, and instructions in place of data words. Raises ToolError.

    What does not decode is one `.long` statement, or `.byte` where it is no whole word. Data that
    depends on a label stays as it was written, since its value may change with any edit.
    """
    if program.layout is not None:
        return program
    assembled = assemble(program, options)
    runs = _runs(program, assembled)
    decoded = disassemble([run.words for run in runs], program.target, assembled.wave64, options)
    replaced: dict[int, list[_Piece]] = {}
    for run, instructions in zip(runs, decoded, strict=True):
        replaced.update({index: [] for index in run.directives})
        starts = [assembled.addresses[index] for index in run.directives]
        for piece in _pieces(run, instructions, program.target):
            replaced[run.directives[bisect_right(starts, piece.address) - 1]].append(piece)
    return _rebuild(program, assembled.addresses, replaced)


def _runs(program: Program, assembled: Assembled) -> list[_Run]:
    groups: list[list[int]] = []
    for span in program.spans:
        end = -1
        for index in range(span.start, span.end):
            data, address = assembled.data.get(index), assembled.addresses[index]
            if data and _is_constant(program, index):
                if address != end:
                    groups.append([])
                groups[-1].append(index)
                end = address + len(data)
            elif program.statements[index].kind == LABEL:
                end = -1
    return [
        _Run(assembled.addresses[group[0]], group, b"".join([assembled.data[index] for index in group]))
        for group in groups
    ]


def _is_constant(program: Program, index: int) -> bool:
    statement = program.statements[index]
    if statement.name == ".org":
        return False
    if statement.name in _LITERAL_DATA or _NUMBERS.fullmatch(statement.operands):
        return True
    try:
        for operand in sizes.arguments(statement.operands):
            program.symbols.evaluate(operand, index)
    except ExpressionError:
        return False
    return True


def _pieces(run: _Run, instructions: Decoded, target: Target) -> list[_Piece]:
    """All the bytes of the run, in order."""
    words, start = run.words, run.address + run.lead
    pieces = [_Piece(run.address, "", run.data[: run.lead])]
    done, lacks_dim = 0, not target.has(Feature.IMAGE_DIM)
    for offset, (code, size) in instructions.items():
        if offset > done:
            pieces.append(_Piece(start + done, "", words[done:offset]))
        done = offset + size
        code = widened(code) if lacks_dim else code
        pieces.append(_Piece(start + offset, code, words[offset:done]))
    pieces.append(_Piece(start + done, "", words[done:]))
    pieces.append(_Piece(start + len(words), "", run.data[run.lead + len(words) :]))
    return [piece for piece in pieces if piece.data]


def _statement(piece: _Piece, directive: Statement) -> Statement:
    if piece.code:
        kind, (name, _, operands) = INSTRUCTION, piece.code.partition(" ")
    elif len(piece.data) % 4:
        kind, name, operands = DIRECTIVE, ".byte", ", ".join([f"0x{byte:02x}" for byte in piece.data])
    else:
        kind, name, operands = DIRECTIVE, ".long", ", ".join([f"0x{word:08x}" for word in _words(piece)])
    return Statement(kind, name, operands.strip(), directive.frame, directive.line)


def _words(piece: _Piece) -> tuple[int, ...]:
    return struct.unpack(f"<{len(piece.data) // 4}I", piece.data)


def _rebuild(program: Program, addresses: list[int], replaced: dict[int, list[_Piece]]) -> Program:
    statements: list[Statement] = []
    origins: list[int] = []
    layout = Layout([], set())
    spans, elided = [], list(program.elided)
    for span in program.spans:
        start, covered = len(statements), -1
        for index in range(span.start, span.end):
            old = program.statements[index]
            if index not in replaced:
                statements.append(old)
                origins.append(index)
                # One that stood between the words of an instruction now follows it.
                layout.addresses.append(max(addresses[index], covered))
                continue
            if old.frame.call is None:
                elided.append((old.line, old.line + 1))
            for piece in replaced[index]:
                if piece.code:
                    layout.encoded.add(len(statements))
                    layout.words[len(statements)] = _words(piece)
                    if piece.address != addresses[index]:
                        layout.inner.add(len(statements))
                statements.append(_statement(piece, old))
                origins.append(index)
                layout.addresses.append(piece.address)
                covered = piece.address + len(piece.data)
        spans.append(Span(span.section, span.executable, start, len(statements)))
    symbols = program.symbols.reindexed(origins)
    result = Program(program.source, statements, spans, symbols, program.target, program.declared)
    result.layout, result.elided = layout, elided
    return result
