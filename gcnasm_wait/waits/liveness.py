"""Which pending registers can still matter to anything, so that a trial need not follow the others.

A register is live in a queue if some path reaches an instruction that it would block before a wait
for zero empties that queue. Ages and other counts are ignored, so this only ever errs towards live.
Bits are only added, so the backward propagation ends.
"""

from gcnasm_wait.encodings import counters as q
from gcnasm_wait.encodings import opcodes as op
from gcnasm_wait.encodings import registers as r
from gcnasm_wait.flow.solver import BitAnalysis
from gcnasm_wait.ir.function import Function
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.waits.brackets import Brackets


class Liveness(BitAnalysis):
    def __init__(self, function: Function, brackets: Brackets, queue: int) -> None:
        self._code = function.code
        self._brackets = brackets
        self._queue = queue
        self._counter = brackets.counters.counter_of[queue]
        #: By position: what is live just after a wait for zero, which a trial may be about to loosen.
        self.behind_drain: dict[int, int] = {}

    def is_backward(self) -> bool:
        return True

    def across(self, start: int, end: int, state: int) -> int:
        for position in range(end - 1, start - 1, -1):
            instruction = self._code[position]
            state |= self._blocking(instruction)
            if instruction.counts and instruction.counts.get(self._counter) == 0:
                self.behind_drain[position] = self.behind_drain.get(position, 0) | state
                state = 0
        return state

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
