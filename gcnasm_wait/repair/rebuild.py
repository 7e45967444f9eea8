"""`--rebuild`: take the register waits out, so that planning puts back only what is needed.

The text does not say which waits also order memory. So a removed wait leaves a tag on all that it
had retired, and each point where order may matter touches that tag. Planning then retires there, on
every path, at least what the input had.
"""

from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.edit.revision import Revision
from gcnasm_wait.edit.rewrite import Rewriter
from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.insert import add_counter_waits
from gcnasm_wait.ir.function import AT, Block, Edit, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.peephole import safe_deletions
from gcnasm_wait.waits.brackets import RemovedWait, youngest
from gcnasm_wait.waits.pending import Pending
from gcnasm_wait.waits.trials import Trials, can_overflow

#: No register needs a wait on these.
ORDERING_COUNTERS: Final = (q.STORE, q.ASYNC, q.TENSOR)
_BOUNDARY: Final = op.ORDERS | op.RETURNS | op.ASYNC_WAIT


def rebuild_waits(revision: Revision) -> None:
    """Plan the register waits afresh. A function in which one cannot be put back keeps those that it had."""
    revision.may_go_back = True
    originals, rewriter = list(revision.functions), revision.rewriter
    spared: set[int] = set()
    while True:
        revision.functions = [
            function if number in spared else without_register_waits(function, rewriter)
            for number, function in enumerate(originals)
        ]
        revision.forget_refusals()
        add_counter_waits(revision)
        if revision.unfinished <= spared:
            break
        spared |= revision.unfinished
    revision.functions = [cleared(function, rewriter) for function in revision.functions]


def without_register_waits(function: Function, rewriter: Rewriter) -> Function:
    nop = function.decoder.make("s_nop", "0")
    # A nop stands in for a wait's spacing, so whatever this uncovers was cured by the wait's value.
    trials = [[Edit(position, AT, (nop,))] for position in _register_waits(function, rewriter)]
    edits = [
        Edit(change[0].position, AT, (RemovedWait(function.code[change[0].position]),))
        for change in safe_deletions(function, rewriter, trials)
    ]
    if not edits:
        return function
    for position, tags in ordering_points(function).items():
        guarded = function.code[position].copy()
        guarded.must_be_ready |= tags
        guarded.traits &= ~op.EXEMPT
        edits.append(Edit(position, AT, (guarded,)))
    return rewriter.apply(function, edits)


def cleared(function: Function, rewriter: Rewriter) -> Function:
    """Delete the removed waits that planning had no use for. A nop takes over from one that was spacing."""
    unused = [position for position, each in enumerate(function.code) if each.traits & op.REMOVED]
    gone = {
        change[0].position
        for change in safe_deletions(function, rewriter, [[Edit(at, AT, ())] for at in unused])
    }
    nop = function.decoder.make("s_nop", "0")
    return rewriter.apply(function, [Edit(at, AT, () if at in gone else (nop,)) for at in unused])


def _register_waits(function: Function, rewriter: Rewriter) -> list[int]:
    origins, code, waits = rewriter.origins, function.code, function.decoder.waits
    staying = beside_doubtful_flat(function) | in_inline_assembly(function) | _serving_an_exempt(function)
    staying |= _spare_if_full(function)
    for block in function.blocks:
        if block.entry:
            staying.update(idle_run(code, block.start, 1))
    for position, instruction in enumerate(code):
        if instruction.traits & _BOUNDARY:
            staying.update(idle_run(code, position - 1, -1), idle_run(code, position + 1, 1))
    return [
        position
        for position, instruction in enumerate(code)
        if instruction.traits & op.COUNTER_WAIT and position not in staying
        if waits.is_usual(instruction.opcode.name)
        and not any(c in ORDERING_COUNTERS for c in instruction.counts or {})
        if origins.can_drop(function, position) and len(origins.copies(function.index(position))) == 1
        if not rewriter.obstacle(function, Edit(position, AT, ()))
    ]


def idle_run(code: list[Instruction], position: int, step: int) -> list[int]:
    """The positions from one on that do no work."""
    found: list[int] = []
    while 0 <= position < len(code) and code[position].traits & (op.FILLER | op.PROLOGUE):
        found.append(position)
        position += step
    return found


