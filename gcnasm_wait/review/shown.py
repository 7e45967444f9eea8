"""From the faults of a run to the findings that are shown, for `check` and `fix` alike.

Advice that an option would clear a finding is never a guess: the program is analysed again with it.
"""

from collections.abc import Collection, Iterator
from heapq import merge

from gcnasm_wait import findings
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.encodings.targets import Target
from gcnasm_wait.findings import Fault
from gcnasm_wait.hazards.rulebook import rulebook
from gcnasm_wait.options import Options
from gcnasm_wait.results import Finding
from gcnasm_wait.review import selection
from gcnasm_wait.review.comments import bad_pragmas
from gcnasm_wait.review.faults import faults_of, functions_of
from gcnasm_wait.source.program import Program
from gcnasm_wait.waits.clashes import may_hide_clash
from gcnasm_wait.waits.feasible import plan_feasible_waits


def review(
    program: Program,
    options: Options,
    faults: list[Fault],
    reasons: dict[int, str] | None = None,
    chasing: Collection[str] = (),
) -> list[Finding]:
    """`reasons` says why repairs were not made. `chasing` names repaired functions that may hide a clash."""
    left = {fault.at for fault in faults if fault.code == "missing-wait"}
    clashes = [fault for fault in _clashes(program, options, set(chasing)) if fault.at not in left]
    faults = [
        fault
        for fault in faults + clashes
        if selection.is_wanted(options, fault.code, fault.rule)
        and not selection.is_silenced(program.statements[fault.at], fault.code, fault.rule)
    ]
    found = findings.by_line(Origins(program), _advised(program, options, faults), reasons) if faults else []
    warnings = bad_pragmas(program, options) if selection.is_wanted(options, "bad-pragma") else []
    if not warnings:
        return found
    warnings.sort(key=lambda finding: (finding.file != program.source.name, finding.file, finding.line))
    return list(merge(warnings, found, key=lambda finding: finding.line))


def _clashes(program: Program, options: Options, names: set[str]) -> Iterator[Fault]:
    """What `check` says in a note, `fix` must say in a warning, since its wait would hide the fault."""
    if not names:
        return
    for function in functions_of(program, options).functions:
        if function.name in names and may_hide_clash(plan := plan_feasible_waits(function)):
            for fault in findings.missing_waits(plan, function):
                if fault.clash is not None:
                    yield Fault(fault.at, function.name, "register-clash", *fault.clash, severity="warning")
        function.release()


def _advised(program: Program, options: Options, faults: list[Fault]) -> list[Fault]:
    target = program.target
    waits = [fault for fault in faults if fault.code == "missing-wait"]
    if waits and options.flat != "global" and any(s.name[:5].lower() == "flat_" for s in program.statements):
        advice = "a flat access may reach LDS; if none here does, --flat global clears this finding"
        faults = _with_advice(program, options._replace(flat="global"), faults, waits, advice)
    if target.replays:
        rules = {
            entry.rule.name for entry in rulebook(target, True, True).entries if entry.rule.needs == "xnack"
        }
        replays = [fault for fault in faults if fault.rule in rules or "xcnt" in fault.need]
        advice = f"if XNACK is off wherever this runs, --mcpu {target.processor}:xnack- clears this finding"
        program.target = Target(target.processor, False)
        try:
            faults = _with_advice(program, options, faults, replays, advice)
        finally:
            program.target = target
    return faults


def _with_advice(
    program: Program, options: Options, faults: list[Fault], suspects: list[Fault], advice: str
) -> list[Fault]:
    """Add a note to each suspect whose line has no such fault under other options."""

    def finding(fault: Fault) -> tuple[object, ...]:
        statement = program.statements[fault.at]
        return statement.frame.source, statement.line, fault.code, fault.rule

    if not suspects:
        return faults
    cleared = {finding(fault) for fault in suspects}
    names = {fault.function for fault in suspects}
    for function in functions_of(program, options).functions:
        if function.name in names or program.has_expansions:
            cleared.difference_update(finding(fault) for fault in faults_of(function, options))
        function.release()
    return [
        fault._replace(help=(*fault.help, program.statements[fault.at].note(advice)))
        if finding(fault) in cleared
        else fault
        for fault in faults
    ]
