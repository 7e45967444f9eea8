"""A function whose graph has only the paths that can run.

The analyses depend on nothing but the set of paths. So copies of a stop from which the same paths lead
on are merged again, as in the minimisation of an automaton, and facts that decide nothing cost them nothing.
If the graph is still too large, later stops get one copy each, with the edges of all, which only adds paths.

Unlike the function's own graph, this one may leave code out, and a block may fall into several copies of the
next. So edits are judged on the function's own graph, and only the searches run on this one.
"""

from collections.abc import Callable
from typing import TypeVar

from gcnasm_wait.flow.loops import order_blocks
from gcnasm_wait.ir.function import Block, Edge, Function
from gcnasm_wait.values.outline import Outline
from gcnasm_wait.values.paths import LIMITS, Copy, Limits, Paths
from gcnasm_wait.values.searches import search_paths

#: For each copy, the one that stands for it.
Classes = dict[Copy, Copy]
Found = TypeVar("Found")


def feasible(function: Function) -> Function:
    """The function as the searches see it. This is worked out once, and edits carry it along."""
    if function.may_split:
        split = with_feasible_paths(function)
        function.may_split, function.split = False, None if split is function else split
    return function.split or function


def on_feasible_paths(function: Function, search: Callable[[Function], Found]) -> Found:
    """What a search finds on the paths that can run. Code in which it finds nothing at all is not split."""
    if function.may_split:
        found = search(function)
        if not found or feasible(function) is function:
            return found
    return search(feasible(function))


def never_run(function: Function) -> set[int]:
    """The positions that no path that can run reaches."""
    ranges = {(block.start, block.end) for block in feasible(function).blocks}
    return set(range(len(function.code))).difference(*[range(start, end) for start, end in ranges])


def with_feasible_paths(function: Function, limits: Limits = LIMITS) -> Function:
    """The function itself if every path through it can run."""
    if all(len(block.successors) < 2 for block in function.blocks):
        return function
    search = search_paths(function, limits)
    paths = search.paths
    copies = {index: list(each.values()) for index, each in sorted(paths.copies.items()) if each}
    if not paths.removes_edges():
        return function
    classes = _classes(copies)
    _merge_excess(paths.outline, copies, classes, search.growth)
    split = function.like()
    split.code, split.places, split.shares_code = function.code, function.places, True
    split.set_regions(order_blocks(_blocks(paths, classes)))
    return split


def _classes(copies: dict[int, list[Copy]]) -> Classes:
    """For each copy, the first of its stop from which the same paths lead on.

    The copies of a stop begin as one class. A copy is due again when a successor has left its class, and
    then differs from all in its own class that are not due. So the 64 trips of a loop part in 64 steps.
    """
    numbers = {copy: number for number, each in enumerate(copies.values()) for copy in each}
    sizes = [len(each) for each in copies.values()]
    due = {numbers[each[0]]: dict.fromkeys(each) for each in copies.values() if len(each) > 1}
    sources: dict[Copy | None, list[Copy]] = {}
    for members in due.values():
        for copy in members:
            for successor in copy.successors:
                sources.setdefault(successor, []).append(copy)
    while due:
        number, members = due.popitem()
        alike: dict[tuple[int, ...], list[Copy]] = {}
        for copy in members:
            ahead = tuple([-1 if each is None else numbers[each] for each in copy.successors])
            alike.setdefault(ahead, []).append(copy)
        leaving = sorted(alike.values(), key=len)
        if len(members) == sizes[number]:
            leaving.pop()
        for group in leaving:
            numbers.update(dict.fromkeys(group, len(sizes)))
            sizes[number] -= len(group)
            sizes.append(len(group))
        for source in [each for group in leaving for copy in group for each in sources.get(copy, [])]:
            due.setdefault(numbers[source], {})[source] = None
    firsts: dict[int, Copy] = {}
    return {copy: firsts.setdefault(number, copy) for copy, number in numbers.items()}


def _merge_excess(outline: Outline, copies: dict[int, list[Copy]], classes: Classes, growth: int) -> None:
    lengths = dict.fromkeys(outline.edges, 1)
    for index, stop in outline.ahead.items():
        lengths[stop.index] += outline.lengths[index]
    room = growth + sum(outline.lengths) // 2
    for index, each in copies.items():
        room -= lengths[index] * (len({classes[copy] for copy in each}) - 1)
        if room < 0:
            classes.update(dict.fromkeys(each, each[0]))


def _blocks(paths: Paths, classes: Classes) -> list[Block]:
    """A block for each class of copies, and for each block on the way to one."""
    blocks: dict[tuple[int, Copy], Block] = {}

    def link(source: Block | None, edge: Edge, original: Block, stop: Copy) -> None:
        while True:
            block = blocks.get((original.index, stop))
            is_new = block is None
            if block is None:
                block = blocks[original.index, stop] = Block(original.start, original.end)
            if source is not None:
                source.link(block, edge)
            if not is_new or original is stop.block:
                return
            source, edge, original = block, original.edge_to(original.successors[0]), original.successors[0]

    for entry, copy in zip(paths.entries, paths.outside.successors, strict=True):
        assert copy is not None
        link(None, Edge.JUMP, entry, classes[copy])
        blocks[entry.index, classes[copy]].entry = entry.entry
    for copy, first in classes.items():
        link(None, Edge.JUMP, first.block, first)
        source = blocks[first.block.index, first]
        for original, ahead in zip(paths.outline.edges[first.block.index], copy.successors, strict=True):
            if ahead is not None:
                link(source, first.block.edge_to(original), original, classes[ahead])
    return list(blocks.values())
