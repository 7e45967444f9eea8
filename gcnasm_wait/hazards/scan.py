"""A function together with the profile of each of its instructions."""

from collections.abc import Callable
from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.hazards.policy import Policy
from gcnasm_wait.hazards.rulebook import Profile
from gcnasm_wait.hazards.tags import VARYING_TRAITS
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.ir.instruction import Instruction

_INDEXING: Final = op.INDEX_ON | op.INDEXED_SOURCE | op.INDEXED_RESULT
#: The longest operand of any ALU instruction. A longer one stands for a run-time index.
_WIDEST_OPERAND: Final = 32
#: From so many instructions on, most of their profiles are repeats.
_MANY: Final = 100
_MOST_WAITS: Final = 4096
#: How many instructions back a producer is sought for a note, which a finding can do without.
_NOTE_RANGE: Final = 2000


class Scan:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        function = self.function = policy.function
        book = self.book = policy.book
        self.code = function.code
        if function.traits & _INDEXING and not book.strict:
            self.code = [_as_named(instruction) for instruction in function.code]
        #: The largest operand of `s_nop`. The hardware ignores higher bits.
        self.longest_nop = book.longest_nop

        usual = book.usual
        unusual: dict[Instruction, Profile] = {}
        waits = book.waits
        profiles: list[Profile] = []
        starts = meets = produces = consumes = reach = 0
        for instruction in self.code:
            profile = None if instruction.traits & VARYING_TRAITS else usual.get(instruction.opcode.name)
            if profile is None:
                # Every function has much the same waits.
                known = (
                    waits if instruction.traits & op.COUNTER_WAIT and len(waits) < _MOST_WAITS else unusual
                )
                profile = known.get(instruction)
                if profile is None:
                    profile = known[instruction] = book.profile(instruction)
            profiles.append(profile)
        for profile in profiles if len(profiles) < _MANY else list(set(profiles)):
            starts |= profile.starts
            meets |= profile.meets
            produces |= profile.produces
            consumes |= profile.consumes
            reach = max(reach, profile.reach)
        self.profiles = profiles
        #: No hazard in this function spans more.
        self.reach = reach
        #: The sets of a profile, over the whole function.
        self.starts, self.meets, self.produces, self.consumes = starts, meets, produces, consumes

    def wait_states(self, position: int) -> int:
        profile = self.profiles[position]
        return (self.code[position].value & self.longest_nop) + 1 if profile.is_nop else profile.wait_states


def _as_named(instruction: Instruction) -> Instruction:
    """The text does not show a run-time index. Like LLVM, take the register that it names."""
    if instruction.opcode.unit not in (op.VALU, op.SALU):
        return instruction
    widest = 2 if instruction.traits & _INDEXING else _WIDEST_OPERAND
    wide = [field for field in instruction.operand_registers if field.bit_count() > widest]
    if not wide:
        return instruction
    fields = [field & -field if field in wide else field for field in instruction.operand_registers]
    named, ready, writes = 0, instruction.must_be_ready, instruction.writes
    for field in fields:
        named |= field
    for field in wide:
        ready &= ~field | named
    writes &= ~instruction.operand_registers[0] | fields[0]
    return instruction.replace(operand_registers=tuple(fields), must_be_ready=ready, writes=writes)


def sites_of(function: Function, traits: int) -> dict[int, Block]:
    """The reachable instructions that have one of the traits."""
    sites: dict[int, Block] = {}
    if function.traits & traits:
        for block in function.blocks:
            for position in range(block.start, block.end):
                if function.code[position].traits & traits:
                    sites[position] = block
    return sites


def idle_before(function: Function, block: Block, position: int) -> range:
    """The instructions that do no work directly ahead of a position in its block, nearest first."""
    return fillers(function.code, position - 1, block.start - 1, is_idle)


def above_banks(function: Function, block: Block, position: int) -> int:
    """Where a cure goes: above the consumer's `s_set_vgpr_msb`, which costs least directly before it."""
    at = fillers(function.code, position - 1, block.start - 1, lambda each: each.traits & op.DELAY != 0).stop
    return at if at >= block.start and function.code[at].traits & op.SET_BANKS else position


def next_work(function: Function, block: Block, position: int) -> int:
    """The first position from this one on that does work, or the end of the block."""
    return fillers(function.code, position, block.end, is_idle).stop


def is_idle(instruction: Instruction) -> bool:
    return bool(instruction.traits & op.FILLER) or instruction.opcode.unit == op.PSEUDO


def last_before(block: Block, position: int, wanted: Callable[[int], bool]) -> int:
    """A near position, on some path to this one, that is `wanted`; or -1."""
    walk, left = Walk([block], position, 0), _NOTE_RANGE
    while left > 0 and walk.advance():
        for at in range(walk.end - 1, max(walk.block.start, walk.end - left) - 1, -1):
            if wanted(at):
                return at
        left -= walk.end - walk.block.start + 1
        walk.go_on(0)
    return -1


def register_name(function: Function, position: int, registers: int) -> str:
    """Just the registers at stake, unless the author has a symbol for them."""
    registers &= r.REGISTERS
    if function.code[position].symbolic:
        return function.register_name(position, registers)
    return r.name_of(registers, function.decoder.banked)
