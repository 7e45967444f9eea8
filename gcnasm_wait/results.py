"""What the library hands back: findings and results.

Importing `dataclasses` costs a fifth of a short run, so a `fix` that leaves no finding never imports this.
"""

from dataclasses import dataclass
from typing import Literal

from gcnasm_wait.codes import Severity, exit_status


@dataclass(frozen=True, slots=True)
class Note:
    """A further line of a finding: a related place (`note`) or the cure (`help`).

    In a code object `line` is 0, and `function` and `offset` give the place.
    """

    kind: Literal["note", "help"]
    message: str
    file: str
    line: int
    function: str = ""
    offset: int | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong at one source line, counted from 1.

    In a code object `line` is 0 and `offset` holds the bytes from the start of `function`.
    `rule` names the rule behind a hazard, a missing ALU wait or an erratum.
    """

    code: str
    severity: Severity
    message: str
    file: str
    line: int
    function: str = ""
    notes: tuple[Note, ...] = ()
    offset: int | None = None
    rule: str | None = None


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The findings, and which functions were and were not analysed."""

    findings: list[Finding]
    analysed: list[str]
    not_analysed: list[str]

    @property
    def exit_code(self) -> int:
        """0 if no error remains, 1 if one does, 2 if some code could not be analysed."""
        return exit_status(self.findings)

    @property
    def ok(self) -> bool:
        """Whether everything was analysed and no error remains."""
        return self.exit_code == 0


@dataclass(frozen=True, slots=True)
class FixResult(CheckResult):
    """The repaired text. `findings` holds what remains in it, at the lines of the input."""

    text: str
    changed: bool
