"""Stable views of assembly or compiled code, for snapshots and for diffs.

Users store these, so a change to what any of them prints breaks their tests.
"""

from typing import Literal, NamedTuple

from gcnasm_wait import textio
from gcnasm_wait.binary.load import describe, read_code
from gcnasm_wait.binary.recognise import is_binary, is_compiled
from gcnasm_wait.binary.to_program import Code
from gcnasm_wait.checker import analyse
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.findings import by_line
from gcnasm_wait.options import Options
from gcnasm_wait.report.views import written
from gcnasm_wait.report.views.schedule import schedule_of
from gcnasm_wait.report.views.summary import summary_of
from gcnasm_wait.results import NOT_ANALYSED, Finding, InputError
from gcnasm_wait.review.faults import program_faults
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.reader import read

Kind = Literal["code", "waits", "schedule", "summary"]


class View(NamedTuple):
    text: str
    #: Why functions could not be analysed. The text only names those.
    problems: list[Finding]


def view(content: str | bytes, name: str, kind: Kind, options: Options) -> View:
    """Raises InputError if the content cannot be read, or has no instruction."""
    # The views of the text as written take a disassembler's listing for text, and so need no target.
    is_code = is_binary if kind in ("code", "waits") else is_compiled
    if isinstance(content, bytes) and is_code(content):
        views = [_of_code(code, kind, options) for code in read_code(content, name, options)]
        text = "".join(each.text for each in views)
        if not text:
            raise InputError("there is no instruction in this file's GPU code", name)
        return View(text, [problem for each in views for problem in each.problems])
    if isinstance(content, bytes):
        content = textio.decode(content)[0]
    return _of_text(content, name, kind, options)


def _of_text(text: str, name: str, kind: Kind, options: Options) -> View:
    statements = written.statements_of(text, name)
    if not written.has_instructions(statements):
        if not written.may_hide_instructions(statements):
            raise InputError("there is no instruction in this text", name)
        if kind == "waits":
            raise InputError("there is no instruction in this text, and only 'schedule' expands it", name)
    if kind in ("code", "waits"):
        return View(written.render(statements, kind == "waits"), [])
    del statements  # The reader lexes the text again.
    found = _analysed(read(text, name, options), kind, options)
    if not found.text:
        raise InputError("no instruction of this text is assembled", name)
    return found


def _of_code(code: Code, kind: Kind, options: Options) -> View:
    program = code.program
    if kind in ("code", "waits"):
        text, problems = View(written.render(program.statements, kind == "waits"), [])
    else:
        text, problems = _analysed(program, kind, options)
    if text and code.member:
        text = f'\t.amdgcn_target "{describe(program.target)}"\n{text}'
    return View(text, [code.locate(each) for each in problems])


def _analysed(program: Program, kind: Kind, options: Options) -> View:
    program, graphs = analyse(program, options)
    shown = []
    for function in graphs.functions:
        shown.append(schedule_of(function) if kind == "schedule" else summary_of(function, options))
        function.release()
    shown += [f"{each.name}: not analysed\n" for each in graphs.unanalysed]
    faults = [fault for fault in program_faults(program, graphs) if fault.code in NOT_ANALYSED]
    return View("".join(shown), by_line(Origins(program), faults) if faults else [])
