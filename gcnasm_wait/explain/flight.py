"""What is in flight under a function's waits as they are written."""

from typing import Final

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.explain.model import Flight, Operation
from gcnasm_wait.explain.producers import Producers
from gcnasm_wait.flow.solver import Analysis, Solver
from gcnasm_wait.ir.function import Block, Function
from gcnasm_wait.waits.brackets import State
from gcnasm_wait.waits.pending import Pending

_MAX_BLOCKS: Final = 2000

#: A value for each counter.
Depth = tuple[int, ...]


def in_flight(function: Function, positions: list[int]) -> list[list[Flight]]:
    """For each position, the counters that may be busy as control reaches it."""
    pending = Pending(function)
    brackets, counters = pending.brackets, function.decoder.counters
    states: dict[int, list[tuple[Block, State]]] = {position: [] for position in positions}
    for block, state in zip(function.blocks, Solver(function, pending).solve(), strict=True):
        if state is not None:
            brackets.restore(state)
            for position in range(block.start, block.end):
                if position in states:
                    states[position].append((block, brackets.save()))
                brackets.step(function.code[position])

    producers = Producers(function, _MAX_BLOCKS // len(positions) + 16)
    answers: list[list[Flight]] = []
    for position in positions:
        answers.append([])
        for counter, name in enumerate(counters.names):
            ages, unlisted = producers.find(states[position], position, counter, 0)
            if name and (ages or unlisted):
                order = sorted(ages, key=lambda at: (ages[at], -at))
                answers[-1].append(
                    Flight(name, [Operation(function.index(at), ages[at]) for at in order], unlisted)
                )
    return answers


def depths(function: Function) -> dict[int, Depth]:
    """By position: the most that each counter can read once the instruction has been issued."""
    analysis = _Depths(function)
    found: dict[int, Depth] = {}
    for block, state in zip(function.blocks, Solver(function, analysis).solve(), strict=True):
        if state is not None:
            for position in range(block.start, block.end):
                state = analysis.step(position, state)
                found[position] = analysis.join(found[position], state) if position in found else state
    return found


class _Depths(Analysis[Depth]):
    """Counts the function's own operations. Paths join by the maximum, and a counter saturates."""

    def __init__(self, function: Function) -> None:
        self.code = function.code
        self.counters = function.decoder.counters
        self.steps = op.CALLS | (op.ENDS_REPLAY if self.counters.largest[q.X] else 0)

    def initial(self, block: Block) -> Depth:
        return (0,) * q.COUNTER_COUNT

    def join(self, old: Depth, new: Depth) -> Depth:
        joined = tuple(map(max, old, new))
        return old if joined == old else joined

    def transfer(self, block: Block, state: Depth) -> Depth:
        for position in range(block.start, block.end):
            state = self.step(position, state)
        return state

    def step(self, position: int, state: Depth) -> Depth:
        instruction = self.code[position]
        event = instruction.event
        if event is None and not instruction.counts and not instruction.traits & self.steps:
            return state
        depth = list(state)
        for counter, count in (instruction.counts or {}).items():
            depth[counter] = min(depth[counter], count)
        for counter in q.CALL_COUNTERS if instruction.traits & op.CALLS else ():
            depth[counter] = 0
        if instruction.traits & op.ENDS_REPLAY:
            depth[q.X] = 0
        # What has finished cannot be replayed.
        depth[q.X] = min(depth[q.X], depth[q.LOAD] + depth[q.STORE] + depth[q.KM])
        for queue in (*event.queues, event.hold_queue) if event is not None else ():
            if queue >= 0:
                counter = self.counters.counter_of[queue]
                depth[counter] = min(depth[counter] + 1, self.counters.largest[counter])
        return tuple(depth)
