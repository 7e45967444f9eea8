"""The needs that a function's waits do not meet, each with the weakest wait that would.

The graph of stretches is written out as a function of only the counted operations and the waits. Each
access loads a pseudo-register of its own, and each signal or access touches those that it needs retired.
The planner then does what it does for any register.
"""

from typing import Final, NamedTuple

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.encodings.counters import Counts
from gcnasm_wait.flow.loops import order_blocks
from gcnasm_wait.ir.function import LAUNCHED, Block, Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.lds.footprints import Access
from gcnasm_wait.lds.groups import Waves
from gcnasm_wait.lds.phases import Needs, Phases
from gcnasm_wait.lds.stretches import Runner, Stretch
from gcnasm_wait.waits.ages import youngest
from gcnasm_wait.waits.planner import plan_waits
from gcnasm_wait.waits.unretired import orders_lds

#: The pseudo-register of the first access, above all others.
_BASE: Final = r.HIGH_HALF_SHIFT + r.VGPR_BASE + r.VECTOR_COUNT


class Shortfall(NamedTuple):
    #: Of the signal or access ahead of which the wait is lacking.
    position: int
    counts: Counts
    stretch: Stretch
    waves: Waves
    #: The access there, or None at a signal.
    consumer: Access | None
    #: For each counter, the youngest access that must be retired. Empty unless asked for.
    pending: tuple[Access, ...] = ()


def shortfalls(
    function: Function, runner: Runner, phases: Phases, needs: Needs, explain: bool
) -> list[Shortfall]:
    if not needs.at_signal and not needs.at_access:
        return []
    unrolled = _Unrolled(function, runner, phases, needs)
    plan = plan_waits(unrolled.function)
    found = {at: unrolled.consumers[at]._replace(counts=plan.added[at] or {}) for at in plan.sites}
    for _, at in plan.replay(set(found)) if explain and found else ():
        needed, pending = plan.code[at].must_be_ready, []
        for entries in plan.brackets.queues[: q.FIRST_HOLDING]:
            if (age := youngest(entries, needed)) >= 0:
                pending.append(phases.by_number[r.lowest((entries[age] & needed) >> _BASE)])
        found[at] = found[at]._replace(pending=tuple(pending))
    unrolled.function.release()
    return sorted(found.values(), key=lambda each: each.stretch.number)


class _Unrolled:
    def __init__(self, source: Function, runner: Runner, phases: Phases, needs: Needs) -> None:
        self.source, self.needs = source, needs
        self.skippable = runner.slice.survey.skippable
        self.function = Function(source.name, source.program, source.decoder)
        #: By the new position.
        self.consumers: dict[int, Shortfall] = {}
        self._counted: dict[tuple[int, int], list[tuple[int, Instruction]]] = {}
        self._wanted = 0
        for accesses in (*needs.at_signal.values(), *needs.at_access.values()):
            self._wanted |= accesses
        blocks = [self._block(stretch, phases.accesses[stretch.number]) for stretch in phases.stretches]
        for stretch, block in zip(phases.stretches, blocks, strict=True):
            block.successors = [
                blocks[number] for number in dict.fromkeys(each.number for each in stretch.successors)
            ]
            for successor in block.successors:
                successor.predecessors.append(block)
        blocks[0].entry = LAUNCHED
        self.function.set_regions(order_blocks(blocks))

    def _block(self, stretch: Stretch, accesses: list[Access]) -> Block:
        code, needs = self.function.code, self.needs
        start = len(code)
        if needs.waves[0] in stretch.waves:
            marked = {
                a.position: a for a in accesses if self._wanted >> a.number & 1 or a.number in needs.at_access
            }
            for position, instruction in self._counted_in(stretch):
                if access := marked.get(position):
                    needed = needs.at_access.get(access.number, 0) << _BASE
                    instruction = instruction.replace(loads=1 << _BASE + access.number, must_be_ready=needed)
                    self.consumers[len(code)] = Shortfall(position, {}, stretch, needs.waves, access)
                code.append(instruction)
            if stretch.number in needs.at_signal:
                self.consumers[len(code)] = Shortfall(stretch.end - 1, {}, stretch, needs.waves, None)
                needed = needs.at_signal[stretch.number] << _BASE
                code.append(Instruction(self.source.code[stretch.end - 1].opcode, "", must_be_ready=needed))
        return Block(start, len(code))

    def _counted_in(self, stretch: Stretch) -> list[tuple[int, Instruction]]:
        """Its waits and counted operations, without their registers."""
        key = stretch.start, stretch.end
        if key not in self._counted:
            found = self._counted[key] = []
            for position, instruction in enumerate(
                self.source.code[stretch.start : stretch.end], stretch.start
            ):
                counts = {q.LDS: 0} if orders_lds(self.source, instruction) else instruction.counts
                if counts or (instruction.event is not None and position not in self.skippable):
                    bare = Instruction(instruction.opcode, "", counts=counts, event=instruction.event)
                    found.append((position, bare))
        return self._counted[key]
