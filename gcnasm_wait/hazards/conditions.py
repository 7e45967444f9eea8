"""The turns that a hazard needs, found by searching the code near it again with each one closed."""

from typing import Final

from gcnasm_wait.flow.backward import Walk
from gcnasm_wait.flow.loops import order_blocks
from gcnasm_wait.hazards import stages
from gcnasm_wait.hazards.hazard import Hazard
from gcnasm_wait.ir.function import LAUNCHED, Block
from gcnasm_wait.values.turns import NO_EDGES, Edges, Turn, Turns

#: How many blocks lie near a consumer, and how many instructions are kept at each end of one.
_NEAR_BLOCKS: Final = 24
_NEAR_END: Final = 48
#: What a search costs beside its instructions, in visits to a block.
_SEARCH_WORK: Final = 60


def needed_turns(turns: Turns, hazard: Hazard, strict: bool) -> list[Turn]:
    if not turns.is_conditional(hazard.producer, hazard.consumer):
        return []
    near = _Surroundings(turns, hazard, strict)
    near.gather()
    if near.has_hazard(NO_EDGES):
        return turns.needed(near.turns_inside(), hazard.producer, hazard.consumer, near.has_hazard)
    # It rests on something further away, so only what every path from its producer needs is known.
    path = next(iter(near.paths(NO_EDGES)), None)
    return turns.needed(turns.along(path), hazard.producer, hazard.consumer, near.has_path) if path else []


class _Surroundings:
    def __init__(self, turns: Turns, hazard: Hazard, strict: bool) -> None:
        self.turns = turns
        self.hazard = hazard
        self.strict = strict
        #: By index.
        self.blocks: dict[int, Block] = {}

    def gather(self) -> None:
        holders = self.turns.holders(self.hazard.consumer)
        walk = Walk(holders, 0, 0)
        while walk.advance() and len(self.blocks) < _NEAR_BLOCKS + len(holders):
            self.blocks[walk.block.index] = walk.block
            walk.go_on(0)

    def turns_inside(self) -> list[Turn]:
        found = [
            self.turns.turn(block, successor)
            for _, block in sorted(self.blocks.items())
            for successor in block.successors
            if successor.index in self.blocks
        ]
        return list(dict.fromkeys([turn for turn in found if turn is not None]))

    def paths(self, closed: Edges) -> list[list[Block]]:
        """One from each copy of the producer."""
        found: list[list[Block]] = []
        walk = Walk(self.turns.holders(self.hazard.consumer), self.hazard.consumer, 0)
        walk.closed = closed
        while walk.advance() and self.turns.spend(1):
            if walk.block.start <= self.hazard.producer < walk.end:
                found.append([block for block, _ in walk.path()])
            else:
                walk.go_on(0)
        return found

    def has_path(self, closed: Edges) -> bool:
        return self.turns.any_reached(self.paths(closed), closed)

    def has_hazard(self, closed: Edges) -> bool:
        """Whether the consumer breaks the same rule in a function made of the near blocks alone."""
        graph, hazard = self.turns.graph, self.hazard
        reached = [
            block
            for block in self.blocks.values()
            if block.entry or any(each.index not in self.blocks for each in block.predecessors)
        ]
        entries = len(reached)
        for block in reached:
            reached += [each for each in self._onward(block, closed) if each not in reached]
        part = graph.like()
        ranges: dict[tuple[int, int], tuple[int, int]] = {}
        consumer = -1
        for start, end in sorted({(block.start, block.end) for block in reached}):
            first, head = len(part.code), min(start + _NEAR_END, end)
            for position in [*range(start, head), *range(max(head, end - _NEAR_END), end)]:
                consumer = len(part.code) if position == hazard.consumer else consumer
                part.code.append(graph.code[position])
                part.places.append(graph.places[position])
            ranges[start, end] = first, len(part.code)
        twins = {block.index: Block(*ranges[block.start, block.end]) for block in reached}
        for number, block in enumerate(reached):
            if number < entries:
                twins[block.index].entry = block.entry or LAUNCHED
            for successor in self._onward(block, closed):
                twins[block.index].link(twins[successor.index], block.edge_to(successor))
        part.set_regions(order_blocks(list(twins.values())))
        self.turns.spend(_SEARCH_WORK + 2 * len(part.code) + 2 * len(reached))
        found = stages.all_missing(part, self.strict) if consumer >= 0 else []
        part.release()
        return any(each.consumer == consumer and each.rule == hazard.rule for each in found)

    def _onward(self, block: Block, closed: Edges) -> list[Block]:
        return [
            each
            for each in block.successors
            if each.index in self.blocks and (block.index, each.index) not in closed
        ]
