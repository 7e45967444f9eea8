"""An AMDGPU ELF file's target, code, symbols, kernel descriptors and metadata.

Source: the chapter on ELF code objects in LLVM's AMDGPUUsage, and the output of llvm-mc 22.
"""

import struct
from typing import Final

from gcnasm_wait.binary.elf import Elf, ElfSymbol, damaged, part
from gcnasm_wait.binary.sections import Kind, Relocation, Section, Symbol, Unreadable
from gcnasm_wait.encodings.targets import ELF_MACHINES, Target, parse_target
from gcnasm_wait.ir.descriptors import settings_from_bytes

_HSA: Final = 64
#: By STT_ number.
_KINDS: Final = {0: Kind.LABEL, 1: Kind.DATA, 2: Kind.FUNCTION}
#: Code object v2 marks its kernels with the first symbol type that is left to the operating system.
_OLD_KERNEL: Final = 10
_DESCRIPTOR_BYTES: Final = 64
_OLD_DESCRIPTOR_BYTES: Final = 256
#: Where either kind of descriptor holds the distance from itself to the code.
_ENTRY_OFFSET: Final = 16
#: The notes NT_AMD_HSA_METADATA, which is YAML, and NT_AMDGPU_METADATA, which is MessagePack.
_OLD_METADATA: Final = 10
_METADATA: Final = 32


def target_of(data: bytes, wanted: Target | None) -> Target:
    """The target in the header. `wanted` stands in only where the header has none that is known."""
    system, version, flags = struct.unpack("<7xBB39xI", part(data, 0, 52, "the ELF header"))
    name = ELF_MACHINES.get(flags & 0xFF)
    if name is None:
        if wanted is None or flags & 0xFF:
            raise Unreadable(
                f"this code object is for an unknown processor (number {flags & 0xFF:#x})"
                if flags & 0xFF
                else "this code object does not say which processor it is for: pass --mcpu"
            )
        return wanted
    # Before code object v4 one bit stood for both "on" and "either".
    settings = (None, None, False, True) if system == _HSA and version >= 2 else (False, None, False, None)
    target = parse_target(name)
    return Target(target.processor, settings[flags >> 8 & 3] if target.replays else None)


def metadata_of(elf: Elf) -> list[str | bytes]:
    return [
        data if kind == _METADATA else data.rstrip(b"\0").decode(errors="replace")
        for kind, data in elf.notes()
        if kind in (_METADATA, _OLD_METADATA)
    ]


def sections_of(elf: Elf, target: Target) -> dict[int, Section]:
    """The sections that hold code, by their numbers and not yet decoded."""
    if not elf.headers:
        raise Unreadable("this code object has no section headers, so its code cannot be found")
    if sum(each.size for each in elf.headers if each.is_code) > len(elf.data):
        raise Unreadable("this ELF file is damaged: its sections overlap")
    code = {n: Section(each.name, elf.contents(n)) for n, each in enumerate(elf.headers) if each.is_code}
    try:
        _add_symbols(elf, code, target)
        if not elf.is_linked:
            _add_relocations(elf, code)
    except (IndexError, OverflowError, struct.error) as error:
        raise damaged(error) from None
    return code


def _offset(elf: Elf, symbol: ElfSymbol) -> int:
    return symbol.value - (elf.headers[symbol.section].address if elf.is_linked else 0)


def _kernel(elf: Elf, name: str, descriptor: ElfSymbol, size: int, target: Target) -> Symbol:
    """The kernel that a descriptor describes, at the descriptor's distance from it."""
    data = part(elf.data, elf.headers[descriptor.section].offset + _offset(elf, descriptor), size, name)
    (distance,) = struct.unpack_from("<q", data, _ENTRY_OFFSET)
    return Symbol(distance, Kind.KERNEL, name, 0, settings_from_bytes(data, target))


def _add_symbols(elf: Elf, code: dict[int, Section], target: Target) -> None:
    symbols = {(each.name, each.section, each.value): each for each in elf.symbols()}.values()
    descriptors = {each.name.removesuffix(".kd"): each for each in symbols if each.name.endswith(".kd")}
    for symbol in symbols:
        if symbol.section not in code:
            continue
        name, offset, found = symbol.name, _offset(elf, symbol), code[symbol.section].symbols
        if symbol.type == _OLD_KERNEL:
            kernel = _kernel(elf, name, symbol, _OLD_DESCRIPTOR_BYTES, target)
            found.append(Symbol(offset, Kind.DATA, f"{name}.kd", _OLD_DESCRIPTOR_BYTES))
            found.append(kernel._replace(offset=offset + kernel.offset))
        elif name in descriptors:
            kernel = _kernel(elf, name, descriptors.pop(name), _DESCRIPTOR_BYTES, target)
            found.append(kernel._replace(offset=offset, size=symbol.size))
        elif symbol.type in _KINDS:
            found.append(Symbol(offset, _KINDS[symbol.type], name, symbol.size, None, symbol.is_global))
    for number, section in code.items():
        if elf.is_linked:  # The runtime needs only the descriptor's symbol, since that points at the code.
            for name, symbol in descriptors.items():
                kernel = _kernel(elf, name, symbol, _DESCRIPTOR_BYTES, target)
                offset = symbol.value + kernel.offset - elf.headers[number].address
                section.symbols.append(kernel._replace(offset=offset))
        inside = [each for each in section.symbols if 0 <= each.offset < len(section.data)]
        section.symbols = sorted(inside, key=lambda each: each[:3])


def _add_relocations(elf: Elf, code: dict[int, Section]) -> None:
    for number, section in code.items():
        section.relocations = {}
        for offset, kind, symbol, addend in elf.relocations(number):
            target, label, is_here = symbol.value + addend, "", symbol.section == number
            if kind == "REL16" and symbol.section in code and not is_here:
                label = code[symbol.section].entered[target] = f".Lfar{symbol.section}_{target:x}"
            section.relocations[offset] = Relocation(kind, target if is_here else None, label)
