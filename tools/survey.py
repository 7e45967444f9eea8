"""Count what gcnasm-wait makes of a collection of files, as a Markdown table with a row per repository.

    python tools/survey.py MANIFEST [--findings OUT.jsonl] [--all-paths] [--no-lds] [--no-assemble]

The manifest is a JSON list of objects with `path` and `repo`, and optionally `mcpu`, `wave64`,
`include_dirs`, `defsym` and `workgroup_size`. Relative paths count from the manifest's folder. The columns
count files, then functions by their verdict on LDS, then findings by their code. Nothing is fetched or run.
"""

import argparse
import io
import json
import subprocess
import time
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
from gcnasm_wait.results import LDS_STATUSES, RACE_CODES, CheckResult, InputError
from gcnasm_wait.source.flatten import Flat
from gcnasm_wait.source.reader import read

CHECK_COLUMNS = ("files", "fully analysed")
ASSEMBLER_COLUMNS = ("assembled", "assembled and fully analysed", "expanded to the same code")
VERDICT_COLUMNS = {status: f"LDS {status}" for status in LDS_STATUSES}
LDS_CODES = (*RACE_CODES, "unchecked-lds-access", "unchecked-lds-copy")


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


def assembler_marks(path: Path, options: Options) -> tuple[bool, bool]:
    """Whether llvm-mc accepts the file, and whether it makes the same code of the file's expansion."""
    data = path.read_bytes()
    if is_compiled(data):
        return False, False
    try:
        program = read(textio.decode(data)[0], str(path), options)
    except InputError:
        program = None
    mcpu = options.mcpu or (program and program.target.processor)
    code = machine_code(data, options._replace(mcpu=mcpu)) if mcpu else None
    if code is None or program is None:
        return code is not None, False
    # The expansion must stand on its own, with no include folders and no symbols given.
    expanded = textio.encode(Flat(program).source.lines.text)
    return True, machine_code(expanded, Options(mcpu or None, options.wave64)) == code


def survey(path: Path, options: Options, assemble: bool) -> dict[str, Any]:
    """The columns in which a file counts, once for each time that it does, and what `check` says of it."""
    start = time.process_time()
    try:
        result, refusal = check_bytes(path.read_bytes(), str(path), options), None
    except InputError as error:
        result, refusal = CheckResult([], [], []), str(error)
    seconds = round(time.process_time() - start, 2)
    analysed = refusal is None and result.exit_code < 2
    assembled, same = assembler_marks(path, options) if assemble else (False, False)
    marks = (True, analysed, assembled, assembled and analysed, same)
    counts = [column for column, mark in zip(CHECK_COLUMNS + ASSEMBLER_COLUMNS, marks, strict=True) if mark]
    counts += [VERDICT_COLUMNS[status] for status in result.lds.values()]
    counts += [finding.code for finding in result.findings]
    return {"counts": counts, "seconds": seconds, "refusal": refusal, **asdict(result)}


def options_of(entry: dict[str, Any], folder: Path, all_paths: bool, lds: bool) -> Options:
    return Options(
        mcpu=entry.get("mcpu"),
        wave64=entry.get("wave64"),
        include_dirs=tuple(str(folder / each) for each in entry.get("include_dirs", ())),
        defsym=entry.get("defsym", {}),
        workgroup_size=str(entry["workgroup_size"]) if "workgroup_size" in entry else None,
        all_paths=all_paths,
        ignore=() if lds else LDS_CODES,
    )


def table(rows: dict[str, Counter[str]], assemble: bool) -> str:
    total = sum(rows.values(), Counter[str]())
    columns = [*CHECK_COLUMNS, *(ASSEMBLER_COLUMNS if assemble else ())]
    columns += [column for column in VERDICT_COLUMNS.values() if total[column]]
    columns += sorted(set(total) - set(columns))
    lines = [["repository", *columns], ["---"] + ["---:"] * len(columns)]
    for name, counts in *sorted(rows.items()), ("total", total):
        lines.append([name, *(f"{counts[column]:,}" for column in columns)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--findings", type=Path, help="write each file's results, as JSON lines")
    parser.add_argument("--all-paths", action="store_true", help="count the paths that cannot run too")
    parser.add_argument("--no-lds", dest="lds", action="store_false", help="do not look for races in LDS")
    parser.add_argument("--no-assemble", dest="assemble", action="store_false", help="do not try llvm-mc")
    arguments = parser.parse_args()
    folder = arguments.manifest.parent
    rows: dict[str, Counter[str]] = {}
    with arguments.findings.open("w") if arguments.findings else io.StringIO() as details:
        for entry in json.loads(arguments.manifest.read_text()):
            options = options_of(entry, folder, arguments.all_paths, arguments.lds)
            record = survey(folder / entry["path"], options, arguments.assemble)
            rows.setdefault(entry["repo"], Counter()).update(record["counts"])
            print(json.dumps({"path": entry["path"], **record}), file=details, flush=True)
    print(table(rows, arguments.assemble), end="")


if __name__ == "__main__":
    main()
