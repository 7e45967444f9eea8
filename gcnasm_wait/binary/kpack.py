"""ROCm's kpack: a file of code objects that were taken out of libraries, which then only refer to it.

Source: the layouts in shared/kpack of ROCm/rocm-systems.
"""

import glob
import os
import struct
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import msgpack  # type: ignore[import-untyped]

from gcnasm_wait.binary.compression import unpack_frame
from gcnasm_wait.binary.elf import part
from gcnasm_wait.binary.recognise import KPACK_MAGIC
from gcnasm_wait.binary.sections import Unreadable

REFERENCE_SECTION: Final = ".rocm_kpack_ref"
_HEADER: Final = struct.Struct("<4xIQ")
_ANY_PROCESSOR: Final = "@GFXARCH@"
#: What a table of the wrong shape raises when it is used.
_MISSHAPEN: Final = (msgpack.UnpackException, ValueError, TypeError, LookupError, AttributeError)


class Reference(NamedTuple):
    #: The library's name in a pack's table of contents.
    library: str
    #: The packs that are installed, from the library's folder.
    packs: list[str]


def reference_in(section: bytes, path: str) -> Reference:
    """Raises Unreadable unless some pack is there. Each GPU's pack is installed on its own."""
    try:
        unpacker = msgpack.Unpacker()
        unpacker.feed(section)
        table = unpacker.unpack()
        library, wanted = table["kernel_name"], table["kpack_search_paths"]
        patterns = [glob.escape(each).replace(_ANY_PROCESSOR, "*") for each in wanted]
        folder = os.path.dirname(os.path.realpath(path))
        packs = sorted({found for each in patterns for found in glob.glob(each, root_dir=folder)})
    except _MISSHAPEN:
        raise Unreadable(
            "this file's GPU code is in a kpack, and it does not say which: check the .kpack file"
        ) from None
    if not packs:
        raise Unreadable(f"this file's GPU code is in a kpack that was not found: {', '.join(wanted)}")
    return Reference(str(library), packs)


def code_in(data: bytes, library: str | None = None) -> Iterator[tuple[str, str, bytes]]:
    """The owner, target and contents of each code object, or of those of one library."""
    if not data.startswith(KPACK_MAGIC):
        raise Unreadable("this is not a kpack")
    version, start = _HEADER.unpack(part(data, 0, _HEADER.size, "the kpack's header"))
    if version != 1:
        raise Unreadable(f"this kpack has an unknown version ({version})")
    try:
        table = msgpack.unpackb(data[start:])
        scheme = table["compression_scheme"]
        if scheme == "none":
            places = [(int(blob["offset"]), int(blob["size"])) for blob in table["blobs"]]
        elif scheme == "zstd-per-kernel":
            places = _frames(data, table["zstd_offset"])
        else:
            raise Unreadable(f"this kpack has an unknown compression scheme ({scheme})")
        owners = _owners(table.get("toc", {}))
        if not owners.keys() <= set(range(len(places))) or any(min(place) < 0 for place in places):
            raise ValueError
    except (*_MISSHAPEN, OverflowError):
        raise Unreadable("this kpack is damaged or truncated: its table of contents cannot be read") from None
    for ordinal, (offset, size) in enumerate(places):
        # A library with several bundles has an entry for each, as in `lib/libk.so#2`.
        named = [each for each in owners.get(ordinal, [("", "")]) if library in (None, each[0].split("#")[0])]
        if named:
            stored = part(data, offset, size, "a code object")
            yield *named[0], stored if scheme == "none" else unpack_frame(stored, "this kpack")


def _frames(data: bytes, start: int) -> list[tuple[int, int]]:
    """A count, and then each frame behind its size."""

    def number_at(offset: int) -> int:
        return int.from_bytes(part(data, offset, 4, "the list of code objects"), "little")

    places, position = [], start + 4
    for _ in range(number_at(start)):
        places.append((position + 4, number_at(position)))
        position = sum(places[-1])
    return places


def _owners(contents: Any) -> dict[int, list[tuple[str, str]]]:
    """By its ordinal, the libraries that use a code object, and for which target."""
    owners: dict[int, list[tuple[str, str]]] = {}
    for library, targets in contents.items():
        for target, entry in targets.items():
            owners.setdefault(entry["ordinal"], []).append((str(library), str(target)))
    return owners
