"""Whole files, each repaired and compared with a snapshot, and each held to the design's promises.

An input names its target and flags on its first line, and then says what it is for. What it must
become is in the file too, so that updating a snapshot cannot bless a wrong result:

- `; want: vmcnt(1)` gives the whole wait ahead of that line, and no other line may gain one; or
- the expected code follows a `; ---` line; or
- with neither, the file is correct and comes back as it is.

The expectations are model-labelled, from the counter rules.
"""

import re
from pathlib import Path

import pytest
import support
from syrupy.extensions.single_file import SingleFileSnapshotExtension

from gcnasm_wait import check, fix
from gcnasm_wait.edit.editor import applied
from gcnasm_wait.report.text import format_findings

FOLDER = Path(__file__).parent / "inputs"
WAIT_OR_PADDING = re.compile(r"(?i)s_wait|s_nop|v_nop|s_clause|s_delay_alu")
OLD_NAMES = {"loadcnt": "vmcnt", "dscnt": "lgkmcnt"}


class Assembly(SingleFileSnapshotExtension):
    file_extension = "s"


class Messages(SingleFileSnapshotExtension):
    file_extension = "txt"


class Case:
    def __init__(self, name):
        self.name = name
        self.text, _, self.expected = (FOLDER / f"{name}.s").read_bytes().decode().partition("; ---\n")
        self.mcpu, *flags = self.text.splitlines()[0].partition("mcpu:")[2].split()
        self.common = {"mcpu": self.mcpu, "include_dirs": [FOLDER], "filename": f"{name}.s"}
        self.modes = {}
        for flag in flags:
            keyword, _, value = flag.removeprefix("--").replace("-", "_").partition("=")
            (self.common if value else self.modes)[keyword] = value or True

    def fix(self, text=None, fix=fix, **modes):
        result = fix(self.text if text is None else text, **self.common, **self.modes, **modes)
        assert result.ok, format_findings(result.findings)
        return result.text

    def encodings(self, text):
        assembled = support.llvm_mc(text, self.mcpu, "-show-encoding", f"-I{FOLDER}")
        assert assembled.returncode == 0, assembled.stderr.decode()
        return re.findall(r"encoding: .*|(?m:^\S+:$)", assembled.stdout.decode())


def cases(keep=lambda case: True):
    """Data words are decoded by the assembler, so a file that has some needs it."""
    every = [Case(path.stem) for path in sorted(FOLDER.glob("*.s"))]
    marks = {True: [support.needs("llvm-mc")], False: []}
    chosen = [pytest.param(c, id=c.name, marks=marks[".long" in c.text]) for c in every if keep(c)]
    return pytest.mark.parametrize("case", chosen)


def other_lines(text):
    """A wait may part a label from the rest of its line."""
    parts = re.sub(r"(?m)^(\s*[\w.$]+:)", "\\1\n", text).splitlines()
    return [part.strip() for part in parts if part.strip() and not WAIT_OR_PADDING.match(part.strip())]


def named_counts(text):
    return {OLD_NAMES.get(name, name): int(count) for name, count in re.findall(r"(\w+cnt)\((\d+)\)", text)}


def waits_ahead(text):
    """Each label or working instruction, with what is waited for directly ahead of it."""
    found, counts = [], {}
    for line in text.splitlines():
        code = line.partition(";")[0].strip()
        if split := re.fullmatch(r"s_wait_(\w+cnt) (\w+)", code):
            names, value = split[1].split("_"), int(split[2], 0)
            values = divmod(value, 256) if len(names) == 2 else [value]
            code = "s_waitcnt " + " ".join(f"{name}({n})" for name, n in zip(names, values, strict=True))
        if code.startswith("s_waitcnt "):
            counts |= {name: min(n, counts.get(name, n)) for name, n in named_counts(code).items()}
        elif code and not WAIT_OR_PADDING.match(code):
            found.append((line, counts))
            counts = {}
    return found


def without_waits(text):
    return re.sub(r"(?im)^[ \t]*s_wait(cnt(?!_depctr)|_\w+cnt).*\n", "", text)


def is_hand_written(case):
    return case.text.startswith("//") and ".long" not in case.text  # deleting lines would move its branches


@cases()
def test_fix(case, snapshot):
    assert case.fix(fix=support.fix).encode() == snapshot(extension_class=Assembly)


@cases(is_hand_written)
def test_fix_without_the_waits(case, snapshot):
    bare = without_waits(case.text)
    output = case.fix(bare, support.fix, macros="strongest")
    assert check(output, **case.common).ok
    assert case.fix(output, macros="strongest") == output
    assert other_lines(output) == other_lines(bare)
    assert output.encode() == snapshot(extension_class=Assembly)


@pytest.mark.parametrize(
    "name",
    [
        "async-loop-short-prologue",
        "callable-drains",
        "double-buffer-wrong-count",
        "flat-load-from-lds",
        "lds-reads-across-back-edge",
        "stores-skipped-on-one-path",
        "two-callers",
        "xcnt-store-source-reused",
    ],
)
def test_check(name, snapshot):
    case = Case(name)
    findings = check(case.text, **case.common).findings
    assert format_findings(findings).encode() == snapshot(extension_class=Messages)


@cases()
def test_output_checks_clean_is_stable_and_differs_only_in_waits(case):
    output = case.fix()
    assert check(output, **case.common).ok
    assert case.fix(output) == output
    assert other_lines(output) == other_lines(case.text)


@support.needs("llvm-mc")
@cases()
def test_output_assembles(case):
    assert case.encodings(case.fix())


@support.needs("llvm-mc")
@cases(lambda case: case.expected)
def test_output_assembles_to_the_expected_code(case):
    assert case.encodings(case.fix()) == case.encodings(case.expected)


@cases(lambda case: not case.modes and "merge" not in case.name)  # A mere merge cures nothing.
def test_the_edits_of_check_give_the_output_of_fix(case):
    for text in [case.text, without_waits(case.text)] if is_hand_written(case) else [case.text]:
        edits = {edit for finding in check(text, **case.common).findings for edit in finding.edits}
        assert applied(text, sorted(edits)) == fix(text, **case.common).text


@cases(lambda case: "; want:" in case.text)
def test_just_the_wanted_waits_are_added(case):
    assert check(case.text, **case.common).exit_code == 1
    for (line, had), (_, has) in zip(waits_ahead(case.text), waits_ahead(case.fix()), strict=True):
        assert has == (named_counts(line.partition("; want:")[2]) or had), line


@cases(lambda case: "; want:" not in case.text and not case.expected)
def test_a_correct_file_is_left_alone(case):
    assert check(case.text, **case.common).ok
    assert case.fix() == case.text
