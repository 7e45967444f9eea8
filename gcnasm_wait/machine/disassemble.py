"""Words to instruction text, by llvm-objdump."""

import os
import re
import struct
from pathlib import Path

from gcnasm_wait.machine import tools
from gcnasm_wait.machine.assemble import assembler, features
from gcnasm_wait.machine.tools import ToolError
from gcnasm_wait.options import Options
from gcnasm_wait.source.program import Program

# s_nop, as often as the longest instruction has words. After a run it brings the disassembler back into
# step, and it keeps LLVM 22 from crashing on a literal that the end of the section cuts off.
_GAP = struct.pack("<I", 0xBF800000) * 5
_LINE = re.compile(r"^\t(.*?) *// ([0-9A-F]{12}):((?: [0-9A-F]{8})+)", re.MULTILINE)


def disassemble(
    runs: list[bytes], program: Program, options: Options, folder: Path
) -> list[dict[int, tuple[str, int]]]:
    """For each run of whole words, the text and size of the instruction at each offset that starts one."""
    if not runs or program.target.among("gfx6-gfx7"):  # LLVM has no disassembler for these
        return [{} for _ in runs]
    words, text, output = folder / "words.bin", folder / "words.s", folder / "words.o"
    words.write_bytes(b"".join([run + _GAP for run in runs]))
    # With no symbols in the object, branch operands stay numbers.
    text.write_bytes(b'.incbin "%s"\n' % os.fsencode(words.as_posix()))
    _checked([*assembler(program, options), str(text), "-o", str(output)])
    command = [tools.find("llvm-objdump", options), "-d", "-z", f"--mcpu={program.target.processor}"]
    listing = _checked([*command, f"--mattr={features(program, options, True)}", str(output)])

    decoded: list[dict[int, tuple[str, int]]] = [{} for _ in runs]
    number = start = 0
    for code, address, encoding in _LINE.findall(listing):
        offset, size = int(address, 16) - start, 4 * encoding.count(" ")
        if offset >= len(runs[number]) + len(_GAP):
            offset -= len(runs[number]) + len(_GAP)
            start += len(runs[number]) + len(_GAP)
            number += 1
        # A comment inside the text is the printer's way to say that an operand is invalid.
        if offset + size <= len(runs[number]) and code[:1].isalpha() and "/*" not in code:
            decoded[number][offset] = code, size
    return decoded


def _checked(command: list[str]) -> str:
    result = tools.run(command)
    if result.returncode:
        reason = result.stderr.strip().partition("\n")[0]
        raise ToolError(f"{Path(command[0]).name} failed: {reason}")
    return result.stdout
