"""What the runtime is told of a kernel: its workgroup and its arguments.

Text holds this as YAML, and a code object as MessagePack (v2: as YAML, under other keys). No analysis
needs it to be there, so whatever is missing or cannot be read is unknown.
"""

import re
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from gcnasm_wait.encodings.regex import regex


class Argument(NamedTuple):
    offset: int
    size: int
    #: As code object v3 spells it: `by_value`, `global_buffer`, `hidden_group_size_x` and so on.
    kind: str
    #: Of a pointer: `global`, `constant`, `local`, `generic` and so on. Else empty.
    address_space: str = ""
    name: str = ""


class Metadata(NamedTuple):
    required_workgroup_size: tuple[int, ...] | None = None
    max_workgroup_size: int | None = None
    arguments: tuple[Argument, ...] = ()

    def argument_at(self, offset: int) -> Argument | None:
        """The argument that holds this byte."""
        return next((each for each in self.arguments if 0 <= offset - each.offset < each.size), None)


#: A line as LLVM writes it: a dash, a key and a word or quoted text, each of which may be absent.
_LINE: Final = regex(
    r"( {0,64})(- (?=\S))?(?:([\w.]+):(?: +|$))?"
    r"(?:([\w.](?:[\w.$+-]|[ :](?=\w))*+)|'([ -&(-~]*)'|(\[\]))?",
    re.ASCII,
)
#: What may follow that on a line that is plain: nothing, or a list of numbers.
_NUMBERS: Final = regex(r"(?:\[[\d, ]*\])?")
#: A column; a dash, a colon or nothing; and the key or the scalar.
_Token = tuple[int, str, Any]


class Document:
    """The metadata of all kernels in a file. It is parsed on first use."""

    def __init__(self, data: list[str] | str | bytes) -> None:
        """YAML, whole or as lines; or MessagePack."""
        self._data = data
        self._tree: Any = None
        self._entries: dict[str, Any] | None = None

    def of(self, name: str) -> Metadata | None:
        entry = self._parsed().get(name)
        return None if entry is None else _metadata(entry)

    def entry_points(self) -> Iterator[tuple[str, int | None]]:
        """The symbols that hardware launches, each with its wave size. PAL nests them more deeply."""
        self._parsed()
        nodes, seen = [self._tree], set[int]()
        while nodes:
            node = nodes.pop()
            if isinstance(node, (dict, list)) and id(node) not in seen:  # An alias may make a cycle.
                seen.add(id(node))
                nodes += node.values() if isinstance(node, dict) else node
                for key in ".symbol", ".entry_point", ".entry_point_symbol":
                    if isinstance(name := _get(node, key), str):
                        yield name.removesuffix(".kd"), _number(_get(node, ".wavefront_size"))

    def _parsed(self) -> dict[str, Any]:
        if self._entries is None:
            if isinstance(self._data, bytes):
                self._tree = _unpack(self._data)
            else:
                lines = _first_document(self._data.split("\n") if isinstance(self._data, str) else self._data)
                self._tree = (
                    as_llvm_writes(lines) or _yaml(lines) or _yaml([_plain_part(each) for each in lines])
                )
            self._entries = _by_name(_items(_get(self._tree, "amdhsa.kernels", "Kernels")))
        return self._entries


def _first_document(lines: list[str]) -> list[str]:
    """Its lines, without the markers around it. LLVM reads no further either."""
    kept: list[str] = []
    for line in lines:
        text = line.strip()
        if text[:4].rstrip() not in ("---", "..."):
            kept.append(line)
        elif any(each.strip()[:1] not in "#%" for each in kept):
            break
        else:
            kept = [text[3:]]
    return kept


def _plain_part(line: str) -> str:
    """A line without what PyYAML may refuse though LLVM does not, such as a repeated anchor or Latin-1."""
    line = line.expandtabs().partition(" #")[0].rstrip()
    match = _LINE.match(line)
    if match is None or _NUMBERS.fullmatch(line, match.end()):
        return line
    return match[1] + (match[2] or "") + (f"{match[3]}:" if match[3] else "")


