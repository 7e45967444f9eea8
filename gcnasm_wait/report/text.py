"""Findings as a compiler writes them, and the summary of a run."""

from collections.abc import Iterable, Sequence
from typing import Final

from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.results import LDS_STATUSES, Finding, InputError, Note, Severity

PROGRAM: Final = "gcnasm-wait"
_MOST_REASONS: Final = 5

_STYLES: Final = {"error": "1;31", "warning": "1;35", "note": "1;36", "help": "1;32"}
_STYLES.update({"missing": "1;31", "over-strong": "1;33", "exact": "1;32", "idle": "2"})

# Messages quote the input, whose control characters must neither end a line nor reach a terminal.
_PRINTABLE: Final = {code: f"\\x{code:02x}" for code in (*range(9), *range(10, 32), *range(127, 160))}


def printable(text: str) -> str:
    return text.translate(_PRINTABLE)


def place(file: str, line: int) -> str:
    return f"{file}:{line}" if line else file


def finding_place(finding: Finding | Note) -> str:
    if finding.offset is not None:
        return f"{finding.file}:{finding.function}+{finding.offset:#x}"
    return place(finding.file, finding.line)


def format_line(where: str, kind: str, message: str, colour: bool = False, code: str = "") -> str:
    """One `where: kind[code]: message` line, with its end."""
    where = (where or PROGRAM).translate(_PRINTABLE) + ":"
    label = f"{kind}[{code}]:" if code else f"{kind}:"
    if colour:
        where, label = f"\x1b[1m{where}\x1b[0m", f"\x1b[{_STYLES[kind]}m{label}\x1b[0m"
    return f"{where} {label} {message.translate(_PRINTABLE)}\n"


def format_notes(notes: Iterable[Note], colour: bool = False) -> str:
    return "".join(format_line(finding_place(note), note.kind, note.message, colour) for note in notes)


def with_rule(finding: Finding) -> str:
    """The message, and then the rule's name, where a compiler puts the flag behind a warning."""
    return f"{finding.message} [{finding.rule}]" if finding.rule else finding.message


def format_findings(findings: Iterable[Finding], colour: bool = False) -> str:
    return "".join(
        format_line(finding_place(finding), finding.severity, with_rule(finding), colour, finding.code)
        + format_notes(finding.notes, colour)
        for finding in findings
    )


def format_error(error: InputError, colour: bool = False, severity: Severity = "error") -> str:
    first = format_line(place(error.file, error.line), severity, error.message, colour)
    return first + format_notes(error.notes, colour)


def format_lds_reasons(outcomes: Sequence[Outcome]) -> str:
    """Why kernels are bounded or unchecked: a line for each of the commonest reasons, at its first kernel."""
    kernels: dict[str, list[tuple[str, str, Note]]] = {}
    for result in (outcome.result for outcome in outcomes):
        for name, note in result.lds_reasons.items():
            kernels.setdefault(note.message, []).append((name, result.lds[name], note))
    lines = []
    for (name, status, note), *others in sorted(kernels.values(), key=len, reverse=True)[:_MOST_REASONS]:
        where = name if name and name != note.function else "this function"  # The place may name it already.
        where += f" and {len(others):,} more" if others else ""
        lines.append(format_line(finding_place(note), "note", f"LDS is {status} in {where}: {note.message}"))
    return "".join(lines)


def format_summary(outcomes: Sequence[Outcome]) -> str:
    """One line that says what was analysed, what was not, and what was found."""
    unread = sum(outcome.error is not None for outcome in outcomes)
    analysed = sum(len(outcome.result.analysed) for outcome in outcomes)
    skipped = sum(len(outcome.result.not_analysed) for outcome in outcomes)
    severities = [finding.severity for outcome in outcomes for finding in outcome.findings]
    parts = [f"analysed {count_of(analysed, 'function')} in {count_of(len(outcomes) - unread, 'file')}"]
    missed = [count_of(number, noun) for number, noun in ((skipped, "function"), (unread, "file")) if number]
    if missed:
        parts.append(f"could not analyse {' and '.join(missed)}")
    statuses = [status for outcome in outcomes for status in outcome.result.lds.values()]
    if statuses:
        counted = [f"{statuses.count(each):,} {each}" for each in LDS_STATUSES if each in statuses]
        parts.append(f"LDS: {', '.join(counted)}")
    found = [count_of(severities.count(kind), kind) for kind in ("error", "warning") if kind in severities]
    if found or not missed:
        parts.append(", ".join(found) or "no findings")
    return f"{PROGRAM}: {'; '.join(parts)}\n"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
