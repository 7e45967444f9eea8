"""What is wrong, where, and by which path, in the words of the person who edits the kernel.

A fault belongs to an instruction, but a finding belongs to a source line, which may be assembled
many times. The faults of a line become one finding.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from gcnasm_wait import lexer
from gcnasm_wait.edit.expansions import beside, edited_place
from gcnasm_wait.edit.origins import Origins
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.ir.function import AFTER, AT, BEFORE, Block, Edit, Function, Place, index_of, side_of
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.lexer import Source
from gcnasm_wait.results import Finding, Note, Severity, TextEdit
from gcnasm_wait.source.program import Program
from gcnasm_wait.values.turns import NO_EDGES, Edges, Turn, Turns, turns_of
from gcnasm_wait.waits.clashes import address_of, replaced_address
from gcnasm_wait.waits.plan import Plan
from gcnasm_wait.waits.producers import Cause, Producers, causes

if TYPE_CHECKING:
    from gcnasm_wait.values.conditions import Conditions, Told

_JUMPS: Final = {op.CALL: "call", op.CALL_REGISTER: "call", op.JUMP_REGISTER: "jump"}
_RUNS_OFF: Final = (
    "control runs off the end of the function, as a shader does to its epilog, "
    "while an operation may be in flight"
)

# What a pending pseudo-register means to the instruction that touches it. The first match is said.
_CONDITIONS: Final = (
    (r.ENTRY, "this function begins work while its caller's operations may be in flight"),
    (r.DUE, "this runs while an operation that had to finish first may be in flight"),
    (r.RETURN, "this returns while an operation may be in flight, though callers rely on a drain"),
    (r.LDS_DATA, "LDS is accessed while a copy into it may be in flight"),
    (r.HANDOVER, "this barrier hands LDS over to other waves while a copy may be in flight"),
    (r.GDS_ORDER, "this ordered GDS operation is issued while another may be in flight"),
    (r.VCCZ, "vccz is used while a scalar load, which can corrupt it, may be in flight"),
    (r.CONDITIONS, "this runs while a memory operation that it must follow may be in flight"),
)


#: A warning's message and notes.
Clash = tuple[str, tuple[Note, ...]]


class Fault(NamedTuple):
    """`at` is the index of its statement. `need` is a short form of the cure, to compare expansions by."""

    at: int
    function: str
    code: str
    message: str
    notes: tuple[Note, ...] = ()
    need: str = ""
    severity: Severity = "error"
    rule: str | None = None
    #: The warning that is left once a wait has been put in, if the cause may be a register clash.
    clash: Clash | None = None
    #: The cure, in words and as edits. Until a repair is planned, the words ask for a plain insertion.
    help: tuple[Note, ...] = ()
    edits: tuple[TextEdit, ...] = ()
    #: Where a hazard asks for its cure. For a missing wait, its consumer and the counters that it needs;
    #: and for a race, after that, where it asks for further waits.
    places: tuple[Place, ...] = ()
    counters: tuple[int, ...] = ()


class _Teller:
    """Words for the turns of a graph. Nothing is prepared until some fault needs a turn."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._conditions: Conditions | None = None

    def told(self, turns: list[Turn]) -> list["Told"]:
        if not turns:
            return []
        if self._conditions is None:
            from gcnasm_wait.values.conditions import conditions_of

            self._conditions = conditions_of(self.function)
        return self._conditions.told(turns)


def missing_waits(plan: Plan, whole: Function | None = None) -> list[Fault]:
    """Conditions are given if `whole` is: the planned function with its own graph."""
    function = plan.function
    faults: list[Fault] = []
    producers, teller = Producers(plan, whole), _Teller(whole or function)
    turns = turns_of(function) if whole is not None else None
    for position, found in causes(producers):
        counts = plan.added[position] or {}
        found.sort(key=lambda cause: not r.whole(cause.registers))
        message = _message(function, position, found[0]) if found else "this loop needs a wait here"
        told = [] if turns is None else teller.told(_needed(turns, producers, position, found))
        notes: list[Note] = []
        for cause in found:
            notes += _cause_notes(function, position, cause)
            notes += [note for note in _path_notes(function, cause.jumps, told) if note not in notes]
        doubt, clash = _clash(function, position, found)
        notes += doubt + _symbolic_waits(function, position, counts)
        fault = Fault(
            function.index(position),
            function.name,
            "missing-wait",
            message,
            tuple(notes),
            need=function.decoder.counters.describe(counts),
            clash=clash,
            help=help_for(function, [Edit(position, BEFORE, function.decoder.make_waits(counts))]),
            places=(Place(function.places[position]),),
            counters=tuple(counts),
        )
        faults.append(fault)
    return faults


def _needed(turns: Turns, producers: Producers, position: int, found: list[Cause]) -> list[Turn]:
    """The turns without which the position would need no wait at all."""
    if not found or not all(turns.is_conditional(cause.producer, position) for cause in found):
        return []

    def remains(closed: Edges) -> bool:
        return turns.any_reached(producers.paths(turns, position, found, closed), closed)

    path = next(producers.paths(turns, position, found, NO_EDGES), None)
    return turns.needed(turns.along(path), found[0].producer, position, remains) if path else []


