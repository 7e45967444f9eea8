"""A program's functions, made ready for analysis, and the faults in them."""

from gcnasm_wait import findings
from gcnasm_wait.cfg_from_asm import Graphs, build
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.findings import Fault
from gcnasm_wait.hazards import stages
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import Function
from gcnasm_wait.options import Options
from gcnasm_wait.review import warnings
from gcnasm_wait.review.barriers import store_faults
from gcnasm_wait.review.races import decides_copies, workgroup_size_of
from gcnasm_wait.review.selection import exempt
from gcnasm_wait.source.program import Program
from gcnasm_wait.values.register_modes import INDEXING, resolve_registers
from gcnasm_wait.waits.feasible import plan_feasible_waits
from gcnasm_wait.waits.handover import guard_barriers


def functions_of(program: Program, options: Options, decoder: Decoder | None = None) -> Graphs:
    graphs = build(program, options, decoder)
    for function in graphs.functions:
        function.may_split = not options.all_paths
        resolve_registers(
            function, workgroup_size_of(function, options) if function.traits & INDEXING else None
        )
        if function.traits & op.FLAT and options.flat is None and not options.all_paths:
            from gcnasm_wait.values.pointers import assume_global

            assume_global(function)
        guard_barriers(function, options, decides_copies)
    exempt(program, graphs.functions, options)
    return graphs


def faults_of(function: Function, options: Options) -> list[Fault]:
    hazards = stages.all_missing(function, options.strict)
    waits = counter_faults(function) + store_faults(function, options)
    return waits + findings.from_hazards(function, hazards, options.strict)


def counter_faults(function: Function) -> list[Fault]:
    plan = plan_feasible_waits(function)
    return findings.missing_waits(plan, function) if plan.sites else []


def program_faults(program: Program, graphs: Graphs) -> list[Fault]:
    """Those that lie in no analysed function."""
    faults = warnings.for_program(program)
    for each in graphs.unanalysed:
        faults += [Fault(index, each.name, code, message) for index, code, message in each.problems]
    return faults
