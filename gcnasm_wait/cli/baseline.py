"""A baseline: the findings that a project knows of, so that only new ones fail. docs/ci.md has its format.

A finding belongs to the file that was checked, even if it lies in one that this includes. So a run
over a few files, as pre-commit makes, needs only their entries and leaves the others alone.
"""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Final

from gcnasm_wait.cli.files import read_bytes, write_bytes
from gcnasm_wait.options import Options
from gcnasm_wait.report.fingerprints import fingerprint
from gcnasm_wait.results import NOT_ANALYSED, CheckResult, Finding, InputError, Note
from gcnasm_wait.review.selection import is_wanted

#: Goes up when a field or the fingerprint changes its meaning.
VERSION: Final = 1
_VERSION_KEY: Final = "baseline_version"
_MOST_TWINS_SHOWN: Final = 3


@dataclass(frozen=True, order=True)
class Entry:
    """`copies` equal findings. `file` is the path from the baseline's folder, with forward slashes."""

    file: str
    function: str
    code: str
    rule: str
    text: str
    fingerprint: str
    copies: int

    def __str__(self) -> str:
        where = f"{self.function} of {self.file}" if self.function else self.file
        times = f" ({self.copies} times)" if self.copies > 1 else ""
        return f"no more {self.rule or self.code} at '{self.text}' in {where}{times}"


class Baseline:
    def __init__(self, path: str, entries: Sequence[Entry]) -> None:
        self.path = path
        self._folder = os.path.realpath(os.path.dirname(path))
        self._by_file: dict[str, list[Entry]] = {}
        for entry in entries:
            self._by_file.setdefault(entry.file, []).append(entry)
        self._checked: set[str] = set()
        #: How many findings were kept quiet.
        self.known = 0
        #: What was looked for and not found, with the number of copies that are gone.
        self.stale: list[Entry] = []

    def without_known(self, name: str, result: CheckResult, options: Options) -> CheckResult:
        """The result with only its new findings. Of equal findings, the first ones count as known."""
        file = self._relative(name)
        self._checked.add(file)
        entries = self._by_file.get(file, [])
        left: Counter[str] = Counter()
        for entry in entries:
            left[entry.fingerprint] += entry.copies
        allowed = dict(left)
        known: dict[str, list[Finding]] = {}
        new = []
        for finding in result.findings:
            key = fingerprint(finding)
            if finding.code in NOT_ANALYSED or key not in allowed:
                new.append(finding)
            elif finding.copies <= left[key]:
                known.setdefault(key, []).append(finding)
                self.known += 1
            else:
                new.append(_with_twins(finding, allowed[key], known.get(key, [])))
            left[key] -= finding.copies
        for entry in entries:
            if (gone := min(entry.copies, left[entry.fingerprint])) > 0 and _was_sought(
                entry, result, options
            ):
                left[entry.fingerprint] -= gone
                self.stale.append(replace(entry, copies=gone))
        return replace(result, findings=new)

    def record(self, name: str, result: CheckResult, options: Options) -> CheckResult:
        """Take a file's findings in place of its entries. The result has those that no baseline silences."""
        file = self._relative(name)
        self._checked.add(file)
        entries = {
            entry.fingerprint: entry
            for entry in self._by_file.get(file, ())
            if not _was_sought(entry, result, options)
        }
        found: dict[str, Entry] = {}
        for each in result.findings:
            if each.code not in NOT_ANALYSED:
                key = fingerprint(each)
                first = found.get(key) or Entry(
                    file, each.function, each.code, each.rule or "", each.text, key, 0
                )
                found[key] = replace(first, copies=first.copies + each.copies)
                self.known += 1
        self._by_file[file] = list((entries | found).values())
        return replace(result, findings=[each for each in result.findings if each.code in NOT_ANALYSED])

    def drop_deleted_files(self, paths: Sequence[str]) -> None:
        """The entries of a file that is gone from one of the folders of this run are stale."""
        folders = tuple(os.path.join(os.path.realpath(path), "") for path in paths if os.path.isdir(path))
        for file in sorted(self._by_file.keys() - self._checked):
            path = os.path.normpath(os.path.join(self._folder, file))
            if path.startswith(folders) and not os.path.lexists(path):
                self.stale += self._by_file.pop(file)

    def write(self) -> None:
        """Sorted, one entry to a line and with no line numbers, so that its diffs show only real changes."""
        entries = sorted(entry for entries in self._by_file.values() for entry in entries)
        lines = ",".join(f"\n    {json.dumps(asdict(entry))}" for entry in entries)
        write_bytes(
            self.path, f'{{\n  "{_VERSION_KEY}": {VERSION},\n  "findings": [{lines}\n  ]\n}}\n'.encode()
        )

    def _relative(self, name: str) -> str:
        """Links among its folders are followed, since the working directory is known only without them."""
        folder, base = os.path.split(name)
        return os.path.relpath(os.path.join(os.path.realpath(folder), base), self._folder).replace(
            os.sep, "/"
        )


