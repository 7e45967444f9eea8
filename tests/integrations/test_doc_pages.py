"""The commands on the pages about the command line and plugging in, run as they are written.

A block with `title="NAME"` is saved as that file. In a `console` block, the lines after a `$` command
must appear in its output in that order, with `...` for any text. Only a command that shows an error
may fail, and it must.
"""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import typer.main
from support import ROOT, needs, tool

from gcnasm_wait.cli.app import COMMANDS, application
from gcnasm_wait.cli.pyproject import OVERRIDE_KEYS, TOP_KEYS
from gcnasm_wait.results import CODES, NOT_ANALYSED

LLVM = ("clang", "llvm-mc", "llvm-objdump", "ld.lld")
PAGES = [
    "../README",
    "cli",
    "ci",
    "kernels",
    "lds",
    pytest.param("code-objects", marks=needs(*LLVM)),
    pytest.param("pytest", marks=needs("clang")),
    pytest.param(
        "clang", marks=[needs(*LLVM), pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")]
    ),
    pytest.param(
        "triton", marks=pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")
    ),
]


@pytest.mark.parametrize("page", PAGES)
def test_commands_do_what_the_page_shows(page, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("build"))
    os.mkdir("bin")
    for name in filter(tool, LLVM):
        os.symlink(tool(name), f"bin/{name}")
    monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
    for name in [name for name in os.environ if name.startswith("PYTEST_XDIST")]:
        monkeypatch.delenv(name)  # else a page's own pytest takes itself for a worker
    monkeypatch.setenv("TRITON_CACHE_DIR", os.path.abspath("cache"))

    script, steps = "exec 2>&1\n", []
    for info, body in re.findall(
        r"^```(.*?)\n(.*?)^```$", (ROOT / f"docs/{page}.md").read_text(), re.M | re.S
    ):
        if title := re.search(r'title="(.*)"', info):
            script += f"cat > {title[1]} <<'END_OF_FILE'\n{body}END_OF_FILE\n"
        elif info == "console":
            for step in re.split(r"^\$ ", body, flags=re.M)[1:]:
                command, *shown = step.splitlines()
                script += f"{command}\nprintf '\\0%s\\0' $?\n"
                steps.append((command, shown))
    Path("page.sh").write_text(script)
    parts = subprocess.check_output(["bash", "-o", "pipefail", "page.sh"], text=True).split("\0")

    assert steps
    for (command, shown), output, status in zip(steps, parts[:-1:2], parts[1::2], strict=True):
        assert (status != "0") == any("error" in line for line in shown), f"{command}\n{output}"
        lines = iter(output.splitlines())
        for wanted in shown:
            pattern = ".*".join(map(re.escape, wanted.split("...")))
            assert any(re.fullmatch(pattern, line) for line in lines), (
                f"{command}: no {wanted!r} in\n{output}"
            )


def test_reference_lists_every_option_code_and_key():
    page = (ROOT / "docs/cli.md").read_text()
    commands = typer.main.get_command(application(COMMANDS)).commands.values()
    flags = [flag for command in commands for p in command.params for flag in p.opts if flag.startswith("-")]
    for word in *flags, *CODES, *TOP_KEYS, *OVERRIDE_KEYS:
        assert re.search(rf"`{word}[` ]", page), word
    assert set(re.findall(r"^\| `(.*)` \| 2 \|", page, re.M)) == set(NOT_ANALYSED)
