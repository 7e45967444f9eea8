"""gfx12's expert scheduling mode, in which the hardware leaves two VGPR dependencies to the program.

`va_vdst` counts VALU instructions that have yet to write, and `vm_vsrc` memory instructions that have
yet to read their sources. Each has classes that finish in order. Source: SIInsertWaitcnts.cpp in LLVM.

The state keeps registers by class and age, the number of younger operations of that class. A memory
operation has a second age, on its own counter, since one that has finished has read its sources.
On gfx12.5 a WMMA keeps its place in the order of all VALU instructions, as LLVM 24 has it: all that is
pending joins its class, which every later one then ages. Ages stop at the largest count that waits.
Paths join by OR, so states are finite and only grow. A consumer that needs a wait is taken to have it,
and a block's last visit gives its findings. The mode is on where any path may have turned it on; only
a literal `s_setreg` is seen to change it.

A VALU instruction's sources count as well as its results, since a load may not overwrite them before
they are read (WAR). LLVM 22 leaves that out, which gave wrong results: ROCm/llvm-project pull request 1793.

`--strict` is as cautious as LLVM 24: a counter wait stands in for `vm_vsrc` only directly before the
consumer, a mix of VALU classes needs zero, and a return waits for sources too.
"""

from typing import Final

from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.encodings.features import Rdna
from gcnasm_wait.encodings.immediates import HWREG_SCHED_MODE
from gcnasm_wait.encodings.sequences import CLAUSE_LENGTH
from gcnasm_wait.flow.fillers import fillers
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.hazards.cures import Cures
from gcnasm_wait.hazards.hazard import Reason
from gcnasm_wait.hazards.roles import has_descriptor, writes
from gcnasm_wait.hazards.scan import Scan, is_idle, last_before, next_work, register_name
from gcnasm_wait.ir.function import Block
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.ages import EMPTY, Queue, prepend, union_of, youngest

_EXPERT_MODE: Final = 2
_OLDEST_RESULT: Final = 14
_OLDEST_SOURCE: Final = 6
_NO_WAIT: Final = 99

# Classes on va_vdst.
_ORDINARY: Final = 0
_TRANSCENDENTAL: Final = 1
_DOUBLE: Final = 2
_MATRIX: Final = 3
_VALU_CLASSES: Final = 0b1111
# Classes on vm_vsrc.
_FLAT: Final = 4
_LDS: Final = 5
_BUFFER: Final = 6

#: A VALU's sources are kept this far above its results.
_SOURCE_SHIFT: Final = r.VECTOR_COUNT

#: Class, set of counters, age in the class, and age among operations with the same class and counters.
_Key = tuple[int, int, int, int]
#: A consumer's position, with a field, its count and the registers.
_Need = tuple[int, str, int, int]

_AT_RETURN: Final = "expert-work-then-return"
_RULES: Final = {"va_vdst": "expert-valu-then-memory", "vm_vsrc": "expert-memory-then-write"}


class _State:
    __slots__ = ("classes", "held", "on", "results", "sources")

    def __init__(self) -> None:
        self.on = False
        #: By class.
        self.results: list[Queue] = [EMPTY] * (_MATRIX + 1)
        self.sources: dict[_Key, int] = {}
        #: All of `sources`.
        self.held = 0
        #: The classes issued since their counter was last zero or, for the VALU, since the last WMMA.
        self.classes = 0

    def copy(self) -> "_State":
        twin = _State()
        twin.on, twin.held, twin.classes = self.on, self.held, self.classes
        twin.results = list(self.results)
        twin.sources = dict(self.sources)
        return twin

    def keep_sources(self, sources: dict[_Key, int]) -> None:
        self.sources = sources
        self.held = 0
        for registers in sources.values():
            self.held |= registers

    def issue_valu(self, kind: int, registers: int) -> None:
        results = self.results
        if kind == _MATRIX:
            for other in range(_MATRIX):
                results[_MATRIX] = union_of(results[_MATRIX], results[other])
                results[other] = EMPTY
            self.classes &= ~_VALU_CLASSES
        else:
            self.classes |= 1 << kind
            if results[_MATRIX]:
                results[_MATRIX] = prepend((0,), results[_MATRIX], _OLDEST_RESULT, False)
        results[kind] = prepend((registers,), results[kind], _OLDEST_RESULT, False)

    def is_mixed(self, classes: int) -> bool:
        return (self.classes & classes).bit_count() > 1

    def issue_memory(self, kind: int, counters: int, registers: int) -> None:
        sources: dict[_Key, int] = {(kind, counters, 0, 0): registers} if registers != 0 else {}
        for key, held in self.sources.items():
            if key[0] == kind:
                later = min(key[3] + (1 if key[1] == counters else 0), _OLDEST_SOURCE)
                key = (kind, key[1], min(key[2] + 1, _OLDEST_SOURCE), later)
            sources[key] = sources.get(key, 0) | held
        self.sources = sources
        self.held |= registers
        self.classes |= 1 << kind


