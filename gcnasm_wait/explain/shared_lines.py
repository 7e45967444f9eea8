"""Advice for a line that is assembled more than once, which must be safe in every expansion.

Take `vmcnt(0)` in a macro whose first call needs 1 and whose second needs 0. The first expansion alone
is over-strong, but the edit that it suggests would make a race in the second.
"""

from dataclasses import replace

from gcnasm_wait.explain.model import Field, Reason, Wait


def as_one_line(waits: list[Wait]) -> list[Wait]:
    """The expansions of a line, each advised to go no further than the most demanding one allows."""
    if len(waits) == 1 or len({tuple([each.written for each in wait.fields]) for wait in waits}) > 1:
        return waits  # Counts that differ come from the calls, and each can be changed alone.
    demanding: dict[str, tuple[int, int]] = {}
    for wait in waits:
        for field in wait.fields:
            if field.written is not None and field.advised is not None:
                if field.name not in demanding or _is_stronger(
                    field, field.advised, demanding[field.name][0]
                ):
                    demanding[field.name] = field.advised, wait.at
    return [replace(wait, fields=[_held(field, demanding) for field in wait.fields]) for wait in waits]


def _is_stronger(field: Field, count: int, other: int) -> bool:
    return count > other if field.name == "s_nop" else count < other


def _held(field: Field, demanding: dict[str, tuple[int, int]]) -> Field:
    if field.written is None or field.name not in demanding:
        return field
    count, at = demanding[field.name]
    if field.advised is not None and not _is_stronger(field, count, field.advised):
        return field
    reason = Reason("another expansion", f"another expansion of this line needs {field.spell(count)}:", at)
    advised = field.written if _is_stronger(field, count, field.written) else count
    return replace(field, advised=advised, kept=[*field.kept, reason])
