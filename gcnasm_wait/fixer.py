"""`fix`, from text to result: the order of its stages, and the re-check."""

import os
from dataclasses import replace
from functools import partial
from typing import Final

from gcnasm_wait import insert, peephole
from gcnasm_wait.checker import analyse, names_of, result_of
from gcnasm_wait.edit.editor import Editor
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.edit.scope import parse_lines, scope_of, shifted
from gcnasm_wait.options import Options
from gcnasm_wait.repair import races, recheck
from gcnasm_wait.repair.draft import draft_of
from gcnasm_wait.repair.drains import add_drains
from gcnasm_wait.results import CheckResult, Finding, FixResult, InputError, TextEdit, for_a_build
from gcnasm_wait.review import warnings
from gcnasm_wait.review.faults import program_faults
from gcnasm_wait.review.shown import review
from gcnasm_wait.source.reader import read

#: Edits to a text, then edits to the result of those, and so on.
Passes = list[list[TextEdit]]

_MOST_PASSES: Final = 32


def repair_text(text: str, name: str, options: Options, passes: Passes | None = None) -> FixResult:
    """Raises InputError if the text cannot be read. If the result is a change, `passes` gets its edits."""
    if passes is None and options.lines is not None:
        passes = []
    result = _fix_once(text, name, options, passes)
    if result.changed and (options.loosens or options.force_zero) and not (options.expand and options.lines):
        return _settled(text, result, name, options, passes)
    return result


def for_output(options: Options, name: str, result: FixResult, passes: Passes | None) -> Options:
    """The options that mean for a repaired text what these meant for the input."""
    lines = options.lines
    for edits in passes or []:
        lines = shifted(lines, name, edits)
    return options._replace(lines=lines, fragments={**options.fragments, **result.included})


def _confined_stages(revision: Revision, options: Options) -> None:
    from gcnasm_wait.repair.confine import confined

    with confined(revision):
        _stages(revision, options)


def check_modes(options: Options) -> None:
    """Raises ValueError for options of `fix` that make no sense."""
    if options.recount and options.rebuild:
        raise ValueError("--recount leaves every wait where it is, so it cannot be used with --rebuild")
    if options.lines is not None:
        parse_lines(options.lines)


def _stages(revision: Revision, options: Options) -> None:
    """Merges come before padding, since a merge takes a wait state away."""
    recounts = options.recount and not options.force_zero
    if options.force_zero or options.drain_before:
        add_drains(revision, options.drain_before)
    if options.rebuild and not options.force_zero:
        from gcnasm_wait.repair.rebuild import rebuild_waits

        races.add_waits(revision, options, partial(rebuild_waits, options=options))
    elif recounts:
        from gcnasm_wait.repair.recount import recount_waits

        races.add_waits(revision, options, recount_waits)
    else:
        races.add_waits(revision, options, insert.add_counter_waits)
    if options.force_zero and not revision.origins.is_flat:  # A new wait at a call can take a drain.
        add_drains(revision, options.drain_before)
    searched = list(revision.functions)
    waited = insert.add_alu_waits(revision, options.strict)
    if options.prune and not options.force_zero:
        peephole.prune_waits(revision)
    withheld = not recounts and peephole.merge_waits(revision)
    if options.fold and not options.force_zero:
        from gcnasm_wait.repair.fold import fold_ladders

        fold_ladders(revision)
    padded = insert.add_padding(revision, options.strict)
    if padded and withheld:  # The padding may have freed a wait.
        peephole.merge_waits(revision)
    revision.is_hazard_free = not waited and not padded and revision.functions == searched


def _fix_once(text: str, name: str, options: Options, passes: Passes | None) -> FixResult:
    editor, remaining, verdicts = _drafted(text, name, options, passes)
    output, has_whole_lines = editor.text(), editor.has_whole_lines
    included = {os.path.realpath(source.name): each.text() for source, each in editor.included.items()}
    del editor  # The second reading needs its memory.
    failure = next((verdict.failure for verdict in verdicts if verdict.failure), "")
    if not failure and any(v.is_edited and (v.shape is not None or not has_whole_lines) for v in verdicts):
        edited = options._replace(fragments={**options.fragments, **included})
        failure = _read_again(output, name, edited, remaining, verdicts)
    if failure:
        return _failed(text, name, remaining, f"the repair failed its own re-check ({failure})")
    changed = output != text or bool(included)
    fields = remaining.findings, remaining.analysed, remaining.not_analysed, output, changed
    return FixResult(*fields, lds=remaining.lds, lds_reasons=remaining.lds_reasons, included=included)