class _Expert(Analysis[_State]):
    def __init__(self, scan: Scan, cures: Cures) -> None:
        self.scan = scan
        self.cures = cures
        self.strict = scan.book.strict
        self.decoder = scan.function.decoder
        self.found: dict[Block, list[_Need]] = {}

    def initial(self, block: Block) -> _State:
        return _State()

    def join(self, old: _State, new: _State) -> _State:
        joined = old.copy()
        joined.on = old.on or new.on
        joined.held |= new.held
        joined.classes |= new.classes
        joined.results = [union_of(*both) for both in zip(old.results, new.results, strict=True)]
        for key, registers in new.sources.items():
            joined.sources[key] = joined.sources.get(key, 0) | registers
        same = joined.on == old.on and joined.classes == old.classes and joined.results == old.results
        return old if same and joined.sources == old.sources else joined

    def transfer(self, block: Block, state: _State) -> _State:
        state = state.copy()
        found: list[_Need] = []
        for position in range(block.start, block.end):
            instruction = self.scan.code[position]
            unit, traits = instruction.opcode.unit, instruction.traits
            if state.on and traits & (op.SET_HWREG | op.RETURNS) and self._returns(block, position):
                self._drain(state, position, found)
            if traits & op.SET_HWREG and _sets_mode(instruction):
                if _turns_on(instruction):
                    state.on = True
                else:
                    state = _State()
            if not state.on:
                continue
            made = self.cures.waits_before(position)
            if made is not None:
                self._alu_wait(state, made)
            if unit == op.VALU:
                self._overwrite(state, position, instruction.writes, found)
                self._issue_valu(state, position, instruction)
            elif traits & op.ALU_WAIT:
                self._alu_wait(state, self.decoder.depctr.decode(instruction.value))
            elif traits & op.CALLS:  # the callee runs in normal mode, and drains
                state = _State()
                state.on = True
            elif unit == op.SALU:
                if instruction.counts is not None and state.held != 0:
                    self._counter_wait(state, instruction.counts, block, position)
            elif unit not in (op.SMEM, op.PSEUDO):
                self._memory(state, position, instruction, found)
        self.found[block] = found
        return state

    def _returns(self, block: Block, position: int) -> bool:
        """Whether this is a return, or the `s_setreg` that leaves the mode just before one."""
        code = self.scan.code
        if code[position].traits & op.SET_HWREG and _sets_mode(code[position]):
            position = fillers(
                code, position + 1, block.end, lambda each: is_idle(each) and not each.traits & op.RETURNS
            ).stop
        if position == block.end or code[position].opcode.unit not in (op.SALU, op.PSEUDO):
            return False
        return code[position].traits & (op.RETURNS | op.CALLS) == op.RETURNS

    def _drain(self, state: _State, position: int, found: list[_Need]) -> None:
        """The caller may be in expert mode too, and takes nothing to be pending. LLVM 22 leaves sources."""
        unwritten = 0
        for ages in state.results:
            for registers in ages:
                unwritten |= (
                    registers | registers >> _SOURCE_SHIFT if self.strict else registers
                ) & r.VECTORS
        for field, registers in ("va_vdst", unwritten), ("vm_vsrc", state.held if self.strict else 0):
            if registers != 0:
                self._demand(state, (position, field, 0, registers), found)

    def _demand(self, state: _State, need: _Need, found: list[_Need]) -> None:
        position, field, count, _ = need
        if self.scan.policy.applies(_rule(self.scan.code[position], field), position, "missing-alu-wait"):
            found.append(need)
            self._alu_wait(state, {field: count})

    def _issue_valu(self, state: _State, position: int, instruction: Instruction) -> None:
        name, tags = instruction.opcode.name, self.scan.profiles[position].tags
        if name == "v_nop":  # discarded before it is counted
            return
        kind = _ORDINARY
        if "xdl" in tags and self.decoder.target.has(Rdna.ORDERED_WMMA):
            kind = _MATRIX
            if name.startswith("v_wmma_scale"):  # its scales are loaded by an instruction of their own
                state.issue_valu(kind, 0)
        elif "trans" in tags:
            kind = _TRANSCENDENTAL
        elif "double" in tags:
            kind = _DOUBLE
        state.issue_valu(
            kind, instruction.writes & r.VECTORS | (instruction.reads & r.VECTORS) << _SOURCE_SHIFT
        )

    def _memory(self, state: _State, position: int, instruction: Instruction, found: list[_Need]) -> None:
        reads, loads = instruction.reads & r.VECTORS, instruction.loads & r.VECTORS
        used = reads | loads | loads << _SOURCE_SHIFT
        count, registers = _NO_WAIT, 0
        for kind, ages in enumerate(state.results):
            age = youngest(ages, used)
            if 0 <= age < count:
                cautious = self.strict and kind != _MATRIX and state.is_mixed(_VALU_CLASSES)
                count, registers = 0 if cautious else age, ages[age] & used
        if registers != 0:
            registers = (registers | registers >> _SOURCE_SHIFT) & r.VECTORS
            self._demand(state, (position, "va_vdst", count, registers), found)
        self._overwrite(state, position, loads, found)

        unit, event = instruction.opcode.unit, instruction.event
        if unit in (op.DS, op.VMEM) and event is not None:
            kind = _LDS if unit == op.DS else _BUFFER if has_descriptor(instruction) else _FLAT
            counters = 0
            for queue in event.queues:
                counters |= 1 << self.decoder.counters.counter_of[queue]
            state.issue_memory(kind, counters, reads)

    def _overwrite(self, state: _State, position: int, written: int, found: list[_Need]) -> None:
        if state.held != 0 and state.held & written != 0:
            count = min([key[2] for key, held in state.sources.items() if held & written])
            count = 0 if state.is_mixed(~_VALU_CLASSES) else count
            self._demand(state, (position, "vm_vsrc", count, state.held & written), found)

    def _alu_wait(self, state: _State, fields: dict[str, int]) -> None:
        results, sources = fields.get("va_vdst", _NO_WAIT), fields.get("vm_vsrc", _NO_WAIT)
        state.results = [ages[:results] for ages in state.results]
        if sources != _NO_WAIT:
            state.keep_sources({key: held for key, held in state.sources.items() if key[2] < sources})
        if results == 0:
            state.classes &= ~_VALU_CLASSES
        if sources == 0:
            state.classes &= _VALU_CLASSES

    def _counter_wait(self, state: _State, counts: Counts, block: Block, position: int) -> None:
        sources = state.sources
        for counter, count in counts.items():
            sources = {
                key: held for key, held in sources.items() if not key[1] >> counter & 1 or key[3] < count
            }
        if self.strict:
            following = next_work(self.scan.function, block, position)
            written = writes.pick(self.scan.code[following]) if following < block.end else 0
            sources = {key: sources.get(key, held & ~written) for key, held in state.sources.items()}
        state.keep_sources(sources)


