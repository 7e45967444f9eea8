"""Operand text to register sets.

Lines rarely repeat but operands do, so each distinct one is read once. A word whose registers
depend on a symbol is never cached.
"""

import re
from functools import lru_cache
from typing import Final

from gcnasm_wait.encodings import events, registers
from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.lexer import QUOTED, is_simple_name
from gcnasm_wait.source.symbols import Symbols, SymbolValues

# Beside those of `events`, which begin at bit 0.
DPP: Final = 1 << 10
SDWA: Final = 1 << 11
_MODIFIER: Final = 1 << 12

#: The words that are modifiers, and what each tells the decoder.
FLAGS: Final = {
    "glc": events.GLC | events.COHERENT,
    "sc0": events.SC0 | events.COHERENT,
    "lds": events.TO_LDS,
    "gds": events.TO_GDS,
    "lwe": events.LWE,
    "tfe": events.TFE,
    **dict.fromkeys(("dlc", "sc1", "scope"), events.COHERENT),
    **dict.fromkeys(("quad_perm", "dpp8", "row_mirror", "row_half_mirror", "row_bcast"), DPP),
    **dict.fromkeys(("row_shl", "row_shr", "row_ror", "row_share", "row_xmask", "row_newbcast"), DPP),
    **dict.fromkeys(("wave_shl", "wave_shr", "wave_rol", "wave_ror"), DPP),
    **dict.fromkeys(("dst_sel", "dst_unused", "src0_sel", "src1_sel"), SDWA),
    **dict.fromkeys(("slc", "nt", "nv", "offen", "idxen", "addr64", "clamp", "high", "scale_offset"), 0),
    **dict.fromkeys(("unorm", "da", "r128", "d16", "done", "compr", "vm", "row_en"), 0),
    **dict.fromkeys(("noglc", "noslc", "nodlc", "nosc0", "nosc1", "nont", "nogds", "nolds", "notfe"), 0),
    **dict.fromkeys(("noclamp", "nolwe", "noa16", "nod16", "nonv", "noscc", "noscale_offset"), 0),
    **dict.fromkeys(("matrix_a_reuse", "matrix_b_reuse"), 0),
}

#: Literals may all differ, so the table of words is emptied when it has this many.
_MOST_WORDS: Final = 32_768

# A sign after a blank may subtract, as in `4 -2`, unless a comma comes just before.
_DIFFERENCE: Final = regex(r"(?<!,)\s-")
_HEXADECIMAL: Final = regex(r"0x[0-9a-fA-F]+")
_PLAIN_REGISTER: Final = regex(r"[vsa](?:\d+|\[\d+:\d+\])")
_GAP: Final = regex(r",|\s+")
_NAMED_VALUE: Final = regex(r"(\w+)\s*:")
_REGISTER: Final = regex(
    r"(?<![\w.$@])(?:(v|s|a|acc|ttmp)(?:(\d+)(?:\.[lh])?(?![\w.$@])|\s*\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]|\s*\[)"
    rf"|({'|'.join(registers.NAMED)})(?![\w.$@]))"
)
# One word that is a whole operand, whatever stands on either side of it.
_WHOLE: Final = regex(r"(?:\w+:)?-?(\|?)[\w.$@]+(?:\[\d+(?::\d+)?\])?\1|[\w.$@]+(?:[-+*][\w.$@]+)+")
_PIECE: Final = regex(rf"""[\[(]|[\])]|,|\s+|(?:{QUOTED}|[^\[\](),\s])+""")
_QUOTED: Final = regex(QUOTED)
# The assembler needs no blank where one operand cannot go on: `offset:4glc`, `1v1`, `(4)glc`, `v1-v2`.
_GLUED: Final = regex(
    rf"{QUOTED}|(?<![\w.$@])(?:(?:0[xX][0-9a-fA-F]++|0[bB][01]++|\d++(?:\.\d*+(?:[eE][-+]?\d++)?+)?+|\.\d++)[uUlL]*?"
    rf"(?=(?:(?:[vsa]|acc|ttmp)(?:\d|\s*\[)|(?:{'|'.join([*registers.NAMED, *FLAGS])}|th|off|offset)\b))"
    r"|(?<![^\s,-])[vsa]\d++(?=-))|\](?=-)|\)(?=\w)"
)
# What stands before a symbol that is named like a register, as in `4*v1` and `(v1)`.
_IN_EXPRESSION: Final = regex(r"(?:[+*/%&^<>~!]|(?:^|[^\w\s])\s*\()$")
_AFTER_COMMA: Final = regex(r",\s*(\w+)(?![\w.$@]|\s*:)")
_SCALAR_MEMORY_FLAGS: Final = ("glc", "dlc", "nv")
_ALU_FLAGS: Final = ("clamp", "row_mirror", "row_half_mirror", "matrix_a_reuse", "matrix_b_reuse")
_GOES_ON: Final = regex(r"[-+*/%&^<>=!~:]$|^[^|]+\|$|^-?\|$")
_FILE_NAME: Final = regex(r"(?<![\w.$])(?:v|s|a|acc|ttmp)$")
_CONTINUES: Final = regex(r"[+*/%&^<>=:@]|!=|-(?![vsa]\d|[vsa]$|\|)|\|+$")
# A register takes no part in an expression, so a sign or a bar after it opens the next operand.
_ENDED: Final = r"-?(\|?)(?:(?:[vsa]|acc|ttmp)\d+|(?:vcc|exec)(?:_lo|_hi)?|m0|null|\w*\[.*\])(?:\.[lh])?\1"


