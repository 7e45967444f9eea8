"""A run as a SARIF 2.1.0 log, the form that code-scanning services read."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gcnasm_wait._version import __version__
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.paths import from_working_directory
from gcnasm_wait.report.text import PROGRAM, format_notes, with_rule
from gcnasm_wait.results import CODES, Finding, Note

Json = dict[str, Any]


def format_sarif(outcomes: Sequence[Outcome]) -> str:
    rules = [{"id": code, "shortDescription": {"text": meaning}} for code, meaning in CODES.items()]
    notifications = [
        {
            "level": "error",
            "message": {"text": f"{error.message}\n{format_notes(error.notes)}".rstrip()},
            "locations": [_location(error.file or outcome.name, error.line)],
        }
        for outcome in outcomes
        if (error := outcome.error)
    ]
    complete = all(outcome.exit_code < 2 for outcome in outcomes)
    run = {
        "tool": {"driver": {"name": PROGRAM, "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": complete, "toolExecutionNotifications": notifications}],
        "results": [_result(finding) for outcome in outcomes for finding in outcome.findings],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(finding: Finding) -> Json:
    related = [
        {"id": number, "message": {"text": note.message}, **_place(note)}
        for number, note in enumerate(finding.notes, 1)
    ]
    # Many viewers show a related location only on request, so the message repeats the notes.
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": {"text": f"{with_rule(finding)}\n{format_notes(finding.notes)}".rstrip()},
        "locations": [_place(finding)],
        "relatedLocations": related,
        **({"fixes": [_fix(finding)]} if finding.edits else {}),
        **({"properties": {"rule": finding.rule}} if finding.rule else {}),
    }


def _fix(finding: Finding) -> Json:
    replacements = [
        {
            "deletedRegion": {
                "startLine": edit.line,
                "startColumn": 1,
                "endLine": edit.end_line,
                "endColumn": 1,
            },
            "insertedContent": {"text": edit.text},
        }
        for edit in finding.edits
    ]
    # Only the main file is ever edited, though the finding may lie in one that it includes.
    artifact = _location(finding.edits[0].file, 0)["physicalLocation"]
    return {
        "description": {"text": "; ".join(note.message for note in finding.notes if note.kind == "help")},
        "artifactChanges": [{**artifact, "replacements": replacements}],
    }


def _place(of: Finding | Note) -> Json:
    location = _location(of.file, of.line)
    if of.function:
        location["logicalLocations"] = [{"name": of.function, "kind": "function"}]
    if of.offset is not None:
        location["physicalLocation"]["address"] = {
            "name": of.function,
            "kind": "instruction",
            "offsetFromParent": of.offset,
        }
    return location


def _location(file: str, line: int) -> Json:
    path = from_working_directory(file)
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))
    physical: Json = {"artifactLocation": {"uri": uri}}
    if line:
        physical["region"] = {"startLine": line}
    return {"physicalLocation": physical}
