"""Explanations as text, with each place written as an editor can follow it."""

from collections import Counter
from typing import Final

from gcnasm_wait.explain import timing_wording, wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Flight, Operation, Wait
from gcnasm_wait.explain.shared_lines import as_one_line
from gcnasm_wait.explain.wording import Paragraph
from gcnasm_wait.report.text import format_line, printable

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
    merged = _merged(explanation, answers) if len(indices) > 1 else answers[0]
    return text + _format_paragraphs(explanation, wording.flight_paragraphs(explanation, merged), True)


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
    lines = []
    for heading, remarks in paragraphs:
        lines.append(indent + heading)
        totals = Counter(remark.role for remark in remarks)
        done: Counter[str] = Counter()
        for role, at, text in remarks:
            done[role] += 1
            if in_full or totals[role] <= _BRIEF or done[role] < _BRIEF:
                lines.append(f"{indent}  {explanation.place(at)}: {text}" if at >= 0 else f"{indent}  {text}")
            elif done[role] == _BRIEF:
                lines.append(f"{indent}  and {totals[role] - _BRIEF + 1} more {role}s")
    return "".join(printable(line) + "\n" for line in lines)
