"""The pytest plug-in. Every pytest run loads it, so it imports nothing until its fixture is used."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion


@pytest.fixture
def asm_snapshot(request: pytest.FixtureRequest) -> "SnapshotAssertion":
    """Equal to assembly that matches the test's `.s` snapshot, apart from what churns between builds."""
    if not hasattr(request.config.option, "update_snapshots"):
        pytest.fail("asm_snapshot needs the pytest plug-in syrupy: install and enable it", pytrace=False)

    from gcnasm_wait.integrations.syrupy_extension import AssemblyExtension

    snapshot: SnapshotAssertion = request.getfixturevalue("snapshot")
    return snapshot.use_extension(AssemblyExtension)
