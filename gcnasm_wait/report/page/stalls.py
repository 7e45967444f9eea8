"""The page's stalls: a column for the estimate and one for a trace, and each function's costliest waits."""

from gcnasm_wait.explain import timing_wording, wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Wait
from gcnasm_wait.report.page.rows import Json, Rows
from gcnasm_wait.report.page.verdicts import row_of_wait
from gcnasm_wait.report.ranking import ranked_lines, shares


def stalls(explanation: Explanation, rows: Rows) -> Json:
    """The columns are by row, in cycles for one execution."""
    estimated = {
        row_of_wait(rows, wait): wait.stall.cycles
        for function in explanation.functions
        for wait in explanation.waits_of(function).values()
        if wait.stall and wait.stall.is_held
    }
    stalled = {index: each for index, each in explanation.measured.items() if each.stall}
    rankings = []
    for function in explanation.functions:
        traced = explanation.is_traced(function)
        lines = [_ranked(rows, waits, traced) for waits in ranked_lines(explanation, function)]
        rankings.append({"traced": traced, "lines": lines})
    return {
        "estimated": estimated,
        "measured": {rows.of[index]: each.each for index, each in stalled.items()},
        "costliest": rankings,
    }


def _ranked(rows: Rows, waits: list[Wait], traced: bool) -> Json:
    """A line's share is the sum over its expansions, and it leads to the costliest of them."""
    wait = max(waits, key=lambda each: shares([each]))
    share = shares(waits)[0 if traced else 1]
    return {
        "row": row_of_wait(rows, wait),
        "status": wording.line_status(waits),
        "share": share,
        "percent": timing_wording.percent(share),
        "cost": timing_wording.brief(wait),
    }
