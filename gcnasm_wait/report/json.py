"""A run as one JSON document. docs/cli.md describes its fields."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Final

from gcnasm_wait._version import __version__
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.results import InputError

#: Goes up when a field is removed or changes its meaning, but not when one is added.
FORMAT_VERSION: Final = 1


def format_json(outcomes: Sequence[Outcome]) -> str:
    files = [
        {
            "path": outcome.name,
            "error": _error(outcome.error) if outcome.error else None,
            "analysed": outcome.result.analysed,
            "not_analysed": outcome.result.not_analysed,
            "findings": [asdict(finding) for finding in outcome.findings],
            "lds": outcome.result.lds,
            "lds_reasons": {name: asdict(note) for name, note in outcome.result.lds_reasons.items()},
        }
        for outcome in outcomes
    ]
    document = {"format_version": FORMAT_VERSION, "tool_version": __version__, "files": files}
    return json.dumps(document, indent=2) + "\n"


def _error(error: InputError) -> dict[str, object]:
    notes = [asdict(note) for note in error.notes]
    return {"message": error.message, "file": error.file, "line": error.line, "notes": notes}
