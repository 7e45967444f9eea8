"""Instructions that other assemblers encode with their unused fields left at zero.

LLVM fills such a field with a constant, and its disassembler knows the instruction only in that form. So
where a word does not decode and has one of these opcodes, the fields are filled in a copy and LLVM is
asked again. Each round fills at least one word or gives one up for good, so the rounds end.
"""

import struct
from collections.abc import Callable
from typing import Final, NamedTuple

from gcnasm_wait.binary.sections import Decoded
from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.targets import Target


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


def decode(
    runs: list[bytes], target: Target, disassembler: Callable[[list[bytes]], list[Decoded]]
) -> list[Decoded]:
    decoded = disassembler(runs)
    rows = _FILLINGS if target.has(Feature.UNUSED_BITS) else ()
    filled: list[dict[int, _Filling]] = [{} for _ in runs]
    tried: list[set[int]] = [set() for _ in runs]
    changed = list(range(len(runs))) if rows else []
    while changed := [n for n in changed if _revise(runs[n], decoded[n], rows, filled[n], tried[n])]:
        again = disassembler([_fill(runs[n], filled[n]) for n in changed])
        for number, instructions in zip(changed, again, strict=True):
            decoded[number] = instructions
    return decoded


def _revise(
    run: bytes, decoded: Decoded, rows: list[_Filling], filled: dict[int, _Filling], tried: set[int]
) -> bool:
    """Bring `filled` up to date with the latest decoding. Returns whether it changed."""
    before = len(filled)
    done = 0
    for start, (_, size) in (*decoded.items(), (len(run), ("", 0))):
        for offset in range(done, min(start, len(run) - 4), 4):
            (word,) = struct.unpack_from("<I", run, offset)
            row = next((row for row in rows if word & row.mask == row.opcode), None)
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
