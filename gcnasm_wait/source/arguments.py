"""The parameter list of `.macro`, and the argument lists of calls and `.irp`.

Blanks separate arguments as commas do, except inside parentheses and around an operator.
Source: parseMacroArgument and parseMacroArguments in LLVM's AsmParser.
"""

import re
from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.lexer import Statement
from gcnasm_wait.source.expressions import ATOM

_NAME: Final = r"[A-Za-z_.$][\w.$@?]*"
_TOKEN: Final = regex(rf"\s+|{ATOM}|[=!<>]=|<<|>>|<>|&&|\|\||.", re.DOTALL)
_OPERATORS: Final = frozenset({*"+-~/*.=|^&!<>", "==", "!=", "<=", ">=", "<<", ">>", "<>", "&&", "||"})
_PLAIN: Final = regex(r"([\w.$\[\]:+*-]+)\s*(?=,|\Z)")
_KEYWORD: Final = regex(rf"({_NAME})\s*=(?!=)\s*")
_SEPARATOR: Final = regex(r"\s*,?\s*")
_BRACKETED: Final = regex(r"<((?:[^>!]|!.)*+)>\s*")
_MACRO_NAME: Final = regex(rf'(?:({_NAME})|"([^"]+)")\s*,?\s*')
_PARAMETER: Final = regex(rf"({_NAME})\s*(?::\s*(\w*)\s*)?(=\s*)?")


class Signature:
    """What follows `.macro`."""

    def __init__(self, statement: Statement) -> None:
        text = statement.operands
        head = _MACRO_NAME.match(text)
        if head is None:
            raise statement.error(".macro needs a name")
        self.name: str = head.group(1) or head.group(2)
        self.defaults: dict[str, str] = {}
        self.required: list[str] = []
        self.vararg = False
        position = head.end()
        while position < len(text):
            position = _after_separator(text, self._read_parameter(statement, position))
        self.parameters = list(self.defaults)

    def _read_parameter(self, statement: Statement, position: int) -> int:
        match = _PARAMETER.match(statement.operands, position)
        if match is None:
            raise statement.error(f"expected a parameter name at '{statement.operands[position:]}'")
        name, qualifier, equals = match.groups()
        if self.vararg:
            raise statement.error("a :vararg parameter must be the last")
        if name in self.defaults:
            raise statement.error(f"macro {self.name} has two parameters named {name}")
        if qualifier not in (None, "req", "vararg"):
            raise statement.error(f"':{qualifier}' is neither :req nor :vararg")
        self.vararg = qualifier == "vararg"
        if qualifier == "req":
            self.required.append(name)
        default, position = _argument(statement, match.end()) if equals else (None, match.end())
        self.defaults[name] = default or ""
        return position

    def bind(self, call: Statement, evaluate: Callable[[str], int] | None) -> dict[str, str]:
        """The text for each parameter. `evaluate` is given under `.altmacro`, for `%expression`."""
        _refuse_comments(call)
        text, parameters = call.operands, self.parameters
        given: dict[str, str] = {}
        position = count = 0
        by_name = False
        while text:
            if count == len(parameters):
                raise call.error(f"too many arguments: macro {self.name} takes {count}")
            name = parameters[count]
            count += 1
            keyword = _KEYWORD.match(text, position) if "=" in text else None
            if keyword is not None:
                name, position, by_name = keyword.group(1), keyword.end(), True
                if name not in self.defaults:
                    raise call.error(f"macro {self.name} has no parameter named {name}")
            elif by_name:
                raise call.error("a positional argument cannot follow a keyword argument")
            value, position = _value(call, position, evaluate, self.vararg and count == len(parameters))
            if value is not None:
                given[name] = value
            if position == len(text):
                break
            position = _after_separator(text, position)
        for name in self.required:
            if name not in given:
                raise call.error(f"macro {self.name} needs a value for {name}")
        return {**self.defaults, **given}


def split_values(statement: Statement, position: int, evaluate: Callable[[str], int] | None) -> list[str]:
    """The values of an `.irp`, which start at `position`. Empty ones at the end do not count."""
    _refuse_comments(statement)
    values: list[str | None] = []
    while position < len(statement.operands):
        value, position = _value(statement, position, evaluate, False)
        values.append(value)
        position = _after_separator(statement.operands, position)
    while values and values[-1] is None:
        values.pop()
    return [value or "" for value in values]


def _refuse_comments(call: Statement) -> None:
    if call.line in call.frame.source.glued:
        raise call.error("a /* */ comment does not separate arguments: put a blank or a comma beside it")
    if "*/" in call.operands:
        raise call.error("an argument holds */, which could end a comment in the body")


def _after_separator(text: str, position: int) -> int:
    match = _SEPARATOR.match(text, position)
    return match.end() if match else position


def _value(
    call: Statement, position: int, evaluate: Callable[[str], int] | None, takes_rest: bool
) -> tuple[str | None, int]:
    text = call.operands
    if evaluate is not None:
        if text.startswith("%", position):
            end = _expression_end(text, position + 1)
            return str(evaluate(text[position + 1 : end])), end
        if bracketed := _BRACKETED.match(text, position):
            return re.sub(r"!(.)", r"\1", bracketed.group(1)), bracketed.end()
    if takes_rest:
        return text[position:] or None, len(text)
    return _argument(call, position)


def _argument(call: Statement, position: int) -> tuple[str | None, int]:
    """One argument, or None if it was left out, and where it ends."""
    text = call.operands
    if plain := _PLAIN.match(text, position):
        return plain.group(1), plain.end()
    tokens: list[str] = []
    depth = 0
    after_blank = after_operator = False
    for match in _TOKEN.finditer(text, position):
        token = match.group()
        if token == "=" and not after_blank:
            raise call.error("unexpected '=' in a macro argument")
        if depth == 0:
            if token.isspace():
                after_blank = not after_operator
                continue
            after_operator = token in _OPERATORS
            if token == "," or (after_blank and not after_operator):
                return "".join(tokens) if tokens else None, match.start()
            after_blank = False
        if token == "(":
            depth += 1
        elif token == ")" and depth:
            depth -= 1
        tokens.append(token[1:-1] if len(token) > 1 and token[0] == '"' else token)
    if depth:
        raise call.error("unbalanced parentheses in a macro argument")
    return "".join(tokens) if tokens else None, len(text)


def _expression_end(text: str, position: int) -> int:
    depth = 0
    complete = False
    previous = ""
    for match in _TOKEN.finditer(text, position):
        token = match.group()
        if token.isspace():
            continue
        is_operator = token == "%" or (token in _OPERATORS and token != ".")
        goes_on = is_operator or (token == "(" and previous in ("max", "or", "alignto"))
        if depth == 0 and (token == "," or (complete and not goes_on)):
            return match.start()
        depth += (token in ("(", "[")) - (token in (")", "]"))
        complete, previous = not is_operator, token
    return len(text)