def _drafted(
    text: str, name: str, options: Options, passes: Passes | None
) -> tuple[Editor, CheckResult, list[recheck.Verdict]]:
    """The edits and what they leave unrepaired, with nothing that keeps the program in memory."""
    program, graphs = analyse(read(text, name, options), options)
    origins = Origins(program, options.expand, scope_of(program, graphs.functions, options.lines))
    judge = partial(recheck.judge, options=options, has_numbered_branches=bool(graphs.numbered))
    stages = partial(_stages if origins.scope is None else _confined_stages, options=options)
    draft = draft_of(origins, graphs, options, stages, judge)
    if passes is not None:
        passes += [origins.expanding_edits(), list(draft.editor.edits().values())]

    faults = program_faults(program, graphs)
    faults += [
        fault for verdict in draft.verdicts for fault in verdict.warnings + verdict.errors + verdict.races
    ]
    if options.force_zero or options.drain_before:
        faults += [warnings.undrained(span) for span in draft.held]
    chasing = [verdict.name for verdict in draft.verdicts if verdict.may_hide_clash]
    findings = for_a_build(review(program, options, faults, draft.reasons, chasing))
    standings = {verdict.name: verdict.lds for verdict in draft.verdicts if verdict.lds is not None}
    return draft.editor, result_of(findings, graphs, standings), draft.verdicts


def _read_again(
    output: str, name: str, options: Options, planned: CheckResult, verdicts: list[recheck.Verdict]
) -> str:
    """What is wrong with the output, if anything."""
    try:
        _, graphs = analyse(read(output, name, options), options)
    except InputError as error:
        return error.message
    if names_of(graphs) != (planned.analysed, planned.not_analysed):
        return "the functions are not the same"
    for function, verdict in zip(graphs.functions, verdicts, strict=True):
        if verdict.is_edited and (failure := recheck.difference(function, verdict, options)):
            return failure
    return ""


def _settled(text: str, first: FixResult, name: str, options: Options, passes: Passes | None) -> FixResult:
    """Repair until nothing changes, so that a second run has nothing to do.

    A rebuilt wait may retire more at an ordering point than the input did, which the next rebuild
    keeps and may place elsewhere. What is retired there only grows, so some text comes round again.
    Padding may free a wait that `--prune` had to keep, and a new `v_nop` takes a drain under `--force-zero`.
    """
    last, seen = first, [(text, options.fragments)]
    later: Passes | None = None if passes is None else []
    latest = for_output(options, name, first, passes)
    while (last.text, latest.fragments) not in seen:
        if len(seen) == _MOST_PASSES:
            return _failed(text, name, first, f"the repair had not settled after {_MOST_PASSES} passes")
        seen.append((last.text, latest.fragments))
        own: Passes | None = None if later is None else []
        last = _fix_once(last.text, name, latest, own)
        latest = for_output(latest, name, last, own)
        if later is not None and own:
            later += own
    if has_failed(last):
        return first
    if passes is not None and later:
        passes += later
    remaining = {(finding.code, finding.function) for finding in last.findings}
    kept = [f for f in first.findings if f.severity == "warning" or (f.code, f.function) in remaining]
    included = {path: new for path, new in latest.fragments.items() if new != options.fragments[path]}
    changed = last.text != text or bool(included)
    return replace(first, findings=kept, text=last.text, changed=changed, included=included, lds=last.lds)


def _failed(text: str, name: str, planned: CheckResult, cause: str) -> FixResult:
    message = f"{cause}, so nothing was changed; please report this"
    finding = Finding("internal-error", "error", message, name, 0)
    return FixResult([finding], [], planned.analysed + planned.not_analysed, text, False)


def has_failed(result: FixResult) -> bool:
    return any(finding.code == "internal-error" for finding in result.findings)
