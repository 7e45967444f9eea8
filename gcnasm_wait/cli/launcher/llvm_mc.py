"""Launching `llvm-mc`: find its input and target among its flags, and give it the filtered text."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Final

from gcnasm_wait.cli.files import STDIO
from gcnasm_wait.cli.launcher.stage import Unit, stage_from_environment, target_fields, with_response_files

# The options in `llvm-mc --help` whose value may be the next word.
_WITH_VALUE: Final = {
    *("I", "M", "arch", "defsym", "dwarf-version", "fdebug-compilation-dir", "fdebug-prefix-map"),
    *("filetype", "main-file-name", "mattr", "mcpu", "o", "output-asm-variant", "runs"),
    *("split-dwarf-file", "target-abi", "triple", "amdhsa-code-object-version"),
}
_NOT_ASSEMBLING: Final = {"as-lex", "cdis", "disassemble", "mdis", "h", "help", "help-hidden", "version"}


def run(command: Sequence[str]) -> int | None:
    """The exit status, or None if the command assembles nothing for an AMD GPU."""
    options: defaultdict[str, list[str]] = defaultdict(list)
    inputs: list[str] = []
    kept = [command[0]]  # all but the input and the output
    words = iter(with_response_files(command[1:]))
    for word in words:
        if word == "--":
            inputs += words
        elif word == STDIO or not word.startswith("-"):
            inputs.append(word)
        else:
            name, equals, value = word.lstrip("-").partition("=")
            if name.startswith("I") and name != "I":
                name, value = "I", word.lstrip("-")[1:]
            elif name in _WITH_VALUE and not equals:
                value = next(words, "")
                word = f"-{name}={value}"
            options[name].append(value)
            if name != "o":
                kept.append(word)
    architecture = (options["arch"] or options["triple"] or [""])[-1]
    if not architecture.startswith(("amdgcn", "amdgpu")) or _NOT_ASSEMBLING & options.keys() or inputs[1:]:
        return None
    features = [feature for value in options["mattr"] for feature in value.split(",")]
    cpu = options["mcpu"][-1] if options["mcpu"] else None
    known = target_fields(cpu, features, options["I"], options["defsym"]) | {"llvm_mc": command[0]}
    path = inputs[0] if inputs else STDIO
    wanted = (options["o"] or [STDIO])[-1]

    def assembler(source: str, output: str | None) -> list[str]:
        source = os.path.join(os.curdir, source) if source.startswith("-") and source != STDIO else source
        return [*kept, "-o", output or wanted, source]

    return stage_from_environment().assemble(
        path, Unit("<stdin>" if path == STDIO else path, path, known), assembler
    )
