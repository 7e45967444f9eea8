"""The writes that may be in flight at a barrier, whatever their addresses.

In a copy of the function only those writes leave anything pending, and only the barriers touch it.
The planner then finds the weakest wait, as it does for a register.
"""

from collections.abc import Collection
from functools import cache
from typing import Final, NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.encodings.events import Event
from gcnasm_wait.encodings.matching import matches
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.splitting import feasible
from gcnasm_wait.waits.handover import arrives, barriers_before_reads
from gcnasm_wait.waits.ordering import idle_above
from gcnasm_wait.waits.planner import plan_waits
from gcnasm_wait.waits.producers import Producers, causes
from gcnasm_wait.waits.variants import variant

#: Scratch is left out, since no other wave can see it.
_STORES: Final = r"(t?buffer|image|flat|global|tensor|s|s_buffer)_(store|atomic).*"
#: What LDS writes leave pending. Any register would do, and sets of low ones are the fastest.
_WRITTEN: Final = 1


class Unretired(NamedTuple):
    barrier: int
    #: The weakest wait ahead of it that would retire them.
    counts: Counts
    #: The position of the youngest, or -1 if a caller or a called function may have left it.
    write: int


def stores_at_barriers(function: Function, spared: Collection[int] = ()) -> list[Unretired]:
    """Stores and atomics to memory. `spared` has the positions of barriers that need not follow them."""
    code = function.code
    barriers = {at for at, each in enumerate(code) if arrives(each) and at not in spared}
    writes = {at for at, each in enumerate(code) if each.event and matches(_STORES, each.opcode.name)}
    # The queue of stores keeps no tag but this one.
    return _unretired(function, writes, barriers, r.OUTSTANDING) if barriers else []


def lds_writes_at_barriers(function: Function) -> list[Unretired]:
    """`ds_` writes and atomics, at the barriers that an LDS read follows."""
    code = function.code
    if not function.traits & op.WRITES_LDS or not function.traits & op.ORDERS:
        return []
    undrained = {
        at
        for at, each in enumerate(code)
        if each.traits & op.ORDERS and arrives(each) and not _is_drained(function, at)
    }
    barriers = undrained and undrained & barriers_before_reads(function)
    if not barriers:
        return []
    writes = {
        at
        for at, each in enumerate(code)
        if each.traits & op.WRITES_LDS and each.opcode.unit == op.DS and each.event is not None
        if q.DS in each.event.queues
    }
    drains = {
        at: each.replace(counts={q.LDS: 0}) for at, each in enumerate(code) if orders_lds(function, each)
    }
    return _unretired(variant(function, drains), writes, barriers, _WRITTEN)


def orders_lds(function: Function, wait: Instruction) -> bool:
    """In CU mode, `vm_vsrc(0)` does for `ds_` operations what a drain does. Source: Mesa's ACO."""
    if not wait.traits & op.ALU_WAIT or (function.kernel is not None and not function.kernel.is_cu_mode):
        return False
    return function.decoder.depctr.decode(wait.value).get("vm_vsrc") == 0


def _is_drained(function: Function, barrier: int) -> bool:
    """A quick test, which most barriers pass."""
    for at in idle_above(function.code, barrier):
        if function.has_label_before(at + 1):
            break
        if (function.code[at].counts or {}).get(q.LDS) == 0:
            return True
    return False


def _unretired(function: Function, writes: set[int], barriers: set[int], tag: int) -> list[Unretired]:
    split = feasible(function)
    bare = split.like()
    bare.places, bare.blocks, bare.regions = split.places, split.blocks, split.regions
    code = bare.code = _without_registers(function.code)
    for at in writes:
        if (event := function.code[at].event) is not None:
            code[at] = code[at].replace(event=_leaving(event, tag))
    for at in barriers:
        code[at] = code[at].replace(must_be_ready=tag)
    plan = plan_waits(bare)
    found = [
        Unretired(at, plan.added[at] or {}, own[0].producer if own else -1)
        for at, own in causes(Producers(plan))
    ]
    return sorted(found, key=lambda each: each.barrier)


def _without_registers(code: list[Instruction]) -> list[Instruction]:
    """Only events, waits and calls are left. Those that are then alike share one, whatever its opcode."""
    bare: list[Instruction] = []
    alike: dict[Event | None, Instruction] = {}
    for each in code:
        calls = each.traits & op.CALLS
        is_shared = each.counts is None and not calls
        instruction = alike.get(each.event) if is_shared else None
        if instruction is None:
            event = each.event and _leaving(each.event, 0)
            instruction = Instruction(each.opcode, "", traits=calls, event=event, counts=each.counts)
            if is_shared:
                alike[each.event] = instruction
        bare.append(instruction)
    return bare


@cache
def _leaving(event: Event, tag: int) -> Event:
    """An event that is counted alike, but leaves only a tag pending."""
    bare = Event(event.kind, tuple([queue for queue in event.queues if tag or queue != q.STORES]))
    bare.tag = tag
    return bare
