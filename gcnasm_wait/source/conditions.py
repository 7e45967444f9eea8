"""The `.if` family: which branch is taken, and whether another target or `--defsym` could change that."""

import re

from gcnasm_wait.lexer import QUOTED, Statement
from gcnasm_wait.source.blocks import CONDITIONS, DEFINEDNESS, NUMERIC_CONDITIONS, branch_end
from gcnasm_wait.source.names import Names, assignment


class _Chain:
    """An `.if` with its `.elseif` and `.else` branches."""

    def __init__(self, opening: Statement) -> None:
        self.opening = opening
        self.taken = False
        self.had_else = False
        self.optional = False


class Conditions:
    """The open conditions. As in the assembler, one may begin in a macro and end outside it."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._chains: list[_Chain] = []
        #: How many of the open conditions could have gone another way.
        self.optional = 0
        #: How many `.exitm` other options could have run. The rest of their expansion is optional.
        self.optional_exits = 0

    @property
    def depth(self) -> int:
        return len(self._chains)

    def unwind(self, depth: int) -> None:
        while len(self._chains) > depth:
            if self._chains.pop().optional:
                self.optional -= 1

    def check_closed(self) -> None:
        if self._chains:
            opening = self._chains[-1].opening
            raise opening.error(f"{opening.name} has no .endif")

    def follow(self, statement: Statement, statements: list[Statement], index: int, at: int) -> int | None:
        """Run a directive of the family that stands before `index`. Returns the end of a dead branch."""
        name = statement.name
        if name in CONDITIONS:
            self._chains.append(_Chain(statement))
        elif not self._chains:
            raise statement.error(f"{name} has no .if")
        if name == ".endif":
            self.unwind(len(self._chains) - 1)
            return None
        chain = self._chains[-1]
        if chain.had_else:
            raise statement.error(f"{name} cannot follow .else")
        chain.had_else = name == ".else"
        if not chain.taken and (chain.had_else or self._holds(statement, chain, at)):
            chain.taken = True
            return None
        end = branch_end(statements, index, chain.opening)
        if chain.optional:
            self.pass_over(statements[index:end])
        return end

    def pass_over(self, skipped: list[Statement]) -> None:
        """Take note of what these statements would have changed, had other options let them run."""
        for statement in skipped:
            assigned = assignment(statement)
            if assigned is not None:
                self._names.symbols.unsettle(assigned[0])
            elif statement.name == ".exitm":
                self.optional_exits += 1

    def _holds(self, statement: Statement, chain: _Chain, at: int) -> bool:
        name, text, symbols = statement.name, statement.operands, self._names.symbols
        signs = NUMERIC_CONDITIONS.get(name)
        if signs is not None:
            value = symbols.evaluate(text, at)
            holds = (1 if value > 0 else -1 if value < 0 else 0) in signs
            varies = symbols.varies(text, at)
        elif name in DEFINEDNESS:
            holds, varies = self._names.is_defined(statement, at) == (name == ".ifdef"), True
        else:
            return _compares_text(statement)
        if varies and not chain.optional:
            chain.optional = True
            self.optional += 1
        return holds


def _compares_text(statement: Statement) -> bool:
    name, text = statement.name, statement.operands
    if name == ".ifb" or name == ".ifnb":
        return (not text) == (name == ".ifb")
    if name == ".ifc" or name == ".ifnc":
        source = statement.frame.source
        if source.masked[statement.line].lstrip() != source.lines[statement.line].lstrip("\ufeff \t"):
            raise statement.error(f"{name} would compare the /* */ comment as well: move it")
        match = re.fullmatch(rf'((?:{QUOTED}|[^,"])*+),(.*)', text)
        if match is None:
            raise statement.error(f"{name} needs two texts with a comma between them")
        return bool(match.group(1).strip() == match.group(2).strip()) == (name == ".ifc")
    match = re.fullmatch(r'("(?:[^"\\]|\\.)*")\s*,\s*("(?:[^"\\]|\\.)*")', text)
    if match is None:
        raise statement.error(f"{name} needs two quoted strings")
    return bool(match.group(1) == match.group(2)) == (name == ".ifeqs")
