"""The page's waits. A verdict belongs to a line, as in the terminal, however often it is assembled."""

from gcnasm_wait.explain import wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Paragraph, Wait
from gcnasm_wait.explain.shared_lines import as_one_line
from gcnasm_wait.ir.function import AFTER, AT, BEFORE
from gcnasm_wait.report.page.legible import legible
from gcnasm_wait.report.page.rows import Json, Rows

_SIDES = {BEFORE: "before", AT: "at", AFTER: "after"}


def verdicts(explanation: Explanation, rows: Rows) -> Json:
    lines: list[Json] = []
    found: dict[int, Json] = {}
    for waits in explanation.lines():
        status = wording.line_status(waits)
        copies = len(explanation.origins.copies(waits[0].at))
        together = as_one_line(waits)
        deciding = {wait.at for wait in waits if wait.status == status} or {waits[0].at}
        for wait in together:
            found[row_of_wait(rows, wait)] = {
                "line": len(lines),
                "decides": wait.at in deciding,
                **_wait(explanation, rows, wait),
            }
        line: Json = {"status": status}
        if (row := rows.of[waits[0].at]) in rows.written:
            summary = wording.summary(together if status == "over-strong" else waits)
            line |= {"written": rows.written[row], "summary": legible(summary)}
        if copies > 1:
            line["expansions"] = wording.expansions(waits, copies)
        lines.append(line)
    return {"lines": lines, "waits": [found[row] for row in sorted(found)]}


def row_of_wait(rows: Rows, wait: Wait) -> int:
    return rows.of_wait.get(wait.at, rows.of[wait.at])


def _wait(explanation: Explanation, rows: Rows, wait: Wait) -> Json:
    return {
        "row": row_of_wait(rows, wait),
        "summary": legible(wording.summary([wait])),
        "cures": [[_SIDES[side], rows.of.get(at, -1), code] for at, side, code in wait.cures],
        "paragraphs": by_rows(rows, wording.paragraphs(explanation, wait)),
    }


def by_rows(rows: Rows, paragraphs: list[Paragraph]) -> list[object]:
    """Paragraphs as the page's script takes them, with a row in place of each statement."""
    return [
        [legible(heading), [[role, rows.of.get(at, -1), legible(text)] for role, at, text in remarks]]
        for heading, remarks in paragraphs
    ]
