"""Which pending registers can still matter to anything, so that a trial need not follow the others.

A register is live in a queue if some path reaches an instruction that it would block before a wait
for zero empties that queue. Ages and other counts are ignored, so this only ever errs towards live.
Bits are only added, so the backward propagation ends.
"""

from heapq import heappop, heappush

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import Brackets


class Liveness:
    """For one queue."""

    def __init__(self, function: Function, brackets: Brackets, queue: int) -> None:
        self._brackets = brackets
        self._queue = queue
        self._counter = counter = brackets.counters.counter_of[queue]
        #: By a block's index: what is live at its start.
        self.before = [0] * len(function.blocks)
        #: By position: what is live just after a wait for zero, which a trial may be about to loosen.
        self.after: dict[int, int] = {}

        last_drain: dict[int, int] = {}
        for block in function.blocks:
            live = 0
            for position in range(block.end - 1, block.start - 1, -1):
                instruction = function.code[position]
                live |= self._blocking(instruction)
                if instruction.counts and instruction.counts.get(counter) == 0:
                    self.after[position], live = live, 0
                    last_drain.setdefault(block.index, position)
            self.before[block.index] = live

        work = [-index for index in range(len(function.blocks) - 1, -1, -1)]
        due = [True] * len(work)
        while work:
            block = function.blocks[-heappop(work)]
            due[block.index] = False
            for predecessor in block.predecessors:
                index = predecessor.index
                if index in last_drain:
                    self.after[last_drain[index]] |= self.before[block.index]
                elif self.before[block.index] & ~self.before[index]:
                    self.before[index] |= self.before[block.index]
                    if not due[index]:
                        due[index] = True
                        heappush(work, -index)

    def _blocking(self, instruction: Instruction) -> int:
        registers = self._brackets.blocking(instruction, self._queue)
        if instruction.traits & op.ASYNC_WAIT:
            registers |= r.MARKS
        if instruction.event is not None and self._queue == q.DISORDERING.get(self._counter):
            # A pending flat takes whatever is issued behind it out of order.
            counters = self._brackets.counters
            for queue in instruction.event.queues:
                if counters.ordered[queue] and counters.counter_of[queue] == self._counter:
                    registers |= r.OUTSTANDING
        return registers
