"""How syrupy stores assembly: one plain `.s` file for each snapshot."""

from typing import Any

from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from gcnasm_wait.integrations.testing import Assembly, normalise


class AssemblyExtension(SingleFileSnapshotExtension):
    file_extension = "s"
    _write_mode = WriteMode.TEXT

    def serialize(self, data: Assembly, **_: Any) -> str:
        return normalise(data).encode(errors="backslashreplace").decode()
