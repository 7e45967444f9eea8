"""All of a program's code in one list, with its labels and the symbols that begin functions.

The spans of a section are put end to end, since control falls through from one to the next whatever
other sections the text visits in between. An `END` closes each section and each function that has a
`.size`, so that a label there is not mistaken for the start of what follows.
"""

from array import array
from bisect import bisect_left, bisect_right
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.opcodes import Opcode
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.declarations import Declarations
from gcnasm_wait.ir.decode import Decoder, UnknownMnemonic
from gcnasm_wait.ir.function import AT, index_of, place_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.wave_size import Decoders
from gcnasm_wait.source import directives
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

_DATA_DIRECTIVES: Final = directives.DATA | {".hword", ".word", ".inst"}
_PADDING_WORDS: Final = (0xBF800000, 0xBF9F0000)
_LOCAL_REFERENCE: Final = regex(r"(\d+)([bf])")
_NUMBER: Final = regex(r"0[xX][0-9a-fA-F]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19}")


class Refusal(Exception):
    """The function cannot be analysed, because of the code at `position`."""

    def __init__(self, position: int, code: str, message: str) -> None:
        super().__init__(message)
        self.position = position
        self.code = code


class NeedsLayout(Refusal):
    """Only the real sizes of instructions can settle what the code at `position` does."""

    def __init__(self, position: int, what: str) -> None:
        super().__init__(position, "machine-code", what)


class SymbolRange:
    """The code from one function symbol to the next."""

    def __init__(self, name: str, section: int, start: int, decoder: Decoder) -> None:
        self.name = name
        #: Equal for the ranges of one section.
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
        #: Whether some call relies on it to drain.
        self.is_called = False
        #: For each statement that could not be decoded: its index, and a finding's code and message.
        self.problems: list[tuple[int, str, str]] = []


class Listing:
    """A position is an index into `code` and `places`."""

    def __init__(self, program: Program, declared: Declarations) -> None:
        self.program = program
        self.declared = declared
        self.code: list[Instruction] = []
        self.places = array("I")
        self.ranges: list[SymbolRange] = []
        self.labels: dict[str, int] = {}
        #: The positions of all instructions after which control does not simply go on.
        self.transfers: list[int] = []
        #: For each branch by number: the instruction at which, or else nearest to which, it lands.
        self.numbered: dict[int, int] = {}
        #: For each `END` at a `.size`, the expression that gives the size.
        self.sizes: dict[int, str] = {}
        #: The labels that are not in code.
        self.data_labels: set[str] = set()
        #: By number: the index and the position, or -1 if not in code, of each label like `1:`.
        self.local_labels: dict[int, list[tuple[int, int]]] = {}
        #: The position and the statement index of each label in code, in order.
        self.label_positions = array("I")
        self.label_indices = array("I")
        #: Where each of `ranges` starts.
        self.starts: list[int] = []
        #: By position: the fewest bytes that it can take, once that has been asked.
        self.least_sizes: dict[int, int] = {}
        self._positions: dict[tuple[int, int], int] = {}

    def range_at(self, position: int) -> SymbolRange:
        return self.ranges[bisect_right(self.starts, position) - 1]

    def section_end(self, section: int) -> int:
        return self.ranges[bisect_right(self.ranges, section, key=lambda each: each.section) - 1].end

    def index(self, position: int) -> int:
        return index_of(self.places[position])

    def transfers_in(self, symbol: SymbolRange) -> list[int]:
        transfers = self.transfers
        return transfers[bisect_left(transfers, symbol.start) : bisect_left(transfers, symbol.end)]

    def is_code(self, symbol: SymbolRange) -> bool:
        """Whether a range is code. One that nothing declares may be a table, unless it opens its section."""
        declared, code, layout = self.declared, self.code, self.program.layout
        if (
            symbol.name in declared.functions
            or symbol.name in declared.kernels
            or symbol.start == symbol.section
        ):
            return True
        encoded = set() if layout is None else layout.encoded
        if code[symbol.start].opcode is not DATA and self.index(symbol.start) not in encoded:
            return True
        real = (at for at in range(symbol.start, symbol.end) if code[at].opcode.unit != op.PSEUDO)
        if any(self.index(at) not in encoded for at in real):
            return True
        if symbol.name in declared.objects:
            return False
        # Words are code if they hold a jump or an `s_endpgm`, or may run on into what follows.
        opcodes = [code[at].opcode for at in self.transfers_in(symbol)]
        return layout is None or DATA not in opcodes or any(each.unit != op.PSEUDO for each in opcodes)

    def refusal_at(self, position: int) -> Refusal:
        """Why control cannot be followed past something whose flow is `op.UNFOLLOWED`."""
        opcode = self.code[position].opcode
        if opcode is FILL:
            message = "control reaches an alignment whose fill would run as code: leave out the fill value"
        elif opcode is not DATA:
            return Refusal(position, "unresolved-jump", f"{opcode.name} jumps through the branch stack")
        elif self.program.layout is None:
            return NeedsLayout(position, "control reaches this data")
        else:
            message = "control reaches data that LLVM does not decode as an instruction"
        return Refusal(position, "machine-code", message)

    def label(self, name: str, position: int) -> int | None:
        """Where a label leads, as the instruction at `position` names it. None if not into code."""
        found = self.labels.get(name)
        if found is not None:
            return found
        if name == ".":
            return position
        if local := _LOCAL_REFERENCE.fullmatch(name):
            defined = self.local_labels.get(_number(local.group(1)), [])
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
        positions = self.label_positions
        return list(self.label_indices[bisect_left(positions, start) : bisect_left(positions, end)])

    def address(self, position: int) -> int:
        position = min(position, len(self.code) - 1)
        if self.program.layout is None:
            raise NeedsLayout(max(position - 1, 0), "this address is used with a number of bytes")
        return self.program.layout.addresses[self.index(position)]

    def position_at(self, near: int, address: int) -> int | None:
        """The instruction at an address of the section that holds the position `near`."""
        if not self._positions:
            for symbol in self.ranges:
                for position in range(symbol.start, symbol.end):
                    if self.code[position].opcode is not END:
                        self._positions.setdefault((symbol.section, self.address(position)), position)
            for position in self.sizes:
                self._positions.setdefault(
                    (self.range_at(position).section, self.address(position)), position
                )
        return self._positions.get((self.range_at(near).section, address))

    def position_around(self, near: int, address: int) -> int:
        """The last instruction of that section at or below an address, or else its first."""
        first = self.range_at(near).section
        end = self.section_end(first)
        at = first + max(bisect_right(range(first, end - 1), address, key=self.address) - 1, 0)
        return at - 1 if at > first and self.code[at].opcode is END else at


