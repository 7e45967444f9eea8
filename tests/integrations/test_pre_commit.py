"""The published hooks, run by the real pre-commit with the installed command so as to stay offline."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT

clientlib = pytest.importorskip("pre_commit.clientlib", reason="needs pre-commit")
yaml = pytest.importorskip("yaml", reason="needs pre-commit")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_hooks_find_and_repair_a_missing_wait(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("pre-commit")))
    manifest = ROOT / ".pre-commit-hooks.yaml"
    assert {hook["language"] for hook in clientlib.load_manifest(str(manifest))} == {"python"}
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    Path(".pre-commit-config.yaml").write_text(yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]}))
    shutil.copy(ROOT / "examples/cmake/copy.s", "copy.s")
    Path("notes.txt").write_text("not assembly")
    subprocess.run("git init -q && git add .", shell=True, check=True)

    def run():
        return subprocess.run(["pre-commit", "run", "--all-files"], capture_output=True, text=True)

    first = run()
    assert first.returncode == 1
    assert "copy.s:10: error[missing-wait]" in first.stdout
    assert "files were modified by this hook" in first.stdout
    assert run().returncode == 0
