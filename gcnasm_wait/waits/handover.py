"""The barriers that hand copied LDS data over to other waves.

A wait retires only its own wave's copies, and a barrier waits for no counter. So another wave's copy
has landed only if that wave waited ahead of the barrier; a wait behind it comes too late. Such a
barrier is made to touch `HANDOVER`, which every copy leaves pending, and planning does the rest.

It is the last barrier ahead of an LDS access. Copies may stay in flight across earlier ones. Of a
split barrier it is the signal whose wait the access follows.

`--lds-dma wait` asks this for every access. By default it is asked only for a read that no placing
of buffers could make right, since a pipelined kernel reads one buffer while it fills the next.
Both analyses only add bits to a few flags, so they end.
"""

from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import events
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import BitAnalysis, Solver, replay
from gcnasm_wait.ir.function import CALLED, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant
from gcnasm_wait.options import Options
from gcnasm_wait.waits.plan import Plan

# What lies ahead of a point: an access with no barrier between; or the wait for the workgroup's
# barrier, or for another, and then an access.
_ACCESS: Final = 1
_WORKGROUP_WAIT: Final = 2
_OTHER_WAIT: Final = 4
_WORKGROUP_BARRIER: Final = 0xFFFF

# What may have happened on the way to a point.
_COPY_RETIRED: Final = 1
_WRITTEN: Final = 2

_EVERY_STAGE: Final = r.span(0, r.STAGE_COUNT)
_NOT_WRITING: Final = ("ds_read", "ds_load", "ds_swizzle", "ds_permute", "ds_bpermute", "ds_nop")


def guard_barriers(
    function: Function, options: Options, is_decided: Callable[[Function, Options], bool]
) -> None:
    """`is_decided` says whether the addresses are known well enough to make the default's guess needless."""
    if not function.traits & op.COPY or options.lds_dma == "trust":
        return
    code = function.code
    if not any(arrives(instruction) for instruction in code):
        return
    if options.lds_dma == "wait":
        accesses = {at for at in range(len(code)) if _may_need_copied_data(code[at])}
    else:
        accesses = _reads_that_nothing_feeds(function)
    if not accesses or (options.lds_dma is None and is_decided(function, options)):
        return
    barriers = _LastBarriers(function, accesses)
    Solver(function, barriers).solve()
    for position in barriers.found:
        code[position] = code[position].replace(must_be_ready=code[position].must_be_ready | r.HANDOVER)


def barriers_before_reads(function: Function) -> set[int]:
    """The positions of the barriers that an LDS read follows with no other between."""
    barriers = _LastBarriers(function, {at for at, each in enumerate(function.code) if _reads_lds(each)})
    Solver(function, barriers).solve()
    return barriers.found


def trusted_copies(function: Function) -> list[int]:
    """The positions of the copies into LDS that no path leads through a mark to a `wait_asyncmark`."""
    if not function.traits & op.ASYNC_WAIT:
        return _copies_of_unnamed_stages(function)
    marks = _MarksAhead(function)
    Solver(function, marks).solve()
    return sorted([position for position, is_awaited in marks.copies.items() if not is_awaited])


class _MarksAhead(BitAnalysis):
    """The stages that have a mark ahead and then a wait; and in higher bits, those that have a wait."""

    def __init__(self, function: Function) -> None:
        self.code = function.code
        #: By position: whether the copy into LDS there has such a mark.
        self.copies: dict[int, bool] = {}

    def is_backward(self) -> bool:
        return True

    def across(self, start: int, end: int, state: int) -> int:
        for position in range(end - 1, start - 1, -1):
            instruction = self.code[position]
            if instruction.traits & op.ASYNC_WAIT:
                state |= (instruction.stages & _EVERY_STAGE) << r.STAGE_COUNT
            elif instruction.traits & op.ASYNC_MARK:
                state |= instruction.stages & state >> r.STAGE_COUNT
            elif instruction.event is not None and instruction.event.stage and not _reads_lds(instruction):
                self.copies[position] = (
                    self.copies.get(position, False) or instruction.event.stage & state != 0
                )
        return state


def _copies_of_unnamed_stages(function: Function) -> list[int]:
    """The positions of the copies into LDS whose stage no `wait_asyncmark` names."""
    named = 0
    for instruction in function.code:
        if instruction.traits & op.ASYNC_WAIT:
            named |= instruction.stages
    return [
        position
        for position, instruction in enumerate(function.code)
        if instruction.event is not None and instruction.event.stage & ~named and not _reads_lds(instruction)
    ]


def arrives(instruction: Instruction) -> bool:
    if not instruction.traits & op.ORDERS:
        return False
    return instruction.opcode.name == "s_barrier" or instruction.opcode.name.startswith("s_barrier_signal")