def _clash(function: Function, position: int, found: list[Cause]) -> tuple[list[Note], Clash | None]:
    """A note if a load lands on the consumer's address, and more if there was an address there before."""
    address = address_of(function.code[position])
    for cause in found:
        registers = address & r.whole(cause.registers)
        if registers and cause.producer >= 0 and cause.queue < q.FIRST_HOLDING:
            replaced = replaced_address(function, cause.producer, position)
            if replaced or registers & r.VECTORS:
                name = function.register_name(position, replaced or registers)
                doubt = f"a load overwrites {name}, the address of this access: this may be a register clash"
                cure = "unless the loaded value is meant to be the address, load into another register"
                load = function.statement(cause.producer).note(f"{cure}: a wait only hides the fault", "help")
                note = function.statement(position).note(f"{doubt}; {cure}")
                return [note], (doubt, (load,)) if replaced else None
    return [], None


def from_hazards(function: Function, hazards: list[Hazard], strict: bool) -> list[Fault]:
    if not hazards or not any(block.successors for block in function.blocks):
        return [from_hazard(function, hazard) for hazard in hazards]
    from gcnasm_wait.hazards.conditions import needed_turns

    turns, teller = turns_of(function.split or function), _Teller(function)
    return [from_hazard(function, each, teller.told(needed_turns(turns, each, strict))) for each in hazards]


def from_hazard(function: Function, hazard: Hazard, told: Sequence["Told"] = ()) -> Fault:
    message, note = hazard.reason.words()
    notes = [function.statement(hazard.producer).note(note)] if hazard.producer >= 0 else []
    insertions = [beside(function, edit) for edit in hazard.edits]
    return Fault(
        function.index(hazard.consumer),
        function.name,
        hazard.code,
        message,
        (*notes, *_path_notes(function, (), told)),
        need="; ".join(each.text for edit in hazard.edits for each in edit.code),
        rule=hazard.rule,
        help=help_for(function, insertions)
        or (function.statement(hazard.consumer).note(hazard.advice, "help"),),
        places=tuple(edited_place(function, edit) for edit in [*hazard.edits, *insertions]),
    )


def help_for(function: Function, edits: Sequence[Edit]) -> tuple[Note, ...]:
    return tuple(help_at(function.program, edited_place(function, each), each.code) for each in edits)


def help_at(program: Program, place: Place, code: Sequence[Instruction]) -> Note:
    """A change in words, at the line where it is made."""
    statement = program.statements[index_of(place)]
    new = " and ".join(f"'{instruction.text}'" for instruction in code)
    if side_of(place) != AT:
        return statement.note(
            f"insert {new} {'after' if side_of(place) == AFTER else 'before'} this line", "help"
        )
    old = " ".join([statement.name, *statement.operands.split()])
    return statement.note(f"change '{old}' to {new}" if code else f"delete '{old}'", "help")


def _is_end(function: Function, position: int) -> bool:
    """Whether it is the pseudo-instruction after a last line from which control runs on."""
    return side_of(function.places[position]) == AFTER and function.code[position].opcode.unit == op.PSEUDO


def _message(function: Function, position: int, cause: Cause) -> str:
    instruction = function.code[position]
    registers = r.whole(cause.registers)
    if not registers:
        if cause.registers & r.DUE and cause.producer >= 0 and function.code[cause.producer].traits & op.COPY:
            return "this runs while a copy that wait_asyncmark asked for may be in flight"
        if cause.registers & r.RETURN and _is_end(function, position):
            return _RUNS_OFF
        return next(message for condition, message in _CONDITIONS if cause.registers & condition)
    if cause.queue >= q.FIRST_HOLDING:
        name = function.register_name(position, registers)
        doing = "be replayed with it" if cause.queue >= q.SCALAR_REPLAY else "have yet to read it"
        return f"{name} is overwritten while an earlier {q.QUEUE_NAMES[cause.queue]} operation may {doing}"
    read = registers & instruction.reads
    name = function.register_name(position, read or registers)
    return f"{name} is {'read' if read else 'overwritten'} while its load may be in flight"


def _cause_notes(function: Function, position: int, cause: Cause) -> list[Note]:
    if cause.producer < 0:
        return []
    holds = cause.queue >= q.FIRST_HOLDING
    text = "issued here" if not r.whole(cause.registers) else "read here" if holds else "loaded here"
    if cause.wraps:
        text += " on the previous iteration"
    kind = q.QUEUE_NAMES[cause.queue]
    if cause.queue in q.DISORDERING.values():
        text += "; with a flat operation pending, only a count of zero proves it finished"
    elif not function.decoder.counters.ordered[cause.queue]:
        text += f"; {kind} operations finish in any order, so only a count of zero helps"
    else:
        text += f", with {cause.younger or 'no'} {kind} operation{'' if cause.younger == 1 else 's'} after it"
        if cause.younger >= function.decoder.counters.depth[cause.queue]:
            text += "; a full counter is not trusted to have retired it"
    producer = function.statement(cause.producer)
    notes = [producer.note(text)]
    if producer.frame is not function.statement(position).frame:
        notes += producer.call_chain()
    return notes


