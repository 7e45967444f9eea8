"""The order in which every analysis visits blocks."""

from gcnasm_wait.ir.function import Block


def order_blocks(blocks: list[Block]) -> list[list[Block]]:
    """The strongly connected components in topological order, by Kosaraju's method.

    Every block must be reachable from an entry. Sets each block's `index` to its place in that order.
    """
    for block in blocks:
        block.index = -1
    finished: list[Block] = []
    for root in reversed(blocks):
        if root.entry and root.index < 0:
            root.index = 0  # here, how many of its successors the search has taken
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
