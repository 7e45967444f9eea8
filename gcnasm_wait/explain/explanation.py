"""The explanation of a whole program, from any reader. Each function is worked out when first asked for."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Final, NamedTuple

from gcnasm_wait import findings, lexer
from gcnasm_wait.cfg_from_asm import Graphs
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.explain.costs import add_costs
from gcnasm_wait.explain.counter_waits import explain_counter_waits
from gcnasm_wait.explain.hazard_waits import add_hazard_waits
from gcnasm_wait.explain.lds_notes import lds_notes
from gcnasm_wait.explain.lds_waits import add_lds_needs, lacking_waits
from gcnasm_wait.explain.model import Flight, LoopCost, Measured, Operation, Reason, Wait
from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import Function
from gcnasm_wait.lexer import Source
from gcnasm_wait.options import Options
from gcnasm_wait.results import Finding
from gcnasm_wait.review.races import verdict_of
from gcnasm_wait.source.program import Program
from gcnasm_wait.values.splitting import feasible, never_run
from gcnasm_wait.waits.producers import in_flight

_NEVER_RUNS: Final = Reason("never runs", "no run reaches this line, so nothing is known of what it must do")


class Spot(NamedTuple):
    function: Function
    position: int


class Explanation:
    """For compiled code, `offsets` gives the function and offset to say in place of each line, from 0.

    Without `timed`, no stall is estimated.
    """

    def __init__(
        self,
        program: Program,
        graphs: Graphs,
        options: Options,
        offsets: Mapping[int, tuple[str, int]] | None = None,
        timed: bool = True,
    ) -> None:
        self.program = program
        self.functions = graphs.functions
        self.offsets = offsets or {}
        self.origins = Origins(program)
        self.options = options
        #: As `check` has it. None if the function writes no LDS, or if races are ignored.
        self.lds_verdict = verdicts = cache(lambda function: verdict_of(function, options))
        #: By statement, for a function's barriers and its accesses to LDS.
        self.lds_notes = cache(lambda function: lds_notes(function, verdicts(function)))
        self._never_run = cache(never_run)
        self._waits: dict[Function, dict[int, Wait]] = {}
        self._timed = timed
        self._loops: dict[Function, list[LoopCost]] = {}
        self._traced: set[Function] = set()
        #: By statement, for every instruction that a trace has.
        self.measured: dict[int, Measured] = {}
        #: By statement, for every instruction that was analysed.
        self.spots = {
            function.index(position): Spot(function, position)
            for function in self.functions
            for position in range(len(function.code))
        }
        faults = [
            Fault(at, each.name, code, why) for each in graphs.unanalysed for at, code, why in each.problems
        ]
        #: Why some functions were not analysed.
        self.problems: list[Finding] = findings.by_line(self.origins, faults)

    def waits_of(self, function: Function) -> dict[int, Wait]:
        """By position."""
        if function not in self._waits:
            verdict = self.lds_verdict(function)
            waits = explain_counter_waits(
                function, self.origins, lacking_waits(function, verdict, self.options)
            )
            add_hazard_waits(feasible(function), waits, self.options.strict)
            add_lds_needs(function, waits, verdict)
            self._loops[function] = add_costs(function, waits, self.measured) if self._timed else []
            in_graph = (at for block in function.blocks for at in range(block.start, block.end))
            for position in self._never_run(function).intersection(in_graph):
                if function.code[position].traits & (op.COUNTER_WAIT | op.ALU_WAIT | op.NOP):
                    waits[position] = Wait(function.index(position), True, kept=[_NEVER_RUNS])
            self._waits[function] = waits
        return self._waits[function]

    def loops_of(self, function: Function) -> list[LoopCost]:
        """In the order of the text."""
        self.waits_of(function)
        return self._loops[function]

    def set_measured(self, measured: dict[int, Measured]) -> None:
        self.measured = measured
        self._traced = {self.spots[index].function for index in measured}
        self._waits.clear()

    def is_traced(self, function: Function) -> bool:
        return function in self._traced

    def is_reached(self, index: int) -> bool:
        """Whether some path that can run has an instruction."""
        function, position = self.spots[index]
        return position not in self._never_run(function)

    def wait_at(self, index: int) -> Wait | None:
        function, position = self.spots[index]
        return self.waits_of(function).get(position)

    def lines(self) -> list[list[Wait]]:
        """Every wait, with the expansions of one line together, in the order of first appearance."""
        waits = [wait for function in self.functions for wait in self.waits_of(function).values()]
        return self.by_line(sorted(waits, key=lambda wait: wait.at))

    def by_line(self, waits: Iterable[Wait]) -> list[list[Wait]]:
        groups: dict[int, list[Wait]] = {}
        for wait in waits:
            groups.setdefault(self.origins.copies(wait.at)[0], []).append(wait)
        return list(groups.values())

    def on_line(self, source: Source, line: int) -> list[int]:
        """The analysed instructions that a line gives, itself or through the macro that it calls."""
        found = []
        for index in sorted(self.spots):
            link = self.program.statements[index]
            while (link.line != line or link.frame.source is not source) and link.frame.call is not None:
                link = link.frame.call
            if link.line == line and link.frame.source is source:
                found.append(index)
        return found

    def next_line(self, source: Source, line: int) -> int:
        """The first line of a file, from one on, that holds an instruction or a call; or -1."""
        lines = (
            each.line
            for each in self.program.statements
            if each.kind in (lexer.INSTRUCTION, lexer.CALL) and each.frame.source is source
        )
        following = min((each for each in lines if each >= line), default=-1)
        start, end = source.code_span(line)
        is_code = start < end and not source.masked[line].startswith(".", start)
        return -1 if is_code and following != line else following  # such code was not assembled

    def flights(self, indices: list[int]) -> list[list[Flight]]:
        """What may be in flight as control reaches each of some instructions."""
        by_function: dict[Function, list[int]] = {}
        for function, position in (self.spots[index] for index in indices):
            by_function.setdefault(function, []).append(position)
        answers: dict[int, list[Flight]] = {}
        for function, positions in by_function.items():
            found, names = in_flight(feasible(function), positions), function.decoder.counters.names
            for position in positions:
                answers[function.index(position)] = [
                    Flight(
                        name,
                        [Operation(function.index(at), each.ages[at]) for at in each.youngest_first()],
                        each.unlisted,
                    )
                    for name, each in zip(names, found[position], strict=True)
                    if each.ages or each.unlisted
                ]
        return [answers[index] for index in indices]

    def place(self, index: int) -> str:
        statement = self.program.statements[index]
        return self.place_of_line(statement.frame.source.name, statement.line)

    def place_of_line(self, file: str, line: int) -> str:
        if line in self.offsets:
            function, offset = self.offsets[line]
            return f"{file}:{function}+{offset:#x}"
        return f"{file}:{line + 1}"

    def text(self, index: int) -> str:
        """An instruction, with any macro arguments filled in."""
        statement = self.program.statements[index]
        function, position = self.spots[index]
        if function.code[position].opcode.name == "wait_asyncmark":
            return f"wait_asyncmark({statement.operands})"
        return " ".join([statement.name, *statement.operands.split()])
