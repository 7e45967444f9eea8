"""One pass of `fix`: repair, write, and check what was written.

Where each edit is a whole line that spells one instruction, the edited functions are the output, and
they are checked afresh. Any other output is read again, as the assembler will read it.
"""

from typing import TYPE_CHECKING, NamedTuple

from gcnasm_wait.checker import analyse, counter_faults, faults_of, functions_of, names_of, program_faults
from gcnasm_wait.edit import render, room
from gcnasm_wait.edit.editor import Editor
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.edit.rewrite import Rewriter
from gcnasm_wait.edit.stages import Repair
from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import Function
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.review import warnings
from gcnasm_wait.review.shown import review
from gcnasm_wait.source.reader import read
from gcnasm_wait.values import pins
from gcnasm_wait.waits.clashes import chases_pointers

if TYPE_CHECKING:
    from gcnasm_wait.results import Finding


class _Expectation(NamedTuple):
    """What a repaired function must look like when the output is read again."""

    shape: int | None
    faults: int


class Draft:
    """It keeps nothing of the input's program, whose memory the output and its second reading need."""

    def __init__(self, text: str, name: str, options: Options) -> None:
        self._name, self._options = name, options
        #: What was not repaired, at the lines of the input.
        self.findings: list[Finding] = []
        self.analysed: list[str] = []
        self.not_analysed: list[str] = []
        self._faults: list[Fault] = []
        #: The names of the edited functions in which a new wait may hide a register clash.
        self._chasing: list[str] = []
        self._reasons: dict[int, str] = {}
        self._numbered: dict[int, int] = {}
        self._changes: room.Changes = {}
        self._failure = ""
        #: By a function's number. Empty if the output need not be read again.
        self._expected: dict[int, _Expectation] = {}
        editor, is_literal = self._repair(text)
        self.text = editor.text()
        if is_literal and editor.is_literal:
            self._expected = {}

    def _repair(self, text: str) -> tuple[Editor, bool]:
        """The edits, and whether the input had a line for each instruction and no line that counts bytes."""
        options = self._options
        program, graphs = analyse(read(text, self._name, options), options)
        self.analysed, self.not_analysed = names_of(graphs)
        self._faults, self._numbered = program_faults(program, graphs), graphs.numbered
        origins = Origins(program, options.expand)
        repair = Repair(Rewriter(graphs.decoder, origins), options)
        run = self._each_alone if origins.is_literal else self._all_together
        editor = run(repair, graphs.functions)
        held: list[pins.Rigid] = []
        # Code that overflows is pinned, and all is repaired anew. Each round pins more, so this ends.
        while spans := room.overruns(program, self._changes, options):
            everything = (-1, len(program.statements), spans[0][2])
            if everything in held:
                break
            held += [span for span in spans if span not in held] or [everything]
            graphs = functions_of(program, options, graphs.decoder)
            self._faults, self._reasons, self._expected = program_faults(program, graphs), {}, {}
            self._chasing, self._failure = [], ""
            pins.hold(graphs.functions, held)
            editor = run(Repair(Rewriter(graphs.decoder, origins), options), graphs.functions)
        self._changes = {}
        if options.force_zero or options.drain_before:
            self._faults += [warnings.undrained(span) for span in held]
        self.findings = review(program, options, self._faults, self._reasons, self._chasing)
        return editor, origins.is_literal

    def _each_alone(self, repair: Repair, functions: list[Function]) -> Editor:
        """A function is finished while the processor's cache holds it, and its memory serves the next."""
        self._changes = {}
        for number, original in enumerate(functions):
            repair.run([original])
            function = repair.functions[0]
            remaining = self._note(function, bool(repair.unfinished))
            self._reasons.update(repair.reasons)
            if function is not original:
                self._chasing += [function.name] if chases_pointers(function) else []
                self._expected[number] = _Expectation(None, remaining)
                if not repair.unfinished and not self._failure:
                    self._recheck(function, repair.is_hazard_free)
                render.collect(original, function, self._changes)
            function.release()
            original.release()
        return render.editor_for(repair.origins, self._changes, {})

    def _all_together(self, repair: Repair, functions: list[Function]) -> Editor:
        """For functions that may share a macro, or whose sizes move one another's branches."""
        repair.run(functions)
        editor = self._editor(repair, functions)
        self._reasons = repair.reasons
        for number, function in enumerate(repair.functions):
            remaining = self._note(function, number in repair.unfinished)
            if function is not functions[number]:
                self._chasing += [function.name] if chases_pointers(function) else []
                self._expected[number] = _Expectation(self._shape(function), remaining)
            function.release()
            functions[number].release()
        return editor

    def _recheck(self, function: Function, is_hazard_free: bool) -> None:
        faults = counter_faults(function) if is_hazard_free else faults_of(function, self._options)
        self._failure = _first_fault(function, faults, "input")

    def _note(self, function: Function, is_unfinished: bool) -> int:
        """Keep what is to be said of a repaired function. Returns how many errors remain."""
        remaining = faults_of(function, self._options) if is_unfinished else []
        self._faults += warnings.for_function(function, self._options) + remaining
        return len(remaining)

    def _editor(self, repair: Repair, originals: list[Function]) -> Editor:
        """Functions whose edits the source cannot hold go back to what they were."""
        while True:
            edited = {n: each for n, each in enumerate(repair.functions) if each is not originals[n]}
            self._changes = {}
            for number, function in edited.items():
                render.collect(originals[number], function, self._changes)
            try:
                return render.editor_for(repair.origins, self._changes, self._numbered)
            except render.Unwritable as error:
                extents = {number: function.extent() for number, function in edited.items()}
                involved = [n for n, (a, b) in extents.items() if a <= error.last and error.first <= b]
                for number in involved or list(edited):
                    repair.undo(number, originals[number], str(error))

    def _shape(self, function: Function) -> int:
        """A digest of the instructions, and of the edges if branches had to be renumbered."""
        blocks = function.blocks if self._numbered else []
        edges = {(b.end, s.start) for b in blocks for s in b.successors if s.start != b.end}
        return hash((tuple([instruction.opcode.name for instruction in function.code]), frozenset(edges)))

    def failure(self) -> str:
        """What is wrong with the output, if anything."""
        if self._failure or not self._expected:
            return self._failure
        try:
            _, graphs = analyse(read(self.text, self._name, self._options), self._options)
        except InputError as error:
            return error.message
        if names_of(graphs) != (self.analysed, self.not_analysed):
            return "the functions are not the same"
        for number, expected in self._expected.items():
            function = graphs.functions[number]
            if expected.shape is not None and self._shape(function) != expected.shape:
                return f"{function.name or 'the code'} is not as planned"
            faults = faults_of(function, self._options)
            if len(faults) > expected.faults:
                return _first_fault(function, faults, "output")
        return ""


def _first_fault(function: Function, faults: list[Fault], text: str) -> str:
    if not faults:
        return ""
    return f"{faults[0].message}, at line {function.program.statements[faults[0].at].line + 1} of the {text}"
