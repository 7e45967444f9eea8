"""Write gcnasm_wait/encodings/mnemonics.txt from the installed LLVM, and Triton's if it is installed.

    python tools/generate_mnemonics.py [--llvm-mc llvm-mc-22]

LLVM has no option that lists mnemonics. So every word in its library that looks like one is a
candidate, and the assembler is asked about each on each processor: it complains of the operands
of a mnemonic that it has, and of the instruction otherwise.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from gcnasm_wait.encodings.features import Feature
from gcnasm_wait.encodings.mnemonics import ENCODING_SUFFIX
from gcnasm_wait.encodings.targets import PROCESSORS, Target

TABLE = Path(__file__).parent.parent / "gcnasm_wait" / "encodings" / "mnemonics.txt"

PREFIX = rb"(?:s|v|ds|lds|buffer|tbuffer|image|flat|global|scratch|cluster|tensor)_"
WORD = re.compile(rb"(?<![a-z_])" + PREFIX + rb"[a-z0-9_]+")
# The assembler's own table has no separators, only a length byte before each word.
COUNTED_WORD = re.compile(rb"(?s)(?=(.)(" + PREFIX + rb"[a-z0-9_]+))")

# An alias is matched by compiled code, so its name may be nowhere in the library. Each row turns a
# name that is there into a further candidate.
RESPELLINGS = (
    (r"image_(bvh.*)", r"\1"),
    (r"(image_atomic_m..)_flt", r"\1_num_flt"),
    (r"(ds|global)_load_tr(\d+)_(b\d+)", r"\1_load_\3_tr_b\2"),
    (r"(ds|global)_load_tr\d+_(b\d+)", r"\1_load_tr_\2"),
    (r"ds_rsub(_.*)", r"ds_subrev\1"),
    (r"(\w+_atomic)_sub_clamp_u32", r"\1_csub_u32"),
    (r"(s_\w+)_nc_u64", r"\1_u64"),
    (r"(v_accvgpr_\w+)_b32", r"\1"),
    (r"v_add3_u32", r"v_add3_nc_u32"),
    (r"v_xad_u32", r"v_xor_add_u32"),
    (r"(v_cmpx?)_t_(\w+)", r"\1_tru_\2"),
    (r"v_fma_mix_f32", r"v_fma_mix_f32_f16"),
    (r"v_interp_p2_f32", r"v_interp_p2_new_f32"),
    (r"(v_s?mfmac?_\w+x\d+)_(\w+)", lambda found: found[1] + found[2].replace("_", "")),
)

#: A mnemonic that is only ever the second of a dual-issue pair is known by a whole pair that assembles.
PAIRS = (
    "v_dual_mov_b32 v0, v1 :: {} v3, v6",
    "v_dual_mov_b32 v0, v1 :: {} v3, v6, v7",
    "v_dual_mov_b32 v0, v1 :: {} v3, v6, v7, v8",
)

ERROR = re.compile(r"^[^:\n]+:(\d+):\d+: error: (.*)", re.MULTILINE)
UNKNOWN = "invalid instruction"
ABSENT = (UNKNOWN, "instruction not supported")


class Assembler(Protocol):
    version: str
    binaries: set[Path]

    def messages(self, text: str, processor: str, features: str) -> str: ...


def libraries_of(program: Path) -> set[Path]:
    """The shared LLVM that it loads. Debian has a link to that beside the program only with llvm-dev."""
    found = set(program.parent.parent.glob("lib/libLLVM*.so*"))
    with suppress(OSError):
        loaded = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        found.update(map(Path, re.findall(r"libLLVM\S* => (/.*) \(", loaded)))
    return {path.resolve() for path in found if path.exists()}


class LlvmMc:
    def __init__(self, command: str) -> None:
        found = shutil.which(command)
        if found is None:
            raise FileNotFoundError(f"{command} is not on PATH")
        self.program = Path(found).resolve()
        self.binaries = {self.program, *libraries_of(self.program)}
        banner = subprocess.run([self.program, "--version"], capture_output=True, text=True).stdout
        self.version = "LLVM " + re.findall(r"version (\S+)", banner)[0]

    def messages(self, text: str, processor: str, features: str) -> str:
        command = [str(self.program), "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr={features}"]
        return subprocess.run(command, input=text, capture_output=True, text=True).stderr


class TritonAssembler:
    def __init__(self) -> None:
        self.compiler = import_module("triton.backends.amd.compiler")
        library = Path(self.compiler.get_amd_codegen_path())
        self.binaries = {library}
        number = re.findall(rb"LLVM version (\d[\w.]*)", library.read_bytes())[0].decode()
        self.version = f"LLVM {number} of Triton {import_module('triton').__version__}"

    def messages(self, text: str, processor: str, features: str) -> str:
        """The library writes its messages straight to file descriptor 2."""
        with tempfile.TemporaryFile("w+") as log:
            saved = os.dup(2)
            os.dup2(log.fileno(), 2)
            try:
                with suppress(RuntimeError):
                    self.compiler.assemble_amdgcn(text, processor, features)
            finally:
                os.dup2(saved, 2)
                os.close(saved)
            log.seek(0)
            return log.read()


def errors(assembler: Assembler, lines: list[str], processor: str, features: str = "") -> dict[str, str]:
    """The message for each line that has one."""
    # A last line that must fail shows that the assembler got to the end.
    lines = [*lines, "no_such_instruction"]
    messages = assembler.messages("\n".join(lines) + "\n", processor, features)
    found = {lines[int(number) - 1]: message for number, message in ERROR.findall(messages)}
    if lines[-1] not in found:
        raise RuntimeError(f"{assembler.version} stopped early on {processor}: {messages[-300:]}")
    return found


def words_in(binaries: Iterable[Path]) -> set[str]:
    words = {b"exp", b"export"}
    for binary in binaries:
        data = binary.read_bytes()
        for match in WORD.finditer(data):
            words.add(match[0])
            run = data[match.start() - 1 : match.end()]
            words.update(word[: ord(length)] for length, word in COUNTED_WORD.findall(run) if ord(length) > 3)
    return {ENCODING_SUFFIX.sub("", word.decode()) for word in words}


def respelt(words: set[str]) -> set[str]:
    return {
        re.sub(pattern, replacement, word)
        for pattern, replacement in RESPELLINGS
        for word in words
        if re.fullmatch(pattern, word)
    }


def candidates(assembler: Assembler) -> list[str]:
    """The words that may be a mnemonic on some processor."""
    words = words_in(assembler.binaries)
    words |= respelt(words)
    # Rejecting a word that no processor has is slow, since LLVM looks for a similar one. Do it once.
    refused = errors(assembler, sorted(words), "gfx900")
    return sorted(w for w in words if w.startswith("v_dual_") or not refused.get(w, "").startswith(UNKNOWN))


def accepted(assembler: Assembler, processor: str, words: list[str]) -> set[str]:
    target = Target(processor)
    pairs = {pair.format(word): word for word in words if word.startswith("v_dual_") for pair in PAIRS}
    feature_sets = [""]
    feature_sets += ["+wavefrontsize64"] if target.has(Feature.WAVE32) and target.has(Feature.WAVE64) else []
    feature_sets += ["+real-true16"] if target.has(Feature.TRUE16) else []
    found: set[str] = set()
    for features in feature_sets:
        refused = errors(assembler, [*words, *pairs], processor, features)
        found.update(word for word in words if not refused.get(word, "").startswith(ABSENT))
        found.update(word for pair, word in pairs.items() if pair not in refused)
    return found


def knows(assembler: Assembler, processor: str) -> bool:
    """LLVM only warns of a processor that it lacks, and then assembles for its oldest."""
    return "not a recognized processor" not in assembler.messages("s_endpgm\n", processor, "")


def table(assemblers: list[Assembler]) -> str:
    names: dict[str, set[str]] = {
        processor: set() for processor in PROCESSORS if Target(processor).llvm_name == processor
    }
    for assembler in assemblers:
        words = candidates(assembler)
        for processor in names:
            if knows(assembler, processor):
                names[processor] |= accepted(assembler, processor, words)
    if unknown := [processor for processor, found in names.items() if not found]:
        sys.exit(f"no assembler here knows {', '.join(unknown)}: install Triton, or pass a newer --llvm-mc")
    groups: dict[frozenset[str], list[str]] = {}
    for processor, found in names.items():
        groups.setdefault(frozenset(found), []).append(processor)

    versions = " and ".join(assembler.version for assembler in assemblers)
    lines = [
        f"# Written by tools/generate_mnemonics.py from {versions}. Do not edit.",
        "# The next line lists groups of processors. Bit n after a mnemonic is set if group n has it.",
        " ".join(",".join(processors) for processors in groups.values()),
    ]
    for name in sorted(frozenset[str]().union(*groups)):
        lines.append(f"{name} {sum(1 << bit for bit, group in enumerate(groups) if name in group):x}")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--llvm-mc", default="llvm-mc-22", help="the assembler to ask (default: %(default)s)")
    parser.add_argument("-o", "--output", type=Path, default=TABLE, help="where to write the table")
    arguments = parser.parse_args()
    try:
        assemblers: list[Assembler] = [LlvmMc(arguments.llvm_mc)]
    except FileNotFoundError as error:
        parser.error(str(error))
    if find_spec("triton"):
        assemblers.append(TritonAssembler())
    arguments.output.write_text(table(assemblers))


if __name__ == "__main__":
    main()
