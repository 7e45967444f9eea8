"""Text to statements, losslessly.

A `Source` keeps every line as it came, and statements only point into it, so a byte that no edit
touches cannot change. The lexer knows comments, labels and metadata blocks. It gives no meaning to
operands or directives.
"""

from __future__ import annotations

import re
from sys import intern
from typing import Final, Literal

from mypy_extensions import mypyc_attr

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.results import InputError, Note
from gcnasm_wait.textio import Lines, count_ends, with_line_feeds

# Kinds of statement.
INSTRUCTION: Final = 0  # or a macro call, until the front end has run
LABEL: Final = 1
DIRECTIVE: Final = 2
ASSIGNMENT: Final = 3  # `name = operands`
COMMENT: Final = 4  # a comment on a line of its own that means something, such as `; asyncmark`
METADATA: Final = 5  # a line inside a metadata block, whole, in `operands`
CALL: Final = 6  # a macro call or `.include`, which the front end leaves ahead of its expansion

#: The name of the comment that a `gcnasm-wait: assume` becomes. It follows the statements of its line.
ASSUME: Final = "assume"
ASSUMPTION: Final = regex(r"gcnasm-wait:\s*assume(?![\w-])((?:(?!//|\*/|gcnasm-wait:)[^;\r\n])*)")

BLOCK_ENDS: Final = {
    ".amdgpu_metadata": ".end_amdgpu_metadata",
    ".amdgpu_pal_metadata": ".end_amdgpu_pal_metadata",
    ".amd_amdgpu_hsa_metadata": ".end_amd_amdgpu_hsa_metadata",
    ".amdgpu_code_object_metadata": ".end_amdgpu_code_object_metadata",
    ".amdgpu_runtime_metadata": ".end_amdgpu_runtime_metadata",
    ".amd_kernel_code_t": ".end_amd_kernel_code_t",
}

OPEN_QUOTE: Final = "a quote is not closed on this line, so the assembler would run it into the next"

_COLON: Final = 58
_EQUALS: Final = 61

QUOTED: Final = r""""(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)'"""
_BLOCK_COMMENT: Final = regex(rf"{QUOTED}|(?:;|//|(?<![^\r\n])[ \t]*#)[^\r\n]*|(/\*(?s:.*?)(?:(\*/)|\Z))")
_VISIBLE: Final = regex(r"[^\r\n]")
_BEFORE_COMMENT: Final = regex(rf"(?:[^;/\"']+|{QUOTED}|/(?!/)|[\"'])*+")
_LABEL: Final = regex(r"""\s*(?:([\w.$@?]+)|"((?:[^"\\]|\\.)*)")\s*:(?!:)""")
#: In a body, a label may be made of parameters, as in `.L\@:` and `\name\()_end:`.
_WRITTEN_LABEL: Final = regex(r"""\s*(?:(?:\\\(\)|\\\+|[\w.$@?\\&])+|"(?:[^"\\]|\\.)*")\s*:(?!:)""")
#: A lone `'` takes the next two characters with it, which matters if one would end the line or the code.
_OPEN_QUOTE: Final = regex(rf"""(?:[^;/"']+|{QUOTED}|/(?!/)|'(?=\\?+[^;/"]{{2}})|'\\[\w.$]+')*+["']""")
_NAME: Final = regex(r"[\w.$@?]+")

#: The stages that an async mark may name, from the lowest bit of their mask up, as LLVM prints them.
STAGES: Final = (
    *("TENSOR", "GLOBAL_LOAD_ASYNC_TO_LDS", "GLOBAL_LOAD_ASYNC_TO_LDS_MCAST", "GLOBAL_STORE_ASYNC_FROM_LDS"),
    *(
        "RESERVED_4",
        "BUFFER_GLOBAL_LOAD",
        "RESERVED_6",
        "RESERVED_7",
        "RESERVED_8",
        "RESERVED_9",
        "RESERVED_10",
    ),
)
_STAGE: Final = rf"\s*(?:all|{'|'.join(STAGES)})\s*"
_STAGED: Final = regex(rf"\s*stages\s*={_STAGE}(?:\|{_STAGE})*")
_MEANINGFUL: Final = regex(
    r"[;/\s]*(?:(asyncmark|#ASMSTART|#ASMEND|return to shader part epilog)\s*$"
    r"|((?:wait_)?asyncmark)\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))+)\)\s*$|(sched_barrier)\b)"
)


