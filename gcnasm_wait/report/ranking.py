"""The costliest waits and the loops of each function as text, and what became of a trace."""

from typing import Final

from gcnasm_wait.encodings.opcodes import COUNTER_WAIT
from gcnasm_wait.explain import timing_wording as words
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Wait
from gcnasm_wait.explain.trace_match import Match
from gcnasm_wait.explain.wording import line_status
from gcnasm_wait.hazards.wording import counted
from gcnasm_wait.ir.function import Function
from gcnasm_wait.report.text import format_line, printable

#: How many lines are ranked for each function.
_RANKED: Final = 10
#: How many other instructions are named for their measured stall, and the least share that earns it.
_OTHERS: Final = 3
_NOTABLE: Final = 0.01
#: Tensile's names run to hundreds of characters.
_LONGEST_NAME: Final = 60


def format_costs(explanation: Explanation, colour: bool) -> str:
    text = ""
    for function in explanation.functions:
        text += _ranking(explanation, function, colour) + _other_stalls(explanation, function, colour)
        for cost in explanation.loops_of(function):
            sentence = words.loop_sentence(explanation, cost)
            text += format_line(explanation.place(cost.at), "note", f"this loop takes {sentence}", colour)
    return text


def ranked_lines(explanation: Explanation, function: Function) -> list[list[Wait]]:
    """The waits that stall, costliest first. The expansions of a line rank as one."""
    timed = (wait for wait in explanation.waits_of(function).values() if wait.stall is not None)
    lines = sorted(explanation.by_line(timed), key=shares, reverse=True)
    return [waits for waits in lines if any(shares(waits))]


def _ranking(explanation: Explanation, function: Function, colour: bool) -> str:
    lines, traced = ranked_lines(explanation, function), explanation.is_traced(function)
    if not lines:
        return ""
    basis = "measured stall, beside the estimate" if traced else "estimated stall"
    which = "waits" if len(lines) <= _RANKED else f"{_RANKED} costliest of {len(lines):,} waits"
    heading = f"the {which} of {_short(function.name) or 'this code'}, by {basis}"
    table = [["measured", "share"] * traced + ["estimate", "share", "saving", "distance", ""]]
    table += [_cells(explanation, waits, traced) for waits in lines[:_RANKED]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = ["  ".join(["", *map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in table]
    text = format_line(explanation.place(function.index(0)), "note", heading, colour)
    return text + "".join(printable(row) + "\n" for row in rows)


def _other_stalls(explanation: Explanation, function: Function, colour: bool) -> str:
    """Barriers, and loads that find their queue full, often stall for longer than the waits do."""
    if not explanation.is_traced(function):
        return ""
    found = [
        (index, measured)
        for position, instruction in enumerate(function.code)
        if not instruction.traits & COUNTER_WAIT
        and (measured := explanation.measured.get(index := function.index(position)))
        and measured.share >= _NOTABLE
    ]
    return "".join(
        format_line(
            explanation.place(index),
            "note",
            f"{explanation.program.statements[index].name} is no wait, but has a "
            + words.measured_sentence(explanation, index).replace(":", " of", 1),
            colour,
        )
        for index, _ in sorted(found, key=lambda each: -each[1].share)[:_OTHERS]
    )


def shares(waits: list[Wait]) -> tuple[float, float]:
    """Measured, then estimated."""
    return (
        sum(wait.measured.share for wait in waits if wait.measured),
        sum(wait.stall.share for wait in waits if wait.stall),
    )


def _cells(explanation: Explanation, waits: list[Wait], traced: bool) -> list[str]:
    wait = max(waits, key=lambda each: shares([each]))
    assert wait.stall is not None
    measured, estimated = (f"{min(share, 1):.1%}" for share in shares(waits))
    what = explanation.text(wait.at) if wait.is_written else "a missing wait"
    notes = [f"{len(waits):,} expansions"] * (len(waits) > 1)
    notes += ["first trip only"] * wait.stall.is_held_only_at_first
    seen = [f"{wait.measured.each:,}", measured] if wait.measured and wait.measured.hits else ["-", "-"]
    return [
        *(seen if traced else []),
        f"{wait.stall.first if wait.stall.is_held_only_at_first else wait.stall.cycles:,}",
        estimated,
        f"{wait.stall.saving:,}" if line_status(waits) == "over-strong" else "-",
        f"{wait.stall.distance:,}" if wait.stall.producer >= 0 else "-",
        f"{explanation.place(wait.at)}: {what}" + (f" ({', '.join(notes)})" if notes else ""),
    ]


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def _kernel(match: Match) -> str:
    return _short(match.kernel.name) or "a kernel with no name"


def format_matches(explanation: Explanation, file: str, matches: list[Match], colour: bool) -> str:
    """What each traced kernel was taken for, where that is not plain, and where the two differ."""
    text = ""
    for match in matches:
        where = f"{file}:{match.kernel.rows[0].line}"
        if not match.is_same_kernel:
            if match.is_named:
                text += format_line(where, "warning", f"{mismatch(match)}, so it is left out", colour)
            continue
        if match.kernel.name and not match.is_named:
            name = _short(explanation.spots[next(iter(match.pairs))].function.name) or "this code"
            text += format_line(where, "note", f"{_kernel(match)} is taken for {name}, by its code", colour)
        if match.differences:
            row, at = match.differences[0]
            places = counted(len(match.differences), "place")
            message = f"the trace is of another version of {_kernel(match)}: they differ in {places}"
            text += format_line(f"{file}:{row.line}", "warning", f"{message}, first at {row.text}", colour)
            text += format_line(explanation.place(at), "note", f"here it is {explanation.text(at)}", colour)
    return text


def mismatch(match: Match) -> str:
    found = f"{match.found:,} of the {counted(match.executed, 'instruction')} that ran"
    return f"the trace is of a different kernel: for {_kernel(match)}, only {found} are in this code"
