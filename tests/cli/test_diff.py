"""`--diff` is judged by the tools that apply it."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from cli_support import write

from gcnasm_wait.report.diff import format_diff

NAMES = ["k{}.s", "sub dir/k {}.s", 'odd"\\\t{}.s', "caf\u00e9{}.s"]


def random_pair(rng):
    ends = rng.choice([[b"\n"], [b"\r\n"], [b"\r"], [b"\n", b"\r\n", b"\r"]])

    def line():
        return rng.choice([b"a", b"b", b"c", b"", b"\xff", b"-- x", b"\x0c"]) + rng.choice(ends)

    old = [line() for _ in range(rng.randrange(1, 40))]
    new = list(old)
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(new) + 1)
        new[at : at + rng.randrange(3)] = [line() for _ in range(rng.randrange(1, 3))]
    return [b"k:" + b"".join(lines) + rng.choice([b"", b"end"]) for lines in (old, new)]


@pytest.mark.parametrize(
    "tool", [["patch", "-p1", "--fuzz=0", "--batch"], ["git", "apply"]], ids=["patch", "git"]
)
def test_patch_applies(tool):
    if not shutil.which(tool[0]):
        pytest.skip(f"needs {tool[0]}")
    rng = random.Random(1)
    pairs = {NAMES[n % len(NAMES)].format(n): random_pair(rng) for n in range(200)}
    pairs["wide.s"] = [text.encode("utf-16") for text in ("a\r\nb\r\n", "a\r\nwait\r\nb\r\n")]
    write({name: old for name, (old, _) in pairs.items()})
    patch = b"".join(format_diff(name, old, new) for name, (old, new) in pairs.items())
    subprocess.run(tool, input=patch, check=True)
    assert {name: Path(name).read_bytes() for name in pairs} == {
        name: new for name, (_, new) in pairs.items()
    }


def test_insertions_in_repetitive_code_show_as_insertions():
    before = b"load\nuse\nload\nwait\nuse\n" * 5000
    patch = format_diff("k.s", before, b"load\nwait\nuse\n" * 10000)
    assert [line for line in patch.splitlines()[2:] if line[:1] in b"+-"] == [b"+wait"] * 5000
