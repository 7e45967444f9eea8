"""Findings as the workflow commands that GitHub Actions turns into annotations."""

from typing import Final

from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.paths import from_working_directory
from gcnasm_wait.report.text import PROGRAM, finding_place, format_notes, with_rule

_MESSAGE: Final = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY: Final = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def format_github(outcome: Outcome) -> str:
    lines = []
    if error := outcome.error:
        message = f"{error.message}\n{format_notes(error.notes)}"
        lines.append(_command("error", error.file or outcome.name, error.line, PROGRAM, message))
    for finding in outcome.findings:
        message = f"{with_rule(finding)}\n{format_notes(finding.notes)}"
        if finding.offset is not None:
            message = f"{finding_place(finding)}: {message}"
        lines.append(_command(finding.severity, finding.file, finding.line, finding.code, message))
    return "".join(lines)


def _command(level: str, file: str, line: int, title: str, message: str) -> str:
    where = f"file={from_working_directory(file).translate(_PROPERTY)}" + (f",line={line}" if line else "")
    return f"::{level} {where},title={title}::{message.rstrip().translate(_MESSAGE)}\n"