class Source:
    """One file."""

    def __init__(self, name: str, text: str) -> None:
        if "\0" in text:
            line = count_ends(text[: text.index("\0")]) + 1
            raise InputError("this is not assembly text: it holds a NUL byte", name, line)
        self.name = name
        #: For the main file: all that it includes, at any depth.
        self.included: list[Source] = []
        #: For an included file: whether it was named beside the main one, and so may be edited.
        self.is_named = False
        #: For the main file: every name that is a macro's at some point, and so no mnemonic there.
        self.macro_names: set[str] = set()
        #: For each word that `.altmacro` replaces: the first and last line of the bodies in which it does.
        self.bare_names: dict[str, set[tuple[int, int]]] = {}
        #: The lines to which an argument adds a label, or which it makes something other than an instruction.
        self.reshaped: set[int] = set()
        self.lines = Lines(text)
        #: The lines that end inside a block comment, where a statement goes on with the next.
        self.continued: set[int] = set()
        #: The lines where a block comment touches code on both sides, which joins it in a macro argument.
        self.glued: set[int] = set()
        masked = " " + text[1:] if text.startswith("\ufeff") else text
        comments = _from_each_opener(text)
        if "/*" in comments:
            masked = _without_block_comments(masked, self)
        #: Some text that holds every comment. It is often short, and so much faster to search than the file.
        self.comments = text if self.continued else comments
        self.has_pragmas = "gcnasm-wait:" in self.comments
        #: The lines with blanks for block comments and a byte-order mark, so columns are unchanged.
        self.masked = self.lines if masked is text else Lines(masked)

    def code_span(self, line: int) -> tuple[int, int]:
        """The columns of a line's code, without its labels, comments and blanks."""
        code = without_comment(self.masked[line])
        start = 0
        while ":" in code and (label := _WRITTEN_LABEL.match(code, start)):
            start = label.end()
        rest = code[start:]
        return start + len(rest) - len(rest.lstrip()), start + len(rest.rstrip())

    def comment(self, line: int) -> str:
        """What follows the code of a line."""
        return self.lines[line][self.code_span(line)[1] :]

    def last_line(self, line: int) -> int:
        """The line itself or, if a block comment opens on it, the line on which that closes."""
        while line in self.continued:
            line += 1
        return line


@mypyc_attr(acyclic=True)
class Frame:
    """Where statements come from: a file, or one expansion of a macro, repetition or include."""

    __slots__ = ("call", "optional", "source")

    def __init__(self, source: Source, call: Statement | None = None, optional: bool = False) -> None:
        self.source = source
        #: The statement that caused this expansion. None at the top level of the main file.
        self.call = call
        #: Whether other `--defsym` values could change how often these statements are assembled.
        self.optional = optional

    @property
    def name(self) -> str:
        """The macro's name, or `.rept`, `.irp`, `.irpc` or `.include`."""
        return "" if self.call is None else self.call.name


@mypyc_attr(acyclic=True)
class Statement:
    """A label, instruction or directive without its comments. `line` counts from 0."""

    __slots__ = ("frame", "kind", "line", "name", "operands")

    def __init__(self, kind: int, name: str, operands: str, frame: Frame, line: int) -> None:
        self.kind = kind
        self.name = name
        self.operands = operands
        self.frame = frame
        self.line = line

    def __repr__(self) -> str:
        return f"Statement({self.kind}, {self.name!r}, {self.operands!r}, line={self.line})"

    def note(self, message: str, kind: Literal["note", "help"] = "note") -> Note:
        return Note(kind, message, self.frame.source.name, self.line + 1)

    def call_chain(self) -> tuple[Note, ...]:
        """A note for each expansion that the statement lies in, innermost first."""
        notes: list[Note] = []
        frame = self.frame
        while frame.call is not None:
            how = "included from here" if frame.name == ".include" else f"in {frame.name}, expanded here"
            notes.append(frame.call.note(how))
            frame = frame.call.frame
        return tuple(notes)

    def error(self, message: str) -> InputError:
        return InputError(message, self.frame.source.name, self.line + 1, self.call_chain())


def _from_each_opener(text: str) -> str:
    """The rest of each line from each character that may open a comment, once and in any order."""
    comments: set[str] = set()
    for opener in ";/#":
        start = text.find(opener)
        while start >= 0:
            end = text.find("\n", start) + 1 or len(text)
            comments.add(text[start:end])
            start = text.find(opener, end)
    return "".join(comments)


