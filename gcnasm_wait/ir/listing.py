"""All of a program's code in one list, with its labels and the symbols that begin functions.

The spans of a section are put end to end, since control falls through from one to the next whatever
other sections the text visits in between. An `END` closes each section and each function that has a
`.size`, so that a label there is not mistaken for the start of what follows.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.ir.declarations import Declarations
from gcnasm_wait.ir.decode import Decoder, UnknownMnemonic
from gcnasm_wait.ir.function import AT
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.wave_size import Decoders
from gcnasm_wait.source.directives import ALIGNMENT
from gcnasm_wait.source.program import Program, Span

#: Stands for bytes that are not known to be an instruction.
DATA: Final = Opcode("data", op.PSEUDO, op.UNFOLLOWED)
#: Stands for a run of `s_nop` or `s_code_end` written as data.
PADDING: Final = Opcode("padding", op.PSEUDO)
#: Stands for an alignment that is filled with other words than those.
FILL: Final = Opcode("fill", op.PSEUDO, op.UNFOLLOWED)
END: Final = Opcode("end", op.PSEUDO, op.UNFOLLOWED)
#: Stands for a statement that could not be decoded.
BROKEN: Final = Opcode("broken", op.PSEUDO)

_DATA_DIRECTIVES: Final = re.compile(
    r"\.([248]?byte|short|hword|value|word|int|long|quad|octa|single|float|double|ascii|asciz|string"
    r"|[us]leb128|fill|zero|space|skip|org|incbin|inst|base64|(dcb?|ds)(\.\w)?)"
)
_PADDING_WORDS: Final = (0xBF800000, 0xBF9F0000)
_LOCAL_REFERENCE: Final = re.compile(r"(\d+)([bf])")
_NUMBER: Final = re.compile(r"0[xX][0-9a-fA-F]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19}")


class Refusal(Exception):
    """The function cannot be analysed, because of the code at `position`."""

    def __init__(self, position: int, code: str, message: str) -> None:
        super().__init__(message)
        self.position = position
        self.code = code


class NeedsLayout(Exception):
    """Only the real sizes of instructions can settle what the code at `position` does."""

    def __init__(self, position: int, what: str) -> None:
        super().__init__(what)
        self.position = position


class SymbolRange:
    """The code from one function symbol to the next."""

    __slots__ = ("closed", "decoder", "end", "measure", "name", "owner", "section", "start", "traits")

    def __init__(self, name: str, section: int, start: int, decoder: Decoder) -> None:
        self.name = name
        #: Equal for the pieces of one section.
        self.section = section
        self.start = start
        self.end = start
        self.decoder = decoder
        self.traits = 0
        #: The function, by its `.type`, descriptor or `.size`, that it is part of. Empty for a bare fragment.
        self.owner = ""
        #: The label from which a `.size` measures it, such as `.Lfunc_end0`.
        self.measure = ""
        #: The position of its first `END`, if it has one. No instruction follows that.
        self.closed = -1


class Listing:
    """A position is an index into `code` and `places`."""

    def __init__(
        self, program: Program, declared: Declarations, decoder: Decoder, decoders: Decoders
    ) -> None:
        self.program = program
        self.declared = declared
        self.decoder = decoder
        self._decoders = decoders
        self.code: list[Instruction] = []
        self.places = array("I")
        self.pieces: list[SymbolRange] = []
        self.labels: dict[str, int] = {}
        #: The positions of all instructions after which control does not simply go on.
        self.transfers: list[int] = []
        #: For each `BROKEN` position, a finding's code and message.
        self.problems: dict[int, tuple[str, str]] = {}
        #: For each `END` at a `.size`, the expression that gives the size.
        self.sizes: dict[int, str] = {}
        #: The labels that are not in code.
        self.data_labels: set[str] = set()
        #: By number: the index and the position, or -1 if not in code, of each label like `1:`.
        self._numbered: dict[int, list[tuple[int, int]]] = {}
        self._label_positions = array("I")
        self._label_indices = array("I")
        #: The directives that have turned out to emit nothing.
        self._silent: set[str] = set()
        self._positions: dict[tuple[int, int], int] = {}

        sections: dict[str, list[Span]] = {}
        for span in program.laid_out():
            if span.executable:
                sections.setdefault(span.whole_section, []).append(span)
            else:
                self._read_data(span)
        for spans in sections.values():
            self._read_section(spans)
        for defined in self._numbered.values():
            defined.sort()
        self._starts = [piece.start for piece in self.pieces]
        self._last_piece = 0

    def _read_data(self, span: Span) -> None:
        statements = self.program.statements
        for index in range(span.start, span.end):
            if statements[index].kind == lexer.LABEL:
                self.data_labels.add(statements[index].name)
                self._number(statements[index].name, index, -1)

    def _read_section(self, spans: list[Span]) -> None:
        statements, code = self.program.statements, self.code
        add_place = self.places.append
        piece = SymbolRange("", len(code), len(code), self._decoders.at(spans[0].start, self.decoder))
        index = -1
        for number, span in enumerate(spans):
            for index in range(span.start, span.end):
                statement = statements[index]
                instruction: Instruction | None = None
                try:
                    if statement.kind == lexer.INSTRUCTION:
                        instruction = piece.decoder.decode(statement.name, statement.operands, index)
                    elif statement.kind == lexer.LABEL:
                        piece = self._label(statement.name, index, piece)
                    elif statement.kind == lexer.COMMENT:
                        instruction = piece.decoder.comment(statement.name, statement.operands, index)
                    elif statement.kind == lexer.DIRECTIVE and statement.name not in self._silent:
                        if statement.name == ".size":
                            self._size(index, piece, spans, number)
                        else:
                            instruction = self._directive(statement, index, piece)
                except ValueError as error:
                    kind = "unknown-mnemonic" if isinstance(error, UnknownMnemonic) else "bad-operand"
                    self.problems[len(code)] = (kind, str(error))
                    instruction = Instruction(BROKEN, "")
                if instruction is not None:
                    if instruction.opcode.flow != op.NEXT:
                        self.transfers.append(len(code))
                    piece.traits |= instruction.traits
                    code.append(instruction)
                    add_place(index * 4 + AT)
        if index >= 0:
            self._close(piece, index)
            self._finish(piece)

    def _close(self, piece: SymbolRange, index: int) -> None:
        if piece.closed < 0:
            piece.closed = len(self.code)
        self.transfers.append(len(self.code))
        self.code.append(Instruction(END, ""))
        self.places.append(index * 4 + AT)

    def _finish(self, piece: SymbolRange) -> None:
        piece.end = len(self.code)
        if piece.end > piece.start:
            self.pieces.append(piece)

    def _number(self, name: str, index: int, position: int) -> bool:
        number = _number(name)
        if number >= 0:
            self._numbered.setdefault(number, []).append((index, position))
        return number >= 0

    def _label(self, name: str, index: int, piece: SymbolRange) -> SymbolRange:
        declared = self.declared
        if piece.measure and piece.closed < 0 and declared.begins_function(name):
            if self.labels.get(piece.measure) == len(self.code):  # its `.size` stood at its top
                self.sizes[len(self.code)] = piece.measure
                self._close(piece, self._label_indices[-1])
        position = len(self.code)
        self._label_positions.append(position)
        self._label_indices.append(index)
        if self._number(name, index, position):
            return piece
        if name in self.labels:
            raise ValueError(f"the label '{name}' is defined twice")
        self.labels[name] = position
        if declared.begins_function(name):
            if position > piece.start or piece.name not in declared.kernels:
                self._finish(piece)
                is_function = name in declared.functions or name in declared.kernels
                owner = name if is_function else piece.owner if piece.closed < 0 else ""
                piece = SymbolRange(name, piece.section, position, self._decoders.at(index, self.decoder))
                piece.owner = owner
        elif not piece.name and position == piece.start:
            piece.name = name
        return piece

    def _size(self, index: int, piece: SymbolRange, spans: list[Span], number: int) -> None:
        """A `.size` closes its function, unless an instruction comes before the next function does."""
        statements = self.program.statements
        name, _, size = statements[index].operands.partition(",")
        name = name.strip(' \t"')
        if piece.closed >= 0 or name not in (piece.name, piece.owner) or name in self.declared.objects:
            return
        piece.owner, piece.measure = piece.owner or name, size.partition("-")[0].strip(" \t(")
        following = self._next_code(index, spans, number)
        if following is None or following.kind == lexer.LABEL:
            self.sizes[len(self.code)] = size.strip()
            self._close(piece, index)

    def _next_code(self, index: int, spans: list[Span], number: int) -> lexer.Statement | None:
        """The section's next instruction, or label of a function."""
        for at in range(number, len(spans)):
            for later in range(index if at == number else spans[at].start, spans[at].end):
                statement = self.program.statements[later]
                if statement.kind == lexer.INSTRUCTION or (
                    statement.kind == lexer.LABEL and self.declared.begins_function(statement.name)
                ):
                    return statement
        return None

    def _directive(self, statement: lexer.Statement, index: int, piece: SymbolRange) -> Instruction | None:
        name, symbols = statement.name, self.program.symbols
        if name in ALIGNMENT:
            arguments = [text.strip() for text in statement.operands.split(",")]
            if name == ".prefalign":  # its second argument is the function's last label
                del arguments[1:2]
            if len(arguments) < 2 or arguments[1] in ("", "nop") or len(self.code) == piece.section:
                return None
            boundary, word = (symbols.evaluate(text, index) for text in arguments[:2])
            is_padding = name.endswith(("l", "32")) and word & 0xFFFFFFFF in _PADDING_WORDS
            if not is_padding and boundary > (2 if name.startswith(".p2") else 4):
                return Instruction(FILL, "")
        elif _DATA_DIRECTIVES.fullmatch(name):
            arguments = statement.operands.split(",")
            if name == ".fill" and len(arguments) == 3:
                size, word = (symbols.evaluate(text.strip(), index) for text in arguments[1:])
                if size == 4 and word & 0xFFFFFFFF in _PADDING_WORDS:
                    return Instruction(PADDING, "")
            return Instruction(DATA, "")
        else:
            self._silent.add(name)
        return None

    def piece_at(self, position: int) -> SymbolRange:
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
            defined = self._numbered.get(_number(local.group(1)), [])
            at = bisect_left(defined, (self.index(position), 0)) - (local.group(2) == "b")
            return defined[at][1] if 0 <= at < len(defined) and defined[at][1] >= 0 else None
        name = name.strip('"')
        return (
            self._alias(name, position) if self.program.symbols.is_assigned(name) else self.labels.get(name)
        )

    def _alias(self, name: str, position: int) -> int | None:
        """A symbol that may stand for a place in this code is followed or refused."""
        try:
            label, minus, offset = self.program.symbols.relative(name, self.index(position))
        except ValueError as error:
            raise Refusal(position, "unresolved-jump", str(error)) from None
        if label in self.labels and (minus or offset):
            raise Refusal(position, "unresolved-jump", f"'{name}' is set to no plain label: use one")
        return self.labels.get(label)

    def labels_in(self, start: int, end: int) -> list[int]:
        """The statement indices of the labels at some positions."""
        positions = self._label_positions
        return list(self._label_indices[bisect_left(positions, start) : bisect_left(positions, end)])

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
                    if self.code[position].opcode is not END:
                        self._positions.setdefault((piece.section, self.address(position)), position)
            for position in self.sizes:
                self._positions.setdefault(
                    (self.piece_at(position).section, self.address(position)), position
                )
        return self._positions.get((self.piece_at(near).section, address))

    def position_around(self, near: int, address: int) -> int:
        """The last instruction of that section at or below an address, or else its first."""
        first = self.piece_at(near).section
        end = max(piece.end for piece in self.pieces if piece.section == first)
        at = first + max(bisect_right(range(first, end - 1), address, key=self.address) - 1, 0)
        return at - 1 if at > first and self.code[at].opcode is END else at


def _number(name: str) -> int:
    """The number that a label like `1:` or `01:` has; -1 for any other."""
    found = _NUMBER.fullmatch(name) if name[:1].isdigit() else None
    return -1 if found is None else int(name, 8 if found.group(1) else 0)
