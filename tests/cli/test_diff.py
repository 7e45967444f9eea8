"""`--diff` is judged by the tools that apply it."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from cli_support import write

from gcnasm_wait import TextEdit
from gcnasm_wait.edit.editor import applied
from gcnasm_wait.library import fix_text
from gcnasm_wait.options import Options
from gcnasm_wait.report.diff import format_diff
from gcnasm_wait.textio import Lines, encode

NAMES = ["k{}.s", "sub dir/k {}.s", 'odd"\\\t{}.s', "caf\u00e9{}.s"]
LOAD, WAIT, USE = "global_load_dword v1, v0, s[0:1]\n", "s_waitcnt vmcnt(0)\n", "v_mov_b32 v2, v1\n"


def random_case(rng):
    """A text and some passes of edits to it, and the bytes before and after."""
    ends = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
    encoding = rng.choice(["utf-8", "utf-8", "utf-16-le", "utf-16-be"])

    def lines(count):
        words = ["a", "b", "c", " ", "\udcff", "-- x", "\x0c"]
        return "".join(rng.choice(words) + rng.choice(ends) for _ in range(count))

    text = output = "k:" + lines(rng.randrange(8, 40)) + rng.choice(["", "end"])
    passes = []
    for _ in range(rng.randrange(3)):
        starts = range(1, len(Lines(output)) + 1, 2)
        chosen = sorted(rng.sample(starts, rng.randrange(3)))
        passes.append([TextEdit("", at, at + rng.randrange(2), lines(rng.randrange(3))) for at in chosen])
        output = applied(output, passes[-1])
    return (text, passes, encoding), encode(text, encoding), encode(output, encoding)


def changed_lines(text, **modes):
    passes = []
    fix_text(text, "k.s", Options(mcpu="gfx900", **modes), passes)
    return [line for line in format_diff("k.s", text, passes).decode().splitlines()[2:] if line[0] in "+-"]


@pytest.mark.parametrize(
    "tool", [["patch", "-p1", "--fuzz=0", "--batch"], ["git", "apply"]], ids=["patch", "git"]
)
def test_patch_applies(tool):
    if not shutil.which(tool[0]):
        pytest.skip(f"needs {tool[0]}")
    rng = random.Random(1)
    cases = {NAMES[n % len(NAMES)].format(n): random_case(rng) for n in range(300)}
    write({name: old for name, (_, old, _) in cases.items()})
    patch = b"".join(format_diff(name, *edited) for name, (edited, _, _) in cases.items())
    subprocess.run(tool, input=patch, check=True)
    for name, (_, _, new) in cases.items():
        assert Path(name).read_bytes() == new, name


def test_insertions_in_repetitive_code_show_as_insertions():
    assert changed_lines((LOAD + USE + LOAD + WAIT + USE) * 50) == ["+" + WAIT.strip()] * 50


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("rebuild", ["+s_waitcnt vmcnt(0)"]),
        ("expand", ["+s_waitcnt vmcnt(0)"]),
        ("annotate", ["+s_waitcnt vmcnt(0) ; wait{vmcnt for v1}"]),
    ],
)
def test_several_passes_show_as_one_change(mode, expected):
    assert changed_lines(f"; a comment\n{LOAD}{USE}s_endpgm\n", **{mode: True}) == expected