def _reads_lds(instruction: Instruction) -> bool:
    event, name = instruction.event, instruction.opcode.name
    if event is None:
        return False
    if name.startswith(("ds_read", "ds_load")):
        return q.DS in event.queues
    return name.endswith("store_lds_dword") or "_from_lds" in name


def _may_write_lds(instruction: Instruction) -> bool:
    name = instruction.opcode.name
    if instruction.opcode.unit == op.DS:
        return not name.startswith(_NOT_WRITING)
    return name.startswith(("flat_store", "flat_atomic"))


def _may_need_copied_data(instruction: Instruction) -> bool:
    """The code of a callee, or of a caller, may access LDS too."""
    return bool(instruction.must_be_ready & r.LDS_DATA or instruction.traits & (op.CALLS | op.RETURNS)) or (
        _reads_lds(instruction)
    )


class _LastBarriers(BitAnalysis):
    """Works back from some accesses, and collects the barriers that they follow."""

    def __init__(self, function: Function, accesses: set[int]) -> None:
        self.function = function
        self.accesses = accesses
        self.found: set[int] = set()

    def is_backward(self) -> bool:
        return True

    def across(self, start: int, end: int, state: int) -> int:
        function = self.function
        for position in range(end - 1, start - 1, -1):
            instruction = function.code[position]
            if position in self.accesses:
                state |= _ACCESS
            elif state & _ACCESS and instruction.traits & op.BARRIER_WAIT:
                # A named barrier need not gather every wave, so the search goes on past it.
                whole = _barrier(function, position) == _WORKGROUP_WAIT
                state = state & ~_ACCESS | _WORKGROUP_WAIT if whole else state | _OTHER_WAIT
            elif state and arrives(instruction):
                served = _barrier(function, position) if instruction.operand_text else _ACCESS
                if state & served:
                    self.found.add(position)
                if served in (_ACCESS, _WORKGROUP_WAIT):
                    state &= ~served
        return state


def _barrier(function: Function, position: int) -> int:
    """The waits that a split barrier's operand can stand for. In M0 it may be any barrier."""
    for operand in function.code[position].operands.positional:
        if isinstance(operand, Constant):
            return _WORKGROUP_WAIT if operand.value & 0xFFFF == _WORKGROUP_BARRIER else _OTHER_WAIT
    return _WORKGROUP_WAIT | _OTHER_WAIT


def _reads_that_nothing_feeds(function: Function) -> set[int]:
    """The LDS reads beside an unfinished copy, where no path has put anything else into LDS.

    If no wait at all retires a copy ahead of any read, then that is every read beside a copy. But a
    tensor copy or an async barrier may report to a word in LDS instead, which the kernel polls.
    """
    stages = 0
    for position in _copies_of_unnamed_stages(function):
        event = function.code[position].event
        stages |= 0 if event is None else event.stage
    if not stages or any(block.entry == CALLED for block in function.blocks):
        return set()
    retiring, beside_a_copy = _meeting_copies(function, r.marks_of(stages, 0))
    filled = _Filled(function, retiring)
    Solver(function, filled).solve()
    may_poll = bool(stages & events.TENSOR_STAGE) or any(
        each.opcode.unit == op.DS and "barrier" in each.opcode.name for each in function.code
    )
    never_waits = not may_poll and not any(state & _COPY_RETIRED for state in filled.reads.values())
    return {at for at in beside_a_copy if never_waits or not filled.reads[at]}


def _meeting_copies(function: Function, copies: int) -> tuple[set[int], set[int]]:
    """The waits that may retire any copy, and the LDS reads at which one with some bits may be in flight."""
    retiring: set[int] = set()
    beside_a_copy: set[int] = set()
    pending, code = Plan(function), function.code
    used = pending.brackets.used
    stops = [
        at for at, each in enumerate(code) if each.counts or (each.event is not None and _reads_lds(each))
    ]
    for _, position, state in replay(function, pending, stops):
        for counter, count in (code[position].counts or {}).items():
            if state.holds(used.on[counter], r.LDS_DATA, count):
                retiring.add(position)
        if _reads_lds(code[position]) and state.holds(used.results, copies):
            beside_a_copy.add(position)
    return retiring, beside_a_copy


class _Filled(BitAnalysis):
    """Whether LDS may hold something to read."""

    def __init__(self, function: Function, retiring: set[int]) -> None:
        self.code = function.code
        self._retiring = retiring
        #: The state at each LDS read.
        self.reads: dict[int, int] = {}

    def across(self, start: int, end: int, state: int) -> int:
        for position in range(start, end):
            instruction = self.code[position]
            if position in self._retiring or instruction.traits & (op.CALLS | op.ASYNC_WAIT):
                state |= _COPY_RETIRED
            elif _reads_lds(instruction):
                self.reads[position] = self.reads.get(position, 0) | state
            elif instruction.event is not None and _may_write_lds(instruction):
                state |= _WRITTEN
        return state