def read_listing(program: Program, declared: Declarations, decoders: Decoders) -> Listing:
    listing = Listing(program, declared)
    reader = _Reader(listing, decoders)
    for span in program.spans:
        if not span.executable:
            reader.read_data(span)
    for spans in program.code_sections():
        reader.read_section(spans)
    for defined in listing.local_labels.values():
        defined.sort()
    return listing


class _Reader:
    def __init__(self, listing: Listing, decoders: Decoders) -> None:
        self.listing, self.program, self.code = listing, listing.program, listing.code
        self.decoders = decoders
        #: The directives that have turned out to emit nothing.
        self.silent: set[str] = set()

    def read_data(self, span: Span) -> None:
        statements = self.program.statements
        for index in range(span.start, span.end):
            if statements[index].kind == lexer.LABEL:
                self.listing.data_labels.add(statements[index].name)
                self._add_local(statements[index].name, index, -1)

    def read_section(self, spans: list[Span]) -> None:
        statements, code = self.program.statements, self.code
        add_place = self.listing.places.append
        symbol = SymbolRange("", len(code), len(code), self.decoders.at(spans[0].start))
        index = -1
        for number, span in enumerate(spans):
            for index in range(span.start, span.end):
                statement = statements[index]
                instruction: Instruction | None = None
                try:
                    if statement.kind == lexer.INSTRUCTION:
                        instruction = symbol.decoder.decode(statement.name, statement.operands, index)
                    elif statement.kind == lexer.LABEL:
                        symbol = self._label(statement.name, index, symbol)
                    elif statement.kind == lexer.COMMENT:
                        instruction = symbol.decoder.comment(statement.name, statement.operands, index)
                    elif statement.kind == lexer.DIRECTIVE and statement.name not in self.silent:
                        if statement.name == ".size":
                            self._size(index, symbol, spans, number)
                        else:
                            instruction = self._directive(statement, index, symbol)
                except ValueError as error:
                    kind = "unknown-mnemonic" if isinstance(error, UnknownMnemonic) else "bad-operand"
                    symbol.problems.append((index, kind, str(error)))
                    instruction = Instruction(BROKEN, "")
                if instruction is not None:
                    if instruction.opcode.flow != op.NEXT:
                        self.listing.transfers.append(len(code))
                    symbol.traits |= instruction.traits
                    code.append(instruction)
                    add_place(index * 4 + AT)  # This is `place_of`, without a call for each line.
        if index >= 0:
            self._close(symbol, index)
            self._finish(symbol)

    def _close(self, symbol: SymbolRange, index: int) -> None:
        if symbol.closed < 0:
            symbol.closed = len(self.code)
        self.listing.transfers.append(len(self.code))
        self.code.append(Instruction(END, ""))
        self.listing.places.append(place_of(index, AT))

    def _finish(self, symbol: SymbolRange) -> None:
        symbol.end = len(self.code)
        if symbol.end > symbol.start:
            self.listing.ranges.append(symbol)
            self.listing.starts.append(symbol.start)

    def _add_local(self, name: str, index: int, position: int) -> bool:
        """Note a label if it is one like `1:`, and say whether it is."""
        number = _number(name)
        if number >= 0:
            self.listing.local_labels.setdefault(number, []).append((index, position))
        return number >= 0

    def _label(self, name: str, index: int, symbol: SymbolRange) -> SymbolRange:
        declared = self.listing.declared
        if symbol.measure and symbol.closed < 0 and declared.begins_function(name):
            if self.listing.labels.get(symbol.measure) == len(self.code):  # Its `.size` stood at its top.
                self.listing.sizes[len(self.code)] = symbol.measure
                self._close(symbol, self.listing.label_indices[-1])
        position = len(self.code)
        self.listing.label_positions.append(position)
        self.listing.label_indices.append(index)
        if self._add_local(name, index, position):
            return symbol
        if name in self.listing.labels:
            raise ValueError(f"the label '{name}' is defined twice")
        self.listing.labels[name] = position
        if declared.begins_function(name):
            if position > symbol.start or symbol.name not in declared.kernels:
                self._finish(symbol)
                is_function = name in declared.functions or name in declared.kernels
                owner = name if is_function else symbol.owner if symbol.closed < 0 else ""
                symbol = SymbolRange(name, symbol.section, position, self.decoders.at(index))
                symbol.owner = owner
        elif not symbol.name and position == symbol.start:
            symbol.name = name
        return symbol

    def _size(self, index: int, symbol: SymbolRange, spans: list[Span], number: int) -> None:
        """A `.size` closes its function, unless an instruction comes before the next function does."""
        statements = self.program.statements
        name, _, size = statements[index].operands.partition(",")
        name = name.strip(' \t"')
        if (
            symbol.closed >= 0
            or name not in (symbol.name, symbol.owner)
            or name in self.listing.declared.objects
        ):
            return
        symbol.owner, symbol.measure = symbol.owner or name, size.partition("-")[0].strip(" \t(")
        following = self._next_code(index, spans, number)
        if following is None or following.kind == lexer.LABEL:
            self.listing.sizes[len(self.code)] = size.strip()
            self._close(symbol, index)

    def _next_code(self, index: int, spans: list[Span], number: int) -> lexer.Statement | None:
        """The section's next instruction, or label of a function."""
        for at in range(number, len(spans)):
            for later in range(index if at == number else spans[at].start, spans[at].end):
                statement = self.program.statements[later]
                if statement.kind == lexer.INSTRUCTION or (
                    statement.kind == lexer.LABEL and self.listing.declared.begins_function(statement.name)
                ):
                    return statement
        return None

    def _directive(self, statement: lexer.Statement, index: int, symbol: SymbolRange) -> Instruction | None:
        name, symbols = statement.name, self.program.symbols
        if name in directives.ALIGNMENT:
            arguments = [text.strip() for text in statement.operands.split(",")]
            if name == ".prefalign":  # Its second argument is the function's last label.
                del arguments[1:2]
            if len(arguments) < 2 or arguments[1] in ("", "nop") or len(self.code) == symbol.section:
                return None
            boundary, word = (symbols.evaluate(text, index) for text in arguments[:2])
            is_padding = name.endswith(("l", "32")) and word & 0xFFFFFFFF in _PADDING_WORDS
            if not is_padding and boundary > (2 if name.startswith(".p2") else 4):
                return Instruction(FILL, "")
        elif name in _DATA_DIRECTIVES:
            arguments = statement.operands.split(",")
            if name == ".fill" and len(arguments) == 3:
                size, word = (symbols.evaluate(text.strip(), index) for text in arguments[1:])
                if size == 4 and word & 0xFFFFFFFF in _PADDING_WORDS:
                    return Instruction(PADDING, "")
            return Instruction(DATA, "")
        else:
            self.silent.add(name)
        return None


def _number(name: str) -> int:
    """The number that a label like `1:` or `01:` has; -1 for any other."""
    found = _NUMBER.fullmatch(name) if name[:1].isdigit() else None
    return -1 if found is None else int(name, 8 if found.group(1) else 0)
