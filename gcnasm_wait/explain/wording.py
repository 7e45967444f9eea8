"""Explanations in words, for the terminal and for the page alike."""

from collections import Counter
from collections.abc import Iterable
from typing import Final

from gcnasm_wait.explain import timing_wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import STATUSES, Field, Flight, Need, Paragraph, Remark, Status, Wait
from gcnasm_wait.explain.shared_lines import as_one_line
from gcnasm_wait.hazards.wording import counted

_MOST_SUBJECTS: Final = 3


def line_status(waits: list[Wait]) -> Status:
    """A line whose expansions are all alike cannot be loosened if one of them is exact."""
    found = {wait.status for wait in as_one_line(waits)}
    if "exact" in found and len({tuple([each.written for each in wait.fields]) for wait in waits}) == 1:
        found.discard("over-strong")
    return next(status for status in STATUSES if status in found)


def tally(statuses: Iterable[Status]) -> str:
    numbers = Counter(statuses)
    return ", ".join(f"{numbers[status]:,} {status}" for status in STATUSES if numbers[status])


def fields_by_name(waits: list[Wait]) -> list[list[Field]]:
    named: dict[str, list[Field]] = {}
    for wait in waits:
        for field in wait.fields:
            named.setdefault(field.name, []).append(field)
    return list(named.values())


def count_range(field: Field, counts: Iterable[int | None]) -> str:
    """Such as `vmcnt(0..3)`. Empty if there is no count."""
    given = [count for count in counts if count is not None]
    if not given:
        return ""
    return field.spell(min(given) if min(given) == max(given) else f"{min(given)}..{max(given)}")


def expansions(waits: list[Wait], copies: int) -> str:
    """What is said of a line that is assembled more than once."""
    text = f"this line has {copies:,} expansions ({tally(wait.status for wait in waits)})"
    ranges = []
    for fields in fields_by_name(waits):
        needed = [field.weakest for field in fields if field.weakest is not None]
        if needed:
            rest = f", or none in {copies - len(needed):,}" if len(needed) < copies else ""
            ranges.append(count_range(fields[0], needed) + rest)
    return f"{text}; the weakest that would do: {'; '.join(ranges)}" if ranges else text


def paragraphs(explanation: Explanation, wait: Wait) -> list[Paragraph]:
    found = [Paragraph(_verdict(field), _remarks(explanation, field)) for field in wait.fields]
    for need, cure in wait.uncured:
        found.append(
            Paragraph(f"a hazard is not cured: {cure} [{need.subject}]", _consumers(explanation, [need], ""))
        )
    if wait.kept:
        remarks = [_kept(explanation, each.text, each.at) for each in wait.kept]
        found.append(Paragraph("the instruction should stay", remarks))
    return (found or [Paragraph("it waits for nothing", [])]) + _costs(explanation, wait)


def _costs(explanation: Explanation, wait: Wait) -> list[Paragraph]:
    found = []
    if wait.stall is not None and wait.stall.producer >= 0:
        remarks = [Remark("note", wait.stall.producer, timing_wording.distance_sentence(wait.stall))]
        if saving := timing_wording.saving_sentence(wait):
            remarks.append(Remark("note", -1, saving))
        found.append(Paragraph(timing_wording.estimate_sentence(wait.stall), remarks))
    if wait.is_written and (measured := timing_wording.measured_sentence(explanation, wait.at)):
        found.append(Paragraph(measured, []))
    return found


def _verdict(field: Field) -> str:
    weakest = "" if field.weakest is None else field.spell(field.weakest)
    if field.written is None:
        return f"{weakest} is missing {'after' if field.is_after else 'before'} this"
    written, status = field.spell(field.written), field.status
    if status == "missing":
        return f"{written} is too weak: {weakest} is needed"
    if status == "idle":
        why = "it retires nothing on any path" if field.is_counter else "no hazard needs it"
        return f"{written} is idle: {why}"
    if field.weakest == field.written:
        return f"{written} is exact"
    registers = f"registers need only {weakest}" if weakest else "no register needs it"
    if field.needs and field.needs[0].is_lds:
        registers = f"registers and LDS need only {weakest}"
    elif field.is_spare_for_lds:
        registers += ", and no LDS hand-over needs it" if weakest else ", nor any LDS hand-over"
    if status == "exact":
        return f"{written} is kept, though {registers}"
    if field.advised is None:
        return f"{written} is over-strong: {registers}"
    advice = f"{written} is over-strong: {field.spell(field.advised)} would do"
    return advice if field.advised == field.weakest else f"{advice}, and {registers}"


