"""The whole of `check` and `fix`, from text to result."""

from typing import NamedTuple

from gcnasm_wait import cautions, findings
from gcnasm_wait.cfg_from_asm import Graphs, build
from gcnasm_wait.decode import Decoder
from gcnasm_wait.findings import Fault
from gcnasm_wait.function import Function
from gcnasm_wait.hazards import stages
from gcnasm_wait.options import Options
from gcnasm_wait.origins import Origins, exempt, has_pragmas
from gcnasm_wait.planning.planner import Plan
from gcnasm_wait.register_modes import resolve_registers
from gcnasm_wait.repair import render
from gcnasm_wait.repair.stages import Repair
from gcnasm_wait.results import CheckResult, Finding, FixResult, InputError
from gcnasm_wait.rewrite import Rewriter
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.reader import read


class _Expectation(NamedTuple):
    """What a repaired function must look like when the output is read again."""

    shape: int | None
    faults: int


class _Draft(NamedTuple):
    """A repair, and its re-check.

    Where each edit is a whole line that spells one instruction, the edited functions are the output
    and have been checked afresh; `failure` says what that found. Any other output is read again, and
    must then be as `expected`, which is by the function's number.
    """

    result: FixResult
    failure: str
    expected: dict[int, _Expectation]
    decoder: Decoder
    numbered: bool


_unfreed: list[object] | None = None


def leave_last_run_unfreed() -> None:
    """For a process that exits without teardown: freeing a run's objects takes a tenth of its time."""
    global _unfreed
    _unfreed = []


def functions_of(program: Program, options: Options, decoder: Decoder | None = None) -> Graphs:
    graphs = build(program, options, decoder)
    commented = has_pragmas(program)
    for function in graphs.functions:
        resolve_registers(function)
        if commented:
            exempt(function)
    return graphs


def analyse(program: Program, options: Options, decoder: Decoder | None = None) -> tuple[Program, Graphs]:
    """The program's functions. LLVM's assembler is brought in only if the text alone is not enough."""
    graphs = functions_of(program, options, decoder)
    if program.layout is not None or not any(each.needs_layout for each in graphs.unanalysed):
        return program, graphs
    from gcnasm_wait.machine.tools import ToolError
    from gcnasm_wait.machine.words import with_machine_code

    try:
        program = with_machine_code(program, options)
    except ToolError as error:
        for each in graphs.unanalysed:
            if each.needs_layout:
                each.problems[:] = [
                    (index, code, f"{why}, and {error}") for index, code, why in each.problems
                ]
        return program, graphs
    return program, functions_of(program, options, graphs.decoder)


def faults_of(function: Function, options: Options) -> list[Fault]:
    hazards = stages.missing_waits(function, options.strict) + stages.missing_padding(
        function, options.strict
    )
    plan = Plan(function).run()
    faults = findings.missing_waits(plan) if plan.sites else []
    return faults + [findings.from_hazard(function, hazard) for hazard in hazards]


def check_text(text: str, name: str, options: Options) -> CheckResult:
    return check_program(read(text, name, options), options)


def check_program(program: Program, options: Options) -> CheckResult:
    program, graphs = analyse(program, options)
    faults = _general_faults(program, graphs, graphs.functions, options)
    for function in graphs.functions:
        faults += faults_of(function, options)
    return CheckResult(findings.by_line(Origins(program), faults) if faults else [], *_names(graphs))


def fix_text(text: str, name: str, options: Options) -> FixResult:
    result = _repaired(text, name, options)
    if options.rebuild and result.changed:
        result = _settled(text, result, name, options)
    if not options.annotate or any(finding.code == "internal-error" for finding in result.findings):
        return result
    from gcnasm_wait.explain.annotate import annotated
    from gcnasm_wait.explain.explanation import Explanation

    program, graphs = analyse(read(result.text, name, options), options)
    output = annotated(Explanation(program, graphs, options))
    return FixResult(result.findings, result.analysed, result.not_analysed, output, output != text)


def _settled(text: str, first: FixResult, name: str, options: Options) -> FixResult:
    """Rebuild until nothing changes, so that a second run has nothing to do.

    A rebuilt wait may retire more at an ordering point than the input did, which the next rebuild
    keeps and may place elsewhere. What is retired there only grows, so some text comes round again.
    """
    last, seen = first, {text}
    while last.text not in seen:
        seen.add(last.text)
        last = _repaired(last.text, name, options)
    if any(finding.code == "internal-error" for finding in last.findings):
        return first
    remaining = {(finding.code, finding.function) for finding in last.findings}
    kept = [finding for finding in first.findings if (finding.code, finding.function) in remaining]
    return FixResult(kept, first.analysed, first.not_analysed, last.text, last.text != text)