def _was_sought(entry: Entry, result: CheckResult, options: Options) -> bool:
    """Whether this run would have reported it, had it still been there."""
    if any(each.code == "machine-code" and not (each.function or each.line) for each in result.findings[-1:]):
        return False  # A last finding like this stands for members that were not read, which may have it.
    return entry.function not in result.not_analysed and is_wanted(options, entry.code, entry.rule or None)


def _with_twins(finding: Finding, allowed: int, twins: list[Finding]) -> Finding:
    """Equal findings cannot be told apart, so the one that was added may be among those kept quiet."""
    notes = [_note(finding, f"the baseline knows only {allowed} of these")]
    notes += [_note(each, "an equal finding is here, and may be the new one") for each in twins]
    return replace(finding, notes=(*finding.notes, *notes[: 1 + _MOST_TWINS_SHOWN]))


def _note(at: Finding, message: str) -> Note:
    return Note("note", message, at.file, at.line, at.function if at.offset is not None else "", at.offset)


def read_baseline(path: str) -> Baseline:
    """Raises InputError if the file is missing or damaged."""
    if not os.path.lexists(path):
        raise InputError("there is no such baseline: 'check --write-baseline' makes one", path)
    return Baseline(path, _entries(path, read_bytes(path, path)))


def baseline_to_write(path: str) -> Baseline:
    """With the entries that the file has so far. A file that is no baseline is never overwritten."""
    data = read_bytes(path, path) if os.path.isfile(path) else b""
    return Baseline(path, _entries(path, data) if data else [])


def _entries(path: str, data: bytes) -> list[Entry]:
    def damaged(why: str, line: int = 0) -> InputError:
        message = f"this is no baseline, or a damaged one: {why}; restore it, or delete it and write it again"
        return InputError(message, path, line)

    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        why = "it has the marks of a merge conflict" if b"\n<<<<<<< " in data else "it is not valid JSON"
        raise damaged(why, error.lineno) from None
    except (ValueError, RecursionError):
        raise damaged("it is not valid JSON") from None
    if not isinstance(document, dict) or type(document.get(_VERSION_KEY)) is not int:
        raise damaged(f"it has no number under '{_VERSION_KEY}'")
    if (version := document[_VERSION_KEY]) != VERSION:
        raise InputError(
            f"this baseline has version {version}, and this gcnasm-wait reads only {VERSION}", path
        )
    if not isinstance(document.get("findings"), list):
        raise damaged("it has no list under 'findings'")
    for number, item in enumerate(document["findings"], 1):
        if key := _faulty_key(item):
            raise damaged(f"entry {number} has no valid '{key}'")
    return [Entry(*(item[each.name] for each in fields(Entry))) for item in document["findings"]]


def _faulty_key(item: Any) -> str:
    for each in fields(Entry):
        value = item.get(each.name) if isinstance(item, dict) else None
        if type(value) is not each.type or (type(value) is int and value < 1):
            return each.name
    return ""
