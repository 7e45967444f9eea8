"""The script that counts what is analysed in a collection of files."""

import json
import subprocess
import sys

from control_support import LOAD, USE, lines
from support import ROOT, needs


@needs("llvm-mc")
def test_survey_counts_each_repository(tmp_path):
    files = {
        "a/race.s": lines(".rept N", LOAD, ".endr", USE, "s_endpgm"),
        "a/jump.s": lines("s_setpc_b64 s[4:5]"),
        "b/old.s": lines(".hsa_code_object_version 2,1", "s_endpgm"),
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    manifest = [
        {"path": path, "repo": path[0], "mcpu": "gfx900:xnack-", "defsym": {"N": 2}} for path in files
    ]
    (tmp_path / "files.json").write_text(json.dumps(manifest))
    table = subprocess.check_output(
        [sys.executable, ROOT / "tools/survey.py", tmp_path / "files.json"], text=True
    )
    head, _, *rows = table.splitlines()
    assert head.endswith("| missing-wait | unresolved-jump |")
    assert rows == [
        "| a | 2 | 1 | 2 | 1 | 2 | 1 | 1 |",
        "| b | 1 | 1 | 0 | 0 | 0 | 0 | 0 |",
        "| total | 3 | 2 | 2 | 1 | 2 | 1 | 1 |",
    ]
