"""The statements that define a name, labels and assignments, and the rules on defining one twice."""

from typing import Final

from gcnasm_wait.encodings.regex import regex
from gcnasm_wait.lexer import ASSIGNMENT, DIRECTIVE, Statement
from gcnasm_wait.source.declared import ALWAYS_DEFINED, RETIRED_VERSION_SYMBOLS
from gcnasm_wait.source.directives import DECLARING
from gcnasm_wait.source.expressions import ExpressionError, NotConstant, Relative, parse
from gcnasm_wait.source.symbols import Symbols

ASSIGNING: Final = frozenset({".set", ".equ", ".equiv"})
_SYMBOL: Final = regex(r'[^\d\s,"][\w.$@?]*|"[^"]+"')


def assignment(statement: Statement) -> tuple[str, str] | None:
    """The name and the expression, if the statement is any form of assignment."""
    if statement.kind == ASSIGNMENT:
        return statement.name, statement.operands
    if statement.kind == DIRECTIVE and statement.name.lower() in ASSIGNING:
        name, _, text = statement.operands.partition(",")
        return name.rstrip(), text.lstrip()
    return None


class Names:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._labels: set[str] = set()
        self._assigned: set[str] = set()
        #: Names from `.equiv` and `--defsym`, which cannot be assigned again.
        self._fixed = set(symbols.given)
        #: What `.ifdef` finds defined although it is neither a label nor assigned.
        self._declared = {".text"}
        #: What it may or may not find defined.
        self._doubtful = {".bss"}

    def declare(self, statement: Statement) -> None:
        """Follow a directive that may define a symbol. A section's name is a symbol too."""
        name, symbol = statement.name, statement.operands.partition(",")[0].strip(' \t"')
        if name in DECLARING:
            self._doubtful.add(symbol + ".kd" if name == ".amdhsa_kernel" else symbol)
        elif name in (".lcomm", ".section", ".pushsection"):
            self._declared.add(symbol)
        elif name in (".data", ".rodata", ".bss", ".tdata", ".tbss"):
            self._declared.add(name)

    def label(self, statement: Statement) -> None:
        name = statement.name
        if name in self._labels or name in self._assigned or name in self._fixed:
            raise statement.error(f"{name} is already defined")
        if not name.isdigit():
            self._labels.add(name)

    def assign(self, statement: Statement, at: int) -> None:
        name, text = assignment(statement) or ("", "")
        if not text or (name not in self._assigned and not _SYMBOL.fullmatch(name)):
            raise statement.error("an assignment needs a name and a value")
        name = name.strip('"')
        if name == ".":  # moves the place of the next byte
            statement.kind, statement.name, statement.operands = DIRECTIVE, ".org", text
            return
        varies = statement.frame.optional
        if name in self._fixed:
            given = self.symbols.given.get(name)
            if given is None:
                raise statement.error(f"{name} is already defined")
            # An expanded program has the values written in, and must still read with the same options.
            if text != str(given):
                raise statement.error(f"{name} is already defined by --defsym: guard this line with .ifndef")
            varies = True
        elif name in self._labels or (statement.name == ".equiv" and name in self._assigned):
            raise statement.error(f"{name} is already defined")
        elif statement.name == ".equiv":
            self._fixed.add(name)
        self._assigned.add(name)
        self.symbols.define(name, text, at, varies)

    def needs_address(self, error: ExpressionError) -> bool:
        """Whether an expression failed for want of a label's address, not of a definition."""
        if not isinstance(error, NotConstant):
            return False
        return error.name == "." or self._has_address(error.name) or error.name[:1].isdigit()

    def _has_address(self, name: str) -> bool:
        return name in self._labels or name in self._declared

    def is_defined(self, statement: Statement, at: int) -> bool:
        """What `.ifdef` says of its operand. A symbol set from an undefined one is itself undefined."""
        if not _SYMBOL.fullmatch(statement.operands):
            raise statement.error(f"{statement.name} needs one symbol name")
        name = statement.operands.strip('"')
        if self._has_address(name) or name in ALWAYS_DEFINED:
            return True
        if not self.symbols.is_assigned(name):
            if name in self._doubtful:
                raise statement.error(f"a directive may have defined {name}: test a symbol from .set instead")
            return False
        if name in RETIRED_VERSION_SYMBOLS:
            return name in self._assigned or name in self._fixed
        try:
            value = self.symbols.relative(statement.operands, at)
        except ExpressionError:
            return self._follows_from_its_terms(statement, name, at)
        return self._is_placed(value)

    def _is_placed(self, value: Relative) -> bool:
        """A number and a difference count as defined, and so does a label that has been seen."""
        name = value.plus or value.minus
        is_behind = name == "." or (name[:1].isdigit() and name.endswith("b"))
        return bool(value.plus) == bool(value.minus) or is_behind or self._has_address(name)

    def _follows_from_its_terms(self, statement: Statement, name: str, at: int) -> bool:
        """Whether a symbol without a value, such as one set from `1f` or `max(x, 1)`, counts as defined."""
        text, where = self.symbols.definition(name, at)
        expression = parse(text)
        try:
            terms = [
                self.symbols.relative(f'"{atom}"', where)
                for atom in expression.atoms
                if isinstance(atom, str)
            ]
        except ExpressionError:
            pass
        else:
            placed = {self._is_placed(term) for term in terms if term.plus or term.minus}
            if False not in placed:
                return True
            # Arithmetic on undefined names is undefined, but a difference or a function may be defined.
            if True not in placed and "-" not in expression.code and "f" not in expression.code:
                return False
        raise statement.error(f"{name} is set from a name that is not defined yet: define that name first")
