"""The drains that `--force-zero` adds to a file, and the file with any choice of them."""

from gcnasm_wait.analysis import analyse
from gcnasm_wait.errors import InputError
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.insert import Inserter
from gcnasm_wait.options import Options
from gcnasm_wait.pipeline import fix_text
from gcnasm_wait.rewrite import Rewriter
from gcnasm_wait.source.reader import read


class Candidates:
    """A drain is known by the first statement that it precedes.

    It is made as `fix` makes any edit, so clauses, addresses and branches by number stay right.
    """

    def __init__(self, text: str, name: str, options: Options) -> None:
        self._text, self._name, self._options = text, name, options
        program, graphs = analyse(read(text, name, options), options)
        self.explanation = Explanation(program, graphs, options)
        origins = self.explanation.origins
        inserter = Inserter(Rewriter(graphs.decoder, origins))
        #: The statements of each drain: all the expansions of its line, unless the text is expanded.
        self.drains: dict[int, list[int]] = {}
        #: Whether `--expand` would allow more.
        self.is_partial = False
        for function in graphs.functions:
            for position in inserter.drains(function):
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
        result = fix_text(self._text, self._name, self._options._replace(drain_before=statements))
        for finding in result.findings:
            if finding.severity == "error":
                message = f"a candidate cannot be written: {finding.message}"
                raise InputError(message, finding.file, finding.line, finding.notes)
        return result.text