def in_inline_assembly(function: Function) -> set[int]:
    statements = function.program.statements
    found: set[int] = set()
    inside = False
    first = function.index(0)
    while first and statements[first - 1].kind != lexer.INSTRUCTION:
        first -= 1
    for position in range(len(function.code)):
        last = function.index(position)
        for index in range(first, last):
            if statements[index].kind == lexer.COMMENT and statements[index].name.startswith("#ASM"):
                inside = statements[index].name == "#ASMSTART"
        first = last
        if inside:
            found.add(position)
    return found


def beside_doubtful_flat(function: Function) -> set[int]:
    """Where a flat that is only assumed to be global may be pending, nothing is loosened."""
    if not function.decoder.assumed.doubtful_flat:
        return set()
    return _where_pending(function, [q.PERHAPS_MEMORY, q.PERHAPS_LDS], r.OUTSTANDING)


def _spare_if_full(function: Function) -> set[int]:
    """A wait that only a full counter makes spare is free if that rule holds, and vital if it does not."""
    largest = function.decoder.counters.largest
    if not any(largest[counter] and can_overflow(function, counter) for counter in range(q.COUNTER_COUNT)):
        return set()
    trials = Trials(function)
    return {
        position
        for position in trials.ahead
        for counter in function.code[position].counts or {}
        if trials.is_spare_if_full(position, counter)
    }


def _serving_an_exempt(function: Function) -> set[int]:
    """Planning skips an instruction whose findings are ignored, so it could not put these waits back."""
    registers = 0
    for instruction in function.code:
        if instruction.traits & op.EXEMPT:
            registers |= instruction.must_be_ready | instruction.waw_registers | instruction.writes
    return _where_pending(function, list(range(q.QUEUE_COUNT)), registers) if registers else set()


def _where_pending(function: Function, queues: list[int], registers: int) -> set[int]:
    """The positions of the waits ahead of which one of some queues may hold one of some registers."""
    found: set[int] = set()
    pending = Pending(function)
    brackets = pending.brackets
    for block, state in zip(function.blocks, Solver(function, pending).solve(), strict=True):
        if state is not None:
            brackets.restore(state)
            for position in range(block.start, block.end):
                instruction = function.code[position]
                if instruction.counts is not None:
                    if any(youngest(brackets.queues[queue], registers) >= 0 for queue in queues):
                        found.add(position)
                brackets.step(instruction)
    return found


def ordering_points(function: Function) -> dict[int, int]:
    """The tags that each such position must not find pending."""
    kinds = {each.event.kind for each in function.code if each.event is not None}
    after_unmarked = _AfterUnmarkedCopy(function)
    if function.traits & op.COPY:
        Solver(function, after_unmarked).solve()
    points: dict[int, int] = {}
    for position, instruction in enumerate(function.code):
        kind = instruction.event.kind if instruction.event is not None else ""
        # The scalar cache keeps no order between a store and a load.
        scalar = kind == "scalar load" and "scalar store" in kinds
        if (
            instruction.traits & (op.ORDERS | op.CALLS | op.COPY)
            or scalar
            or position in after_unmarked.accesses
        ):
            points[position] = r.FORMERLY_RETIRED
        elif _may_access_lds(instruction) and function.traits & op.COPY:
            points[position] = r.COPY_FORMERLY_RETIRED
    return points


def _may_access_lds(instruction: Instruction) -> bool:
    return instruction.opcode.unit in (op.DS, op.LDS_DIRECT) or instruction.opcode.name.startswith(
        ("flat_", "buffer_store_lds")
    )


class _AfterUnmarkedCopy(Analysis[int]):
    """The stages that on some path have a copy with no async mark since."""

    def __init__(self, function: Function) -> None:
        self.code = function.code
        self.accesses: set[int] = set()

    def initial(self, block: Block) -> int:
        return 0

    def join(self, old: int, new: int) -> int:
        return old | new

    def transfer(self, block: Block, state: int) -> int:
        for position in range(block.start, block.end):
            instruction = self.code[position]
            if state and _may_access_lds(instruction):
                self.accesses.add(position)
            if instruction.event is not None:
                state |= instruction.event.stage
            elif instruction.traits & op.ASYNC_MARK:
                state &= ~instruction.stages
        return state
