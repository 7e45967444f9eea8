"""Words to instruction text, by llvm-objdump."""

import os
import re
import struct
import tempfile
from pathlib import Path

from gcnasm_wait.binary import image_addresses, tools, unused_bits
from gcnasm_wait.binary.assemble import assembler, features
from gcnasm_wait.binary.tools import ToolError
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.options import Options

#: The text and size of the instruction at each offset that starts one, in the order of the offsets.
Decoded = dict[int, tuple[str, int]]

#: LLVM has no disassembler for these.
UNDECODABLE = "gfx6-gfx7"

# s_nop, as often as the longest instruction has words. After a run it brings the disassembler back into
# step, and it keeps LLVM 22 from crashing on a literal that the end of the section cuts off.
_GAP = struct.pack("<I", 0xBF800000) * 5
_LINE = re.compile(r"^\t(.*)// ([0-9A-F]{12}):((?: [0-9A-F]{8})+)", re.MULTILINE)
_BANK_COMMENT = re.compile(r" ?/\*v[\d\[:\].lh]+\*/")


def disassemble(
    runs: list[bytes], target: Target, wave64: bool, options: Options, widen: bool = True
) -> list[Decoded]:
    """Decode each run of whole words from its start. Raises ToolError.

    With `widen`, an address whose length is not encoded is given all the registers that it may have.
    """
    if not runs or target.among(UNDECODABLE):
        return [{} for _ in runs]
    decoded = unused_bits.decode(runs, target, lambda words: _objdump(words, target, wave64, options))
    for instructions in decoded if widen and target.among(image_addresses.WITHOUT_DIM) else ():
        for offset, (code, size) in instructions.items():
            instructions[offset] = image_addresses.widened(code), size
    return decoded


def instruction_text(printed: str) -> str:
    """What the disassembler printed ahead of its address comment. Empty if it is no valid instruction."""
    if "/*" in printed:
        printed = _BANK_COMMENT.sub("", printed)
    if printed.startswith("image_") and image_addresses.is_cut_short(printed):
        return ""
    # Any other comment inside the text is the printer's way to say that an operand is invalid.
    return printed.partition(";")[0].rstrip() if printed[:1].isalpha() and "/*" not in printed else ""


def _objdump(runs: list[bytes], target: Target, wave64: bool, options: Options) -> list[Decoded]:
    with tempfile.TemporaryDirectory(prefix="gcnasm-wait-") as folder:
        words, text, output = (Path(folder, f"words.{suffix}") for suffix in ("bin", "s", "o"))
        words.write_bytes(b"".join([run + _GAP for run in runs]))
        # With no symbols in the object, branch operands stay numbers.
        text.write_bytes(b'.incbin "%s"\n' % os.fsencode(words.as_posix()))
        _checked([*assembler(target, options), str(text), "-o", str(output)])
        command = [tools.find("llvm-objdump", options), "-d", "-z", f"--mcpu={target.llvm_name}"]
        listing = _checked([*command, f"--mattr={features(target, wave64, True)}", str(output)])

    decoded: list[Decoded] = [{} for _ in runs]
    number = start = 0
    for printed, address, encoding in _LINE.findall(listing):
        offset, size = int(address, 16) - start, 4 * encoding.count(" ")
        while offset >= len(runs[number]) + len(_GAP):
            offset -= len(runs[number]) + len(_GAP)
            start += len(runs[number]) + len(_GAP)
            number += 1
        if offset + size <= len(runs[number]) and (code := instruction_text(printed)):
            decoded[number][offset] = code, size
    return decoded


def _checked(command: list[str]) -> str:
    result = tools.run(command)
    if "is not a recognized processor" in result.stderr:
        processor = next(word for word in command if "-mcpu=" in word).partition("=")[2]
        raise ToolError(f"{command[0]} does not know {processor}: use a newer LLVM")
    if result.returncode:
        reason = result.stderr.strip().partition("\n")[0]
        raise ToolError(f"{Path(command[0]).name} failed: {reason}")
    return result.stdout
