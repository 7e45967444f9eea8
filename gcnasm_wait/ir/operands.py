"""An instruction's operands and modifiers as values.

With `N` set to 16, `ds_read_b32 v1, v0 offset:N` has two `Register` operands and the modifier `offset`
of 16. Most instructions are only ever asked for their register sets, so these are made on request.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Final

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.ir.operand_registers import FLAGS, split, split_pair
from gcnasm_wait.source.expressions import NotConstant, Relative, as_relative, compute, parse
from gcnasm_wait.source.symbols import SymbolValues


class Register:
    """`mask` is all that it may stand for, which under an unknown bank or index is more than it names."""

    def __init__(self, text: str, mask: int, half: str = "", is_modified: bool = False) -> None:
        self.text: Final = text
        self.mask: Final = mask
        #: `l` or `h` for one half of a VGPR, as in `v1.h`; else empty.
        self.half: Final = half
        #: Whether it is negated, made absolute or sign-extended as it is read.
        self.is_modified: Final = is_modified


class Constant:
    """An integer, as a signed 64-bit number."""

    def __init__(self, text: str, value: int) -> None:
        self.text: Final = text
        self.value: Final = value


class Reference:
    """`plus - minus + offset`, where the first two are labels as written (`f@rel32@lo`, `1b`), or empty."""

    def __init__(self, text: str, plus: str, minus: str, offset: int) -> None:
        self.text: Final = text
        self.plus: Final = plus
        self.minus: Final = minus
        self.offset: Final = offset


class Keyword:
    """Anything else: `off`, `null`, `src_shared_base`, `sendmsg(...)`, or a real number such as `1.0`."""

    def __init__(self, text: str) -> None:
        self.text: Final = text


Operand = Register | Constant | Reference | Keyword
#: A bare `glc` is 1, `op_sel:[0,1]` is a tuple, and what is no number, as in `th:TH_LOAD_NT`, stays text.
Modifier = int | tuple[int, ...] | str


class Operands:
    def __init__(self, positional: tuple[Operand, ...], modifiers: Mapping[str, Modifier]) -> None:
        self.positional: Final = positional
        self.modifiers: Final = modifiers
        #: Of a `v_dual_` pair: the second half's mnemonic and operands.
        self.second: tuple[str, Operands] | None = None

    def number(self, name: str) -> int | None:
        """A modifier that is one number: 0 if it is absent, and None if it is anything else."""
        value = self.modifiers.get(name, 0)
        return value if isinstance(value, int) else None


_NAMED_VALUE: Final = regex(r"\w+\s*:")
_HALF: Final = regex(r"\.([lh])\W*$")
_MODIFIED: Final = regex(r"(?:abs|neg|sext)\s*\(")
#: Nearly every constant is written so, and needs no parser.
_INTEGER: Final = regex(r"-?(?:0|[1-9][0-9]{0,17}|0x[0-9a-f]{1,15})")
_FORCED_LITERAL: Final = regex(r"lit(?:64)?(?=\s*\()")
_KEYWORD: Final = regex(r"off|null|(?:src_)?(?:(?:shared|private)_(?:base|limit)|lds_direct)|src_\w+")
_REAL: Final = regex(r"(?<![\w.$@])(?:\d+\.|\.\d|\d+[eE][-+]?\d+$)")


@lru_cache(4096)
def read(mnemonic: str, text: str, masks: tuple[int, ...], values: SymbolValues) -> Operands:
    """The operands of an instruction, given `operand_registers` and the values of its symbols."""
    if not mnemonic.startswith("v_dual_"):
        return _read(mnemonic, split(text), masks, values)
    first, name, second = split_pair(text)
    tokens = split(first)
    end = 1 + sum(not _is_modifier(mnemonic, token) for token in tokens)
    x = _read(mnemonic, tokens, masks[:1] + masks[2:end], values)
    x.second = name.lower(), _read(name, split(second), masks[1:2] + masks[end:], values)
    return x


def _is_modifier(mnemonic: str, token: str) -> bool:
    if token == "a16":  # Anywhere else this is the AGPR.
        return mnemonic.startswith("image_")
    return (token in FLAGS and token != "scope") or (":" in token and bool(_NAMED_VALUE.match(token)))


def _read(mnemonic: str, tokens: list[str], masks: tuple[int, ...], values: SymbolValues) -> Operands:
    positional: list[Operand] = []
    modifiers: dict[str, Modifier] = {}
    for token in tokens:
        if _is_modifier(mnemonic, token):
            name, colon, text = token.partition(":")
            modifiers[name.strip()] = _modifier(text.strip(), values) if colon else 1
        elif len(positional) < len(masks) and (mask := masks[len(positional)]):
            positional.append(_register(token, mask))
        else:
            positional.append(_value(token, values))
    return Operands(tuple(positional), modifiers)


def _register(text: str, mask: int) -> Register:
    half = _HALF.search(text) if "." in text else None
    is_modified = text.startswith(("-", "|")) or ("(" in text and bool(_MODIFIED.match(text)))
    return Register(text, mask, half.group(1) if half else "", is_modified)


def _value(text: str, values: SymbolValues) -> Constant | Reference | Keyword:
    return Constant(text, int(text, 0)) if _INTEGER.fullmatch(text) else _parsed(text, values)


@lru_cache(4096)
def _parsed(text: str, values: SymbolValues) -> Constant | Reference | Keyword:
    if _KEYWORD.fullmatch(text) or _REAL.search(text):
        return Keyword(text)
    try:
        plus, minus, offset = _evaluate(_FORCED_LITERAL.sub("", text, 1), dict(values))
    except ValueError:
        return Keyword(text)
    return Reference(text, plus, minus, offset) if plus or minus else Constant(text, offset)


def _evaluate(text: str, values: dict[str, int | Relative | None]) -> Relative:
    expression = parse(text)
    atoms: list[int | Relative] = []
    for atom in expression.atoms:
        value = atom if isinstance(atom, int) else values.get(atom, Relative(atom, "", 0))
        if value is None:
            raise NotConstant(atom)
        atoms.append(value)
    return as_relative(compute(expression.code, atoms))


def _modifier(text: str, values: SymbolValues) -> Modifier:
    is_list = text.startswith("[")
    parts = [_value(part.strip(), values) for part in (text[1:-1].split(",") if is_list else [text])]
    numbers = tuple([part.value for part in parts if isinstance(part, Constant)])
    return text if len(numbers) < len(parts) else numbers if is_list else numbers[0]