def as_llvm_writes(lines: list[str]) -> Any:
    """What `_yaml` gives, if the text keeps to the block style that LLVM writes; else None.

    Importing PyYAML takes longer than checking a small kernel.
    """
    tokens: list[_Token] = []
    for line in lines:
        match = _LINE.fullmatch(line)
        if match is None or line.startswith("..."):
            return None
        indent, dash, key, word, quoted, empty = match.groups()
        column = len(indent) + (2 if dash else 0)
        if dash:
            tokens.append((len(indent), "-", ""))
        if key:
            tokens.append((column, ":", key))
        if word or empty or quoted is not None:
            tokens.append((column + (1 if key else 0), "", [] if empty else word or quoted))
    tokens.append((-1, "", None))
    tokens.reverse()
    tree = _node(tokens)
    return tree if len(tokens) == 1 else None


def _node(tokens: list[_Token]) -> Any:
    """Take one value from the end of the tokens. It stops short at anything that is not indented as usual."""
    column, kind, _ = tokens[-1]
    if not kind:
        return None if column < 0 else tokens.pop()[2]
    pairs: list[tuple[str, Any]] = []
    while tokens[-1][0] == column and tokens[-1][1] == kind and tokens[-2][0] > column:
        key = tokens.pop()[2]
        pairs.append((key, _node(tokens)))
    return dict(pairs) if kind == ":" else [value for _, value in pairs]


def _yaml(lines: list[str]) -> Any:
    """With every scalar as text, so that a kernel may be called `on` or `null`."""
    import yaml

    try:
        return yaml.load("\n".join(lines).expandtabs(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, ValueError, RecursionError):
        return None


def _unpack(data: bytes) -> Any:
    import msgpack  # type: ignore[import-untyped]

    try:
        return msgpack.unpackb(data, unicode_errors="surrogateescape")
    except (ValueError, TypeError, msgpack.UnpackException):
        return None


def _get(mapping: Any, key: str, old_key: str = "") -> Any:
    return mapping.get(key, mapping.get(old_key)) if isinstance(mapping, dict) else None


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(value: Any) -> int | None:
    try:
        return int(str(value), 0)
    except ValueError:
        return None


def _word(value: Any) -> str:
    """`GlobalBuffer` as `global_buffer`."""
    return re.sub(r"(?<=.)(?=[A-Z])", "_", value).lower() if isinstance(value, str) else ""


def _by_name(entries: list[Any]) -> dict[str, Any]:
    """The symbol ties an entry to its code; the name is the one in the source language."""
    return {
        str(_get(entry, ".symbol") or _get(entry, ".name", "Name")).removesuffix(".kd"): entry
        for entry in entries
    }


def _metadata(entry: Any) -> Metadata:
    required = _get(entry, ".reqd_workgroup_size") or _get(_get(entry, "Attrs"), "ReqdWorkGroupSize")
    sides = tuple(_number(side) or 0 for side in _items(required))
    most = _get(entry, ".max_flat_workgroup_size") or _get(_get(entry, "CodeProps"), "MaxFlatWorkGroupSize")
    arguments, end = [], 0
    for each in _items(_get(entry, ".args", "Args")):
        size, offset = _number(_get(each, ".size", "Size")), _number(_get(each, ".offset"))
        if offset is None and (alignment := _number(_get(each, "Align"))):
            offset = end + -end % alignment
        if size is None or offset is None:
            break
        kind, space = _get(each, ".value_kind", "ValueKind"), _get(each, ".address_space", "AddrSpaceQual")
        arguments.append(
            Argument(offset, size, _word(kind), _word(space), str(_get(each, ".name", "Name") or ""))
        )
        end = offset + size
    return Metadata(sides if len(sides) == 3 and min(sides) > 0 else None, _number(most), tuple(arguments))
