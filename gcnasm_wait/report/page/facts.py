"""What the page's detail panel says of instructions beyond their waits."""

from gcnasm_wait.explain import timing_wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Paragraph
from gcnasm_wait.report.page.rows import Rows
from gcnasm_wait.report.page.verdicts import by_rows


def facts(explanation: Explanation, rows: Rows) -> dict[int, list[object]]:
    """Paragraphs, by row."""
    found: dict[int, list[Paragraph]] = {}
    for index, measured in explanation.measured.items():
        wait = explanation.wait_at(index)
        if measured.stall and not (wait and wait.is_written):  # A wait says this in its own paragraphs.
            found[index] = [Paragraph(timing_wording.measured_sentence(explanation, index), [])]
    for function in explanation.functions:
        for index, note in explanation.lds_notes(function).items():
            found.setdefault(index, []).append(note.paragraph)
    return {rows.of[index]: by_rows(rows, paragraphs) for index, paragraphs in found.items()}
