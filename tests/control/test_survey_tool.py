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


def test_survey_counts_verdicts_without_an_assembler(tmp_path):
    kernel = lines(
        "swap:",
        "v_lshlrev_b32 v1, 2, v0",
        "ds_write_b32 v1, v0",
        "s_barrier",
        "v_xor_b32 v2, 256, v1",
        "ds_read_b32 v3, v2",
        "s_waitcnt lgkmcnt(0)",
        "global_store_dword v1, v3, s[0:1]",
        "s_endpgm",
        ".amdhsa_kernel swap",
        ".end_amdhsa_kernel",
    )
    (tmp_path / "swap.s").write_text(kernel)
    entry = {"path": "swap.s", "mcpu": "gfx942"}
    manifest = [{**entry, "repo": "sized", "workgroup_size": 128}, {**entry, "repo": "unsized"}]
    (tmp_path / "files.json").write_text(json.dumps(manifest))
    details = tmp_path / "findings.jsonl"
    command = [ROOT / "tools/survey.py", tmp_path / "files.json", "--no-assemble", "--findings", details]
    head, _, *rows = subprocess.check_output([sys.executable, *command], text=True).splitlines()
    columns = "LDS unchecked | LDS racy | lds-race | unchecked-lds-access"
    assert head == f"| repository | files | fully analysed | {columns} |"
    assert rows[:2] == ["| sized | 1 | 1 | 0 | 1 | 1 | 0 |", "| unsized | 1 | 1 | 1 | 0 | 0 | 1 |"]
    sized, unsized = map(json.loads, details.read_text().splitlines())
    assert sized["lds"] == {"swap": "racy"}
    assert "workgroup" in unsized["lds_reasons"]["swap"]["message"]