class _Word:
    """An operand with its registers, or a modifier with its flags."""

    __slots__ = ("flags", "registers", "symbols")

    def __init__(self, found: int, flags: int, symbols: list[str]) -> None:
        self.registers = found
        self.flags = flags
        #: The assigned symbols that its value depends on. Those in a register's index are not among them.
        self.symbols = symbols


_NO_SYMBOLS: Final[list[str]] = []
_NO_REGISTER: Final = _Word(0, 0, _NO_SYMBOLS)
_PLAIN_OFFSET: Final = _Word(0, _MODIFIER, _NO_SYMBOLS)
#: Stands for a word that names a symbol or may be only a part of an operand.
_NEEDS_CONTEXT: Final = _Word(0, _MODIFIER, [])


class RegisterReader:
    """After `read`, `modifiers`, `symbolic` and `symbol_values` describe the text that was read."""

    def __init__(self, symbols: Symbols, banked: bool) -> None:
        self.symbols = symbols
        #: Whether a range may run on into the next bank of VGPRs.
        self.banked = banked
        self.modifiers = 0
        #: Whether a symbol went into the index of a register.
        self.symbolic = False
        self.symbol_values: SymbolValues = ()
        #: All the registers that have been read so far, and whether SCC is among them, which is rare.
        self.named = 0
        self.names_scc = False
        #: By the text between two commas.
        self._pieces: dict[str, _Word] = {}
        #: By the text between blanks and commas.
        self._words: dict[str, _Word] = {}
        #: By the text that `split` gives.
        self._tokens: dict[str, _Word] = {}
        self._splits: dict[str, list[str]] = {}
        #: One object for each range, however many symbols come to it.
        self._spans: dict[int, int] = {}

    def read(self, text: str, at: int) -> list[int]:
        """The registers of each operand that is no modifier. Raises ValueError for a bad register."""
        fields: list[int] = []
        modifiers = 0
        for piece in text.split(","):
            word = self._pieces.get(piece) or self._piece(piece, at)
            if word is _NEEDS_CONTEXT:
                return self._read_any(text, at)
            if not word.flags & _MODIFIER:
                fields.append(word.registers)
            modifiers |= word.flags
        self.modifiers = modifiers
        self.symbolic = False
        self.symbol_values = ()
        return fields

    def _piece(self, piece: str, at: int) -> _Word:
        """What lies between two commas, as one word: an operand with the flags of any modifiers behind it."""
        head, _, offset = piece.rpartition(" offset:")
        if head and offset.isdigit():  # The offset seldom repeats, but the rest does.
            piece = head
            if known := self._pieces.get(piece):
                return known
        if len(self._pieces) == _MOST_WORDS:
            self._pieces.clear()
            self._words.clear()
        operands: list[int] = []
        flags = 0
        for token in piece.split():
            word = self._words.get(token)
            if word is None:
                word = self._words[token] = self._word_alone(token, at)
            if word is _NEEDS_CONTEXT or (token[0] == "-" and (operands or flags)):
                self._pieces[piece] = _NEEDS_CONTEXT  # After a blank a sign may subtract, as in `4 -2`.
                return _NEEDS_CONTEXT
            flags |= word.flags
            operands += [] if word.flags else [word.registers]
        if len(operands) == 1:
            word = _Word(operands[0], flags & ~_MODIFIER, _NO_SYMBOLS)
        else:
            word = _NEEDS_CONTEXT if operands else _Word(0, flags | _MODIFIER, _NO_SYMBOLS)
        self._pieces[piece] = word
        return word

    def _word_alone(self, token: str, at: int) -> _Word:
        if token.startswith("offset:") and token[7:].isdigit():
            return _PLAIN_OFFSET
        if token[0] == "." and is_simple_name(token):
            return _NEEDS_CONTEXT if self.symbols.is_assigned(token) else _NO_REGISTER
        if token.isdecimal() or (token.startswith("0x") and _HEXADECIMAL.fullmatch(token)):
            return _NO_REGISTER
        if not _PLAIN_REGISTER.fullmatch(token) and not _is_whole(token):
            return _NEEDS_CONTEXT
        word = self._word(token, at)
        return _NEEDS_CONTEXT if word.symbols else word

    def _read_any(self, text: str, at: int) -> list[int]:
        fields: list[int] = []
        names: list[str] = []
        modifiers = 0
        symbolic = False
        tokens = self._splits.get(text)  # The lines of a macro repeat, though their values do not.
        if tokens is None:
            tokens = self._splits[text] = split(text)
        for token in tokens:
            word = self._tokens.get(token)
            if word is None:
                self.symbolic = False
                word = self._word(token, at)
                if self.symbolic:
                    symbolic = True
                    if ".amdgcn.next_free_" in token:
                        self._refuse_raised_count(token, fields, at)
                else:
                    self._tokens[token] = word
            if word.symbols:
                names += word.symbols
            if word.flags:
                modifiers |= word.flags
            else:
                fields.append(word.registers)
        self.modifiers = modifiers
        self.symbolic = symbolic
        self.symbol_values = self.symbols.values(names, at) if names else ()
        return fields

    def _refuse_raised_count(self, token: str, earlier: list[int], at: int) -> None:
        """The assembler raises the next-free symbols operand by operand, and `Symbols` line by line."""
        for prefix in "vs":
            name, (base, count) = f".amdgcn.next_free_{prefix}gpr", registers.FILES[prefix]
            if name in token:
                free = base + max(self.symbols.evaluate(name, at), 0)
                if any((each & registers.span(base, count)) >> free for each in earlier):
                    raise ValueError(f"an earlier operand raises {name}: copy it to a symbol first")

    def _word(self, token: str, at: int) -> _Word:
        if token in FLAGS and token != "scope":
            return _Word(0, _MODIFIER | FLAGS[token], [])
        if whole := _REGISTER.fullmatch(token):
            return _Word(self.register(whole, at), 0, [])
        if named := _NAMED_VALUE.match(token):
            returns = events.TH_RETURN if named.group(1) == "th" and token.endswith("RETURN") else 0
            flags = _MODIFIER | returns | FLAGS.get(named.group(1), 0)
            return _Word(0, flags, self.symbols.assigned_in(token[named.end() :]))
        found = 0
        for match in _registers_in(token):
            found = registers.either(found, self.register(match, at))
        return _Word(found, 0, [] if found else self.symbols.assigned_in(token))

    def with_namesakes_marked(self, name: str, is_memory: bool, text: str) -> str:
        """The text with brackets round each operand that is a symbol named like a modifier, such as `lds`."""

        def marked(match: re.Match[str]) -> str:
            word = match.group(1)
            if word not in FLAGS or not self.symbols.is_assigned(word):
                return match.group()
            possible = _SCALAR_MEMORY_FLAGS if name.startswith("s_") else FLAGS if is_memory else _ALU_FLAGS
            if word in possible or (word == "high" and "interp" in name):
                raise ValueError(
                    f"'{word}' is both a symbol and a modifier: write ({word}) for the symbol, "
                    "or drop the comma before the modifier"
                )
            return f", ({word})"

        return _AFTER_COMMA.sub(marked, text)

    def register(self, match: re.Match[str], at: int) -> int:
        prefix, number, indices, name = match.groups()
        if name:
            self.named |= registers.NAMED[name]
            self.names_scc = self.names_scc or registers.NAMED[name] == registers.SCC
            return registers.NAMED[name]
        if number:
            first = last = int(number[:9])
        elif indices is None:
            raise ValueError(
                f"the brackets after '{prefix}' are nested too deeply: use parentheses inside them"
            )
        else:
            low, colon, high = indices.partition(":")
            first = self._index(low.strip(), at)
            last = self._index(high.strip(), at) if colon else first
        base, count = registers.FILES[prefix]
        if not 0 <= first <= last < count + (32 if self.banked and prefix == "v" else 0):
            written = match.group()
            value = f" is {prefix}[{first}:{last}], which" if self.symbolic else ""
            raise ValueError(f"{written}{value} is not a range within {prefix}0 to {prefix}{count - 1}")
        span = registers.span(base + first, last - first + 1)
        known = self._spans.get(span)
        if known is None:
            known = self._spans[span] = span
            self.named |= span
        return known

    def _index(self, text: str, at: int) -> int:
        if len(text) < 4 and text.isascii() and text.isdigit() and (text == "0" or not text.startswith("0")):
            return int(text)
        self.symbolic = True
        return self.symbols.evaluate(text, at)

    def spelling(self, text: str, at: int, wanted: int) -> str | None:
        """How the text writes the first of its registers that is among `wanted`."""
        return next((m.group() for m in _registers_in(text) if self.register(m, at) & wanted), None)


