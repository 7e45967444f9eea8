"""The most that each counter can read at each instruction, under a function's waits as they are written."""

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.flow.solver import Analysis, replay
from gcnasm_wait.ir.function import Block, Function

#: A value for each counter.
Depth = tuple[int, ...]


def depths(function: Function) -> dict[int, Depth]:
    """By position, once the instruction has been issued."""
    analysis = _Depths(function)
    found: dict[int, Depth] = {}
    for _, position, state in replay(function, analysis, range(len(function.code))):
        depth = analysis.step(position, state)
        found[position] = analysis.join(found[position], depth) if position in found else depth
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
        return tuple(map(max, old, new))

    def across(self, start: int, end: int, state: Depth) -> Depth:
        for position in range(start, end):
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
        if instruction.traits & op.CALLS:
            for counter in q.CALL_COUNTERS:
                depth[counter] = 0
        if instruction.traits & op.ENDS_REPLAY:
            depth[q.X] = 0
        # What has finished cannot be replayed.
        depth[q.X] = min(depth[q.X], depth[q.LOAD] + depth[q.STORE] + depth[q.KM])
        if event is not None:
            for queue in *event.queues, event.hold_queue:
                if queue >= 0:
                    counter = self.counters.counter_of[queue]
                    depth[counter] = min(depth[counter] + 1, self.counters.largest[counter])
        return tuple(depth)
