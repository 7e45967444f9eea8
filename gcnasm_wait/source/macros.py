"""The bodies of macros and repetitions, and the substitution of arguments into them.

Substitution is textual and covers a whole body before any of it runs, as in the assembler, so an inner
`.rept` or `.macro` sees text in which the outer arguments already stand.
Source: expandMacro in LLVM's AsmParser.
"""

from typing import Final

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.lexer import (
    ASSIGNMENT,
    COMMENT,
    INSTRUCTION,
    LABEL,
    METADATA,
    Frame,
    Statement,
    has_open_quote,
    lex_code,
    without_comment,
    written_labels,
)
from gcnasm_wait.source import limits
from gcnasm_wait.source.arguments import Signature

_REFERENCE: Final = regex(r"(\\(?:[@+]|\(\)|[\w$.]*))")
_ALTERNATE_REFERENCE: Final = regex(r"(\\(?:[@+]|\(\)|[\w$.]*&?)|[\w$.]+&?)")
_INDEX: Final = regex(r"\[[^\[\]]*\]")
_USED_AS_KEYWORD: Final = regex(r"(?<![\w$.\\&])([\w$.]++)[ \t]*[(:]")
_STRING: Final = regex(r'"(?:[^"\\]|\\.)*"')
_LEXICAL: Final = regex(r"""[;"']|/[/*]""")
_CACHED: Final = 200_000


class Macro:
    def __init__(self, signature: Signature, body: list[Statement], definition: Statement) -> None:
        self.signature = signature
        self.body = body
        self.source = definition.frame.source
        #: Whether another target or `--defsym` could have given it another body.
        self.optional = definition.frame.optional
        self.calls = 0
        self._predates_bare_names: bool | None = None

    def predates_bare_names(self) -> bool:
        """Whether it was written for an LLVM whose `.altmacro` replaced only `\\name`.

        Such a body has the likes of `vmcnt(\\vmcnt)` or `offset:\\offset`, which cannot assemble once
        the bare name is replaced too.
        """
        if self._predates_bare_names is None:
            text = "\n".join([each.operands for each in self.body if each.kind != METADATA])
            escaped = set(_REFERENCE.findall(text))
            self._predates_bare_names = any(
                name in self.signature.defaults and "\\" + name in escaped
                for name in _USED_AS_KEYWORD.findall(_INDEX.sub("[]", text))
            )
        return self._predates_bare_names


def replacements(arguments: dict[str, str], alternate: bool, bare: bool) -> dict[str, str]:
    """What each spelling of a parameter becomes. Under `.altmacro`, `&` may end a name."""
    table = {"\\" + name: value for name, value in arguments.items()}
    if bare:
        table.update(arguments)
    if alternate:
        table.update({spelling + "&": value for spelling, value in table.items()})
    table["\\()"] = ""
    return table


class Expander:
    """Makes copies of bodies, and keeps the count of what they have cost."""

    def __init__(self) -> None:
        self.steps = 0
        self._characters = 0
        self._pieces: dict[str, list[str]] = {}
        self._alternate_pieces: dict[str, list[str]] = {}
        #: Expansions repeat the same few texts, which are stored once.
        self._texts: dict[str, str] = {}

    def expand(
        self, body: list[Statement], frame: Frame, table: dict[str, str], alternate: bool
    ) -> list[Statement]:
        """Fresh statements in `frame`, with the replacements in `table` made."""
        result: list[Statement] = []
        characters = 0
        for statement in body:
            kind, name, operands = statement.kind, statement.name, statement.operands
            if table and (alternate or "\\" in operands or "\\" in name):
                operands = self._substitute(operands, table, alternate, statement, frame)
                if kind != METADATA and kind != COMMENT:
                    if alternate or "\\" in name:
                        name = self._substitute(name, table, alternate, statement, frame)
                    if name != statement.name or _may_lex_differently(operands):
                        self._lex_again(statement, name, operands, frame, result)
                        continue
            characters += len(name) + len(operands)
            result.append(Statement(kind, name, operands, frame, statement.line))
        self._characters += characters
        self.steps += len(body) + 1
        call = frame.call
        if call is not None:
            if self.steps > limits.EXPANSION_STEPS:
                raise call.error(limits.exceeded("expansion steps", limits.EXPANSION_STEPS))
            if self._characters > limits.EXPANDED_CHARACTERS:
                raise call.error(limits.exceeded("expanded characters", limits.EXPANDED_CHARACTERS))
        return result

    def _lex_again(
        self, statement: Statement, name: str, operands: str, frame: Frame, result: list[Statement]
    ) -> None:
        joint = ": " if statement.kind == LABEL else " = " if statement.kind == ASSIGNMENT else " "
        start = len(result)
        text = name + joint + operands
        code = without_comment(text).strip()
        if has_open_quote(text) or ("/*" in code and "/*" in _STRING.sub("", code)):
            place = Statement(statement.kind, "", "", frame, statement.line)
            raise place.error("an argument opens a quote or a /* comment here, which may hide the next lines")
        lex_code(code, frame, statement.line, result)
        labels = len(result) - start - 1
        if statement.kind != LABEL and (
            labels < 0
            or (labels > 0 and labels > written_labels(statement.name + joint + statement.operands))
            or (result[-1].kind != INSTRUCTION and result[-1].name not in frame.source.macro_names)
        ):
            frame.source.reshaped.add(statement.line)
        if len(result) > start:
            last = result[-1]
            last.name = self._texts.setdefault(last.name, last.name)
            last.operands = self._texts.setdefault(last.operands, last.operands)

    def _substitute(
        self, text: str, table: dict[str, str], alternate: bool, statement: Statement, frame: Frame
    ) -> str:
        if not alternate and "\\" not in text:
            return text
        cache = self._alternate_pieces if alternate else self._pieces
        pieces = cache.get(text)
        if pieces is None:
            if len(cache) > _CACHED:
                cache.clear()
            pieces = cache[text] = (_ALTERNATE_REFERENCE if alternate else _REFERENCE).split(text)
        pieces = pieces.copy()
        added = 0
        for index in range(1, len(pieces), 2):
            value = table.get(pieces[index])
            if value is not None:
                pieces[index] = value
                added += len(value)
        # Each piece costs about as much time as twenty plain characters.
        self._characters += added + len(text) + (20 * len(pieces) if len(pieces) > 100 else 0)
        if added + len(text) > limits.STATEMENT_LENGTH or self._characters > limits.EXPANDED_CHARACTERS:
            place = Statement(statement.kind, "", "", frame, statement.line)
            if self._characters > limits.EXPANDED_CHARACTERS:
                raise place.error(limits.exceeded("expanded characters", limits.EXPANDED_CHARACTERS))
            raise place.error(limits.exceeded("characters in an expanded line", limits.STATEMENT_LENGTH))
        text = "".join(pieces)
        if len(self._texts) > _CACHED:
            self._texts.clear()
        return self._texts.setdefault(text, text)


def _may_lex_differently(operands: str) -> bool:
    """Whether an argument has brought in a comment, a quote, an `=`, a label's colon or outer blanks."""
    if not operands:
        return False
    return operands[0] in " \t=:" or operands[-1] in " \t" or _LEXICAL.search(operands) is not None
