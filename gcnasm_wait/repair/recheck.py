"""The check that `fix` makes of its own output.

Where each edit is a whole line that spells one instruction, the edited functions are the output, and
they are checked afresh. Any other output is read again, as the assembler will read it.
"""

from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.findings import Fault
from gcnasm_wait.ir.function import Function
from gcnasm_wait.options import Options
from gcnasm_wait.repair.races import final_verdict
from gcnasm_wait.review import warnings
from gcnasm_wait.review.faults import counter_faults, faults_of
from gcnasm_wait.review.races import Standing, race_faults, standing_of, verdict_of


class Verdict:
    """All that is kept of a repaired function, whose memory the output and its second reading need."""

    def __init__(self, revision: Revision, number: int) -> None:
        self.name = revision.functions[number].name
        self.is_edited = revision.is_edited(number)
        self.warnings: list[Fault] = []
        #: The errors that were not repaired.
        self.errors: list[Fault] = []
        #: Likewise its races through LDS, and what is known of them.
        self.races: list[Fault] = []
        self.lds: Standing | None = None
        #: Whether a new wait in it may hide a register clash.
        self.may_hide_clash = False
        #: A digest of the code, if the text might be read as other instructions than were planned.
        self.shape: int | None = None
        #: Whether that covers its edges too, since branches by number had to be kept on their targets.
        self.has_numbered_branches = False
        #: A fault that the repair overlooked.
        self.failure = ""


def judge(revision: Revision, number: int, options: Options, has_numbered_branches: bool) -> Verdict:
    function, verdict = revision.functions[number], Verdict(revision, number)
    if number in revision.unfinished:
        verdict.errors = faults_of(function, options)
    lds = final_verdict(revision, number, options)
    verdict.warnings = warnings.for_function(function, options, lds)
    if lds is not None:
        verdict.races, verdict.lds = race_faults(lds, options), standing_of(lds)
    if not verdict.is_edited:
        return verdict
    verdict.may_hide_clash = number not in revision.without_clashes
    if not revision.origins.is_literal:
        verdict.shape = _shape(function, has_numbered_branches)
        verdict.has_numbered_branches = has_numbered_branches
    elif number not in revision.unfinished:
        overlooked = counter_faults(function) if revision.is_hazard_free else faults_of(function, options)
        verdict.failure = _described(function, overlooked[0], "input") if overlooked else ""
    return verdict


def difference(function: Function, verdict: Verdict, options: Options) -> str:
    """How a function of the output, read again, falls short of its repair; empty if it does not."""
    if verdict.shape is not None and _shape(function, verdict.has_numbered_branches) != verdict.shape:
        return f"{function.name or 'the code'} is not as planned"
    if verdict.shape is not None and verdict.lds is not None and not verdict.races:
        if races := [
            fault for fault in race_faults(verdict_of(function, options), options) if fault.counters
        ]:
            return _described(function, races[0], "output")
    faults = faults_of(function, options)
    return _described(function, faults[0], "output") if len(faults) > len(verdict.errors) else ""


def _shape(function: Function, with_edges: bool) -> int:
    blocks = function.blocks if with_edges else []
    edges = {(b.end, s.start) for b in blocks for s in b.successors if s.start != b.end}
    return hash((tuple([instruction.opcode.name for instruction in function.code]), frozenset(edges)))


def _described(function: Function, fault: Fault, text: str) -> str:
    return f"{fault.message}, at line {function.program.statements[fault.at].line + 1} of the {text}"