def _path_notes(
    function: Function, jumps: Sequence[tuple[Block, Block]], told: Sequence["Told"]
) -> list[Note]:
    """The jumps on the path, and its conditions. Where it falls through, it is what a reader would assume."""
    notes: list[Note] = []
    left = list(told)
    for block, successor in jumps:
        turns = [each.turn for each in left]
        if Turn(block.end - 1, True) in turns:
            count = turns.index(Turn(block.end - 1, True)) + 1
            notes += [note for each in left[:count] for note in _condition_notes(function, each)]
            del left[:count]
            continue
        if any(each.turn == Turn(block.end - 1, True) for each in told):
            continue
        jump = _JUMPS.get(function.code[block.end - 1].opcode.flow, "branch")
        if (
            jump == "jump"
            and successor.start
            and function.code[successor.start - 1].opcode.flow in op.CALL_FLOWS
        ):
            jump = "return"
        notes.append(function.statement(block.end - 1).note(f"on the path that takes this {jump}"))
    return notes + [note for each in left for note in _condition_notes(function, each)]


def _condition_notes(function: Function, told: "Told") -> list[Note]:
    branch = function.statement(told.turn.position)
    path = f"on the path that {'takes' if told.turn.is_taken else 'does not take'} this branch"
    if told.position == told.turn.position:
        return [branch.note(f"{path}, when {told.words}")]
    return [
        branch.note(path),
        function.statement(told.position).note(f"when {told.words} ahead of this line"),
    ]


def _symbolic_waits(function: Function, position: int, counts: Counts) -> list[Note]:
    """What a wait ahead comes to if the text does not show it, since its formula may be the real fault."""
    describe = function.decoder.counters.describe
    notes: list[Note] = []
    for at in fillers(function.code, position - 1, -1):
        if function.has_label_before(at + 1):
            break
        had = {
            counter: count for counter, count in (function.code[at].counts or {}).items() if counter in counts
        }
        statement = function.statement(at)
        if had and (function.code[at].symbolic or "\\" in statement.frame.source.masked[statement.line]):
            needed = describe({counter: counts[counter] for counter in had})
            notes.append(statement.note(f"this comes to {describe(had)}, but {needed} is needed"))
    return notes


def by_line(origins: Origins, faults: list[Fault], reasons: dict[int, str] | None = None) -> list[Finding]:
    """One finding for each line, code and rule. `reasons` says, by statement, why a repair was not made."""
    statements = origins.program.statements
    lines: dict[tuple[Source, int, str, str | None, int], list[Fault]] = {}
    for fault in sorted(faults, key=lambda fault: fault.at):
        statement = statements[fault.at]
        once = fault.severity == "error" or fault.code == "register-clash" or fault.rule is not None
        apart = -1 if once and statement.frame.call is not None else fault.at
        # One line may overrun several register files.
        kind = fault.message if fault.code == "register-budget" else fault.rule
        key = (statement.frame.source, statement.line, fault.code, kind, apart)
        lines.setdefault(key, []).append(fault)

    findings: list[Finding] = []
    for group in lines.values():
        first = group[0]
        statement = statements[first.at]
        message, notes = first.message, [*statement.call_chain(), *first.notes, *first.help]
        copies = origins.copies(first.at)
        if len(copies) > 1 and first.severity == "error" and statement.kind == lexer.INSTRUCTION:
            faulty = {fault.at for fault in group}
            message += f" (in {len(faulty)} of {len(copies)} expansions)"
            needs = list(dict.fromkeys(fault.need for fault in group))
            needs += ["nothing"] if len(faulty) < len(copies) else []
            if len(needs) > 1 and first.need:
                listed = ", ".join(needs if len(needs) <= 8 else [*needs[:6], "...", needs[-1]])
                notes.append(statement.note(f"its expansions need {listed}"))
        reason = next((reasons[fault.at] for fault in group if fault.at in reasons), "") if reasons else ""
        if reason:
            notes.append(statement.note(f"not repaired: {reason}"))
        where = (statement.frame.source.name, statement.line + 1, first.function)
        edits = tuple(sorted({edit for fault in group for edit in fault.edits}))
        finding = Finding(
            first.code,
            first.severity,
            message,
            *where,
            tuple(notes),
            rule=first.rule,
            edits=edits,
            text=_code_of(statement),
            counters=_counter_names(origins.program, group),
            copies=len({fault.at for fault in group}),
        )
        findings.append(finding)
    return findings


def _code_of(statement: lexer.Statement) -> str:
    """As it is written, so that all the expansions of a line have the same."""
    source = statement.frame.source
    start, end = source.code_span(statement.line)
    return " ".join(source.masked[statement.line][start:end].split())


def _counter_names(program: Program, faults: list[Fault]) -> tuple[str, ...]:
    lacking = {counter for fault in faults for counter in fault.counters}
    return tuple(sorted(name for name in program.target.family.counters if q.COUNTER_NAMED[name] in lacking))
