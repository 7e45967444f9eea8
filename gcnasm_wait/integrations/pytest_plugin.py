"""The pytest plug-in. Every pytest run loads it, so it imports nothing until its fixture is used."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Final

import pytest

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion

_MOST_DIFF_LINES: Final = 120


@pytest.fixture
def asm_snapshot(request: pytest.FixtureRequest) -> "SnapshotAssertion":
    """Equal to assembly that matches the test's `.s` snapshot, apart from what churns between builds."""
    if not hasattr(request.config.option, "update_snapshots"):
        pytest.fail("asm_snapshot needs the pytest plug-in syrupy: install and enable it", pytrace=False)

    from gcnasm_wait.integrations.syrupy_extension import AssemblyExtension

    snapshot: SnapshotAssertion = request.getfixturevalue("snapshot")
    return snapshot.use_extension(AssemblyExtension)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    """Without -vv, pytest cuts an assertion's message to eight lines. The diff then gets its own section."""
    report = (yield).get_result()
    snapshot: Any = (getattr(item, "funcargs", None) or {}).get("asm_snapshot")
    if not getattr(snapshot, "executions", None) or not hasattr(report.longrepr, "addsection"):
        return
    last = snapshot.executions[snapshot.num_executions - 1]
    if last.success or not last.recalled_data or not last.asserted_data:
        return
    if "truncated" not in str(call.excinfo.value):
        return

    from gcnasm_wait.integrations.syrupy_extension import diff

    lines = diff(last.recalled_data, last.asserted_data)
    if (hidden := len(lines) - _MOST_DIFF_LINES) > 1:
        lines[_MOST_DIFF_LINES:] = [f"... and {hidden} more lines, which -vv shows"]
    report.longrepr.addsection(f"snapshot {last.snapshot_name}: - stored, + received", "\n".join(lines))
