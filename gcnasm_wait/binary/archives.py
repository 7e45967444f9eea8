"""The members of a static archive, as GNU, BSD or LLVM's `ar` writes it.

Source: the manual page ar(5), and GNU ar's manual for thin archives.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import Final

from gcnasm_wait.binary.elf import part
from gcnasm_wait.binary.recognise import THIN_ARCHIVE_MAGIC
from gcnasm_wait.binary.sections import Unreadable

#: The name and the size. Between them lie the date, owner, group and mode.
_HEADER: Final = re.compile(rb"(?s)(.{16}).{32}(\d[\d ]{9})`\n")
_HEADER_BYTES: Final = 60
_LONG_NAMES: Final = b"//"
#: How each kind of symbol index writes a number.
_INDEXES: Final = {b"/": ">I", b"/SYM64/": ">Q"}


def files_in(data: bytes) -> Iterator[tuple[str, bytes | None]]:
    """Each member's name and contents. A thin archive has only names, which are paths from its folder."""
    is_thin, position, long_names = data.startswith(THIN_ARCHIVE_MAGIC), len(THIN_ARCHIVE_MAGIC), b""
    while position < len(data):
        header = _HEADER.fullmatch(part(data, position, _HEADER_BYTES, "a member's header"))
        if header is None or not header[2].rstrip().isdigit():
            raise Unreadable(f"this archive is damaged: there is no member's header at byte {position}")
        field = header[1].rstrip()
        size = 0 if is_thin and field != _LONG_NAMES and field not in _INDEXES else int(header[2])
        contents = part(data, position + _HEADER_BYTES, size, f"the member at byte {position}")
        position += _HEADER_BYTES + size + size % 2
        if field == _LONG_NAMES:
            long_names = contents
        elif field in _INDEXES:
            _check_index(contents, _INDEXES[field], len(data))
        else:
            name, contents = _named(field, contents, long_names)
            if not name.startswith("__.SYMDEF"):  # That is BSD's index.
                yield name, None if is_thin else contents


def _named(field: bytes, contents: bytes, long_names: bytes) -> tuple[str, bytes]:
    """GNU keeps a long name in a table, as in `/18`; BSD in front of the contents, as in `#1/20`."""
    if re.fullmatch(rb"#1/\d+", field):
        name = part(contents, 0, int(field[3:]), "a member's name")
        return os.fsdecode(name.rstrip(b"\0")), contents[len(name) :]
    if re.match(rb"/\d+:", field):
        raise Unreadable("this thin archive refers into another archive: check that one")
    if place := re.match(rb"/(\d+)", field):
        entry = re.compile(rb"[^\n\0]+").match(long_names, int(place[1]))
        if entry is None:
            raise Unreadable("this archive is damaged: a member's name is not in its table of names")
        field = entry[0]
    return os.fsdecode(field.removesuffix(b"/")), contents


def _check_index(index: bytes, number: str, archive_bytes: int) -> None:
    """Only the index shows that an archive was cut off between two members."""
    width = struct.calcsize(number)
    (count,) = struct.unpack(number, part(index, 0, width, "the index"))
    # The second index of a Windows library is little-endian, so its count makes no sense here.
    places = index[width : width + count * width] if (count + 1) * width <= len(index) else b""
    if any(place >= archive_bytes for (place,) in struct.iter_unpack(number, places)):
        raise Unreadable("this archive is damaged or truncated: its index names a member past the end")
