"""The page's races through LDS, and its map of who writes and reads which bytes in each barrier phase."""

from itertools import pairwise
from typing import TYPE_CHECKING, Final

from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import Function
from gcnasm_wait.report.page.legible import legible
from gcnasm_wait.report.page.rows import Json, Rows
from gcnasm_wait.review.races import race_faults, standing_of, wanted_races

if TYPE_CHECKING:
    from gcnasm_wait.lds.graph import Graph
    from gcnasm_wait.lds.handovers import Use
    from gcnasm_wait.lds.races import Race

#: The map draws an access in at most this many pieces for each wave, by closing its smallest gaps.
_MOST_PIECES: Final = 64


def lds_maps(explanation: Explanation, rows: Rows) -> Json:
    """`lds` has an entry for each function, which is null if it uses no LDS."""
    maps: list[Json | None] = []
    races: list[Json] = []
    shapes: dict[int, int] = {}
    for number, function in enumerate(explanation.functions):
        verdict = explanation.lds_verdict(function)
        if verdict is None:
            maps.append(None)
            continue
        status, why = standing_of(verdict)
        phases = _phases(rows, verdict.graph, function, shapes) if verdict.graph else []
        maps.append({"status": status, "why": legible(why.message) if why else "", "phases": phases})
        options = explanation.options
        for race, fault in zip(wanted_races(verdict, options), race_faults(verdict, options), strict=True):
            races.append({"function": number, **_race(rows, function, race, fault)})
    return {"lds": maps, "races": races, "shapes": [_pieces(each) for each in shapes]}


def _phases(rows: Rows, graph: "Graph", function: Function, shapes: dict[int, int]) -> list[Json]:
    from gcnasm_wait.lds.handovers import phase_map

    return [
        {
            "row": rows.of[function.index(min(start, len(function.code) - 1))],
            "uses": [_use(rows, function, use, shapes) for use in uses],
        }
        for start, uses in phase_map(graph)
        if any(use.addresses for use in uses)
    ]


def _use(rows: Rows, function: Function, use: "Use", shapes: dict[int, int]) -> Json:
    """`shapes` numbers each set of bytes, since the same few come up again and again."""
    return {
        "row": rows.of[function.index(use.position)],
        "role": use.role.name.lower(),
        "sure": use.is_sure,
        "size": sum(map(len, use.addresses)),
        "start": use.addresses[0].start if use.addresses else 0,
        "end": use.addresses[-1].stop if use.addresses else 0,
        "waves": [shapes.setdefault(each, len(shapes)) for each in use.by_wave],
    }


def _pieces(bytes_: int) -> list[int]:
    """The gap before each piece and its length, by turns."""
    from gcnasm_wait.lds.footprints import runs

    found = runs(bytes_)
    gaps = sorted([after.start - before.stop for before, after in pairwise(found)])
    widest_closed = gaps[-_MOST_PIECES] if len(gaps) >= _MOST_PIECES else 0
    pieces: list[int] = []
    end = 0
    for run in found:
        if pieces and run.start - end <= widest_closed:
            pieces[-1] += run.stop - end
        else:
            pieces += run.start - end, len(run)
        end = run.stop
    return pieces


def _race(rows: Rows, function: Function, race: "Race", fault: Fault) -> Json:
    """In the words of `check`. A note names only a line, so the positions say which expansion is meant."""
    first, second = (rows.of[function.index(side.position)] for side in (race.first, race.second))
    meant = {}
    for position in *race.waits, race.first.position, race.second.position:
        statement = function.statement(position)
        meant[statement.frame.source.name, statement.line] = rows.of[function.index(position)]
    witness, *others = [*fault.notes, *fault.help]
    remarks = [["race", second, fault.message], ["race", first, witness.message]]
    for note in others:
        line = note.file, note.line - 1
        row = meant.get(line, rows.of_line.get(line, -1))
        remarks.append(["kept" if note.kind == "help" else "note", row, legible(note.message)])
    return {
        "code": race.code,
        "kind": race.kind,
        "first": first,
        "second": second,
        "waves": [race.first.wave, race.second.wave],
        "others": sorted({rows.of[function.index(each)] for each in race.positions} - {first, second}),
        "start": race.addresses.start,
        "end": race.addresses.stop,
        "remarks": remarks,
    }