def _repaired(text: str, name: str, options: Options) -> FixResult:
    draft = _draft(text, name, options)
    result = draft.result
    failure = draft.failure or (_reread(draft, name, options) if draft.expected else "")
    if not failure:
        return result
    message = f"the repair failed its own re-check ({failure}), so nothing was changed; please report this"
    finding = Finding("internal-error", "error", message, name, 0)
    return FixResult([finding], [], result.analysed + result.not_analysed, text, False)


def _names(graphs: Graphs) -> tuple[list[str], list[str]]:
    return [each.name for each in graphs.functions], [each.name for each in graphs.unanalysed]


def _general_faults(
    program: Program, graphs: Graphs, functions: list[Function], options: Options
) -> list[Fault]:
    faults = cautions.for_program(program)
    for each in graphs.unanalysed:
        faults += [Fault(index, each.name, code, message) for index, code, message in each.problems]
    for function in functions:
        faults += cautions.for_function(function, options)
    return faults


def _draft(text: str, name: str, options: Options) -> _Draft:
    if _unfreed is not None:
        _unfreed.clear()
    program = read(text, name, options)
    program.source.release_lines()
    program, graphs = analyse(program, options)
    if options.expand:
        from gcnasm_wait.source.flatten import flatten

        origins = Origins(flatten(program))
    else:
        origins = Origins(program)
    repair = Repair(graphs.functions, Rewriter(graphs.decoder, origins), options)
    if _unfreed is not None:
        _unfreed[:] = [repair, graphs]
    repair.run()
    output = None if origins.is_literal else _write(repair, graphs)

    faults = _general_faults(program, graphs, repair.functions, options)
    expected: dict[int, _Expectation] = {}
    failure = ""
    for number, function in enumerate(repair.functions):
        remaining = faults_of(function, options) if number in repair.unfinished else []
        faults += remaining
        if function is not graphs.functions[number]:
            shape = None if output is None else _shape(function, bool(graphs.numbered))
            expected[number] = _Expectation(shape, len(remaining))
            if output is None and number not in repair.unfinished:
                failure = failure or _first_fault(function, faults_of(function, options), "input")
    reported = (
        findings.by_line(Origins(program) if options.expand else origins, faults, repair.reasons)
        if faults
        else []
    )
    names = _names(graphs)

    if output is None:
        changes = _changes(repair, graphs)
        if graphs.decoder.lean:  # the lines are about to need the memory
            _release(repair.functions, graphs.functions)
        output, is_literal = (
            render.render(origins, changes, {}, graphs.decoder.lean)
            if changes or options.expand
            else (text, True)
        )
        if is_literal:
            expected = {}
    result = FixResult(reported, *names, output, output != text)
    return _Draft(result, failure, expected, graphs.decoder, bool(graphs.numbered))


def _release(*lists: list[Function]) -> None:
    for functions in lists:
        for function in functions:
            function.release_blocks()
            function.code, function.places = [], []


def _changes(repair: Repair, graphs: Graphs) -> render.Changes:
    changes: render.Changes = {}
    for original, function in zip(graphs.functions, repair.functions, strict=True):
        if function is not original:
            render.collect(original, function, changes)
    return changes


def _first_fault(function: Function, faults: list[Fault], text: str) -> str:
    if not faults:
        return ""
    return f"{faults[0].message}, at line {function.program.statements[faults[0].at].line + 1} of the {text}"


def _write(repair: Repair, graphs: Graphs) -> str:
    """The output. Functions whose edits the source cannot hold go back to what they were."""
    while True:
        edited = [n for n, function in enumerate(repair.functions) if function is not graphs.functions[n]]
        try:
            return render.render(repair.origins, _changes(repair, graphs), graphs.numbered)[0]
        except render.Unwritable as error:
            spans = {
                n: (min(repair.functions[n].places) >> 2, max(repair.functions[n].places) >> 2)
                for n in edited
            }
            involved = [n for n in edited if spans[n][0] <= error.last and error.first <= spans[n][1]]
            for number in involved or edited:
                repair.undo(number, graphs.functions[number], str(error))


def _shape(function: Function, with_edges: bool) -> int:
    """A digest of the instructions, and of the edges if branches had to be renumbered."""
    edges = (
        {(b.end, s.start) for b in function.blocks for s in b.successors if s.start != b.end}
        if with_edges
        else ()
    )
    return hash((tuple([instruction.opcode for instruction in function.code]), frozenset(edges)))


def _reread(draft: _Draft, name: str, options: Options) -> str:
    """Read the output afresh, as the assembler will. Returns what is wrong with it, if anything."""
    try:
        _, graphs = analyse(read(draft.result.text, name, options), options, draft.decoder)
    except InputError as error:
        return error.message
    if _names(graphs) != (draft.result.analysed, draft.result.not_analysed):
        return "the functions are not the same"
    for number, expected in draft.expected.items():
        function = graphs.functions[number]
        if expected.shape is not None and _shape(function, draft.numbered) != expected.shape:
            return f"{function.name or 'the code'} is not as planned"
        faults = faults_of(function, options)
        if len(faults) > expected.faults:
            return _first_fault(function, faults, "output")
    return ""
