"""Delta debugging over drains, where adding one is taken never to bring the failure back.

Halving finds the shortest run of drains, counted from the end, that cures together with those already
found. The earliest of that run is needed, and stands as late as it can: just ahead of the access that
races. Finding k of n takes about k log n trials.

A failure is proof, but a pass may be luck. So the answer is confirmed afresh, and if it fails the
search goes on over all the other drains. Every round adds one that is not yet found, so it ends.
"""

from collections.abc import Callable, Sequence

from gcnasm_wait.checker import analyse
from gcnasm_wait.edit.legality import Legality
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.fixer import repair_text
from gcnasm_wait.options import Options
from gcnasm_wait.repair.drains import missing_drains
from gcnasm_wait.results import InputError
from gcnasm_wait.source.reader import read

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


class Candidates:
    """A drain is known by the first statement that it precedes.

    It is made as `fix` makes any edit, so clauses, addresses and branches by number stay right.
    """

    def __init__(self, text: str, name: str, options: Options) -> None:
        self._text, self._name, self._options = text, name, options
        program, graphs = analyse(read(text, name, options), options)
        self.explanation = Explanation(program, graphs, options, timed=False)
        origins = self.explanation.origins
        legality = Legality(graphs.decoder, origins)
        #: The statements of each drain: all the expansions of its line, unless the text is expanded.
        self.drains: dict[int, list[int]] = {}
        #: Whether `--expand` would allow more.
        self.is_partial = False
        for function in graphs.functions:
            for position in missing_drains(function, legality):
                index = function.index(position)
                if options.expand:
                    self.drains[index] = [index]
                elif origins.obstacle(index):
                    self.is_partial = True
                else:
                    self.drains[origins.copies(index)[0]] = origins.copies(index)

    def text(self, drains: frozenset[int]) -> str:
        if not drains and not self._options.expand:
            return self._text
        statements = frozenset(index for drain in drains for index in self.drains[drain])
        result = repair_text(self._text, self._name, self._options._replace(drain_before=statements))
        for finding in result.findings:
            if finding.severity == "error":
                message = f"a candidate cannot be written: {finding.message}"
                raise InputError(message, finding.file, finding.line, finding.notes)
        return result.text