def _sets_mode(instruction: Instruction) -> bool:
    """Register 26 from its first bit, to a literal."""
    return instruction.value & 0x7FF == HWREG_SCHED_MODE and "imm32" in instruction.opcode.name


def _turns_on(instruction: Instruction) -> bool:
    return _sets_mode(instruction) and instruction.value >> 16 & 3 == _EXPERT_MODE


def cure_expert_mode(scan: Scan, cures: Cures) -> None:
    if not any(instruction.traits & op.SET_HWREG and _turns_on(instruction) for instruction in scan.code):
        return
    analysis = _Expert(scan, cures)
    Solver(scan.function, analysis).solve()
    for block, found in analysis.found.items():
        for position, field, count, registers in found:
            reason = _explain(scan, block, position, field, registers)
            early = _members_before(scan.code, block, position) if field == "va_vdst" else 0
            cures.wait(block, position, {field: count}, reason, early)


def _members_before(code: list[Instruction], block: Block, position: int) -> int:
    """How far into a clause of memory instructions a position is, or 0.

    Those leave `va_vdst` alone, so the same count serves ahead of the clause, which then stays whole.
    """
    at = fillers(code, position, max(block.start, position - CLAUSE_LENGTH - 1), _may_be_member).stop
    members = position - at - 1
    return members if code[at].traits & op.CLAUSE and members <= code[at].value & CLAUSE_LENGTH else 0


def _may_be_member(instruction: Instruction) -> bool:
    return instruction.opcode.unit in (op.VMEM, op.DS) and not instruction.traits & op.EXEMPT_FROM_ALU_WAITS


def _rule(consumer: Instruction, field: str) -> str:
    return _AT_RETURN if consumer.opcode.unit in (op.SALU, op.PSEUDO) else _RULES[field]


def _explain(scan: Scan, block: Block, position: int, field: str, registers: int) -> Reason:
    code = scan.code
    units = (op.VALU,) if field == "va_vdst" else (op.VMEM, op.DS)
    sources_matter = field != "va_vdst" or scan.book.strict or code[position].loads & registers != 0

    def produces(at: int) -> bool:
        used = code[at].must_be_ready if sources_matter else code[at].writes
        return code[at].opcode.unit in units and used & registers != 0

    producer = last_before(block, position, produces)
    name, register = code[position].opcode.name, register_name(scan.function, position, registers)
    rule = _rule(code[position], field)
    if rule == _AT_RETURN:
        message = f"in expert scheduling mode, the function returns while {register} may still be in use"
        return Reason(rule, producer, message, f"{register} is used here")
    if field == "va_vdst":
        message = f"in expert scheduling mode, {name} uses {register} while a VALU may not be done with it"
        return Reason(rule, producer, message, f"the VALU uses {register} here")
    message = f"in expert scheduling mode, {name} writes {register} before a memory instruction has read it"
    return Reason(rule, producer, message, f"{register} is a source here")