def _without_block_comments(text: str, source: Source) -> str:
    """`text` itself if it has none. Fills in the source's `continued` and `glued`."""
    pieces: list[str] = []
    done = line = 0
    for match in _BLOCK_COMMENT.finditer(text):
        comment = match.group(1)
        if comment is None:
            continue
        before = text[done : match.start()]
        line += count_ends(before)
        if match.group(2) is None:
            raise InputError("this /* comment is never closed", source.name, line + 1)
        spanned = count_ends(comment)
        source.continued.update(range(line, line + spanned))
        if len((before[-1:] + text[match.end() : match.end() + 1]).strip(" \t\r\n,")) == 2:
            source.glued.add(line)
        line += spanned
        pieces += (before, _VISIBLE.sub(" ", comment) if spanned else " " * len(comment))
        done = match.end()
    return "".join([*pieces, text[done:]]) if pieces else text


def lex(frame: Frame) -> list[Statement]:
    """The statements of the frame's file, with nothing expanded."""
    lexer = _Lexer(frame)
    for batch in frame.source.masked.batches():
        lexer.read(with_line_feeds(batch))
    if lexer.block is not None:
        raise lexer.block.error(f"{lexer.block.name} has no {BLOCK_ENDS[lexer.block.name]}")
    return lexer.statements


class _Lexer:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.statements: list[Statement] = []
        #: The directive that opened the metadata block in hand.
        self.block: Statement | None = None
        #: A statement for each instruction and directive that has been seen, by its name and indentation.
        self._usual: dict[str, Statement] = {}
        #: The last line that was read, and the last that block comments have joined to an earlier one.
        self._line = self._joined_up_to = -1

    def read(self, batch: str) -> None:
        """Most lines take the short way: a name that was seen before, and then its operands.

        What is rare is looked for in the whole batch at once, and only then in its lines.
        """
        frame, statements, usual, line = self.frame, self.statements, self._usual, self._line
        has_comments = ";" in batch or "/" in batch
        may_be_odd = frame.source.has_pragmas or bool(frame.source.continued)
        start, size, quote = 0, len(batch), _next_quote(batch, 0)
        while start < size:
            line += 1
            end = batch.find("\n", start)
            if quote < end:
                quote = _next_quote(batch, end)
            elif self.block is None and not (may_be_odd and self._is_odd(batch[start:end], line)):
                blank = batch.find(" ", start, end)
                blank = end if blank < 0 else blank
                like, rest = usual.get(batch[start:blank]), batch[blank + 1 : end]
                if like is None:
                    if batch[start] == ";" and not _MEANINGFUL.match(batch, start, end):
                        start = end + 1
                        continue
                    like, rest = self._by_first_word(batch[start:end], blank - start)
                if like is not None:
                    if has_comments and (";" in rest or "/" in rest):
                        rest = without_comment(rest)
                    operands = rest.strip()
                    if not operands or ord(operands[0]) not in (_COLON, _EQUALS):
                        statements.append(Statement(like.kind, like.name, operands, frame, line))
                        start = end + 1
                        continue
            self._read_line(batch[start:end], line)
            start = end + 1
        self._line = line

    def _by_first_word(self, text: str, blank: int) -> tuple[Statement | None, str]:
        """An earlier statement of the same name, and the operands. Its indentation is then usual too."""
        words = text.split(maxsplit=1)
        like = self._usual.get(words[0]) if words else None
        if like is not None and text[:blank].lstrip() == like.name:
            self._usual[text[:blank]] = like
        return like, words[1] if len(words) == 2 else ""

    def _is_odd(self, text: str, line: int) -> bool:
        source = self.frame.source
        if source.has_pragmas and ASSUME in text:
            return True
        return line <= self._joined_up_to or (bool(source.continued) and line in source.continued)

    def _read_line(self, text: str, line: int) -> None:
        frame, statements, source = self.frame, self.statements, self.frame.source
        if line <= self._joined_up_to:
            return
        if self.block is not None:
            if not text.lstrip().startswith(BLOCK_ENDS[self.block.name]):
                statements.append(Statement(METADATA, "", text.rstrip(), frame, line))
                return
            self.block = None
        if has_open_quote(text):
            raise InputError(OPEN_QUOTE, source.name, line + 1)
        if source.continued and line in source.continued:
            line, text = self._joined_by_comments(line)
        count = len(statements)
        _lex_line(text.strip(), frame, line, statements)
        if len(statements) > count:
            last = statements[-1]
            if last.kind == DIRECTIVE and last.name in BLOCK_ENDS:
                self.block = last
            elif last.kind in (INSTRUCTION, DIRECTIVE) and _NAME.fullmatch(last.name):
                self._usual[last.name] = last
        if source.has_pragmas and ASSUME in text:
            if len(statements) == count or statements[-1].kind in (INSTRUCTION, LABEL):
                comment = "" if text.lstrip().startswith("#") else text[len(without_comment(text)) :]
                for claim in ASSUMPTION.findall(comment):
                    statements.append(Statement(COMMENT, ASSUME, claim.strip(), frame, line))

    def _joined_by_comments(self, line: int) -> tuple[int, str]:
        """A statement that block comments spread over lines: the first that holds code, and all its code."""
        source = self.frame.source
        self._joined_up_to = source.last_line(line)
        pieces = [source.masked[each].strip() for each in range(line, self._joined_up_to + 1)]
        line += next((count for count, piece in enumerate(pieces) if piece), 0)
        code = " ".join([piece for piece in pieces if piece])
        if has_open_quote(code):
            raise InputError(OPEN_QUOTE, source.name, line + 1)
        return line, code


