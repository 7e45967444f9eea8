"""Write gcnasm_wait/encodings/mnemonics.txt from the installed LLVM.

    python tools/generate_mnemonics.py [--llvm-mc llvm-mc-22]

LLVM has no option that lists mnemonics. So every word in its library that looks like one is a
candidate, and the assembler is asked about each on each processor: it complains of the operands
of a mnemonic that it has, and of the instruction otherwise.
"""

import argparse
import re
import shutil
import subprocess
from pathlib import Path

from gcnasm_wait.encodings.targets import PROCESSORS

TABLE = Path(__file__).parent.parent / "gcnasm_wait" / "encodings" / "mnemonics.txt"
PREFIXES = "s|v|ds|lds|buffer|tbuffer|image|flat|global|scratch|cluster|tensor"
CANDIDATE = re.compile(rf"(?:{PREFIXES})_[a-z0-9_]+".encode())
ENCODING_SUFFIX = re.compile(r"(_e32|_e64|_dpp|_sdwa)+$")
ABSENT = re.compile(r"<stdin>:(\d+):\d+: error: (?:invalid instruction|instruction not supported)")


def candidates(llvm_mc: str) -> list[str]:
    program = Path(shutil.which(llvm_mc) or llvm_mc).resolve()
    words = {"exp", "export"}
    for binary in {program, *(path.resolve() for path in program.parent.parent.glob("lib/libLLVM*.so*"))}:
        data = binary.read_bytes()
        for match in CANDIDATE.finditer(data):
            word = match.group().decode()
            words.add(word)
            # The assembler's own table puts a length byte before each word, and that may be a digit.
            words.update(part[: data[match.start() - 1]] for part in [word] if data[match.start() - 1] > 3)
            words.update(found[2][: ord(found[1])] for found in re.finditer(r"(?=(\d)([sv]_.*))", word))
    return sorted({ENCODING_SUFFIX.sub("", word) for word in words})


def accepted(llvm_mc: str, processor: str, words: list[str]) -> set[str]:
    found: set[str] = set()
    for features in ("", "+wavefrontsize64", "+real-true16"):
        command = [llvm_mc, "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr={features}"]
        errors = subprocess.run(command, input="\n".join(words), capture_output=True, text=True).stderr
        absent = {int(number) for number in ABSENT.findall(errors)}
        found.update(word for number, word in enumerate(words, 1) if number not in absent)
        if not processor.startswith("gfx1"):
            break
    return found


def table(llvm_mc: str) -> str:
    version = subprocess.run([llvm_mc, "--version"], capture_output=True, text=True).stdout
    words = candidates(llvm_mc)
    # Rejecting a word that no processor has is slow, since LLVM looks for a similar one.
    command = [llvm_mc, "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900"]
    errors = subprocess.run(command, input="\n".join(words), capture_output=True, text=True).stderr
    unknown = {int(number) for number in re.findall(r":(\d+):\d+: error: invalid instruction", errors)}
    words = [word for number, word in enumerate(words, 1) if number not in unknown]

    groups: dict[frozenset[str], list[str]] = {}
    for processor in PROCESSORS:
        groups.setdefault(frozenset(accepted(llvm_mc, processor, words)), []).append(processor)
    number = re.findall(r"version (\S+)", version)[0]
    lines = [
        f"# Written by tools/generate_mnemonics.py from LLVM {number}. Do not edit.",
        "# The next line lists groups of processors. Bit n after a mnemonic is set if group n has it.",
        " ".join(",".join(processors) for processors in groups.values()),
    ]
    for word in words:
        if mask := sum(1 << bit for bit, names in enumerate(groups) if word in names):
            lines.append(f"{word} {mask:x}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--llvm-mc", default="llvm-mc-22")
    TABLE.write_text(table(parser.parse_args().llvm_mc))
