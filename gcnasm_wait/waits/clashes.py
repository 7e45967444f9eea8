"""Loads that land on the address of a later access.

    ds_read_b64 v[2:3], v2
    ds_read_b64 v[4:5], v2 offset:512

A wait between these cures the RAW on v2, but if both were meant to use one address, the fault is in the
choice of registers, and the wait makes the second access wrong every time. The text cannot tell this
from pointer chasing, so it is only ever said as a doubt.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.clauses import clause_end
from gcnasm_wait.waits.plan import Plan

#: How many instructions ahead of a load are searched for what its register held.
_REACH: Final = 200
#: With more pairs of a load and an access than this, the quick test would be no quicker than the full one.
_MOST_PAIRS: Final = 100_000
_DS_WITHOUT_ADDRESS: Final = ("swizzle", "addtid", "append", "consume", "_gws_", "_gs_reg_")


def address_of(instruction: Instruction) -> int:
    """The registers that say where an instruction reads or writes, its descriptors included."""
    if instruction.event is None:
        return 0
    unit, name = instruction.opcode.unit, instruction.opcode.name
    fields = instruction.operand_registers
    sources = fields[1:] if instruction.loads else fields
    address = 0
    if unit == op.DS:
        if sources and not any(word in name for word in _DS_WITHOUT_ADDRESS):
            address = sources[0]
    elif name.startswith(("flat_", "global_", "scratch_", "cluster_")):
        for index, field in enumerate(sources):
            address |= field if index == 0 and "addtid" not in name else field & r.SCALARS
    elif unit == op.VMEM or unit == op.SMEM:
        for field in fields if instruction.traits & op.COPY else fields[1:]:
            address |= field
    return address


def replaced_address(function: Function, producer: int, consumer: int) -> int:
    """The consumer's address registers that the load overwrote while they seemed to hold that address.

    They seem to if their last use was as the same address of the same kind of access, or if the value
    that the load destroys was never read.
    """
    code = function.code
    address = address_of(code[consumer])
    open_ = address & r.whole(code[producer].loads)
    clashing = 0
    for position in range(producer, max(producer - _REACH, -1), -1):
        earlier = code[position]
        if position != producer:
            written = open_ & (r.whole(earlier.writes) | r.whole(earlier.loads))
            clashing |= written
            open_ &= ~written
        read = open_ & r.whole(earlier.must_be_ready)
        if read and earlier.opcode.unit == code[consumer].opcode.unit:
            files = r.VECTORS if read & r.VECTORS else r.SCALARS
            if address_of(earlier) & files == address & files:
                clashing |= read
        open_ &= ~read
        if not open_:
            break
    return clashing


def may_hide_clash(plan: Plan) -> bool:
    """A quick test: if false, no wait of the plan is for a load that replaces an address.

    Most kernels load a base address from their arguments, which must not count.
    """
    function, code = plan.function, plan.function.code
    #: By the position of each access that waits for its address: what it waits for.
    chasing: dict[int, int] = {}
    every = 0
    for position, awaited in plan.awaited.items():
        end = clause_end(code, position) if code[position].traits & op.CLAUSE else position + 1
        for consumer in range(position, end):
            if awaited and r.whole(awaited) & address_of(code[consumer]):
                chasing[consumer] = awaited | chasing.get(consumer, 0)
                every |= awaited
    if not chasing:
        return False
    loads = [at for at in range(len(code)) if code[at].loads and code[at].loads & every]
    return len(chasing) * len(loads) > _MOST_PAIRS or any(
        code[load].loads & awaited and replaced_address(function, load, consumer)
        for consumer, awaited in chasing.items()
        for load in loads
    )
