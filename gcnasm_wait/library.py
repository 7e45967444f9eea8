"""The public functions."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import fspath
from typing import Any, TypeVar

from gcnasm_wait.checker import analyse, check_text
from gcnasm_wait.edit.editor import applied
from gcnasm_wait.edit.scope import scope_of
from gcnasm_wait.fixer import Passes, check_modes, for_output, has_failed, repair_text
from gcnasm_wait.options import COMMON_OFFERS, OFFERS, Flag, Options, workgroup_size_text
from gcnasm_wait.results import CheckResult, FixResult, InputError
from gcnasm_wait.review.selection import parse_names
from gcnasm_wait.source.reader import read

_Function = TypeVar("_Function", bound=Callable[..., object])


def options_from(keywords: Mapping[str, Any], offers: Mapping[str, Flag] = OFFERS) -> Options:
    """Raises TypeError for an unknown keyword, and ValueError for a value that is none of its choices."""
    for name, value in keywords.items():
        if name not in offers:
            raise TypeError(f"unexpected keyword argument '{name}'")
        choices = offers[name].choices
        if choices and value not in choices and value != Options._field_defaults[name]:
            raise ValueError(f"{name} must be one of {choices}, not {value!r}")
    given = Options(**keywords)
    return given._replace(
        include_dirs=tuple(map(fspath, given.include_dirs)),
        defsym=given.defsym or {},
        select=parse_names("select", given.select),
        ignore=parse_names("ignore", given.ignore),
        workgroup_size=None if given.workgroup_size is None else workgroup_size_text(given.workgroup_size),
    )


def _showing(offers: Mapping[str, Flag]) -> Callable[[_Function], _Function]:
    """Have `help` and `inspect` list a function's keywords in place of `**options`."""

    def decorate(function: _Function) -> _Function:
        signature, kind = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        keywords = [inspect.Parameter(name, kind, default=Options._field_defaults[name]) for name in offers]
        *own, _ = signature.parameters.values()
        vars(function)["__signature__"] = signature.replace(parameters=own + keywords)
        return function

    return decorate


@_showing(COMMON_OFFERS)
def check(text: str, *, filename: str = "<input>", **options: Any) -> CheckResult:
    """Find the missing waits and the hazards in assembly text.

    The keywords are the options of `gcnasm-wait check`; `filename` is what findings call the text.
    Raises InputError if the text as a whole cannot be read. A function that cannot be analysed is
    a finding.
    """
    return check_text(text, filename, options_from(options, COMMON_OFFERS))


@_showing(OFFERS)
def fix(text: str, *, filename: str = "<input>", **options: Any) -> FixResult:
    """Repair assembly text. The result holds the new text, and findings for what was not repaired.

    The keywords are the options of `gcnasm-wait fix`. Raises InputError as `check` does.
    """
    given = options_from(options)
    check_modes(given)
    return fix_text(text, filename, given)


def fix_text(text: str, name: str, options: Options, passes: Passes | None = None) -> FixResult:
    """Repair, annotate and verify. If the result is a change, `passes` gets its edits.

    What only `--annotate` or `--verify` needs is imported on demand, to save start-up time.
    """
    passes = [] if passes is None and options.lines is not None else passes
    result = repair_text(text, name, options, passes)
    if has_failed(result):
        if options.verify:
            raise InputError(result.findings[0].message, name)
        return result
    after = for_output(options, name, result, passes)
    if options.annotate:
        from gcnasm_wait.explain.annotate import annotations
        from gcnasm_wait.explain.explanation import Explanation

        program, graphs = analyse(read(result.text, name, after), options)
        edits = annotations(Explanation(program, graphs, options, timed=False))
        if not options.expand and (scope := scope_of(program, graphs.functions, after.lines)):
            own = [program.statements[index] for index in scope.writable]
            lines = {each.line + 1 for each in own if each.frame.source is program.source}
            edits = [edit for edit in edits if edit.line in lines]
        if passes is not None:
            passes.append(edits)
        output = applied(result.text, edits)
        result = replace(result, text=output, changed=output != text or bool(result.included))
    if options.verify:
        from gcnasm_wait.objects.verify import verify

        if result.included:  # The assembler would read the old files, so it gets one text with the new.
            from gcnasm_wait.source.flatten import Flat

            output = Flat(read(result.text, name, after)).source.lines.text
            verify(text, output, name, options._replace(expand=True), result.findings)
        else:
            verify(text, result.text, name, options, result.findings)
    return result
