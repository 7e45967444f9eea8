"""Which LLVM is chosen, among stand-in programs."""

import os

import pytest

from gcnasm_wait.binary import tools
from gcnasm_wait.options import Options

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(tools, "DEFAULT_ROCM", str(tmp_path / "rocm"))
    for variable in "ROCM_PATH", tools.ENVIRONMENT_VARIABLE:
        monkeypatch.delenv(variable, raising=False)

    def install(name, script=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    return install


def test_each_place_beats_the_one_before(install, monkeypatch):
    def chosen(**options):
        return tools.find("llvm-mc", Options(**options))

    with pytest.raises(tools.ToolError, match="--llvm-mc"):
        chosen()
    assert install("rocm/llvm/bin/llvm-mc") == chosen()
    assert install("bin/llvm-mc-9") == chosen()
    assert install("bin/llvm-mc", "echo LLVM version 17.0.1") == chosen()
    assert install("bin/llvm-mc-22") == chosen()
    named = install("variable/llvm-mc")
    monkeypatch.setenv(tools.ENVIRONMENT_VARIABLE, named)
    assert named == chosen()
    option = install("option/llvm-mc")
    assert option == chosen(llvm_mc=option) == chosen(llvm_mc=os.path.dirname(option))


def test_the_disassembler_matches_the_chosen_assembler(install):
    options = Options(llvm_mc=install("bin/llvm-mc-19"))
    install("bin/llvm-objdump-22")
    assert install("bin/llvm-objdump-19") == tools.find("llvm-objdump", options)


def test_a_wrong_choice_is_not_replaced(install):
    install("bin/llvm-mc")
    with pytest.raises(tools.ToolError, match="no llvm-mc at nowhere"):
        tools.find("llvm-mc", Options(llvm_mc="nowhere"))


def test_a_crash_is_an_error(install):
    with pytest.raises(tools.ToolError, match="crashed"):
        tools.run([install("bin/llvm-mc", "kill -KILL $$")])
