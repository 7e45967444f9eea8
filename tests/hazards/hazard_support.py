"""Small programs written on one line, and what the tool adds to them."""

import difflib

import support

import gcnasm_wait
from gcnasm_wait.hazards import stages
from gcnasm_wait.options import Options
from gcnasm_wait.review.faults import functions_of
from gcnasm_wait.source.reader import read


def lines_of(code):
    return [line.strip() for line in code.split(";") if line.strip()]


def program(code, name="k"):
    lines = lines_of(code)
    ends = lines[-1].startswith(("s_endpgm", "s_setpc", "s_rfe", ".end_"))
    return "".join(f"{line}\n" for line in [f"{name}:", *lines, *([] if ends else ["s_endpgm"])])


def options(target, strict=False):
    """A target is a processor, with `/64` for wave64."""
    mcpu, _, wave = target.partition("/")
    return {"mcpu": mcpu, "wave64": bool(wave), "strict": strict}


def findings(code, target, strict=False):
    result = gcnasm_wait.check(program(code), **options(target, strict))
    assert not result.not_analysed, result.findings
    return [finding for finding in result.findings if finding.code in ("hazard", "missing-alu-wait")]


def function_of(code, target, strict=False):
    settings = Options(**options(target, strict))
    (function,) = functions_of(read(program(code), "k.s", settings), settings).functions
    return function


def rules_broken(code, target, strict=False):
    return {hazard.rule for hazard in stages.all_missing(function_of(code, target, strict), strict)}


def fixed(code, target, strict=False):
    """The repaired lines, which must check clean and stay as they are."""
    result = support.fix(program(code), one_in=8, **options(target, strict))
    assert result.ok, (result.findings, code)
    assert gcnasm_wait.check(result.text, **options(target, strict)).ok
    assert not gcnasm_wait.fix(result.text, **options(target, strict)).changed
    return [" ".join(line.split()) for line in result.text.splitlines()[1:]]


def added(code, target, strict=False):
    """The lines that `fix` adds or changes."""
    old = program(code).splitlines()[1:]
    return "; ".join(line[2:] for line in difflib.ndiff(old, fixed(code, target, strict)) if line[0] == "+")
