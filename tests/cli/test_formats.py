"""The JSON, SARIF, GitHub and text forms of a report."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
from cli_support import NO_TARGET, RACY, SAFE, UNKNOWN, run, write
from support import ROOT

from gcnasm_wait.report.github import format_github
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.sarif import format_sarif
from gcnasm_wait.report.text import format_findings
from gcnasm_wait.results import CheckResult, Finding, Note

SCHEMA = Path(os.environ.get("SARIF_SCHEMA", ROOT / "build" / "sarif-schema.json")).absolute()

FILES = {"a b.s": RACY, "bad.s": NO_TARGET, "safe.s": SAFE, "unknown.s": UNKNOWN}
IN_OBJECT = Finding("missing-wait", "error", "v1 is read", "/lib/k.co", 0, "gemm", offset=0x1C)


def outcome(finding):
    return Outcome(finding.file, CheckResult([finding], [finding.function], []))


def report(format):
    write(FILES)
    done = run("check", "--format", format, ".")
    assert done.returncode == 2
    return done.stdout.decode()


def test_json():
    document = json.loads(report("json"))
    racy, bad, safe, unknown = document["files"]
    assert document["format_version"] == 1
    assert safe == {
        "path": "safe.s",
        "error": None,
        "analysed": ["k"],
        "not_analysed": [],
        "findings": [],
        "lds": {},
        "lds_reasons": {},
    }
    assert "--mcpu" in bad["error"]["message"]
    assert unknown["not_analysed"] == ["k"]
    (finding,) = racy["findings"]
    assert set(finding) == {
        *("code", "severity", "message", "file", "line", "function", "notes", "edits"),
        *("offset", "rule", "text", "counters", "copies"),
    }
    assert (finding["code"], finding["file"], finding["line"]) == ("missing-wait", "a b.s", 4)
    assert set(finding["notes"][0]) == {"kind", "message", "file", "line", "function", "offset"}


def test_sarif():
    (log,) = json.loads(report("sarif"))["runs"]
    assert [result["ruleId"] for result in log["results"]] == ["missing-wait", "unknown-mnemonic"]
    assert {result["ruleId"] for result in log["results"]} < {r["id"] for r in log["tool"]["driver"]["rules"]}
    where = log["results"][0]["locations"][0]["physicalLocation"]
    assert where == {"artifactLocation": {"uri": "a%20b.s"}, "region": {"startLine": 4}}
    (invocation,) = log["invocations"]
    assert not invocation["executionSuccessful"]
    assert "--mcpu" in invocation["toolExecutionNotifications"][0]["message"]["text"]


@pytest.mark.skipif(not SCHEMA.exists(), reason="needs the SARIF schema: run tests/cli/fetch_sarif_schema.sh")
def test_sarif_meets_its_schema():
    schema = json.loads(SCHEMA.read_text())
    validator = jsonschema.validators.validator_for(schema)(schema)
    for text in report("sarif"), format_sarif([outcome(IN_OBJECT)]), format_sarif([]):
        validator.validate(json.loads(text))
    assert not validator.is_valid(json.loads(report("sarif").replace('"startLine": 4', '"startLine": 0')))


def test_github():
    assert [line.split("::")[1] for line in report("github").splitlines()] == [
        "error file=a b.s,line=4,title=missing-wait",
        "error file=bad.s,title=gcnasm-wait",
        "error file=unknown.s,line=3,title=unknown-mnemonic",
    ]


def test_github_escapes_what_would_end_a_command():
    finding = Finding("hazard", "warning", "50%\n::x", "a,b:c.s", 2, notes=(Note("help", "wait", "i.s", 1),))
    assert format_github(outcome(finding)) == (
        "::warning file=a%2Cb%3Ac.s,line=2,title=hazard::50%25%0A::x%0Ai.s:1: help: wait\n"
    )


def test_finding_in_a_code_object_shows_kernel_and_offset():
    assert format_findings([IN_OBJECT]) == "/lib/k.co:gemm+0x1c: error[missing-wait]: v1 is read\n"
    assert "gemm+0x1c" in format_github(outcome(IN_OBJECT))


def test_text_from_the_input_cannot_drive_the_terminal():
    finding = Finding("bad-operand", "error", "'\x1b[2J'", "k\n.s", 1)
    assert format_findings([finding]) == "k\\x0a.s:1: error[bad-operand]: '\\x1b[2J'\n"


def test_a_page_is_the_same_in_every_run(monkeypatch):
    loop = b"k:\n.L0:\ns_waitcnt vmcnt(0)\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v4, v3\nds_read_b32 v2, v1\n"
    loop += b"v_mov_b32 v4, v2\nglobal_load_dword v3, v0, s[0:1]\ns_cbranch_scc1 .L0\ns_endpgm\n"
    pages = set()
    for seed in "1234":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        pages.add(run("explain", "--mcpu=gfx942", "--html", "-", input=loop).stdout)
    (page,) = pages
    assert b'"waits":{"exact":1,"idle":1,"missing":1}' in page
