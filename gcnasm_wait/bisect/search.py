"""Delta debugging over drains, where adding one is taken never to bring the failure back.

Halving finds the shortest run of drains, counted from the end, that cures together with those already
found. The earliest of that run is needed, and stands as late as it can: just ahead of the access that
races. Finding k of n takes about k log n trials.

A failure is proof, but a pass may be luck. So the answer is confirmed afresh, and if it fails the
search goes on over all the other drains. Every round adds one that is not yet found, so it ends.
"""

from collections.abc import Callable, Sequence

Drains = frozenset[int]


class Search:
    """`trial` says whether some drains cure. `report` is told how many are found and how many suspected."""

    def __init__(self, trial: Callable[[Drains], bool], report: Callable[[int, int], None]) -> None:
        self._trial = trial
        self._report = report
        self._verdicts: dict[Drains, bool] = {frozenset(): False}

    def run(self, drains: Sequence[int]) -> list[int] | None:
        """Drains that cure, of which none can be spared. None if even all of them fail in the end."""
        found: set[int] = set()
        suspects: list[int] = []
        while not self._confirms(found):
            if not suspects or not self._cures(found.union(suspects)):
                suspects = [drain for drain in sorted(drains, reverse=True) if drain not in found]
                if not suspects or (found and not self._trial(frozenset(drains))):
                    return None
            failing, curing = 0, len(suspects)
            while curing - failing > 1:
                self._report(len(found), curing - failing)
                middle = (failing + curing) // 2
                if self._cures(found.union(suspects[:middle])):
                    curing = middle
                else:
                    failing = middle
            found.add(suspects[failing])
            suspects = suspects[:failing]
            self._report(len(found), 0)
        for drain in sorted(found):
            if self._confirms(found - {drain}):
                found.remove(drain)
        return sorted(found)

    def _cures(self, drains: set[int]) -> bool:
        key = frozenset(drains)
        if key not in self._verdicts:
            self._verdicts[key] = self._trial(key)
        return self._verdicts[key]

    def _confirms(self, drains: set[int]) -> bool:
        key = frozenset(drains)
        self._verdicts[key] = self._cures(drains) and self._trial(key)
        return self._verdicts[key]
