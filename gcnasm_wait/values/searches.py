"""The searches that one function's paths take, and which of its comments they may believe.

A comment that no run can obey would make the code behind it dead, and so clean. So it is refused if it is
false wherever it is reached, or if no run that obeys it gets to the function's end, as with `never-taken`
on a loop's only way out. The search is then made again without it. Each round refuses at least one.
If the comments together still leave an entry with no way on, all that a path breaks are refused.
"""

from typing import Final

from gcnasm_wait.ir.function import Function
from gcnasm_wait.values.assumptions import Assumptions, assumptions_of
from gcnasm_wait.values.outline import Outline
from gcnasm_wait.values.paths import LIMITS, Copy, Limits, Paths
from gcnasm_wait.values.scalars import Scalars

#: For so many rounds only one comment is blamed for the runs that never end, and after that all are.
_CAREFUL_ROUNDS: Final = 6

_ALWAYS_TAKEN: Final = "the branch is always taken"
_ALWAYS_FALSE: Final = "it is false on every path that reaches it"
_NO_END: Final = "no run that obeys it gets to the end of the function"


class Search:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.assumptions = paths.scalars.assumptions
        #: The instructions by which the split graph may outgrow the function.
        self.growth = paths.limits.growth
        #: The statements of the comments that some path breaks, and of those that every path does.
        self.broken: set[int] = set()
        self.contradicted: set[int] = set()


def believed(function: Function) -> Assumptions:
    """What its comments state, without those that the code contradicts."""
    stated = assumptions_of(function, {})
    return search_paths(function, LIMITS).assumptions if stated.blocks else stated


def search_paths(function: Function, limits: Limits) -> Search:
    refused: dict[int, str] = {}
    ending: set[int] | None = None
    rounds = 0
    while True:
        search = _search(function, assumptions_of(function, refused), limits, False)
        assumptions = search.assumptions
        if search.contradicted:
            # Each hides those behind it, which a search that passes over what is broken finds at once.
            hidden = _search(function, assumptions, limits, True).contradicted
            branches = {each.at for each in assumptions.never_taken.values()}
            for at in search.contradicted | hidden:
                refused[at] = _ALWAYS_TAKEN if at in branches else _ALWAYS_FALSE
            continue
        doomed = _doomed(search)
        if doomed:
            if ending is None:
                ending = _ending(_search(function, Assumptions(), limits, False).paths)
            doomed = [at for at in doomed if not ending.isdisjoint(assumptions.blocks[at])]
        if not doomed:
            if not search.broken or _drop_dead_ends(search.paths):
                return search
            refused.update(dict.fromkeys(search.broken, _NO_END))
            continue
        rounds += 1
        culprit = max(search.broken.intersection(doomed) or doomed)
        refused.update(dict.fromkeys([culprit] if rounds <= _CAREFUL_ROUNDS else doomed, _NO_END))


def _search(function: Function, assumptions: Assumptions, limits: Limits, is_lenient: bool) -> Search:
    scalars = Scalars(function, assumptions, is_lenient)
    outline = Outline(scalars)
    paths = Paths(outline, limits).explore()
    search = Search(paths)
    if paths.work_left > 0:
        _take_verdicts(search)
    if assumptions.blocks and (paths.is_crowded or paths.work_left <= paths.reserve):
        heeded = assumptions.registers
        for index in assumptions.never_taken:
            heeded |= outline.slices.used[index]
        own = Paths(outline, _for_comments(), heeded).explore()
        _take_verdicts(search)
        _intersect(paths, own, limits.combined + 8 * len(paths.every_copy()))
    if paths.is_crowded and len(outline.edges) <= limits.stops_searched_again:
        most = min(limits.combined, limits.combined_times * len(paths.every_copy()))
        for register in outline.steady()[: limits.further_searches]:
            other = Paths(outline, limits, 1 << register, limits.further_work).explore()
            if other.removes_edges():
                if not _intersect(paths, other, most):
                    break
                search.growth = limits.combined_growth
    return search


def _for_comments() -> Limits:
    """A search that heeds only what comments name never runs out of work. Its few copies keep it linear."""
    limits = Limits()
    limits.work = limits.work_for_each = 1 << 40
    limits.narrowest = limits.widest = 4
    limits.rounds = limits.trips = limits.constant_trips = 2
    return limits


def _take_verdicts(search: Search) -> None:
    """After a search that evaluated every copy."""
    scalars = search.paths.scalars
    search.broken |= scalars.broken
    search.contradicted |= scalars.broken - scalars.obeyed
    scalars.broken, scalars.obeyed = set(), set()


def _doomed(search: Search) -> list[int]:
    """The statements of the comments that are reached, and from which no end is."""
    paths, holders = search.paths, search.assumptions.blocks
    if not holders:
        return []
    ending, ahead = _ending(paths), paths.outline.ahead
    return [
        at
        for at, blocks in holders.items()
        if ending.isdisjoint(blocks) and any(paths.copies[ahead[index].index] for index in blocks)
    ]


def sources_of(copies: list[Copy]) -> dict[Copy | None, list[Copy]]:
    """For each copy, those of these that lead to it."""
    sources: dict[Copy | None, list[Copy]] = {}
    for copy in copies:
        for successor in set(copy.successors):
            sources.setdefault(successor, []).append(copy)
    return sources


def _drop_dead_ends(paths: Paths) -> bool:
    """A path that is bound to break an assumption cannot run. Returns False if an entry has no other."""
    copies = paths.every_copy()
    sources = sources_of(copies)
    dead = [copy for copy in copies if copy.is_impossible or (copy.successors and not any(copy.successors))]
    for copy in dead:
        for source in sources.get(copy, []):
            source.successors = [None if each is copy else each for each in source.successors]
            dead += [] if any(source.successors) else [source]
    gone = set(dead)
    for index, each in paths.copies.items():
        paths.copies[index] = {key: copy for key, copy in each.items() if copy not in gone}
    return gone.isdisjoint(paths.outside.successors)


def _ending(paths: Paths) -> set[int]:
    """The indices of the blocks from which some path leads to an end of the function."""
    copies = paths.every_copy()
    sources = sources_of(copies)
    ending = [copy for copy in copies if not copy.successors and not copy.is_impossible]
    for copy in ending:
        ending += sources.pop(copy, [])
    stops = {copy.block.index for copy in ending}
    return {index for index, stop in paths.outline.ahead.items() if stop.index in stops}


def _intersect(paths: Paths, other: Paths, most: int) -> bool:
    """Keep only the paths that another search has too, or return False if that takes too many copies.

    A loop never learns again what it leaves alone, such as the wave's number. If that was lost in a crowd,
    a search that heeds nothing else still has it.
    """
    outside = Copy(paths.outside.block, paths.outside.summary, {})
    copies: dict[int, dict[object, Copy]] = {index: {} for index in paths.copies}
    pairs = [(outside, paths.outside, other.outside)]
    for both, first, second in pairs:
        if len(pairs) > most:
            return False
        for one, two in zip(first.successors, second.successors, strict=True):
            if one is None or two is None:
                both.successors.append(None)
                continue
            siblings = copies[one.block.index]
            if (one, two) not in siblings:
                siblings[one, two] = Copy(one.block, one.summary, {})
                siblings[one, two].is_impossible = one.is_impossible or two.is_impossible
                pairs.append((siblings[one, two], one, two))
            both.successors.append(siblings[one, two])
    paths.outside, paths.copies = outside, copies
    return True
