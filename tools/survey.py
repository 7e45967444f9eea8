"""Count what gcnasm-wait makes of a collection of files, as a Markdown table with a row per repository.

    python tools/survey.py MANIFEST [--findings OUT.jsonl]

The manifest is a JSON list of objects with `path` and `repo`, and optionally `mcpu`, `wave64`,
`include_dirs` and `defsym`. Relative paths count from the manifest's folder. Nothing is fetched or run.
"""

import argparse
import io
import json
import subprocess
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from gcnasm_wait import textio
from gcnasm_wait.binary import tools
from gcnasm_wait.binary.recognise import is_compiled
from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.encodings.targets import parse_target
from gcnasm_wait.options import Options
from gcnasm_wait.results import Finding, InputError
from gcnasm_wait.source.flatten import Flat
from gcnasm_wait.source.reader import read

COLUMNS = (
    "files",
    "fully analysed",
    "assembled",
    "assembled and fully analysed",
    "expanded to the same code",
)


def machine_code(source: bytes, options: Options) -> list[bytes] | None:
    """The executable sections that llvm-mc makes of the text. None if it refuses."""
    processor, *features = (options.mcpu or "").split(":")
    attributes = [feature[-1] + feature[:-1] for feature in features]
    attributes += ["+wavefrontsize64"] * bool(options.wave64)
    command = [tools.find("llvm-mc", options), "-triple=amdgcn-amd-amdhsa", "-filetype=obj"]
    command += [f"-mcpu={parse_target(processor).llvm_name}", f"-mattr={','.join(attributes)}"]
    command += [f"-I={folder}" for folder in options.include_dirs]
    command += [f"--defsym={name}={value}" for name, value in options.defsym.items()]
    done = subprocess.run(command, input=source, capture_output=True)
    if done.returncode:
        return None
    sections = ELFFile(io.BytesIO(done.stdout)).iter_sections()
    return [section.data() for section in sections if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]


def survey(path: Path, options: Options) -> tuple[list[str], list[Finding]]:
    """The columns in which a file counts, and its findings."""
    data = path.read_bytes()
    try:
        result = check_bytes(data, str(path), options)
        findings, analysed = result.findings, result.exit_code < 2
    except InputError:
        findings, analysed = [], False
    assembled = same = False
    if not is_compiled(data):
        try:
            program = read(textio.decode(data)[0], str(path), options)
        except InputError:
            program = None
        mcpu = options.mcpu or (program and program.target.processor)
        given = Options(mcpu or None, options.wave64, options.include_dirs, options.defsym)
        code = machine_code(data, given) if mcpu else None
        assembled = code is not None
        if assembled and program is not None:
            # The expansion must stand on its own, with no include folders and no symbols given.
            expanded = textio.encode(Flat(program).source.lines.text)
            same = machine_code(expanded, Options(given.mcpu, options.wave64)) == code
    marks = (True, analysed, assembled, assembled and analysed, same)
    return [column for column, mark in zip(COLUMNS, marks, strict=True) if mark], findings


def options_of(entry: dict[str, Any], folder: Path) -> Options:
    includes = tuple(str(folder / each) for each in entry.get("include_dirs", ()))
    return Options(entry.get("mcpu"), entry.get("wave64", False), includes, entry.get("defsym", {}))


def table(rows: dict[str, Counter[str]]) -> str:
    total = sum(rows.values(), Counter[str]())
    columns = [*COLUMNS, *sorted(set(total) - set(COLUMNS))]
    lines = [["repository", *columns], ["---"] + ["---:"] * len(columns)]
    for name, counts in *sorted(rows.items()), ("total", total):
        lines.append([name, *(f"{counts[column]:,}" for column in columns)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--findings", type=Path, help="write each file's counts and findings, as JSON lines")
    arguments = parser.parse_args()
    folder = arguments.manifest.parent
    rows: dict[str, Counter[str]] = {}
    with arguments.findings.open("w") if arguments.findings else io.StringIO() as details:
        for entry in json.loads(arguments.manifest.read_text()):
            columns, findings = survey(folder / entry["path"], options_of(entry, folder))
            rows.setdefault(entry["repo"], Counter()).update([*columns, *(each.code for each in findings)])
            record = {"path": entry["path"], "counts": columns, "findings": list(map(asdict, findings))}
            print(json.dumps(record), file=details, flush=True)
    print(table(rows), end="")


if __name__ == "__main__":
    main()
