"""The blocks that compute or test a followed value, and the ways from each to the next.

All other blocks only pass facts on. Leaving them out saves work, and it makes the search the same wherever
waits and nops stand: one between a branch and a label is a block of its own, but never a stop.
"""

from collections import Counter
from typing import Final

from gcnasm_wait.ir.function import Block
from gcnasm_wait.ir.instruction import Instruction
from gcnasm_wait.values.assumptions import is_fork
from gcnasm_wait.values.followed import numbers_of
from gcnasm_wait.values.scalars import Scalars
from gcnasm_wait.values.slices import Slices

#: Some hazards are cured by a move of a register to itself.
_MAY_BE_IDLE: Final = ("v_mov_b32", "s_mov_b64")
_NEARBY: Final = 64


class Outline:
    def __init__(self, scalars: Scalars) -> None:
        self.scalars = scalars
        self.slices = slices = Slices(scalars).solved()
        blocks, code = scalars.function.blocks, scalars.function.code
        #: By a block's index: the stop to which it leads, or itself if it is one.
        self.ahead: dict[int, Block] = {}
        #: By a block's index: how many of its instructions do work.
        self.lengths = [_length(code, block) for block in blocks]
        #: By a stop's index: its successors. A test has two even if they are one block, the taken one last.
        self.edges: dict[int, list[Block]] = {}
        for block in blocks:
            is_assumed = scalars.has_assumed_edges(block)
            is_test = bool(scalars.tested[block.index]) or (is_assumed and is_fork(block))
            if is_test or is_assumed or len(block.successors) != 1 or slices.positions[block.index]:
                self.ahead[block.index] = block
                self.edges[block.index] = _outcomes(block) if is_test else block.successors
        for block in reversed(blocks):
            if block.index not in self.ahead:
                self._pass_through(block)
        #: By the index of each stop to which some edge leads back: the last stop that has such an edge.
        self.headers = {
            self.ahead[successor.index].index: index
            for index in sorted(self.edges)
            for successor in self.edges[index]
            if self.ahead[successor.index].index <= index
        }

    def soonest(self, block: Block) -> list[int]:
        """The registers that a stop wants, led by those that the nearest stops use."""
        left, stops = self.slices.wanted[block.index], [block.index]
        registers: list[int] = []
        for index in stops:
            registers += numbers_of(left & self.slices.used[index])
            left &= ~self.slices.used[index]
            if not left:
                break
            for successor in self.edges[index] if len(stops) < _NEARBY else []:
                if self.ahead[successor.index].index not in stops:
                    stops.append(self.ahead[successor.index].index)
        return [*registers, *numbers_of(left)]

    def steady(self) -> list[int]:
        """The registers that loops use in several stops and never change, the most used first."""
        uses: list[int] = []
        changing = 0
        for block in [each for region in self.scalars.function.regions if len(region) > 1 for each in region]:
            uses += numbers_of(self.slices.used[block.index])
            for _, written in self.scalars.writers(block):
                changing |= written
        return [n for n, count in Counter(uses).most_common() if count > 1 and not changing >> n & 1]

    def _pass_through(self, block: Block) -> None:
        passed: set[int] = set()
        while block.index not in self.ahead:
            if block.index in passed:  # an endless loop with no stop in it
                self.ahead[block.index], self.edges[block.index] = block, block.successors
            else:
                passed.add(block.index)
                block = block.successors[0]
        for index in passed:
            self.ahead[index] = self.ahead[block.index]


def _length(code: list[Instruction], block: Block) -> int:
    length = 0
    for position in range(block.start, block.end):
        each = code[position]
        if (each.event is not None or each.writes) and each.opcode.name not in _MAY_BE_IDLE:
            length += 1
    return length


def _outcomes(test: Block) -> list[Block]:
    return [successor for successor in (test.fall_through, test.taken) if successor is not None]
