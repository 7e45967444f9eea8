"""`check`, from text to result."""

from typing import TYPE_CHECKING

from gcnasm_wait import insert, peephole
from gcnasm_wait.cfg_from_asm import Graphs
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import Function
from gcnasm_wait.options import Options
from gcnasm_wait.repair import races
from gcnasm_wait.repair.draft import draft_of
from gcnasm_wait.repair.offers import with_cures
from gcnasm_wait.results import CheckResult, Finding
from gcnasm_wait.review import warnings
from gcnasm_wait.review.faults import faults_of, functions_of, program_faults
from gcnasm_wait.review.races import Standing, race_faults, standing_of, verdict_of
from gcnasm_wait.review.shown import review
from gcnasm_wait.source.program import Program
from gcnasm_wait.source.reader import read

if TYPE_CHECKING:
    from gcnasm_wait.lds.verdict import Verdict


def check_text(text: str, name: str, options: Options) -> CheckResult:
    return check_program(read(text, name, options), options)


def check_program(program: Program, options: Options, plan_cures: bool = True) -> CheckResult:
    """Without `plan_cures`, no finding has edits, and its help asks for a plain insertion."""
    program, graphs = analyse(program, options)
    faults = program_faults(program, graphs)
    errors: list[Fault] = []
    standings: dict[str, Standing] = {}
    racy: dict[Function, Verdict] = {}
    for function in graphs.functions:
        verdict = verdict_of(function, options)
        faults += warnings.for_function(function, options, verdict)
        errors += faults_of(function, options)
        if verdict is not None:
            standings[function.name] = standing_of(verdict)
            for fault in race_faults(verdict, options):
                (errors if fault.counters else faults).append(fault)
                racy[function] = verdict
    if errors and plan_cures:
        errors = _cured(program, graphs, options, errors, racy)
    for function in graphs.functions:
        function.release()
    return result_of(review(program, options, faults + errors), graphs, standings)


def _cured(
    program: Program, graphs: Graphs, options: Options, errors: list[Fault], racy: "dict[Function, Verdict]"
) -> list[Fault]:
    """The errors, each with its share of the repair that `fix` would make."""
    faulty = {error.function for error in errors}

    def cure(revision: Revision) -> None:
        """The stages of `fix`, without the merges of waits that were adjacent already."""
        if any(function.name in faulty for function in revision.functions):
            if not revision.lds:
                revision.lds = {n: racy.get(function) for n, function in enumerate(revision.originals)}
            races.add_waits(revision, options, insert.add_counter_waits)
            insert.add_alu_waits(revision, options.strict)
            peephole.merge_new_waits(revision)
            insert.add_padding(revision, options.strict)

    def uncured(revision: Revision, number: int) -> list[Fault]:
        function, is_racy = revision.functions[number], revision.originals[number] in racy
        left = race_faults(races.final_verdict(revision, number, options), options) if is_racy else []
        return left + faults_of(function, options) if number in revision.unfinished else left

    return with_cures(program, errors, draft_of(Origins(program), graphs, options, cure, uncured))


def analyse(program: Program, options: Options) -> tuple[Program, Graphs]:
    """The program's functions. LLVM's assembler is brought in only if the text alone is not enough."""
    graphs = functions_of(program, options)
    if program.layout is not None or not any(each.needs_layout for each in graphs.unanalysed):
        return program, graphs
    from gcnasm_wait.binary.tools import ToolError
    from gcnasm_wait.binary.words import with_machine_code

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


def result_of(findings: list[Finding], graphs: Graphs, standings: dict[str, Standing]) -> CheckResult:
    lds = {name: status for name, (status, _) in standings.items()}
    reasons = {name: reason for name, (_, reason) in standings.items() if reason is not None}
    return CheckResult(findings, *names_of(graphs), lds=lds, lds_reasons=reasons)


def names_of(graphs: Graphs) -> tuple[list[str], list[str]]:
    """Of the functions that were analysed, and of those that were not."""
    return [each.name for each in graphs.functions], [each.name for each in graphs.unanalysed]
