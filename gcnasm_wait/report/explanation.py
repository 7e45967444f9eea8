"""Explanations as text, with each place written as an editor can follow it."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from gcnasm_wait.explain import timing_wording, wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.lds_notes import LdsNote
from gcnasm_wait.explain.model import Flight, Operation, Paragraph, Remark, Wait
from gcnasm_wait.explain.shared_lines import as_one_line
from gcnasm_wait.findings import Fault
from gcnasm_wait.report.text import format_line, printable
from gcnasm_wait.review.barriers import unchecked_accesses
from gcnasm_wait.review.races import race_faults
from gcnasm_wait.review.selection import is_silenced

#: How many producers, and how many consumers, are shown for each count in a whole file.
_BRIEF: Final = 4


def format_waits(explanation: Explanation, lines: list[list[Wait]], in_full: bool, colour: bool) -> str:
    return "".join(_format_wait(explanation, waits, in_full, colour) for waits in lines)


def _format_wait(explanation: Explanation, waits: list[Wait], in_full: bool, colour: bool) -> str:
    copies = explanation.origins.copies(waits[0].at)
    group = [wait for at in copies if at in explanation.spots and (wait := explanation.wait_at(at))]
    held = {wait.at: wait for wait in as_one_line(group)}
    status = wording.line_status([held[wait.at] for wait in waits])
    shown = next(wait for wait in (*waits, *[held[each.at] for each in waits]) if wait.status == status)
    text = format_line(explanation.place(shown.at), status, explanation.text(shown.at), colour)
    if len(copies) == 1:
        return text + _format_paragraphs(explanation, wording.paragraphs(explanation, shown), in_full)
    text += f"  {wording.expansions(group, len(copies))}\n"
    numbers = {at: number for number, at in enumerate(copies, 1)}
    for wait in waits if in_full else [shown]:
        call = explanation.program.statements[wait.at].call_chain()[-1]
        text += printable(f"  expansion {numbers[wait.at]}, from {call.file}:{call.line}:") + "\n"
        text += _format_paragraphs(
            explanation, wording.paragraphs(explanation, held[wait.at]), in_full, "    "
        )
    return text


def format_flights(explanation: Explanation, indices: list[int], colour: bool) -> str:
    """What is in flight at the expansions of one line, taken together."""
    answers = explanation.flights(indices)
    text = format_line(
        explanation.place(indices[0]), "note", f"before {explanation.text(indices[0])}", colour
    )
    if not any(map(explanation.is_reached, indices)):
        return f"{text}  no run reaches this line\n"
    if len(indices) > 1:
        numbers = [sum(len(flight.operations) for flight in flights) for flights in answers]
        span = f"{min(numbers)} to {max(numbers)}" if min(numbers) < max(numbers) else numbers[0]
        text += f"  this line has {len(indices):,} expansions, with {span} in flight; over all of them:\n"
    elif measured := timing_wording.measured_sentence(explanation, indices[0]):
        text += f"  {measured}\n"
    if note := _lds_note(explanation, indices):
        text += _format_paragraphs(explanation, [note.paragraph], True)
    merged = _merged(explanation, answers) if len(indices) > 1 else answers[0]
    return text + _format_paragraphs(explanation, wording.flight_paragraphs(explanation, merged), True)


def format_lds(explanation: Explanation, colour: bool) -> str:
    """Races as `check` has them, then barriers and bank conflicts. Accesses with none are only counted."""
    text = ""
    for function in explanation.functions:
        verdict, options = explanation.lds_verdict(function), explanation.options
        for fault in race_faults(verdict, options) + unchecked_accesses(function, options, verdict):
            if not is_silenced(explanation.program.statements[fault.at], fault.code, None):
                text += _format_fault(explanation, fault, colour)
        notes = explanation.lds_notes(function)
        for index in dict.fromkeys(explanation.origins.copies(at)[0] for at in notes):
            copies = explanation.origins.copies(index)
            first = next(at for at in copies if _noted(explanation, at))
            note = _lds_note(explanation, copies)
            if note is not None and note.kind != "no conflict" and first in notes:
                text += format_line(explanation.place(index), "note", note.paragraph.heading, colour)
                text += _format_remarks(explanation, note.paragraph.remarks, False, "")
        kinds = Counter(note.kind for note in notes.values())
        if kinds["no conflict"]:
            total = kinds["conflict"] + kinds["no conflict"]
            tally = f"{kinds['no conflict']:,} of {total:,} LDS accesses with a known rule and address"
            text += format_line(
                explanation.place(function.index(0)), "note", f"no bank conflict in {tally}", colour
            )
    return text


def _format_fault(explanation: Explanation, fault: Fault, colour: bool) -> str:
    text = format_line(explanation.place(fault.at), fault.severity, fault.message, colour, fault.code)
    for note in *fault.notes, *fault.help:
        text += format_line(
            explanation.place_of_line(note.file, note.line - 1), note.kind, note.message, colour
        )
    return text


def _noted(explanation: Explanation, index: int) -> LdsNote | None:
    spot = explanation.spots.get(index)
    return None if spot is None else explanation.lds_notes(spot.function).get(index)


def _lds_note(explanation: Explanation, indices: Sequence[int]) -> LdsNote | None:
    """For some expansions of a line."""
    notes = [note for index in indices if (note := _noted(explanation, index))]
    if not notes or len(indices) == 1:
        return notes[0] if notes else None
    chosen = max(notes, key=lambda note: note.rank)
    heading, remarks = chosen.paragraph
    alike = sum([note.paragraph.heading == heading for note in notes])
    alone = ", each taken alone" if chosen.kind == "spare barrier" else ""
    heading += f" (in {alike:,} of {len(indices):,} expansions{alone})"
    return chosen._replace(paragraph=Paragraph(heading, remarks))


def _merged(explanation: Explanation, answers: list[list[Flight]]) -> list[Flight]:
    """Each producer's line once, at the least age that it has anywhere."""
    operations: dict[str, dict[int, Operation]] = {}
    unlisted: dict[str, str] = {}
    for flight in (flight for flights in answers for flight in flights):
        unlisted[flight.counter] = unlisted.get(flight.counter) or flight.unlisted
        known = operations.setdefault(flight.counter, {})
        for operation in flight.operations:
            line = explanation.origins.copies(operation.at)[0]
            if line not in known or operation.age < known[line].age:
                known[line] = operation
    return [
        Flight(counter, sorted(known.values(), key=lambda each: each.age), unlisted[counter])
        for counter, known in operations.items()
    ]


def _format_paragraphs(
    explanation: Explanation, paragraphs: list[Paragraph], in_full: bool, indent: str = "  "
) -> str:
    return "".join(
        printable(indent + heading) + "\n" + _format_remarks(explanation, remarks, in_full, indent)
        for heading, remarks in paragraphs
    )


def _format_remarks(explanation: Explanation, remarks: list[Remark], in_full: bool, indent: str) -> str:
    lines = []
    totals = Counter(remark.role for remark in remarks)
    done: Counter[str] = Counter()
    for role, at, text in remarks:
        done[role] += 1
        if in_full or totals[role] <= _BRIEF or done[role] < _BRIEF:
            lines.append(f"{indent}  {explanation.place(at)}: {text}" if at >= 0 else f"{indent}  {text}")
        elif done[role] == _BRIEF:
            lines.append(f"{indent}  and {totals[role] - _BRIEF + 1} more {role}s")
    return "".join(printable(line) + "\n" for line in lines)