def modifier_pattern(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![\w.$]){name}(?![\w.$])(?:\s*:\s*(\[[^\]]*\]|[^\s,]+(?:\s*[-+*/%&|^<>]+\s*[^\s,]+)*))?"
    )


def modifier_text(text: str, name: str) -> str | None:
    """The text after `name:`, the empty string for a bare `name`, or None if it is absent."""
    found = modifier_pattern(name).search(text) if name in text else None
    return None if found is None else found.group(1) or ""


def has_namesakes(symbols: Symbols) -> bool:
    """Whether a symbol is named like a modifier."""
    return any(symbols.is_assigned(word) for word in FLAGS)


def _registers_in(text: str) -> list[re.Match[str]]:
    quoted = [match.span() for match in _QUOTED.finditer(text)]
    return [
        match
        for match in _REGISTER.finditer(text)
        if not _IN_EXPRESSION.search(text[: match.start()].rstrip()[-16:])
        and not any(start < match.start() < end for start, end in quoted)
    ]


@lru_cache(4096)
def _is_whole(word: str) -> bool:
    return bool(_WHOLE.fullmatch(word)) and word not in registers.FILES and not _GLUED.search(word)


def split_pair(text: str) -> tuple[str, str, str]:
    """The operands of a dual-issue pair's first half, and the mnemonic and operands of its second."""
    first, _, rest = text.partition("::")
    name, *operands = _GAP.split(rest.lstrip(), 1)
    return first, name, "".join(operands)


