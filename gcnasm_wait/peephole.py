"""Merging adjacent waits, and pruning idle ones.

These only propose changes. `repair.harmless` withholds those that would uncover a hazard.
"""

from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.edit.legality import Legality
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings.counters import Counts, strongest
from gcnasm_wait.flow.solver import Solver
from gcnasm_wait.ir.decode import Decoder
from gcnasm_wait.ir.function import AT, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.pending import Pending

#: Edits that are made together or not at all.
Change = list[Edit]

_WAIT: Final = op.COUNTER_WAIT | op.ALU_WAIT
_DEBUG_DIRECTIVES: Final = (".loc", ".file", ".cfi_", ".cv_")
#: Sources disagree on which of these the copies and prefetches of gfx12.5 raise.
_DISPUTED: Final = (q.STORE, q.ASYNC, q.TENSOR, q.X)


def merges(function: Function, legality: Legality) -> list[Change]:
    changes: list[Change] = []
    code = function.code
    run: list[int] = []
    for position in range(len(code)) if function.traits & _WAIT else []:
        traits = code[position].traits
        if run and not traits & (op.ASYNC_MARK | op.ASYNC_WAIT):
            if not (
                traits & code[run[0]].traits & _WAIT and _adjacent(function, legality, run[-1], position)
            ):
                if len(run) > 1:
                    changes += _merge(function, legality, run)
                run.clear()
        if traits & _WAIT:
            run.append(position)
    return changes + _merge(function, legality, run)


def _adjacent(function: Function, legality: Legality, first: int, second: int) -> bool:
    """Whether only comments, debug lines and unused labels lie between two positions."""
    if any(legality.starts_block(function, position) for position in range(first + 1, second + 1)):
        return False
    origins = legality.origins
    above, below = origins.statement(function.index(first)), origins.statement(function.index(second))
    if above.frame is not below.frame:
        return False
    # A condition leaves no statement, but under other symbol values it may leave a load.
    source = above.frame.source
    for line in range(above.line + 1, below.line):
        start, end = source.code_span(line)
        if source.masked[line].startswith(".", start, end):
            if not source.masked[line].startswith(_DEBUG_DIRECTIVES, start, end):
                return False
    for statement in function.program.statements[function.index(first) + 1 : function.index(second)]:
        kind, name = statement.kind, statement.name
        if kind == lexer.LABEL and (not name.startswith(".L") or name.startswith(".Lpost")):
            return False
        if kind == lexer.COMMENT and "asyncmark" not in name:
            return False
        if kind in (lexer.ASSIGNMENT, lexer.RAW) or (kind == lexer.CALL and not origins.is_expanded):
            return False
    return True


def _merge(function: Function, legality: Legality, run: list[int]) -> list[Change]:
    decoder, code = function.decoder, function.code
    run = [at for at in run if legality.origins.can_drop(function, at) and _is_mergeable(decoder, code[at])]
    if len(run) < 2:
        return []
    merged = as_one(decoder, [code[at] for at in run])
    if not merged or len(merged) >= len(run):
        return []
    # Of several results, one that is already written keeps its line. The rest fill the earliest lines left.
    lines: dict[int, Instruction] = {}
    for at in run if len(merged) > 1 else []:
        if code[at] in merged and code[at] not in lines.values():
            lines[at] = code[at]
    fresh = [wait for wait in merged if wait not in lines.values()]
    lines.update(zip([at for at in run if at not in lines], fresh, strict=False))
    return [
        [Edit(at, AT, (lines[at],) if at in lines else ()) for at in run if lines.get(at) is not code[at]]
    ]


def _is_mergeable(decoder: Decoder, wait: Instruction) -> bool:
    if wait.traits & op.ALU_WAIT:
        return decoder.depctr.is_plain(wait.value)
    return decoder.waits.is_usual(wait.opcode.name)


def as_one(decoder: Decoder, waits: list[Instruction]) -> tuple[Instruction, ...]:
    """The fewest instructions that do what some counter waits, or some ALU waits, do together.

    One that already says the right thing keeps its spelling.
    """
    first = waits[0]
    if first.traits & op.ALU_WAIT:
        depctr = decoder.depctr
        fields: dict[str, int] = {}
        for wait in waits:
            fields = depctr.strongest(fields, depctr.decode(wait.value))
        same = depctr.decode(first.value) == fields
        return (first if same else decoder.make(first.opcode.name, depctr.text(fields)),)
    counts: Counts = {}
    for wait in waits:
        counts = strongest(counts, wait.counts or {})
    return tuple(
        [next((old for old in waits if old.counts == new.counts), new) for new in decoder.make_waits(counts)]
    )


def idle_waits(function: Function, legality: Legality) -> list[Change]:
    """Drop each wait or field that retires nothing on any path. Dropping them all leaves the state alike."""
    pending = Pending(function)
    brackets, code = pending.brackets, function.code
    disputed = any(each.event is not None and each.event.may_count_on for each in code)
    useful: dict[int, Counts] = {}
    for block, state in zip(function.blocks, Solver(function, pending).solve(), strict=True):
        if state is None:
            continue
        brackets.restore(state)
        opening = bool(block.entry) and not function.is_kernel  # an unseen caller may rely on a drain here
        for position in range(block.start, block.end):
            instruction = code[position]
            opening = opening and bool(instruction.traits & (op.FILLER | op.PROLOGUE))
            if instruction.traits & op.COUNTER_WAIT:
                fields = useful.setdefault(position, {})
                whole = opening or (position > 0 and _needs_a_full_drain(code[position - 1]))
                for counter, count in (instruction.counts or {}).items():
                    if (
                        whole
                        or (disputed and counter in _DISPUTED)
                        or brackets.retires_anything(counter, count)
                    ):
                        fields[counter] = count
            brackets.step(instruction)

    changes: list[Change] = []
    for position, fields in sorted(useful.items()):
        wait = code[position]
        if fields and fields == wait.counts:
            continue
        # The forms that take a register are dropped whole; `s_wait_idle` waits for more than counters.
        droppable = function.decoder.waits.fields(wait.opcode.name) and not wait.reads
        if droppable and legality.origins.can_drop(function, position):
            changes.append([Edit(position, AT, function.decoder.make_waits(fields))])
    return changes


def _needs_a_full_drain(instruction: Instruction) -> bool:
    """LLVM writes these and a wait for every counter as one unit, whatever is in flight."""
    return instruction.event is not None and instruction.event.kind == "ordered gds"
