"""Which instructions touch LDS, and which are barriers. Source: chapters 9 to 11 of AMD's CDNA4 guide."""

from enum import IntEnum
from functools import cache
from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.ir.operands import Constant


class Role(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC = 2


# What a barrier instruction does. `s_barrier` does both.
SIGNALS: Final = 1
WAITS: Final = 2
#: A named barrier or a cluster's. Leaving one out can hide no race, but may show one that is none.
FOREIGN: Final = 4


class Unchecked(Exception):
    """Why a kernel cannot be judged, and what would help."""

    def __init__(self, position: int, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.position = position
        self.reason = reason
        self.remedy = remedy


# Of all but copies, by how their names begin. The first row that matches decides.
_ROLES: Final[tuple[tuple[tuple[str, ...], Role | None], ...]] = (
    (("ds_swizzle", "ds_permute", "ds_bpermute", "ds_nop", "flat_prefetch"), None),
    (("ds_read", "ds_load", "flat_load", "buffer_store_lds_dword"), Role.READ),
    (("ds_param_load", "ds_direct_load", "lds_param_load", "lds_direct_load"), Role.READ),
    (("ds_write", "ds_store_", "flat_store_"), Role.WRITE),
    (("ds_", "flat_"), Role.ATOMIC),
)
_NOT_MODELLED: Final = ("ds_bvh", "ds_condxchg", "cluster_load_async")
_WORKGROUP_BARRIER: Final = 0xFFFF


def role_of(instruction: Instruction) -> Role | None:
    """None if it cannot touch LDS."""
    opcode, event = instruction.opcode, instruction.event
    if instruction.traits & op.COPY:
        return Role.READ if "_from_lds" in opcode.name else Role.WRITE
    role = _role_by_name(opcode.name)
    return None if role is None or event is None or q.GDS in event.queues else role


@cache
def _role_by_name(name: str) -> Role | None:
    return next((role for starts, role in _ROLES if name.startswith(starts)), None)


def refuse_unmodelled(function: Function, position: int) -> None:
    name = function.code[position].opcode.name
    if name.startswith(_NOT_MODELLED) or "_src2" in name or ("barrier" in name and "ds_atomic_" in name):
        raise Unchecked(position, f"what {name} does to LDS is not modelled")


def barrier_of(function: Function, position: int) -> int:
    name = function.code[position].opcode.name
    if name == "s_barrier":
        return SIGNALS | WAITS
    if not name.startswith(("s_barrier_signal", "s_barrier_wait")):
        return 0
    operands = function.code[position].operands.positional
    if not operands or not isinstance(operands[0], Constant):
        raise Unchecked(
            position, "the barrier's number is in a register", "write -1 for the workgroup's barrier"
        )
    if operands[0].value & 0xFFFF != _WORKGROUP_BARRIER:
        return FOREIGN
    return WAITS if name == "s_barrier_wait" else SIGNALS