def split(text: str) -> list[str]:
    """Operands and modifiers. Commas may be missing, and an expression may hold blanks."""
    words = text.replace(",", " ").split()
    is_plain = all(word.isdigit() or _is_whole(word) for word in words)
    return words if is_plain and not ("-" in text and _DIFFERENCE.search(text)) else _split_any(text)


def _split_any(text: str) -> list[str]:
    tokens: list[str] = []
    depth = 0
    token = ""
    apart = False
    for piece in _PIECE.findall(_GLUED.sub(r"\g<0> ", text)):
        if depth == 0:
            if piece == ",":
                tokens += [token] if token else []
                token, apart = "", False
                continue
            if piece.isspace():
                apart = bool(token)
                continue
            if apart and piece == "[" and _FILE_NAME.search(token):
                apart = False
            elif apart and (piece == "(" or _GOES_ON.search(token) or _CONTINUES.match(piece)):
                apart = re.fullmatch(_ENDED, token) is not None
            if apart or (token.endswith("]") and piece[0].isalnum()):
                tokens.append(token)
                token = ""
            apart = False
        depth += (piece in "[(") - (piece in "])")
        if depth < 0:
            break
        token += piece
    if depth:
        raise ValueError(f"the brackets of '{text}' do not match")
    return [*tokens, token] if token else tokens
