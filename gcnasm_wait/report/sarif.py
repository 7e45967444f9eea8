"""A run as a SARIF 2.1.0 log, the form that code-scanning services read."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

from gcnasm_wait._version import __version__
from gcnasm_wait.explain.catalogue import entries
from gcnasm_wait.report.annotations import annotated_place, annotation_text
from gcnasm_wait.report.fingerprints import fingerprint
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.paths import from_working_directory
from gcnasm_wait.report.text import PROGRAM, format_notes
from gcnasm_wait.results import CODES, Finding, Note

Json = dict[str, Any]

_SCHEMA: Final = "https://json.schemastore.org/sarif-2.1.0.json"
_FINGERPRINT: Final = "gcnasmWait/v1"


def format_sarif(outcomes: Sequence[Outcome]) -> str:
    rules = [_rule(code) for code in CODES]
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
        "results": [result for outcome in outcomes for result in _results(outcome)],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(code: str) -> Json:
    """GitHub shows `help` beside an alert, and refuses a rule without it or without `fullDescription`."""
    entry = entries("codes")[code]
    source = f"Source: {entry.source}."
    text = markdown = ""
    if entry.example:
        text = f"An example:\n{entry.example}\n"
        markdown = f"An example, for `{PROGRAM} {entry.command}`:\n\n```asm\n{entry.example}```\n\n"
    return {
        "id": code,
        "shortDescription": {"text": CODES[code]},
        "fullDescription": {"text": entry.meaning},
        "help": {
            "text": f"{entry.meaning}\n\n{text}{source}",
            "markdown": f"{entry.meaning}\n\n{markdown}{source}",
        },
    }


def _results(outcome: Outcome) -> Iterator[Json]:
    """A fingerprint is that of a baseline, and then a number that tells equal findings of a file apart."""
    seen: Counter[str] = Counter()
    for finding in outcome.findings:
        key = fingerprint(finding)
        seen[key] += 1
        yield {**_result(finding), "partialFingerprints": {_FINGERPRINT: f"{key}:{seen[key]}"}}


def _result(finding: Finding) -> Json:
    place = annotated_place(finding)
    others: list[Finding | Note] = [*([] if place is finding else [finding]), *finding.notes]
    related = [
        {"id": number, "message": {"text": other.message}, **_place(other)}
        for number, other in enumerate(others, 1)
    ]
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": {"text": annotation_text(finding)},
        "locations": [_place(replace(finding, file=place.file, line=place.line))],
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
