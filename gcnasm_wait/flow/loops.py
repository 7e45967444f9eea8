"""The loop tree of a function: its regions in order, and the loops that nest within each.

A *region* is a strongly connected component. Within one, a block that an edge leads back to heads a
loop, which holds the later blocks that reach that edge.
"""

from heapq import heapify, heappop, heappush

from gcnasm_wait.ir.function import Block


class Loop:
    def __init__(self, header: Block) -> None:
        self.header = header
        self.outer: Loop | None = None
        #: 1 for an outermost loop.
        self.depth = 1
        #: Its blocks that no inner loop holds, in order, and those of them that no trip jumps over.
        self.blocks: list[Block] = []
        self.on_every_trip: list[Block] = []
        self.is_on_every_outer_trip = False
        #: It and the loops within it are numbered from `number` on, and there are `count` of them.
        self.number = 0
        self.count = 1

    def holds(self, inner: "Loop | None") -> bool:
        return inner is not None and self.number <= inner.number < self.number + self.count


def order_blocks(blocks: list[Block]) -> list[list[Block]]:
    """The strongly connected components in topological order, by Kosaraju's method.

    Every block must be reachable from an entry. Sets each block's `index` to its place in that order.
    """
    for block in blocks:
        block.index = -1
    finished: list[Block] = []
    for root in reversed(blocks):
        if root.entry and root.index < 0:
            root.index = 0  # For now it counts the successors that the search has taken.
            stack = [root]
            while stack:
                block = stack[-1]
                if block.index == len(block.successors):
                    finished.append(stack.pop())
                    continue
                block.index += 1
                successor = block.successors[-block.index]
                if successor.index < 0:
                    successor.index = 0
                    stack.append(successor)
    finished.reverse()
    for index, block in enumerate(finished):
        block.index = index

    regions: list[list[Block]] = []
    taken = [False] * len(finished)
    for block in finished:
        if not taken[block.index]:
            taken[block.index] = True
            members = [block.index]
            done = 0
            while done < len(members):
                for predecessor in finished[members[done]].predecessors:
                    if not taken[predecessor.index]:
                        taken[predecessor.index] = True
                        members.append(predecessor.index)
                done += 1
            members.sort()
            regions.append([finished[index] for index in members])
    index = 0
    for region in regions:
        for block in region:
            block.index = index
            index += 1
    return regions


def is_cyclic(region: list[Block]) -> bool:
    return len(region) > 1 or region[0] in region[0].successors


def find_loops(blocks: list[Block]) -> list[Loop]:
    """The loops of one region or of several consecutive ones, each ahead of those that it holds."""
    if len(blocks) == 1:  # This is the commonest region by far.
        only = Loop(blocks[0])
        only.blocks = only.on_every_trip = blocks
        return [only] if is_cyclic(blocks) else []
    innermost = _innermost_loops(blocks)
    _number(list(dict.fromkeys(innermost.values())))
    #: For each loop, the index of its furthest block that any of its blocks so far leads to.
    furthest: dict[Loop, int] = {}
    for block in blocks:
        loop = innermost.get(block.index)
        if loop is None:
            continue
        if block is loop.header and loop.outer is not None:
            loop.depth = loop.outer.depth + 1
            loop.is_on_every_outer_trip = furthest[loop.outer] <= block.index
        loop.blocks.append(block)
        if furthest.setdefault(loop, block.index) <= block.index:
            loop.on_every_trip.append(block)
        for successor in block.successors:
            if successor.index > furthest[loop] and loop.holds(innermost.get(successor.index)):
                furthest[loop] = successor.index
    return list(furthest)


def _number(loops: list[Loop]) -> None:
    """Each loop is listed ahead of the one that holds it. Its number is first an offset from that one's."""
    outermost = 0
    for loop in loops:
        if loop.outer is None:
            loop.number, outermost = outermost, outermost + loop.count
        else:
            loop.number = loop.outer.count
            loop.outer.count += loop.count
    for loop in reversed(loops):
        loop.number += 0 if loop.outer is None else loop.outer.number


def _innermost_loops(blocks: list[Block]) -> dict[int, Loop]:
    """By block index. Inner loops come first and then stand as one block, so each edge is met about once."""
    innermost: dict[int, Loop] = {}
    #: By the index of each block that is in a loop: the header of some loop around it.
    absorbed_by: dict[int, int] = {}
    #: By a header's index: the blocks ahead of it that lead into its loop, as a heap with the last on top.
    entering: dict[int, list[int]] = {}
    by_index = {block.index: block for block in blocks}
    for header in reversed(blocks):
        work = [-each.index for each in header.predecessors]
        heapify(work)
        if not work or -work[0] < header.index:
            continue
        loop = innermost[header.index] = Loop(header)
        while work and -work[0] >= header.index:
            index = -heappop(work)
            while index in absorbed_by:
                absorbed_by[index] = absorbed_by.get(absorbed_by[index], absorbed_by[index])
                index = absorbed_by[index]
            if index != header.index:
                absorbed_by[index] = header.index
                if index in entering:
                    innermost[index].outer = loop
                    work = _merged(work, entering.pop(index))
                else:
                    innermost[index] = loop
                    work = _merged(work, sorted([-each.index for each in by_index[index].predecessors]))
        entering[header.index] = work
    return innermost


def _merged(heap: list[int], other: list[int]) -> list[int]:
    """The smaller goes into the larger, since an irreducible graph hands many entries from loop to loop."""
    smaller, larger = (heap, other) if len(heap) < len(other) else (other, heap)
    for entry in smaller:
        heappush(larger, entry)
    return larger
