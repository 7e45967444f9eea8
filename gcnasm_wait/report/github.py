"""Findings as the workflow commands that GitHub Actions turns into annotations."""

from typing import Final

from gcnasm_wait.report.annotations import annotated_place, annotation_text
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.paths import from_working_directory
from gcnasm_wait.report.text import PROGRAM, format_notes

_MESSAGE: Final = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY: Final = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def format_github(outcome: Outcome) -> str:
    lines = []
    if error := outcome.error:
        message = f"{error.message}\n{format_notes(error.notes)}"
        lines.append(_command("error", error.file or outcome.name, error.line, PROGRAM, message))
    for finding in outcome.findings:
        place = annotated_place(finding)
        lines.append(
            _command(finding.severity, place.file, place.line, finding.code, annotation_text(finding))
        )
    return "".join(lines)


def _command(level: str, file: str, line: int, title: str, message: str) -> str:
    where = f"file={from_working_directory(file).translate(_PROPERTY)}" + (f",line={line}" if line else "")
    return f"::{level} {where},title={title}::{message.rstrip().translate(_MESSAGE)}\n"
