"""Words to instruction text, by llvm-objdump."""

import re
import struct

from gcnasm_wait.binary import image_addresses, tools, unused_bits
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


def disassemble(runs: list[bytes], target: Target, wave64: bool, options: Options) -> list[Decoded]:
    """Decode each run of whole words from its start. Raises ToolError."""
    if not runs or not target.has(Feature.DISASSEMBLER):
        return [{} for _ in runs]
    return unused_bits.decode(runs, target, lambda words: _objdump(words, target, wave64, options))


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
    with tools.scratch() as folder:
        words, wrapped = folder / "words.bin", folder / "words.o"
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
