"""`[tool.gcnasm-wait]` in pyproject.toml."""

from pathlib import Path

import pytest
from cli_support import LOAD, NO_TARGET, RACY, USE, run, write

from gcnasm_wait import InputError
from gcnasm_wait.cli.common import Common
from gcnasm_wait.options import Options

PROJECT = """
[tool.gcnasm-wait]
mcpu = "gfx942"
strict = true
include-dirs = ["inc"]
defsym = { A = 1, B = 0x10 }
exclude = ["**/generated", "*.asm"]

[[tool.gcnasm-wait.overrides]]
paths = ["rdna", "src/*_navi.s"]
mcpu = "gfx1100"
wave64 = true
include-dirs = ["rdna/inc"]
defsym = { A = 2 }
"""


def test_overrides_lie_over_the_table():
    write({"pyproject.toml": PROJECT})
    folders = (str(Path("rdna/inc").absolute()), str(Path("inc").absolute()))
    assert Common().options("rdna/deep/k.s") == Options("gfx1100", True, folders, {"A": 2, "B": 16}, True)
    assert Common().options("k.s") == Options("gfx942", None, folders[1:], {"A": 1, "B": 16}, True)


@pytest.mark.parametrize(
    ("path", "matches"),
    [("src/a_navi.s", True), ("src/sub/a_navi.s", False), ("rdna2/k.s", False), ("src/../rdna/k.s", True)],
)
def test_patterns(path, matches):
    write({"pyproject.toml": PROJECT})
    assert Common().options(path).wave64 is (matches or None)


def test_flags_win():
    write({"pyproject.toml": PROJECT})
    options = Common(mcpu="gfx90a", strict=False, include_dirs=["mine"], defsym=["A=3"]).options("rdna/k.s")
    assert (options.mcpu, options.strict, options.defsym) == ("gfx90a", False, {"A": 3, "B": 16})
    assert options.include_dirs[0] == "mine"
    assert Common(no_settings=True).options("k.s") == Options()


def test_nearest_table_governs_alone():
    write(
        {
            "pyproject.toml": PROJECT,
            "own/pyproject.toml": '[tool]\n"gcnasm-wait".flat = "global"\n',
            "none/pyproject.toml": '[project]\nname = "gcnasm-wait"\n',
        }
    )
    assert Common().options("own/k.s") == Options(flat="global")
    assert Common().options("none/k.s").mcpu == Common().options("-").mcpu == "gfx942"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            "include_dirs = []",
            "unknown key 'include_dirs' in [tool.gcnasm-wait]; did you mean 'include-dirs'?",
        ),
        ("llvm-mc = 'x'", "unknown key 'llvm-mc'"),
        ("strict = 1", "'strict' in [tool.gcnasm-wait] must be true or false"),
        ("defsym = { A = '1' }", "must be a table of integers"),
        ("flat = 'lds'", 'must be "global" or "generic"'),
        ("mcpu = 'gfx9420'", "unknown processor"),
        ("overrides = [{ mcpu = 'gfx942' }]", "entry 1 of [[tool.gcnasm-wait.overrides]] needs 'paths'"),
        ("overrides = [{ paths = ['x'], exclude = [] }]", "unknown key 'exclude' in entry 1"),
        ("[tool.gcnasm_wait]", "with a hyphen"),
        ("mcpu =", "line 2"),
    ],
)
def test_faulty_table(lines, message):
    write({"pyproject.toml": f"[tool.gcnasm-wait]\n{lines}\n"})
    with pytest.raises(InputError) as caught:
        Common().options("k.s")
    assert message in caught.value.message
    assert caught.value.file.endswith("pyproject.toml")


def test_faulty_table_is_reported_once():
    write({"pyproject.toml": "[tool.gcnasm-wait]\ncpu = 'gfx942'\n", "a.s": RACY, "b.s": RACY})
    done = run("check", "a.s", "b.s")
    assert (done.returncode, done.stderr.count(b"did you mean 'mcpu'?")) == (2, 1)


def test_command_uses_the_settings_from_any_folder():
    kernel = b'.include "load.inc"\n.if B == 16\n' + USE + b".endif\n"
    write(
        {"pyproject.toml": PROJECT, "inc/load.inc": LOAD, "src/k.s": kernel, "src/generated/g.s": NO_TARGET}
    )
    done = run("check", ".", cwd="src")
    assert done.stdout.startswith(b"k.s:3: error[missing-wait]")
    assert b"in 1 file;" in done.stderr
    assert run("check", "src/generated/g.s").returncode == 1, "a named file is never excluded"