def _next_quote(batch: str, start: int) -> int:
    """Its position, or else the end of the batch."""
    double, single = batch.find('"', start), batch.find("'", start)
    return min(len(batch) if double < 0 else double, len(batch) if single < 0 else single)


def _lex_line(whole: str, frame: Frame, line: int, statements: list[Statement]) -> None:
    code = "" if whole.startswith(";") else without_comment(whole).rstrip()
    if code:
        lex_code(code, frame, line, statements)
    elif match := meaning(whole):
        name = intern(match.group(1) or match.group(2) or match.group(4))
        statements.append(Statement(COMMENT, name, match.group(3) or "", frame, line))


def meaning(comment: str) -> re.Match[str] | None:
    """The parts of a comment that means something when it stands on a line of its own."""
    match = _MEANINGFUL.match(comment)
    if match is not None and match.group(2):
        stages = split_mark(match.group(2), match.group(3))[1]
        if stages and not _STAGED.fullmatch(stages):
            return None
    return match


def split_mark(name: str, operands: str) -> tuple[str, str]:
    """The count and the `stages=` of an async mark or wait. Either may be empty."""
    if name == "asyncmark":
        return "", operands
    match = re.search(r"(?i)(?:^|,|\s)\s*(stage\w*\s*[=:].*|\w+\s*=(?!=).*)|,([^()]*)$", operands)
    if match is None:
        return operands, ""
    return operands[: match.start()], match.group(1) or match.group(2)


def lex_code(code: str, frame: Frame, line: int, statements: list[Statement]) -> None:
    """Append the statements of one stripped line that has no comment."""
    if code.endswith(":") and is_simple_name(code[:-1]):
        statements.append(Statement(LABEL, code[:-1], "", frame, line))
        return
    while ":" in code:
        label = _LABEL.match(code)
        if label is None:
            break
        statements.append(Statement(LABEL, label.group(1) or label.group(2) or "", "", frame, line))
        code = code[label.end() :].lstrip()
    if not code or code.startswith("#"):
        return
    match = _NAME.match(code)
    end = match.end() if match else 0
    if not end or code.startswith(("\\", "&"), end):  # a macro parameter: only its expansion can be split
        end = len(code.split(None, 1)[0])
    name, operands = code[:end], code[end:].lstrip()
    if operands.startswith("=") and not operands.startswith("=="):
        statements.append(Statement(ASSIGNMENT, name, operands[1:].lstrip(), frame, line))
    else:
        kind = DIRECTIVE if name.startswith(".") else INSTRUCTION
        statements.append(Statement(kind, name, operands, frame, line))


def has_open_quote(line: str) -> bool:
    """Whether the assembler would read on past the end of the line for a closing quote."""
    if '"' not in line and "'" not in line:
        return False
    return not line.lstrip().startswith("#") and _OPEN_QUOTE.match(line.rstrip("\r\n")) is not None


def written_labels(code: str) -> int:
    """How many labels a line of a body opens with, before any argument is filled in."""
    count = start = 0
    while label := _WRITTEN_LABEL.match(code, start):
        count, start = count + 1, label.end()
    return count


def is_simple_name(text: str) -> bool:
    """A quick test that the commonest labels pass, such as `.LBB0_1`."""
    return text.isascii() and text.removeprefix(".").isidentifier()


def without_comment(line: str) -> str:
    if ";" not in line and "/" not in line:
        return line
    if '"' in line or "'" in line:
        match = _BEFORE_COMMENT.match(line)
        return match.group() if match else line
    return line.partition(";")[0].partition("//")[0]
