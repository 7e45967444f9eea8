"""Explaining a piece of text, and reading the answer by line."""

import subprocess
import sys

from support import ROOT

from gcnasm_wait.checker import analyse
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.options import Options
from gcnasm_wait.source.reader import read

EXAMPLE = ROOT / "examples/tile_gemm.s"


def explain(text, mcpu=None, **keywords):
    options = Options(mcpu, **keywords)
    return Explanation(*analyse(read(text, "k.s", options), options), options)


def line_of(explanation, index):
    return explanation.program.statements[index].line + 1


def waits_by_line(explanation):
    return {line_of(explanation, group[0].at): group[0] for group in explanation.lines()}


def run(*words, input=b""):
    """The command, as a user runs it."""
    done = subprocess.run(
        [sys.executable, "-m", "gcnasm_wait", *map(str, words)], input=input, capture_output=True
    )
    assert b"Traceback" not in done.stderr and b"internal error" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()
