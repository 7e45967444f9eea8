"""Unpacking zlib and zstd streams, up to a limit."""

import sys
import zlib

from gcnasm_wait.binary.sections import Unreadable
from gcnasm_wait.source import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def unpack(stream: bytes, is_zstd: bool, most: int, what: str) -> tuple[bytes | None, int]:
    """The contents, or None if they do not end within `most` bytes; and how many bytes follow the stream."""
    decompressor = zstd.ZstdDecompressor() if is_zstd else zlib.decompressobj()
    try:
        contents = decompressor.decompress(stream, most + 1)
    except (zlib.error, zstd.ZstdError) as error:
        raise Unreadable(f"{what} is damaged ({error})") from None
    return contents if decompressor.eof else None, len(decompressor.unused_data)


def unpack_frame(frame: bytes, what: str) -> bytes:
    contents, spare = unpack(frame, True, limits.BUNDLE_BYTES, what)
    if contents is None or spare:
        raise Unreadable(f"{what} is damaged: a zstd frame does not end where it should, or exceeds 2 GiB")
    return contents
