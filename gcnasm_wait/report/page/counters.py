"""The page's counter columns."""

from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.report.page.rows import Json, Rows
from gcnasm_wait.waits.depths import Depth, depths


def counter_columns(explanation: Explanation, rows: Rows) -> list[Json]:
    """For each counter that is ever busy, its depth at each row. Comments within a block continue it."""
    by_row: dict[int, Depth] = {}
    for function in explanation.functions:
        starts = {block.start for block in function.blocks}
        for position, depth in depths(function).items():
            row = rows.of[function.index(position)]
            goes_on = position + 1 not in starts and position + 1 < len(function.code)
            end = rows.of[function.index(position + 1)] if goes_on else 0
            by_row.update(dict.fromkeys(range(row, max(end, row + 1)), depth))
    for row in rows.inserted:
        by_row.pop(row, None)
    names = explanation.functions[0].decoder.counters.names if explanation.functions else []
    counters: list[Json] = []
    for counter, name in enumerate(names):
        most = max((depth[counter] for depth in by_row.values()), default=0) if name else 0
        if most > 0:
            column = [by_row[row][counter] if row in by_row else 0 for row in range(len(rows.text))]
            counters.append({"name": name, "most": most, "depths": column})
    return counters
