"""Runs the pseudo-code of AMD's ISA guides, which is read from an installed tinygrad.

It is translated to Python on unbounded integers; a type such as `.i32` cuts a value as it is read or written.
"""

import ast
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_TOKEN = re.compile(r"\d+'[BIU]\(|(?:\d+')?(?:0x[\da-f]+|\d+)U?L*|\.?\w+|[<>=!+]=|<<|>>|<>|&&|\|\||\S")
_LEVELS = ("||", "&&", "|", "^", "&", "== != <>", "< <= > >=", "<< >>", "+ -", "*")
_PYTHON = {"||": "or", "&&": "and", "<>": "!="}


def guide(name):
    """The pseudo-code of `cdna`, `rdna3` or `rdna4` by mnemonic, or None without tinygrad."""
    spec = find_spec("tinygrad")
    path = spec and Path(spec.origin).parent / "runtime/autogen/amd" / name / "str_pcode.py"
    if not path or not path.exists():
        return None
    rows = re.findall(r"(?m)^\s*\w+Op\.(\w+?)(?:_E32|_E64)?: (.*),$", path.read_text())
    return {name.lower(): ast.literal_eval(text) for name, text in rows}


class Sized(int):
    """A number that remembers its width, for `{a, b}`."""


def cut(value, kind, bits):
    value &= (1 << bits) - 1
    sized = Sized(value - (1 << bits) if kind in "iI" and value >> bits - 1 else value)
    sized.bits = bits
    return sized


def part(value, high, low):
    order = range(high, low - 1, -1) if high >= low else range(high, low + 1)
    return cut(int("".join(str(value >> n & 1) for n in order), 2), "u", len(order))


def put(old, value, high, low):
    mask = (1 << high - low + 1) - 1 << low
    return old & ~mask | value << low & mask


def join(high, low):
    return cut(high << low.bits | cut(low, "u", low.bits), "u", high.bits + low.bits)


_FUNCTIONS = {
    "cut": cut,
    "part": part,
    "put": put,
    "join": join,
    "signext": lambda value: value,
    **{
        f"v_{f.__name__}{n}_{t}": f for f in (min, max) for n in ("", 3) for t in ("i16", "u16", "i32", "u32")
    },
    "signext_from_bit": lambda value, bits: cut(value, "i", bits) if bits else 0,
}


class _Expression:
    def __init__(self, text):
        self.tokens = _TOKEN.findall(text) + [""]

    def take(self, *expected):
        return self.tokens.pop(0) if not expected or self.tokens[0] in expected else None

    def until(self, *ends):
        value = self.binary(0)
        if self.take("?"):
            chosen = self.until(":")
            return f"({chosen} if {value} else {self.until(*ends)})"
        self.end = self.take(*ends)
        assert self.end is not None, self.tokens
        return value

    def binary(self, level):
        if level == len(_LEVELS):
            sign = self.take("~", "-")
            return f"({sign}{self.binary(level)})" if sign else self.suffixed(self.atom())
        value = self.binary(level + 1)
        while sign := self.take(*_LEVELS[level].split()):
            value = f"({value} {_PYTHON.get(sign, sign)} {self.binary(level + 1)})"
        return value

    def atom(self):
        token = self.take()
        if token == "(":
            return self.until(")")
        if token == "{":
            return f"join({self.until(',')}, {self.until('}')})"
        if cast := re.fullmatch(r"(\d+)'(.)\(", token):
            return f"cut({self.until(')')}, '{cast[2]}', {cast[1]})"
        if token[0].isdigit():
            bits, _, number = token.rstrip("UL").rpartition("'")
            return f"cut({number}, 'u', {bits})" if bits else number
        if self.take("("):
            values = [self.until(",", ")")]
            while self.end == ",":
                values.append(self.until(",", ")"))
            return f"{token}({', '.join(values)})"
        return token

    def suffixed(self, value):
        if self.tokens[0].startswith("."):
            kind = self.take()
            return self.suffixed(f"cut({value}, '{kind[1]}', {kind[2:]})")
        if self.take("["):
            high = self.until(":", "]")
            return self.suffixed(f"part({value}, {high}, {self.until(']') if self.end == ':' else high})")
        return value


def _python(text):
    return _Expression(text).until("")


def _assignment(text):
    text = re.sub(r"^(\w+) \+= (.*)", r"\1 = \1 + (\2)", text)
    *targets, value = text.split(" = ")
    lines = [f"new = {_python(value)}"]
    for target in targets:
        target = re.sub(r"^\{ D1\.\w+, (.*) \}", r"\1", target)
        name, bits, index = re.fullmatch(r"(\w+)(?:\.\w(\d+))?(?:\[(.*)\])?", target).groups()
        if index and index not in ("31 : 0", "63 : 0"):
            lines.append(f"{name} = put({name}, new, {_python(index)}, {_python(index)})")
        else:
            lines.append(f"{name} = cut(new, 'u', {bits})" if bits else f"{name} = new")
    return "; ".join(lines)


@cache
def _compiled(text):
    lines, depth = [], 0
    for line in filter(None, (line.strip(" ;") for line in re.sub(r"//.*", "", text).splitlines())):
        word = line.split()[0]
        depth -= word in ("endif", "endfor", "else", "elsif")
        if word in ("if", "elsif"):
            line = f"{word.replace('els', 'el')} {_python(line[len(word) : -4])}:"
        elif word == "for":
            line = re.sub(r"(\d+) : (\d+) do", r"range(\1, \2 + 1):", line)
        else:
            line = {"else": "else:", "break": "break", "endif": "", "endfor": ""}.get(word) or (
                "" if word.startswith("end") else _assignment(line)
            )
        lines.append(" " * depth + line)
        depth += line.endswith(":")
    return compile("\n".join(lines), "pseudo-code", "exec")


def run(text, **registers):
    exec(_compiled(text), dict(_FUNCTIONS), registers)
    return registers
