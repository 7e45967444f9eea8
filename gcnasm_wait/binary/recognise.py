"""Compiled code as input: code objects, the containers that hold them, and llvm-objdump listings.

This module only recognises them, and is quick to import. `load.read_code` turns their bytes into programs.
"""

import re
from typing import Final

ELF_MAGIC: Final = b"\x7fELF"
BUNDLE_MAGIC: Final = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC: Final = b"CCOB"
PACKAGE_MAGIC: Final = b"\x10\xff\x10\xad"
KPACK_MAGIC: Final = b"KPAK"
THIN_ARCHIVE_MAGIC: Final = b"!<thin>\n"
ARCHIVE_MAGICS: Final = (b"!<arch>\n", THIN_ARCHIVE_MAGIC)

# None of these lines is assembly, so source that was made from a listing is not mistaken for one.
_LISTING: Final = (
    rb"(?m)^(?:(?![\s;#]|/[/*]).+:\s+file format \S+|Disassembly of section \S+:|[0-9a-f]{16} <.+>:)\r?$"
)
_HEAD: Final = 2048


def is_binary(data: bytes) -> bool:
    # Four letters could also begin a label, but no version number follows that.
    return data.startswith((ELF_MAGIC, BUNDLE_MAGIC, PACKAGE_MAGIC, *ARCHIVE_MAGICS)) or (
        data.startswith((COMPRESSED_MAGIC, KPACK_MAGIC)) and 0 in data[:8]
    )


def is_compiled(data: bytes) -> bool:
    """Whether the bytes are for `load.read_code`, and not assembly source."""
    head = data[:_HEAD]
    hinted = b"file format " in head or b"Disassembly of" in head or b">:" in head
    return is_binary(data) or (hinted and re.search(_LISTING, head) is not None)
