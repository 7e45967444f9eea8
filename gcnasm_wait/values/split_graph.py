"""A function whose graph has only the paths that can run.

The analyses depend on nothing but the set of paths. So copies of a stop from which the same paths lead
on are merged again, as in the minimisation of an automaton, and facts that decide nothing cost them nothing.
If the graph is still too large, later stops get one copy each, with the edges of all, which only adds paths.

Unlike the function's own graph, this one may leave code out, and a block may fall into several copies of the
next. So edits are judged on the function's own graph, and only the searches run on this one.
"""

from gcnasm_wait.flow.loops import order_blocks
from gcnasm_wait.ir.function import Block, Edge, Function
from gcnasm_wait.values.outline import Outline
from gcnasm_wait.values.paths import LIMITS, Copy, Limits
from gcnasm_wait.values.searches import search_paths, sources_of

#: As `Outline.edges`.
Edges = dict[int, list[Block]]


def with_feasible_paths(function: Function, limits: Limits = LIMITS) -> Function:
    """The function itself if every path through it can run."""
    if all(len(block.successors) < 2 for block in function.blocks):
        return function
    copies, starts, edges = _numbered_copies(function, limits)
    split = function
    if any(None in copy.successors for copy in copies):
        split = function.like()
        split.code, split.places, split.shares_code = function.code, function.places, True
        entries = [block for block in function.blocks if block.entry]
        split.set_regions(order_blocks(_blocks(copies, entries, starts, edges)))
    for copy in copies:  # Loops are cycles, and the command runs without the cycle collector.
        copy.successors.clear()
    return split


def _numbered_copies(function: Function, limits: Limits) -> tuple[list[Copy], list[Copy | None], Edges]:
    """All copies, those at the entries, and the edges. The rest of the search gives the graph its memory."""
    search = search_paths(function, limits)
    paths = search.paths
    if paths.removes_edges():
        several = [list(each.values()) for _, each in sorted(paths.copies.items()) if len(each) > 1]
        _number(several)
        _merge_excess(paths.outline, several, search.growth)
    return paths.every_copy(), paths.outside.successors, paths.outline.edges


def _number(stops: list[list[Copy]]) -> None:
    """Give two copies of a stop the same number only if the same paths lead on from both.

    The copies of a stop begin as one class. A copy is due again when a successor has left its class, and
    then differs from all in its own class that are not due. So the 64 trips of a loop part in 64 steps.
    """
    #: By a stop's index, and then by the number of a class.
    sizes = {each[0].block.index: [len(each)] for each in stops}
    due = {(each[0].block.index, 0): dict.fromkeys(each) for each in stops}
    sources = sources_of([copy for each in stops for copy in each])
    while due:
        (index, number), members = due.popitem()
        alike: dict[tuple[int, ...], list[Copy]] = {}
        for copy in members:
            ahead = tuple([-1 if each is None else each.number for each in copy.successors])
            alike.setdefault(ahead, []).append(copy)
        leaving, counts = sorted(alike.values(), key=len), sizes[index]
        if len(members) == counts[number]:
            leaving.pop()
        for group in leaving:
            for copy in group:
                copy.number = len(counts)
            counts[number] -= len(group)
            counts.append(len(group))
        for source in [each for group in leaving for copy in group for each in sources.get(copy, [])]:
            due.setdefault((source.block.index, source.number), {})[source] = None


def _merge_excess(outline: Outline, stops: list[list[Copy]], growth: int) -> None:
    lengths = dict.fromkeys(outline.edges, 1)
    for index, stop in outline.ahead.items():
        lengths[stop.index] += outline.lengths[index]
    room = growth + sum(outline.lengths) // 2
    for each in stops:
        room -= lengths[each[0].block.index] * (len({copy.number for copy in each}) - 1)
        if room < 0:
            for copy in each:
                copy.number = 0


def _blocks(copies: list[Copy], entries: list[Block], starts: list[Copy | None], edges: Edges) -> list[Block]:
    """A block for each class of copies, and for each block on the way to one."""
    blocks: list[Block] = []
    #: By the number of the copy that they lead to, and then by the index of their original.
    made: dict[int, dict[int, Block]] = {copy.number: {} for copy in copies}

    def link(source: Block | None, edge: Edge, original: Block, stop: Copy) -> None:
        alike = made[stop.number]
        while True:
            block = alike.get(original.index)
            is_new = block is None
            if block is None:
                block = alike[original.index] = Block(original.start, original.end)
                blocks.append(block)
            if source is not None:
                source.link(block, edge)
            if not is_new or original is stop.block:
                return
            source, edge, original = block, original.edge_to(original.successors[0]), original.successors[0]

    for number, entry in enumerate(entries):
        start = starts[number]
        assert start is not None
        link(None, Edge.JUMP, entry, start)
        made[start.number][entry.index].entry = entry.entry
    for copy in copies:
        link(None, Edge.JUMP, copy.block, copy)
        source = made[copy.number][copy.block.index]
        for edge, ahead in enumerate(copy.successors):
            if ahead is not None:
                original = edges[copy.block.index][edge]
                link(source, copy.block.edge_to(original), original, ahead)
    return blocks
