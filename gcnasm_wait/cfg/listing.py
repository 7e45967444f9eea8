"""All of a program's code in one list, with its labels and the symbols that begin functions.

The spans of a section are put end to end, since control falls through from one to the next whatever
other sections the text visits in between.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from contextlib import suppress
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.decode import Decoder, UnknownMnemonic
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.function import AT
from gcnasm_wait.instruction import Instruction
from gcnasm_wait.source.program import Program

#: Stands for bytes that are not known to be an instruction.
DATA: Final = Opcode("data", op.PSEUDO, op.UNFOLLOWED)
#: Stands for a run of `s_nop` or `s_code_end` written as data.
PADDING: Final = Opcode("padding", op.PSEUDO)
#: Stands for a statement that could not be decoded.
BROKEN: Final = Opcode("broken", op.PSEUDO)

_DATA_DIRECTIVES: Final = re.compile(
    r"\.([248]?byte|short|hword|value|word|int|long|quad|octa|single|float|double|ascii|asciz|string"
    r"|[us]leb128|fill|zero|space|skip|org|incbin|inst|base64|(dcb?|ds)(\.\w)?)"
)
_PADDING_WORDS: Final = (0xBF800000, 0xBF9F0000)
_FUNCTION_TYPE: Final = re.compile(r'"?([^",\s]+)"?[\s,]+(?:[@%#"]?function|STT_FUNC)')
_LOCAL_REFERENCE: Final = re.compile(r"(\d+)([bf])")


class NeedsLayout(Exception):
    """Only the real sizes of instructions can settle what the code at `position` does."""

    def __init__(self, position: int, what: str) -> None:
        super().__init__(what)
        self.position = position


class Declarations:
    """What directives say of symbols and of the whole file."""

    def __init__(self, program: Program) -> None:
        self.functions: set[str] = set()
        self.kernels: set[str] = set()
        self.exported: set[str] = set()
        #: Kernels whose first 256 bytes newer firmware skips.
        self.preloading: set[str] = set()
        #: The values that the kernel descriptors give these settings.
        self.wave32: set[bool] = set()
        self.split_groups: list[bool] = []
        self.descriptors = 0
        #: By kernel and directive, where the value is known.
        self.registers: dict[tuple[str, str], int] = {}
        self._kernel = ""
        statements = program.statements
        for index in range(len(statements)):
            if statements[index].kind == lexer.DIRECTIVE:
                self._read(program, index)

    def _read(self, program: Program, index: int) -> None:
        name, operands = program.statements[index].name, program.statements[index].operands
        if name == ".type":
            if declared := _FUNCTION_TYPE.match(operands):
                self.functions.add(declared.group(1))
        elif name in (".globl", ".global", ".weak"):
            self.exported.update(symbol.strip(' \t"') for symbol in operands.split(","))
        elif name in (".amdhsa_kernel", ".amdgpu_hsa_kernel"):
            self._kernel = operands.strip('"')
            self.kernels.add(self._kernel)
            self.descriptors += 1
        elif name == ".amdhsa_wavefront_size32":
            self.wave32.add(_is_set(program, index))
        elif name in (".amdhsa_next_free_vgpr", ".amdhsa_accum_offset"):
            with suppress(ValueError):  # compilers give a symbol, which may rest on a callee elsewhere
                self.registers[self._kernel, name] = program.symbols.evaluate(operands, index)
        elif name == ".amdhsa_tg_split":
            self.split_groups.append(_is_set(program, index))
        elif name == ".amdhsa_user_sgpr_kernarg_preload_length" and _is_set(program, index):
            self.preloading.add(self._kernel)


def _is_set(program: Program, index: int) -> bool:
    try:
        return program.symbols.evaluate(program.statements[index].operands, index) != 0
    except ValueError as error:
        raise program.statements[index].error(str(error)) from None


class Piece:
    """The code from one function symbol to the next."""

    __slots__ = ("closed", "end", "name", "section", "start", "traits")

    def __init__(self, name: str, section: int, start: int) -> None:
        self.name = name
        #: Equal for the pieces of one section.
        self.section = section
        self.start = start
        self.end = start
        self.traits = 0
        #: Where control stops: at the end of a section, or at a `.size` that no instruction follows.
        self.closed = -1


class Listing:
    """A position is an index into `code` and `places`."""

    def __init__(self, program: Program, declared: Declarations, decoder: Decoder) -> None:
        self.program = program
        self.declared = declared
        self.decoder = decoder
        self.code: list[Instruction] = []
        self.places = array("I")
        self.pieces: list[Piece] = []
        self.labels: dict[str, int] = {}
        #: The positions of all instructions after which control does not simply go on.
        self.transfers: list[int] = []
        #: For each `BROKEN` position, a finding's code and message.
        self.problems: dict[int, tuple[str, str]] = {}
        self._numbered: dict[str, list[tuple[int, int]]] = {}
        #: The directives that have turned out to emit nothing.
        self._silent: set[str] = set()
        self._positions: dict[tuple[int, int], int] = {}

        sections: dict[str, list[tuple[int, int]]] = {}
        for span in program.spans:
            sections.setdefault(span.section, []).append((span.start, span.end))
        executable = {span.section for span in program.spans if span.executable}
        for section, ranges in sections.items():
            if section in executable:
                self._read_section(ranges)
        self._starts = [piece.start for piece in self.pieces]
        self._last_piece = 0

    def _read_section(self, ranges: list[tuple[int, int]]) -> None:
        statements, code, decoder = self.program.statements, self.code, self.decoder
        add_place = self.places.append
        piece = Piece("", len(code), len(code))
        for start, end in ranges:
            for index in range(start, end):
                statement = statements[index]
                instruction: Instruction | None = None
                try:
                    if statement.kind == lexer.INSTRUCTION:
                        instruction = decoder.decode(statement.name, statement.operands, index)
                        piece.closed = -1
                    elif statement.kind == lexer.LABEL:
                        piece = self._label(statement.name, index, piece)
                    elif statement.kind == lexer.DIRECTIVE:
                        instruction = self._directive(statement, index, piece)
                    elif statement.kind == lexer.COMMENT:
                        instruction = decoder.comment(statement.name, statement.operands, index)
                except ValueError as error:
                    kind = "unknown-mnemonic" if isinstance(error, UnknownMnemonic) else "bad-operand"
                    self.problems[len(code)] = (kind, str(error))
                    instruction = Instruction(BROKEN, "")
                    piece.closed = -1
                if instruction is not None:
                    if instruction.opcode.flow != op.NEXT:
                        self.transfers.append(len(code))
                    piece.traits |= instruction.traits
                    code.append(instruction)
                    add_place(index * 4 + AT)
        self._finish(piece)
        if self.pieces and self.pieces[-1].closed < 0:
            self.pieces[-1].closed = len(code)

    def _finish(self, piece: Piece) -> None:
        piece.end = len(self.code)
        if piece.end > piece.start:
            self.pieces.append(piece)

    def _label(self, name: str, index: int, piece: Piece) -> Piece:
        position, declared = len(self.code), self.declared
        if name.isdigit():
            self._numbered.setdefault(name, []).append((index, position))
            return piece
        if name in self.labels:
            raise ValueError(f"the label '{name}' is defined twice")
        self.labels[name] = position
        if name in declared.functions or name in declared.kernels or name in declared.exported:
            if position > piece.start or piece.closed >= 0 or piece.name not in declared.kernels:
                self._finish(piece)
                return Piece(name, piece.section, position)
        elif not piece.name and position == piece.start:
            piece.name = name
        return piece

    def _directive(self, statement: lexer.Statement, index: int, piece: Piece) -> Instruction | None:
        name = statement.name
        if name in self._silent:
            return None
        if name == ".size":
            if piece.closed < 0 and statement.operands.split(",")[0].strip(' \t"') == piece.name:
                piece.closed = len(self.code)
        elif _DATA_DIRECTIVES.fullmatch(name):
            arguments = statement.operands.split(",")
            if name == ".fill" and len(arguments) == 3:
                size, word = (self.program.symbols.evaluate(text.strip(), index) for text in arguments[1:])
                if size == 4 and word & 0xFFFFFFFF in _PADDING_WORDS:
                    return Instruction(PADDING, "")
            return Instruction(DATA, "")
        else:
            self._silent.add(name)
        return None

    def piece_at(self, position: int) -> Piece:
        piece = self.pieces[self._last_piece]
        if not piece.start <= position < piece.end:
            self._last_piece = bisect_right(self._starts, position) - 1
        return self.pieces[self._last_piece]

    def index(self, position: int) -> int:
        return self.places[position] >> 2

    def label(self, name: str, position: int) -> int | None:
        """Where a label leads, as the instruction at `position` names it. None if not into code."""
        found = self.labels.get(name)
        if found is not None:
            return found
        if name == ".":
            return position
        if local := _LOCAL_REFERENCE.fullmatch(name):
            defined = self._numbered.get(local.group(1), [])
            at = bisect_left(defined, (self.index(position), 0)) - (local.group(2) == "b")
            return defined[at][1] if 0 <= at < len(defined) else None
        return self.labels.get(name.strip('"'))

    def has_label(self, start: int, end: int) -> bool:
        numbered = (position for defined in self._numbered.values() for _, position in defined)
        return any(start <= position < end for position in (*self.labels.values(), *numbered))

    def address(self, position: int) -> int:
        position = min(position, len(self.code) - 1)
        if self.program.layout is None:
            raise NeedsLayout(max(position - 1, 0), "this address is used with a number of bytes")
        return self.program.layout.addresses[self.index(position)]

    def position_at(self, near: int, address: int) -> int | None:
        """The instruction at an address of the section that holds the position `near`."""
        if not self._positions:
            for piece in self.pieces:
                for position in range(piece.start, piece.end):
                    self._positions.setdefault((piece.section, self.address(position)), position)
        return self._positions.get((self.piece_at(near).section, address))

    def position_around(self, near: int, address: int) -> int:
        """The last instruction of that section at or below an address, or else its first."""
        first = self.piece_at(near).section
        end = max(piece.end for piece in self.pieces if piece.section == first)
        return first + max(bisect_right(range(first, end), address, key=self.address) - 1, 0)
