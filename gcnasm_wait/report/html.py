"""An explanation as one self-contained page.

The page holds its data as JSON, and its script draws only the rows in view. Text from the input
reaches the document through `textContent` alone, and the page's policy lets nothing else run or load.
"""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from string import Template
from typing import Final

from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.report.page.counters import counter_columns
from gcnasm_wait.report.page.facts import facts
from gcnasm_wait.report.page.lds import lds_maps
from gcnasm_wait.report.page.legible import legible
from gcnasm_wait.report.page.rows import list_rows
from gcnasm_wait.report.page.stalls import stalls
from gcnasm_wait.report.page.structure import structure
from gcnasm_wait.report.page.verdicts import verdicts

#: In the order in which they need each other.
_SCRIPTS: Final = (
    *("dom.js", "data.js", "races.js", "row.js", "gutter.js", "overview.js", "listing.js", "graph.js"),
    *("rankings.js", "lds_map.js", "detail.js", "search.js", "panels.js", "keys.js", "page.js"),
)


def format_html(explanation: Explanation, selected: int = -1) -> str:
    """`selected` is the statement at which the page opens."""
    rows = list_rows(explanation)
    data = {
        "target": explanation.program.target.processor,
        **rows.as_json(),
        **verdicts(explanation, rows),
        **structure(explanation, rows),
        **lds_maps(explanation, rows),
        **stalls(explanation, rows),
        "facts": facts(explanation, rows),
        "counters": counter_columns(explanation, rows),
        "problems": [
            [
                rows.of_line.get((each.file, each.line - 1), -1),
                legible(explanation.place_of_line(each.file, each.line - 1)),
                legible(each.message),
            ]
            for each in explanation.problems
        ],
        "selected": rows.of_wait.get(selected, rows.of.get(selected, -1)),
    }
    script = "\n".join(_asset(name) for name in _SCRIPTS)
    return Template(_asset("page.html")).substitute(
        title=escape(legible(explanation.program.source.name)),
        style=_asset("page.css"),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files("gcnasm_wait.report.page") / name).read_text(encoding="utf-8")