def _remarks(explanation: Explanation, field: Field) -> list[Remark]:
    verb = "must retire" if field.status == "missing" else "retires"
    remarks = [Remark("producer", at, f"{verb} {explanation.text(at)}") for at in field.retires]
    if field.unlisted:
        remarks.append(Remark("note", -1, f"{verb} {field.unlisted}"))
    remarks += _consumers(explanation, field.needs, f"if weaker than {field.spell(field.weakest or 0)}, ")
    if field.split is not None:
        at, count = field.split
        remarks.append(
            Remark("note", at, f"could be split: this first consumer needs only {field.spell(count)}")
        )
    if field.cover >= 0:
        remarks.append(Remark("note", field.cover, f"without it, {explanation.text(field.cover)} takes over"))
    return remarks + [_kept(explanation, each.text, each.at) for each in field.kept]


def _consumers(explanation: Explanation, needs: list[Need], lead: str) -> list[Remark]:
    remarks = []
    for need in needs:
        if need.producer >= 0 and not need.is_lds:
            remarks.append(Remark("producer", need.producer, f"follows {explanation.text(need.producer)}"))
        name = explanation.program.statements[need.at].name
        text = lead + need.how if need.is_hazard else f"needed by {name}, which {need.how}"
        if need.is_lds:
            text = text.replace("{}", explanation.place(need.producer))
        remarks.append(Remark("consumer", need.at, text))
    return remarks


def _kept(explanation: Explanation, text: str, at: int) -> Remark:
    return Remark("kept", at, f"{text} {explanation.text(at)}" if at >= 0 else text)


def flight_paragraphs(explanation: Explanation, flights: list[Flight]) -> list[Paragraph]:
    found = []
    for counter, operations, unlisted in flights:
        remarks = [
            Remark("producer", at, f"{explanation.text(at)}, until {counter}({age})")
            for at, age in operations
        ]
        remarks += [Remark("note", -1, unlisted)] if unlisted else []
        number = counted(len(operations), "operation") if operations and not unlisted else "operations"
        found.append(Paragraph(f"{number} may be in flight on {counter}", remarks))
    return found or [Paragraph("nothing is in flight", [])]


def summary(waits: list[Wait]) -> str:
    """A few words for all the expansions of a line, which name registers and no place."""
    parts = [_field_note(fields) for fields in fields_by_name(waits)]
    if kept := _some(reason.subject for wait in waits for reason in wait.kept):
        parts.append(f"kept: {kept}")
    if uncured := _some(need.subject for wait in waits for need, _ in wait.uncured):
        parts.append(f"hazard: {uncured}")
    return "; ".join(parts) or "idle"


def _field_note(fields: list[Field]) -> str:
    first = fields[0]
    status = line_status([Wait(-1, True, [field]) for field in fields])
    needs = _some(need.subject for field in fields for need in field.needs)
    kept = _some(reason.subject for field in fields for reason in field.kept)
    words = [f"{first.name} for {needs}" if needs else first.name]
    if status == "idle":
        words = [f"{first.name} idle"]
    elif status == "missing":
        words.append(f"needs {count_range(first, [field.weakest for field in fields])}")
    elif status == "over-strong":
        advised = count_range(first, [field.advised for field in fields])
        words = [*words, f"{advised} would do"] if advised else [f"{first.name} not needed"]
    elif any(field.split for field in fields):
        words.append("could be split")
    if kept:
        words = [*words, f"kept: {kept}"] if needs or status != "exact" else [f"{first.name} kept: {kept}"]
    return ", ".join(words)


def _some(subjects: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(subjects))
    return " ".join(distinct[:_MOST_SUBJECTS] + ["..."] * (len(distinct) > _MOST_SUBJECTS))
