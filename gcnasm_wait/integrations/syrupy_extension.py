"""How syrupy stores assembly, one plain `.s` file for each snapshot, and how it tells of a change."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import Any

from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from gcnasm_wait.integrations.testing import Assembly, stored_form
from gcnasm_wait.report.views.changes import describe_changes


class AssemblyExtension(SingleFileSnapshotExtension):
    file_extension = "s"
    _write_mode = WriteMode.TEXT

    def serialize(self, data: Assembly, **_: Any) -> str:
        return stored_form(data).encode(errors="backslashreplace").decode()

    def diff_lines(self, serialized_data: Any, snapshot_data: Any) -> Iterator[str]:
        if snapshot_data:
            yield from describe_changes(snapshot_data, serialized_data)
        yield from diff(snapshot_data, serialized_data)

    def diff_snapshots(self, serialized_data: Any, snapshot_data: Any) -> Any:
        """`asm_snapshot(diff=...)` stores this, so it stays in syrupy's own form."""
        return SingleFileSnapshotExtension().diff_snapshots(serialized_data, snapshot_data)


def diff(stored: str, received: str) -> list[str]:
    """A unified diff, without the two lines that name files."""
    return list(islice(unified_diff(stored.splitlines(), received.splitlines(), lineterm=""), 2, None))
