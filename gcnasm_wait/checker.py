"""A program's functions, and the faults in them."""

from gcnasm_wait import findings
from gcnasm_wait.cfg_from_asm import Graphs, build
from gcnasm_wait.findings import Fault
from gcnasm_wait.hazards import stages
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import Function
from gcnasm_wait.options import Options
from gcnasm_wait.review import warnings
from gcnasm_wait.review.selection import exempt
from gcnasm_wait.source.program import Program
from gcnasm_wait.values.register_modes import resolve_registers
from gcnasm_wait.waits.handover import guard_barriers
from gcnasm_wait.waits.planner import Plan


def functions_of(program: Program, options: Options, decoder: Decoder | None = None) -> Graphs:
    graphs = build(program, options, decoder)
    for function in graphs.functions:
        resolve_registers(function)
        guard_barriers(function, options)
    exempt(program, graphs.functions, options)
    return graphs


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


def faults_of(function: Function, options: Options) -> list[Fault]:
    hazards = stages.all_missing(function, options.strict)
    return counter_faults(function) + [findings.from_hazard(function, hazard) for hazard in hazards]


def counter_faults(function: Function) -> list[Fault]:
    plan = Plan(function).run()
    return findings.missing_waits(plan) if plan.sites else []


def program_faults(program: Program, graphs: Graphs) -> list[Fault]:
    """Those that lie in no analysed function."""
    faults = warnings.for_program(program)
    for each in graphs.unanalysed:
        faults += [Fault(index, each.name, code, message) for index, code, message in each.problems]
    return faults


def names_of(graphs: Graphs) -> tuple[list[str], list[str]]:
    """Of the functions that were analysed, and of those that were not."""
    return [each.name for each in graphs.functions], [each.name for each in graphs.unanalysed]
