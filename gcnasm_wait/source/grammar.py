"""The assembler's operators and their precedence, as a pyparsing grammar.

It reads shapes, in which `x` stands for any operand, a bracketed one included. Brackets are matched
by the caller with a stack, so their depth costs no recursion here.
"""

import pyparsing as pp

#: Tightest first. Every level groups to the left. Source: getGNUBinOpPrecedence in LLVM's AsmParser.
_LEVELS = (r"[*/%]|<<|>>", r"\|(?!\|)|&(?!&)|\^|!(?!=)", r"[-+]", r"==|!=|<>|<=|>=|<|>", r"&&", r"\|\|")


def _unary(tokens: pp.ParseResults) -> list[str]:
    return ["x", *(f"u{sign}" for sign in reversed(tokens[0]) if sign in "-+~!")]


def _operator_last(tokens: pp.ParseResults) -> list[str]:
    operator, *operand = tokens
    return [*operand, operator]


def _grammar() -> pp.ParserElement:
    level: pp.ParserElement = pp.Regex(r"[-+~!\s]*x").set_parse_action(_unary)
    for operators in _LEVELS:
        level = level + pp.ZeroOrMore((pp.Regex(operators) + level).set_parse_action(_operator_last))
    return level


_EXPRESSION = _grammar()


def postfix(shape: str) -> tuple[str, ...] | None:
    """The shape in postfix order, with `u` before a unary operator. None if it is no expression."""
    try:
        return tuple(_EXPRESSION.parse_string(shape, parse_all=True))
    except pp.ParseException:
        return None
