"""When a function is split into the paths that can run. Until one is, the search is not even imported."""

from collections.abc import Callable
from typing import TypeVar

from gcnasm_wait.ir.function import Function

Found = TypeVar("Found")


def feasible(function: Function) -> Function:
    """The function as the searches see it. This is worked out once, and edits carry it along."""
    if function.may_split:
        from gcnasm_wait.values.split_graph import with_feasible_paths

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
