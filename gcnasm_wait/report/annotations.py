"""Where a code review shows a finding, and what it says there."""

from gcnasm_wait.report.text import finding_place, format_notes, with_rule
from gcnasm_wait.results import Finding, Note


def annotated_place(finding: Finding) -> Finding | Note:
    """The wait that its repair changes, else where the repair inserts one, else the finding itself.

    A review shows annotations beside the lines that a change touches. A count that was made too high is
    such a line, and its consumer may be far below.
    """
    cures = [note for note in finding.notes if note.kind == "help" and finding.edits]
    changed = [
        note for note in cures if any(edit.line <= note.line < edit.end_line for edit in finding.edits)
    ]
    place = next(iter(changed + cures), finding)
    return finding if (place.file, place.line) == (finding.file, finding.line) else place


def annotation_text(finding: Finding) -> str:
    """Many viewers show a related place only on request, so this has the notes as well."""
    is_elsewhere = finding.offset is not None or annotated_place(finding) is not finding
    where = f"{finding_place(finding)}: " if is_elsewhere else ""
    return f"{where}{with_rule(finding)}\n{format_notes(finding.notes)}".rstrip()
