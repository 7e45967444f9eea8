"""The whole of `check` and `fix`, from text to result."""

from typing import TYPE_CHECKING, NamedTuple

from gcnasm_wait.checker import analyse, faults_of, names_of, program_faults
from gcnasm_wait.edit.draft import Draft
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.review import warnings
from gcnasm_wait.review.shown import review
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.reader import read

if TYPE_CHECKING:
    from gcnasm_wait.results import CheckResult, Finding


class Fixed(NamedTuple):
    """The fields of a `FixResult`, for a command that can do without importing it."""

    findings: "list[Finding]"
    analysed: list[str]
    not_analysed: list[str]
    text: str
    changed: bool


def check_text(text: str, name: str, options: Options) -> "CheckResult":
    return check_program(read(text, name, options), options)


def check_program(program: Program, options: Options) -> "CheckResult":
    from gcnasm_wait.results import CheckResult

    program, graphs = analyse(program, options)
    faults = program_faults(program, graphs)
    for function in graphs.functions:
        faults += warnings.for_function(function, options) + faults_of(function, options)
        function.release()
    return CheckResult(review(program, options, faults), *names_of(graphs))


def fix_text(text: str, name: str, options: Options) -> Fixed:
    """Raises InputError if the input cannot be read, or `options.verify` is set and LLVM does not agree."""
    result = _fixed(text, name, options)
    if options.verify:
        if _has_failed(result):
            raise InputError(result.findings[0].message, name)
        from gcnasm_wait.binary.verify import verify

        verify(text, result.text, name, options, result.findings)
    return result


def _fixed(text: str, name: str, options: Options) -> Fixed:
    result = _repaired(text, name, options)
    if result.changed and (options.rebuild or options.prune or options.force_zero):
        result = _settled(text, result, name, options)
    if not options.annotate or _has_failed(result):
        return result
    from gcnasm_wait.explain.annotate import annotated
    from gcnasm_wait.explain.explanation import Explanation

    program, graphs = analyse(read(result.text, name, options), options)
    output = annotated(Explanation(program, graphs, options))
    return result._replace(text=output, changed=output != text)


def _settled(text: str, first: Fixed, name: str, options: Options) -> Fixed:
    """Repair until nothing changes, so that a second run has nothing to do.

    A rebuilt wait may retire more at an ordering point than the input did, which the next rebuild
    keeps and may place elsewhere. What is retired there only grows, so some text comes round again.
    Padding may free a wait that `--prune` had to keep, and a new `v_nop` takes a drain under `--force-zero`.
    """
    last, seen = first, {text}
    while last.text not in seen:
        seen.add(last.text)
        last = _repaired(last.text, name, options)
    if _has_failed(last):
        return first
    remaining = {(finding.code, finding.function) for finding in last.findings}
    kept = [f for f in first.findings if f.severity == "warning" or (f.code, f.function) in remaining]
    return Fixed(kept, first.analysed, first.not_analysed, last.text, last.text != text)


def _repaired(text: str, name: str, options: Options) -> Fixed:
    draft = Draft(text, name, options)
    failure = draft.failure()
    if not failure:
        return Fixed(draft.findings, draft.analysed, draft.not_analysed, draft.text, draft.text != text)
    from gcnasm_wait.results import Finding

    message = f"the repair failed its own re-check ({failure}), so nothing was changed; please report this"
    finding = Finding("internal-error", "error", message, name, 0)
    return Fixed([finding], [], draft.analysed + draft.not_analysed, text, False)


def _has_failed(result: Fixed) -> bool:
    return any(finding.code == "internal-error" for finding in result.findings)
