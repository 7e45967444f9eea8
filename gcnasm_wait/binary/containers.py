"""The code objects inside host files and offload bundles.

Source: the layouts in Clang's ClangOffloadBundler document and in LLVM's OffloadBinary.h.
"""

import io
import re
import struct
import sys
import zlib
from collections.abc import Iterator
from typing import BinaryIO, Final, NamedTuple

from gcnasm_wait.binary.elf import Elf, Header, headers_of, part
from gcnasm_wait.binary.recognise import BUNDLE_MAGIC, COMPRESSED_MAGIC, ELF_MAGIC
from gcnasm_wait.binary.sections import PADDING, Unreadable
from gcnasm_wait.source import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PACKAGE_MAGIC: Final = b"\x10\xff\x10\xad"
_UNCOMPILED_MAGICS: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\x03\x02\x23\x07")  # bitcode, SPIR-V
_BUNDLE_SECTIONS: Final = (".hip_fatbin", ".llvm.offloading")
_LARGEST_EMPTY_BUNDLE: Final = 1 << 20
_NOT_PADDING: Final = re.compile(rb"[^\0]")
# By version: after the magic number, version and method come [the whole size,] the unpacked size, a hash.
_COMPRESSED_HEADERS: Final = {1: "<8xI8x", 2: "<8xII8x", 3: "<8xQQ8x"}


class Member(NamedTuple):
    """`target` is as its bundle names it, and empty if none does. `data` is None for bitcode."""

    target: str
    data: bytes | None


def is_code_object(data: bytes) -> bool:
    return data.startswith(ELF_MAGIC) and data[18:20] == b"\xe0\0"


def lacks_gpu_code(file: BinaryIO) -> bool:
    """Whether it is plainly a file for the host alone. Reads little of one with much GPU code, or none."""
    head = file.read(20)
    if not head.startswith(ELF_MAGIC) or is_code_object(head):
        return not head.startswith((ELF_MAGIC, BUNDLE_MAGIC, COMPRESSED_MAGIC))
    try:
        sections = _bundle_sections(file)
        if not sections or sum(each.size for each in sections) > _LARGEST_EMPTY_BUNDLE:
            return not sections
        file.seek(0)
        return all(member.data is not None and is_empty(member.data) for member in members(file.read()))
    except Unreadable:
        return False


def is_empty(code_object: bytes) -> bool:
    """Whether its code is only padding, as in what HIP bundles into a file with no kernels."""
    elf = Elf(code_object)
    code = b"".join(elf.contents(number) for number, header in enumerate(elf.headers) if header.is_code)
    return len(code) % 4 == 0 and all(word in PADDING for (word,) in struct.iter_unpack("<I", code))


def members(data: bytes) -> Iterator[Member]:
    """Everything in a file that is meant for an AMD GPU."""
    if is_code_object(data):
        yield Member("", data)
    elif not data.startswith(ELF_MAGIC):
        yield from _bundles(data, False)
    else:
        for header in _bundle_sections(io.BytesIO(data)):
            name, contents = header.name, part(data, header.offset, header.size, header.name)
            if name in _BUNDLE_SECTIONS:
                yield from _bundles(contents, False)
            else:
                yield from _entry(name[len(BUNDLE_MAGIC) :], contents)


def _bundle_sections(file: BinaryIO) -> list[Header]:
    return [
        header
        for header in headers_of(file)
        if header.name in _BUNDLE_SECTIONS or header.name.startswith(BUNDLE_MAGIC.decode())
        if header.type != "SHT_NOBITS"  # A file of debug information has these.
    ]


def _bundles(data: bytes, unpacked: bool) -> Iterator[Member]:
    """A linker puts the bundles of all its inputs end to end, with zeros between them."""
    position = 0
    while found := _NOT_PADDING.search(data, position):
        start = found.start()
        if data.startswith(BUNDLE_MAGIC, start):
            entries, position = _directory(data, start)
            for name, offset, size in entries:
                yield from _entry(name, part(data, offset, size, f"the code for {name}"))
        elif data.startswith(COMPRESSED_MAGIC, start) and not unpacked:
            bundle, position = _decompress(data, start)
            yield from _bundles(bundle, True)
        elif data.startswith(_PACKAGE_MAGIC, start):
            size, entry = _numbers("<8xQQ", data, start)
            offset, length = _numbers("<24xQQ", data, start + entry)
            image = part(data, start + offset, length, "an offload image")
            if is_code_object(image) or image.startswith(_UNCOMPILED_MAGICS):
                yield Member("", image if is_code_object(image) else None)
            position = start + max(size, 1)
        else:
            raise Unreadable("this file is damaged: it has stray bytes where an offload bundle should begin")


def _numbers(layout: str, data: bytes, start: int) -> tuple[int, ...]:
    return struct.unpack(layout, part(data, start, struct.calcsize(layout), "an offload bundle's header"))


def _directory(data: bytes, start: int) -> tuple[list[tuple[str, int, int]], int]:
    """The name, place and size of each entry of a bundle, and where the bundle ends."""
    position = start + len(BUNDLE_MAGIC) + 8
    entries = []
    for _ in range(_numbers("<Q", data, position - 8)[0]):
        offset, size, length = _numbers("<QQQ", data, position)
        name = part(data, position + 24, length, "an offload bundle's header").decode(errors="replace")
        entries.append((name[:100], start + offset, size))
        position += 24 + length
    return entries, max([position, *(offset + size for _, offset, size in entries)])


def _entry(name: str, data: bytes) -> Iterator[Member]:
    triple = name.partition("-")[2]
    if is_code_object(data):
        yield Member(triple, data)
    elif data.startswith(_UNCOMPILED_MAGICS) and "amd" in triple:
        yield Member(triple, None)
    elif data and triple.startswith(("amdgcn", "amdgpu")):
        raise Unreadable(f"this file is damaged: its code for {triple} is not a code object")


def _decompress(data: bytes, start: int) -> tuple[bytes, int]:
    """The plain bundle, and where the compressed one ends."""
    version, method = _numbers("<4xHH", data, start)
    header = _COMPRESSED_HEADERS.get(version)
    if header is None or method > 1:
        raise Unreadable(f"this compressed bundle has an unknown version ({version}) or method ({method})")
    *whole, size = _numbers(header, data, start)
    if size > limits.BUNDLE_BYTES:
        raise Unreadable(limits.exceeded("bytes in an unpacked bundle", limits.BUNDLE_BYTES))
    total = whole[0] if whole else len(data) - start
    stream = part(data, start, total, "a compressed bundle")[struct.calcsize(header) :]
    decompressor = zstd.ZstdDecompressor() if method else zlib.decompressobj()
    try:
        bundle = decompressor.decompress(stream, size + 1)
    except (zlib.error, zstd.ZstdError) as error:
        raise Unreadable(f"this compressed bundle is damaged ({error})") from None
    if len(bundle) != size or not decompressor.eof:
        raise Unreadable("this compressed bundle is damaged: it does not unpack to its stated size")
    return bundle, start + total - len(decompressor.unused_data)
