"""Each test runs in an empty folder of its own, with this environment's commands first on PATH."""

import os
import sysconfig

import pytest


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.delenv("GCNASM_WAIT_FLAGS", raising=False)
