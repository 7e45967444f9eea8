"""The loops of a function, and how they nest.

A block that an edge leads back to heads a loop, which holds the later blocks that reach that edge.
Inner loops are found first and then stand as one block, so each edge is followed about once.
"""

from typing import NamedTuple

from gcnasm_wait.ir.function import Block, Function


class Loop(NamedTuple):
    header: Block
    #: Its blocks that no inner loop holds.
    blocks: list[Block]
    #: 1 for an outermost loop.
    depth: int


def find_loops(function: Function) -> list[Loop]:
    blocks = function.blocks
    outermost = list(range(len(blocks)))
    # For each block that stands for a loop, the edges into that loop.
    entering = [[each.index for each in block.predecessors] for block in blocks]
    parents: dict[int, int] = {}
    members: dict[int, list[Block]] = {}

    def root(index: int) -> int:
        while outermost[index] != index:
            outermost[index] = outermost[outermost[index]]
            index = outermost[index]
        return index

    for header in range(len(blocks) - 1, -1, -1):
        work = [index for index in entering[header] if index >= header]
        if not work:
            continue
        members[header] = [blocks[header]]
        outside = {index for index in entering[header] if index < header}
        while work:
            index = root(work.pop())
            if index < header:
                outside.add(index)
            elif index != header:
                outermost[index] = header
                work += entering[index]
                if index in members:
                    parents[index] = header
                else:
                    members[header].append(blocks[index])
        entering[header] = list(outside)

    depths: dict[int, int] = {}
    for header in sorted(members):
        depths[header] = depths[parents[header]] + 1 if header in parents else 1
    return [Loop(blocks[header], members[header], depth) for header, depth in depths.items()]
