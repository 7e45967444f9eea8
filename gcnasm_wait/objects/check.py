"""`check` on compiled code."""

from dataclasses import replace
from typing import Final

from gcnasm_wait.binary.load import read_code
from gcnasm_wait.binary.to_program import Code
from gcnasm_wait.checker import check_program
from gcnasm_wait.options import Options
from gcnasm_wait.results import LDS_STATUSES, CheckResult, Finding, InputError, Note

_ADDRESS_DOUBT: Final = (
    "this holds only if an image address has more registers than were counted, which machine code for "
    "this target does not say; check the source to be sure"
)


def check_code(data: bytes, name: str, options: Options) -> CheckResult:
    """Where only a part of the file cannot be read, that is a finding beside those of the rest."""
    whole = CheckResult([], [], [])
    try:
        for code in read_code(data, name, options):
            _add(whole, code, options)
    except InputError as error:
        if not whole.analysed and not whole.not_analysed:
            raise
        whole.findings.append(Finding("machine-code", "error", error.message, name, 0, notes=error.notes))
    if not whole.analysed and not whole.not_analysed:
        raise InputError("no function was found in this file's GPU code, so nothing was checked", name)
    return whole


def _add(whole: CheckResult, code: Code, options: Options) -> None:
    result = check_program(code.program, options)
    found = result.findings + (_doubts(code, result.findings, options) if code.longest else [])
    # Its branches are encoded, so they reach.
    whole.findings.extend(code.locate(each) for each in found if each.code != "branch-range")
    whole.analysed.extend(result.analysed)
    whole.not_analysed.extend(result.not_analysed)
    for kernel, status in result.lds.items():  # Of a kernel for several targets, the worst is kept.
        if LDS_STATUSES.index(status) >= LDS_STATUSES.index(whole.lds.get(kernel, status)):
            whole.lds[kernel] = status
            whole.lds_reasons.pop(kernel, None)
            if kernel in result.lds_reasons:
                whole.lds_reasons[kernel] = code.locate_note(result.lds_reasons[kernel])


def _doubts(code: Code, certain: list[Finding], options: Options) -> list[Finding]:
    """What is wrong only if image addresses are as long as they can be: warnings, unless `--strict`."""
    for index, statement in code.longest.items():
        code.program.statements[index] = statement
    known = {(each.code, each.line) for each in certain}
    return [
        replace(
            each,
            severity=each.severity if options.strict else "warning",
            notes=(*each.notes, Note("note", _ADDRESS_DOUBT, each.file, each.line)),
        )
        for each in check_program(code.program, options).findings
        if (each.code, each.line) not in known
    ]
