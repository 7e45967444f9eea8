"""What the runtime is told of a kernel: its workgroup and its arguments.

Text holds this as YAML, and a code object as MessagePack (v2: as YAML, under other keys). No analysis
needs it to be there, so whatever is missing or cannot be read is unknown.
"""

import re
from functools import cached_property
from typing import Any, Final, NamedTuple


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


# The list of kernels in block style: the indentation of its items, and all of them.
_KERNELS: Final = re.compile(r"(?m)^[ \t]*amdhsa\.kernels:[ \t]*\n(?=( *)- )((?:\1[- ].*\n|[ \t]*\n)+)")
_NAME: Final = re.compile(r"""\.(?:name|symbol): *["']?([^\s,"'}]+)""")


class Document:
    """The metadata of all kernels in a file. Only the part of a kernel that is asked for is parsed."""

    def __init__(self, data: str | bytes) -> None:
        """Bytes are MessagePack."""
        self._data = data

    def of(self, name: str) -> Metadata | None:
        entries = [entry for text in self._parts.get(name, ()) for entry in _items(_yaml(text))]
        entry = _by_name(entries).get(name) or self._entries.get(name)
        return None if entry is None else _metadata(entry)

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        """The items of the list of kernels, under each name that they mention."""
        parts: dict[str, list[str]] = {}
        if isinstance(self._data, str) and (listed := _KERNELS.search(self._data)):
            for text in re.split(rf"(?m)^(?={listed.group(1)}- )", listed.group(2)):
                for name in {name.removesuffix(".kd") for name in _NAME.findall(text)}:
                    parts.setdefault(name, []).append(text)
        return parts

    @cached_property
    def _entries(self) -> dict[str, Any]:
        whole = _yaml(self._data) if isinstance(self._data, str) else _unpack(self._data)
        return _by_name(_items(_get(whole, "amdhsa.kernels", "Kernels")))


def _yaml(text: str) -> Any:
    """With every scalar as text, so that a kernel may be called `on` or `null`."""
    import yaml

    try:
        return yaml.load(text.expandtabs(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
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
