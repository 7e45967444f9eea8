"""What changed between two versions of a view, in a few sentences.

A stored view is no program and may name no target, so this reads only its text. A loop is what lies
between a label and the last branch back to it, or under a `loop` heading of a summary.
"""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Final

_MOST_SENTENCES: Final = 4
_MOST_MNEMONICS: Final = 4
_FUNCTION: Final = re.compile(r"(?!\.L|\d|amdhsa\.)([^\s:]+):(?: (?:kernel|function) for .*)?")
_LABEL: Final = re.compile(r"([^\s:]+):.*")
_BRANCH: Final = re.compile(r"\ts_c?branch\w* (\S+).*")
_LOOP_HEADING: Final = re.compile(r"  loop \d+.*:")
_REPEATED: Final = re.compile(r" x(\d+)$")
_COUNT: Final = re.compile(r"\b(?:depctr_)?(\w+cnt|[sv][am]_\w+|wait_asyncmark)\((\w+)\)(?: x(\d+)(?=,))?")
_BARE_COUNT: Final = re.compile(r"\t(?:s_wait(?:cnt)?_(\w+)|(s_waitcnt|s_nop)) (?:null, )?(\w+)(?: x\d+)?")


def describe_changes(old: str, new: str) -> list[str]:
    """Waits come first, since they are the easiest to miss in a diff."""
    before, after = _functions(old), _functions(new)
    sentences = [f"{name} is gone" for name in before if name and name not in after]
    sentences += [f"{name} is new" for name in after if name and name not in before]
    changed = [name for name in before if name in after and before[name] != after[name]]
    of_waits = {name: list(_wait_changes(before[name], after[name])) for name in changed}
    for name in sorted(changed, key=lambda name: not of_waits[name]):
        own = of_waits[name] or [_other_change(before[name], after[name])]
        sentences += [f"{name}: {sentence}" if name else sentence for sentence in own]
    if len(sentences) > _MOST_SENTENCES + 1:
        sentences[_MOST_SENTENCES:] = [f"and {len(sentences) - _MOST_SENTENCES} more changes"]
    return sentences


def _functions(text: str) -> dict[str, list[str]]:
    """The lines under each label that no branch names. Those ahead of the first have the empty name."""
    lines = text.splitlines()
    inner = {match[1] for match in map(_BRANCH.fullmatch, lines) if match}
    functions: dict[str, list[str]] = {"": []}
    current = functions[""]
    for line in lines:
        if (match := _FUNCTION.fullmatch(line)) and match[1] not in inner:
            current = functions.setdefault(match[1], [])
        current.append(line)
    return functions


def _loop_numbers(lines: list[str]) -> list[int]:
    """For each line, the number of its innermost loop, or 0."""
    labels: dict[str, int] = {}
    ends: dict[int, int] = {}
    for at, line in enumerate(lines):
        if _LOOP_HEADING.fullmatch(line):
            ends[at] = len(lines)
        elif label := _LABEL.fullmatch(line):
            labels[label[1]] = at
        elif (branch := _BRANCH.fullmatch(line)) and branch[1] in labels:
            ends[labels[branch[1]]] = at
    numbers = [0] * len(lines)
    for number, start in enumerate(sorted(ends), 1):
        numbers[start : ends[start]] = [number] * (ends[start] - start)
    return numbers


def _waits(lines: list[str]) -> dict[tuple[int, str], list[str]]:
    """By loop and counter, the waits in their order, each spelt as `vmcnt(4)` or `s_nop 1`."""
    waits: dict[tuple[int, str], list[str]] = {}
    for line, loop in zip(lines, _loop_numbers(lines), strict=True):
        if line.lstrip().startswith("waits: "):
            found = [(name, count, int(n)) for name, count, n in _COUNT.findall(f"{line},")]
        elif bare := _BARE_COUNT.fullmatch(line):
            found = [(bare[1] or bare[2], bare[3], _times(line))]
        else:
            found = [(name, count, _times(line)) for name, count, _ in _COUNT.findall(line)]
        for name, count, times in found:
            number = str(int(count, 16)) if re.fullmatch("0x[0-9a-f]", count) else count
            spelt = f"{name} {number}" if name.startswith("s_") else f"{name}({number})"
            waits.setdefault((loop, name), []).extend([spelt] * times)
    return waits


def _times(line: str) -> int:
    return int(match[1]) if (match := _REPEATED.search(line)) else 1


def _wait_changes(old: list[str], new: list[str]) -> Iterator[str]:
    before, after = _waits(old), _waits(new)
    loops = max(_loop_numbers(new), default=0)
    if (were := max(_loop_numbers(old), default=0)) != loops:
        yield f"the number of loops went from {were} to {loops}"
    is_summary = any(line.startswith("  waits: ") for line in new)
    told: Counter[tuple[str | None, str | None]] = Counter()
    for key in sorted(before.keys() | after.keys(), key=lambda key: (key[0] == 0, key)):
        loop = key[0]
        owner = "" if loop == 0 else "the loop's " if loops == 1 else f"loop {loop}'s "
        pairs = Counter(_pairs(before.get(key, []), after.get(key, []), is_summary))
        if loop:
            told += pairs
        elif is_summary:  # It counts the waits of the loops again in those of the function.
            pairs -= told
        for (was, now), times in pairs.items():
            what = f"{was} became {now}" if was and now else f"{was} is gone" if was else f"{now} is new"
            yield f"{owner}{what}{f' ({times} times)' if times > 1 else ''}"


def _pairs(old: list[str], new: list[str], any_order: bool) -> Iterator[tuple[str | None, str | None]]:
    """Each wait that differs, with what took its place. None stands for no wait."""
    if any_order:
        yield from zip_longest(
            (Counter(old) - Counter(new)).elements(), (Counter(new) - Counter(old)).elements()
        )
    elif len(old) == len(new):
        yield from ((was, now) for was, now in zip(old, new, strict=True) if was != now)
    else:
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                pairs = zip_longest(old[start:end], new[new_start:new_end])
                yield from ((was, now) for was, now in pairs if was != now)


def _other_change(old: list[str], new: list[str]) -> str:
    for was, now in zip(old, new, strict=False):
        if was != now and was.startswith("  ") and ":" in was and was.split(":")[0] == now.split(":")[0]:
            return f"'{was.strip()}' became '{now.partition(': ')[2]}'"
    before, after = _mnemonics(old), _mnemonics(new)
    differences = [f"{n} more {name}" for name, n in (after - before).most_common()]
    differences += [f"{n} fewer {name}" for name, n in (before - after).most_common()]
    if differences:
        more = ", ..." if len(differences) > _MOST_MNEMONICS else ""
        return f"the counts of the waits are the same, with {', '.join(differences[:_MOST_MNEMONICS])}{more}"
    is_reordered = [line.split()[:1] for line in old] != [line.split()[:1] for line in new]
    return "the same instructions are in another order" if is_reordered else "only operands changed"


def _mnemonics(lines: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in lines:
        if line.startswith("\t") and line.strip("\t; "):
            counts[line.strip("\t; ").split()[0]] += _times(line)
    return counts
