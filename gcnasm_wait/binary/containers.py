"""The code objects inside host files, offload bundles, static archives and kpacks.

Source: the layouts in Clang's ClangOffloadBundler document and in LLVM's OffloadBinary.h.
"""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, Final, NamedTuple

from gcnasm_wait.binary import archives, kpack
from gcnasm_wait.binary.compression import unpack
from gcnasm_wait.binary.elf import Elf, Header, headers_of, part
from gcnasm_wait.binary.recognise import (
    ARCHIVE_MAGICS,
    BUNDLE_MAGIC,
    COMPRESSED_MAGIC,
    ELF_MAGIC,
    KPACK_MAGIC,
    PACKAGE_MAGIC,
    is_binary,
)
from gcnasm_wait.binary.sections import PADDING, Unreadable, read_beside
from gcnasm_wait.source import limits

_UNCOMPILED_MAGICS: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\x03\x02\x23\x07")  # bitcode, SPIR-V
_BUNDLE_SECTIONS: Final = (".hip_fatbin", ".llvm.offloading", kpack.REFERENCE_SECTION)
#: A host object or bitcode that has none of these names anywhere has no GPU code.
_SIGNS_OF_GPU_CODE: Final = (b"hip_fatbin", b"llvm.offloading", b"llvm.embedded.object", b"rocm_kpack_ref")
_PACKAGE_ENTRY_BYTES: Final = 40
_OBJECT_IMAGE: Final = 1
_LARGEST_EMPTY_BUNDLE: Final = 1 << 20
_NOT_PADDING: Final = re.compile(rb"[^\0]")
# By version: after the magic number, version and method come [the whole size,] the unpacked size, a hash.
_COMPRESSED_HEADERS: Final = {1: "<8xI8x", 2: "<8xII8x", 3: "<8xQQ8x"}


class Member(NamedTuple):
    """`target` is as its bundle names it, and empty if none does. `data` is None for bitcode or a problem."""

    target: str
    data: bytes | None
    #: The member of an archive that holds it, or the library from which a kpack took it.
    origin: str = ""
    #: Why this member of an archive cannot be read. The others may still be.
    problem: str = ""


def is_code_object(data: bytes) -> bool:
    return data.startswith(ELF_MAGIC) and data[18:20] == b"\xe0\0"


def lacks_gpu_code(path: str) -> bool:
    """Whether it is plainly a file for the host alone. Reads little of one with much GPU code, or none."""
    with suppress(Unreadable, OSError), open(path, "rb") as file:
        head = file.read(20)
        if head.startswith(ELF_MAGIC) and not is_code_object(head):
            sections = _bundle_sections(file)
            if not sections or sum(each.size for each in sections) > _LARGEST_EMPTY_BUNDLE:
                return not sections
            if any(each.name == kpack.REFERENCE_SECTION for each in sections):
                return False
        elif not head.startswith(ARCHIVE_MAGICS):
            return not is_binary(head)
        file.seek(0)
        return all(each.data is not None and is_empty(each.data) for each in members(file.read(), path))
    return False  # What is wrong with it is reported when its turn comes.


def lies_in(path: str, packs: set[str]) -> bool:
    """Whether all of a library's GPU code is in some kpacks, which are given by their real paths."""
    with suppress(Unreadable, OSError), open(path, "rb") as file:
        sections = _bundle_sections(file)
        if [each.name for each in sections] == [kpack.REFERENCE_SECTION]:
            file.seek(sections[0].offset)
            reference = kpack.reference_in(file.read(min(sections[0].size, _LARGEST_EMPTY_BUNDLE)), path)
            next(_referred(reference, path))
            folder = os.path.dirname(os.path.realpath(path))
            return all(os.path.realpath(os.path.join(folder, pack)) in packs for pack in reference.packs)
    return False


def is_empty(code_object: bytes) -> bool:
    """Whether its code is only padding, as in what HIP bundles into a file with no kernels."""
    elf = Elf(code_object)
    code = b"".join(elf.contents(number) for number, header in enumerate(elf.headers) if header.is_code)
    return len(code) % 4 == 0 and all(word in PADDING for (word,) in struct.iter_unpack("<I", code))


