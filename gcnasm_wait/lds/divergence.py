"""A branch that each wave may take or not, such as a skip over lanes that an argument masks off.

Trying each wave's choice would be exponential. Instead all waves run all ways, and values are joined
wherever ways meet, into atoms that each wave has its own value of. That is enough as long as no barrier
is on the way: all these accesses then lie in one phase, where every pair of them is compared.
"""

from collections.abc import Sequence

from gcnasm_wait.ir.function import Block
from gcnasm_wait.lds.facts import Facts
from gcnasm_wait.lds.groups import Group
from gcnasm_wait.lds.machine import Machine
from gcnasm_wait.lds.roles import Unchecked
from gcnasm_wait.lds.stretches import Runner, Stretch
from gcnasm_wait.lds.widening import Summary


def diverge(
    runner: Runner, after: Stretch, group: Group, facts: Facts, targets: Sequence[Block]
) -> tuple[Stretch, Group | None]:
    """Go on until all waves that have not ended must come to one block. Returns the group there, if any."""
    fork = runner.add(after)
    # All by the index of a block.
    summaries: dict[int, Summary] = {}
    stretches: dict[int, Stretch] = {}
    pending: set[int] = set()
    edges: dict[tuple[Stretch, int], None] = {}

    def flow(source: Stretch, leaving: Group, blocks: Sequence[Block]) -> None:
        for new in filter(None, [runner.moved(leaving, block, source) for block in blocks]):
            index = new.block.index
            edges[source, index] = None
            old, summary = summaries.get(index), Summary([new], {})
            if old is not None:
                summary = old.widened([new], {}, [runner.demand(new)], runner.launch, mixed=True)
            if summary is not old:
                summaries[index] = summary
                pending.add(index)

    flow(fork, group, targets)
    while len(pending) > 1 or pending & stretches.keys():
        free = [index for index in pending if not any(step.barrier for step in runner.slice.steps[index])]
        if not free:
            reason = "waves may go different ways at this branch, and come to different barriers"
            raise Unchecked(group.block.end - 1, reason, "branch on what is the same for the whole workgroup")
        pending.remove(index := min(free))
        inner = summaries[index].groups[0]
        if index not in stretches:
            stretches[index] = runner.add(None, inner)
        stretch, machine = stretches[index], Machine(runner.launch, group.waves, dict(inner.registers), facts)
        stretch.accesses = []
        runner.execute(inner, machine, stretch, may_fork=False)
        blocks = dict.fromkeys(block for way in runner.ways(inner.block, machine)[0] for block in way.blocks)
        flow(stretch, inner._replace(registers=machine.registers), list(blocks))

    meeting = runner.add(None if pending else fork)
    for source, index in edges:
        source.successors.append(stretches.get(index, meeting))
    fork.is_late = group.has_signalled
    fork.beside = [access for stretch in stretches.values() for access in stretch.accesses]
    return meeting, summaries[pending.pop()].groups[0] if pending else None
