"""Words to instruction text, by llvm-objdump.

Other assemblers leave some unused fields at zero. LLVM fills such a field with a constant, and its
disassembler knows the instruction only in that form. So where a word does not decode and has one of those
opcodes, the fields are filled in a copy and LLVM is asked again. Each round fills at least one word or gives
one up for good, so the rounds end.
"""

import re
import struct
import tempfile
from pathlib import Path
from typing import Final, NamedTuple

from gcnasm_wait.binary import image_addresses, tools
from gcnasm_wait.binary.sections import Decoded
from gcnasm_wait.binary.tools import ToolError
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.options import Options

# s_nop, as often as the longest instruction has words. After a run it brings the disassembler back into
# step, and it keeps LLVM 22 from crashing on a literal that the end of the section cuts off.
_GAP = struct.pack("<I", 0xBF800000) * 5
_LINE = re.compile(r"^\t(.*)// ([0-9A-F]{12}):((?: [0-9A-F]{8})+)", re.MULTILINE)
_BANK_COMMENT = re.compile(r" ?/\*v[\d\[:\].lh]+\*/")


class _Filling(NamedTuple):
    """A word with `word & mask == opcode` and its successor get `bits`, and must then lie in a `mnemonic`."""

    mask: int
    opcode: int
    bits: tuple[int, int]
    mnemonic: str


# Source: the encodings of llvm-mc 22, against those in AMD's hand-written gfx1250 kernels.
_FILLINGS: Final = (
    # The dim and dmask of an image instruction, and its fifth address.
    _Filling(0xFF3F8000, 0xD0310000, (0x00400001, 0x7C000000), "tensor_"),
    # The third source of the two words that carry the scales.
    _Filling(0xFFFF0000, 0xCC350000, (0, 0x04000000), "v_wmma_scale_"),
    _Filling(0xFFFF0000, 0xCC3A0000, (0, 0x04000000), "v_wmma_scale16_"),
    # The third op_sel_hi bit of v_wmma_f32_32x16x128_f4, with or without scales ahead of it.
    _Filling(0xFFFF0000, 0xCC880000, (0x4000, 0), "v_wmma_"),
)


def disassemble(runs: list[bytes], target: Target, wave64: bool, options: Options) -> list[Decoded]:
    """Decode each run of whole words from its start. Raises ToolError."""
    if not runs or not target.has(Feature.DISASSEMBLER):
        return [{} for _ in runs]
    decoded = _objdump(runs, target, wave64, options)
    filled: list[dict[int, _Filling]] = [{} for _ in runs]
    tried: list[set[int]] = [set() for _ in runs]
    changed = list(range(len(runs))) if target.has(Feature.UNUSED_BITS) else []
    while changed := [n for n in changed if _revise(runs[n], decoded[n], filled[n], tried[n])]:
        again = _objdump([_fill(runs[n], filled[n]) for n in changed], target, wave64, options)
        for number, instructions in zip(changed, again, strict=True):
            decoded[number] = instructions
    return decoded


def _revise(run: bytes, decoded: Decoded, filled: dict[int, _Filling], tried: set[int]) -> bool:
    """Bring `filled` up to date with the latest decoding. Returns whether it changed."""
    before = len(filled)
    done = 0
    for start, (_, size) in (*decoded.items(), (len(run), ("", 0))):
        for offset in range(done, min(start, len(run) - 4), 4):
            (word,) = struct.unpack_from("<I", run, offset)
            row = next((row for row in _FILLINGS if word & row.mask == row.opcode), None)
            if row is not None and offset not in tried:
                tried.add(offset)
                filled[offset] = row
        done = start + size
    if len(filled) > before:
        return True
    # A disassembler that is out of step may have offered the middle of another instruction.
    for offset, row in list(filled.items()):
        code, size = decoded.get(offset) or decoded.get(offset - 8) or ("", 0)
        if not code.startswith(row.mnemonic) or (offset not in decoded and size < 16):
            del filled[offset]
    return len(filled) < before


def _fill(run: bytes, filled: dict[int, _Filling]) -> bytes:
    words = bytearray(run)
    for offset, row in filled.items():
        first, second = struct.unpack_from("<II", words, offset)
        struct.pack_into("<II", words, offset, first | row.bits[0], second | row.bits[1])
    return bytes(words)


def instruction_text(printed: str) -> str:
    """What the disassembler printed ahead of its address comment. Empty if it is no valid instruction."""
    if "/*" in printed:
        printed = _BANK_COMMENT.sub("", printed)
    if printed.startswith("image_") and image_addresses.is_cut_short(printed):
        return ""
    # Any other comment inside the text is the printer's way to say that an operand is invalid.
    return printed.partition(";")[0].rstrip() if printed[:1].isalpha() and "/*" not in printed else ""


def _objdump(runs: list[bytes], target: Target, wave64: bool, options: Options) -> list[Decoded]:
    flags = tools.mode_flags(target, wave64, True)
    with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as folder:
        words, wrapped = Path(folder, "words.bin"), Path(folder, "words.o")
        words.write_bytes(b"".join([run + _GAP for run in runs]))
        # With no symbols in the object, branch operands stay numbers.
        assembled = tools.assemble(f'.incbin "{words.as_posix()}"\n', target, options, flags)
        if isinstance(assembled, list):
            raise ToolError(f"llvm-mc failed: {assembled[0].message}")
        wrapped.write_bytes(assembled)
        command = [tools.find("llvm-objdump", options), "-d", "-z", f"--mcpu={target.llvm_name}", *flags]
        result = tools.run([*command, str(wrapped)])
    if errors := tools.complaints(result):
        raise ToolError(f"llvm-objdump failed: {errors[0].message}")

    decoded: list[Decoded] = [{} for _ in runs]
    number = start = 0
    for printed, address, encoding in _LINE.findall(result.stdout):
        offset, size = int(address, 16) - start, 4 * encoding.count(" ")
        while offset >= len(runs[number]) + len(_GAP):
            offset -= len(runs[number]) + len(_GAP)
            start += len(runs[number]) + len(_GAP)
            number += 1
        if offset + size <= len(runs[number]) and (code := instruction_text(printed)):
            decoded[number][offset] = code, size
    return decoded