def members(data: bytes, path: str = "") -> Iterator[Member]:
    """Everything in a file that is meant for an AMD GPU. The files that it refers to count from `path`."""
    if is_code_object(data):
        yield Member("", data)
    elif data.startswith(ARCHIVE_MAGICS):
        for name, stored in archives.files_in(data):
            contents = None
            try:
                contents = read_beside(path, name) if stored is None else stored
                yield from (each._replace(origin=name) for each in _archived(contents, path))
            except Unreadable as error:
                yield Member("", None, name, str(error) if contents is None else f"{name}: {error}")
    elif data.startswith(KPACK_MAGIC):
        yield from _packed(data, None)
    elif not data.startswith(ELF_MAGIC):
        yield from _bundles(data, False)
    else:
        for header in _bundle_sections(io.BytesIO(data)):
            name, contents = header.name, part(data, header.offset, header.size, header.name)
            if name == kpack.REFERENCE_SECTION:
                yield from _referred(kpack.reference_in(contents, path), path)
            elif name in _BUNDLE_SECTIONS:
                yield from _bundles(contents, False)
            else:
                yield from _entry(name[len(BUNDLE_MAGIC) :], contents)


def _archived(data: bytes, path: str) -> Iterator[Member]:
    """Most members are for the host alone, and a search for names is much faster than reading sections."""
    has_signs = BUNDLE_MAGIC in data or any(sign in data for sign in _SIGNS_OF_GPU_CODE)
    if data.startswith(ARCHIVE_MAGICS):
        raise Unreadable("this is an archive inside an archive: extract it, and check that")
    if data.startswith(_UNCOMPILED_MAGICS):
        if has_signs or b"-amd-amd" in data:
            yield Member("", None)
    elif is_binary(data):
        if has_signs or is_code_object(data) or not data.startswith(ELF_MAGIC):
            yield from members(data, path)
    elif has_signs and 0 in data:
        raise Unreadable("this seems to hold GPU code, but is not an ELF file")


def _packed(data: bytes, library: str | None) -> Iterator[Member]:
    for owner, target, code in kpack.code_in(data, library):
        if not is_code_object(code) and not code.startswith(_UNCOMPILED_MAGICS):
            raise Unreadable("this kpack is damaged: one of its entries is not a code object")
        yield Member(target, code if is_code_object(code) else None, owner)


def _referred(reference: kpack.Reference, path: str) -> Iterator[Member]:
    found = False
    for pack in reference.packs:
        data = read_beside(path, pack)
        try:
            for member in _packed(data, reference.library):
                found = True
                yield member._replace(origin=pack)
        except Unreadable as error:
            raise Unreadable(f"{pack}: {error}") from None
    if not found:
        packs = ", ".join(reference.packs)
        raise Unreadable(f"this file's GPU code is in a kpack, but {packs} has none for {reference.library}")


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
        elif data.startswith(PACKAGE_MAGIC, start):
            version, size = _numbers("<4xIQ", data, start)
            if version not in (1, 2):
                raise Unreadable(f"this offload binary has an unknown version ({version})")
            yield from _images(part(data, start, size, "an offload binary"), version)
            position = start + size
        else:
            raise Unreadable("this file is damaged: it has stray bytes where an offload bundle should begin")


def _images(package: bytes, version: int) -> Iterator[Member]:
    """Where version 1 has the size of its only entry, version 2 has the number of entries."""
    first, count = _numbers("<16xQQ", package, 0)
    for number in range(1 if version == 1 else count):
        kind, offset, size = _numbers("<H22xQQ", package, first + number * _PACKAGE_ENTRY_BYTES)
        image = part(package, offset, size, "an offload image")
        if is_code_object(image) or image.startswith(_UNCOMPILED_MAGICS):
            yield Member("", image if is_code_object(image) else None)
        elif image.startswith((BUNDLE_MAGIC, COMPRESSED_MAGIC)):
            raise Unreadable("this offload binary has a bundle for an image: extract it, and check that")
        elif image and kind == _OBJECT_IMAGE and not image.startswith(ELF_MAGIC):
            raise Unreadable("this offload binary is damaged: one of its images is not an object file")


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
    bundle, spare = unpack(stream, bool(method), size, "this compressed bundle")
    if bundle is None or len(bundle) != size:
        raise Unreadable("this compressed bundle is damaged: it does not unpack to its stated size")
    return bundle, start + total - spare
