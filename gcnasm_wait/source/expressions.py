"""Expression text to postfix code, and the assembler's 64-bit arithmetic.

An expression is split into its atoms (names and numbers) and its shape, the text with `x` for each
atom. Only shapes are parsed, and a program has few of them however many expressions it has.
"""

import struct
from typing import Final, NamedTuple

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.source import limits


class ExpressionError(ValueError):
    """An expression is malformed, or lacks the kind of value that was asked for."""


class NotConstant(ExpressionError):
    """A number was needed, and `name` is a label or undefined."""

    @property
    def name(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"'{self.name}' has no constant value here"


class Relative(NamedTuple):
    """`plus - minus + offset`. The names are labels as written (`f@rel32@lo`, `1b`), or empty."""

    plus: str
    minus: str
    offset: int


class Expression:
    """In `code`, `x` takes the next atom, `f` takes a function's name, and `,3` calls it on three values."""

    __slots__ = ("atoms", "code")

    def __init__(self, code: tuple[str, ...], atoms: list[int | str]) -> None:
        self.code = code
        self.atoms = atoms


_FLOAT: Final = r"(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.$@?])"
ATOM: Final = rf"""{_FLOAT}|[\w.$@?]+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'"""
_ATOMS: Final = regex(f"({ATOM})")
_REAL: Final = regex(_FLOAT)
_INTEGER: Final = regex(
    r"(?:0[xX]0*([0-9a-fA-F]{1,16})|0[bB]0*([01]{1,64})|0+([0-7]{0,22})|([1-9][0-9]{0,19}))[uU]?[lL]{0,2}"
)
_LOCAL_LABEL: Final = regex(r"[0-9]+[bf]")
_GROUPING: Final = regex(r"(x\s*\(|[()\[\],])")
_ESCAPES: Final = {"t": 9, "n": 10, "b": 8, "f": 12, "r": 13}
_MASK: Final = (1 << 64) - 1
_SIGN: Final = 1 << 63
_CACHED: Final = 100_000

#: The shapes in compilers' operands, known in advance so that their output never loads the grammar.
COMMON_SHAPES: Final[dict[str, tuple[str, ...]]] = {
    "x": ("x",),
    "-x": ("x", "u-"),
    "x+x": ("x", "x", "+"),
    "x-x": ("x", "x", "-"),
    "x&x": ("x", "x", "&"),
    "x>>x": ("x", "x", ">>"),
    "x-x+x": ("x", "x", "-", "x", "+"),
    "x-x-x": ("x", "x", "-", "x", "-"),
}
_shapes: Final[dict[str, tuple[str, ...]]] = dict(COMMON_SHAPES)
_expressions: Final[dict[str, Expression]] = {}


def parse(text: str) -> Expression:
    expression = _expressions.get(text)
    if expression is None:
        parts = _ATOMS.split(text)
        shape = "x".join(parts[::2])
        code = _shapes.get(shape)
        if code is None:
            code = _shapes[shape] = _parse_shape(shape, text)
        expression = Expression(code, [_atom(part) for part in parts[1::2]])
        if len(_expressions) > _CACHED:
            _expressions.clear()
            _shapes.clear()
            _shapes.update(COMMON_SHAPES)
        _expressions[text] = expression
    return expression


def wrap(value: int) -> int:
    """The value as a signed 64-bit number."""
    if -0x40000000 <= value < 0x40000000:
        return value
    return ((value + _SIGN) & _MASK) - _SIGN


def _atom(text: str) -> int | str:
    first = text[0]
    if first == '"':
        return text[1:-1]
    if first == "'":
        return _ESCAPES.get(text[2], ord(text[2])) if text[1] == "\\" else ord(text[1])
    if first not in "0123456789.":
        return text
    if match := _INTEGER.fullmatch(text):
        group = match.lastindex or 0
        value = int(match.group(group) or "0", (0, 16, 2, 8, 10)[group])
        if value <= _MASK:
            return wrap(value)
    if _REAL.fullmatch(text):
        return int.from_bytes(struct.pack("<d", float(text)), "little", signed=True)
    if first == "." or _LOCAL_LABEL.fullmatch(text):
        return text
    raise ExpressionError(f"'{text}' is not a 64-bit number")


class _Group:
    """A bracket being read: its shape so far, with the code for each `x` in that shape."""

    def __init__(self, opening: str) -> None:
        self.closing = "]" if opening == "[" else ")"
        self.is_call = opening.startswith("x")
        self.code = ["f"] if self.is_call else []
        self.arguments = 0
        self.shape = ""
        self.operands: list[list[str]] = []

    def end_argument(self, text: str) -> None:
        shape = self.shape.strip()
        code = _shapes.get(shape)
        if code is None:
            from gcnasm_wait.source.grammar import postfix

            code = postfix(shape)
            if code is None:
                raise _malformed(text)
            _shapes[shape] = code
        operands = iter(self.operands)
        for step in code:
            self.code += next(operands) if step == "x" else [step]
        self.arguments += 1
        self.shape, self.operands = "", []


def _malformed(text: str) -> ExpressionError:
    return ExpressionError(f"'{text}' is not an expression" if text.strip() else "an expression is missing")


def _parse_shape(shape: str, text: str) -> tuple[str, ...]:
    if len("".join(shape.split())) > limits.EXPRESSION_TOKENS:
        raise ExpressionError(limits.exceeded("tokens in an expression", limits.EXPRESSION_TOKENS))
    groups = [_Group("")]
    for index, piece in enumerate(_GROUPING.split(shape)):
        group = groups[-1]
        if index % 2 == 0:
            group.shape += piece
            group.operands += [["x"]] * piece.count("x")
        elif piece.endswith(("(", "[")):
            if len(groups) > limits.EXPRESSION_DEPTH:
                raise ExpressionError(limits.exceeded("nested brackets", limits.EXPRESSION_DEPTH))
            groups.append(_Group(piece))
        elif piece == "," and group.is_call:
            group.end_argument(text)
        elif piece == group.closing and len(groups) > 1:
            group.end_argument(text)
            groups.pop()
            groups[-1].shape += "x"
            groups[-1].operands.append([*group.code, f",{group.arguments}"] if group.is_call else group.code)
        else:
            raise _malformed(text)
    if len(groups) > 1:
        raise _malformed(text)
    groups[0].end_argument(text)
    return tuple(groups[0].code)


def compute(code: tuple[str, ...], atoms: list[int | Relative]) -> int | Relative:
    """Run postfix code on the values of its atoms. A function's name comes as a label."""
    stack: list[int | Relative] = []
    taken = 0
    for position, step in enumerate(code):
        if step == "x" or step == "f":
            stack.append(atoms[taken])
            taken += 1
        elif step[0] == "u":
            stack.append(_unary(step, stack.pop()))
        elif step[0] == ",":
            start = len(stack) - int(step[1:])
            stack[start - 1 :] = [_call(stack[start - 1], [absolute(value) for value in stack[start:]])]
        else:
            right = stack.pop()
            left = stack.pop()
            if isinstance(left, int) and isinstance(right, int):
                stack.append(wrap(_binary(step, left, right)))
            elif step == "+" or step == "-":
                stack.append(_sum(left, right if step == "+" else _unary("u-", right)))
            elif step == "&" and right == 0xFFFFFFFF and position == len(code) - 1:
                stack.append(left)
            else:
                stack.append(_binary(step, absolute(left), absolute(right)))
    return stack[0]


def absolute(value: int | Relative) -> int:
    if isinstance(value, int):
        return value
    raise NotConstant(value.plus or value.minus)


def as_relative(value: int | Relative) -> Relative:
    return Relative("", "", value) if isinstance(value, int) else value


def _unary(step: str, value: int | Relative) -> int | Relative:
    if step == "u+":
        return value
    if step == "u-":
        return wrap(-value) if isinstance(value, int) else Relative(value.minus, value.plus, -value.offset)
    return ~absolute(value) if step == "u~" else int(absolute(value) == 0)


def _sum(left: int | Relative, right: int | Relative) -> int | Relative:
    first, second = as_relative(left), as_relative(right)
    plus = [name for name in (first.plus, second.plus) if name]
    minus: list[str] = []
    for name in first.minus, second.minus:
        if name in plus:
            plus.remove(name)
        elif name:
            minus.append(name)
    if len(plus) > 1 or len(minus) > 1:
        raise NotConstant(plus[0] if len(plus) > 1 else minus[0])
    offset = wrap(first.offset + second.offset)
    return Relative("".join(plus), "".join(minus), offset) if plus or minus else offset


def _binary(operator: str, left: int, right: int) -> int:
    if operator == "+":
        return left + right
    if operator == "*":
        return left * right
    if operator == "-":
        return left - right
    if operator == "/" or operator == "%":
        if right == 0:
            raise ExpressionError("division by zero")
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        return quotient if operator == "/" else left - quotient * right
    if operator == "<<":
        return left << (right & 63)
    if operator == ">>":
        return (left & _MASK) >> (right & 63)
    if operator == "&":
        return left & right
    if operator == "|":
        return left | right
    if operator == "^":
        return left ^ right
    if operator == "!":
        return left | ~right
    if operator == "&&":
        return int(left != 0 and right != 0)
    if operator == "||":
        return int(left != 0 or right != 0)
    if operator == "!=":
        return -int(left != right)
    # Each character of ==, <, <=, >, >= and <> names an outcome that makes it true, and true is -1.
    return -int(("<" if left < right else ">" if left > right else "=") in operator)


def _call(function: int | Relative, arguments: list[int]) -> int:
    name = as_relative(function).plus
    if name == "max":
        return max(arguments)
    if name == "or":
        result = 0
        for argument in arguments:
            result |= argument
        return result
    if name == "alignto" and len(arguments) == 2 and arguments[1] > 0:
        return wrap(-(-(arguments[0] & _MASK) // arguments[1]) * arguments[1])
    raise ExpressionError(f"{name or function}(...) cannot be evaluated")
