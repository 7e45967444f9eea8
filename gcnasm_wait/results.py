"""What the library hands back: findings, their codes, results and the error for bad input."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final, Literal

Severity = Literal["error", "warning"]

#: Codes of findings about code that was not analysed. Each makes the exit status 2.
NOT_ANALYSED: Final = {
    "unknown-mnemonic": "An instruction that the target does not have",
    "bad-operand": "An operand that cannot be read",
    "unresolved-jump": "A jump whose destination the text does not show",
    "machine-code": "Data words or a numeric branch that could not be decoded",
    "limit": "Code past one of the stated limits",
    "internal-error": "A repair that failed its own re-check and was not written",
}

#: The verdicts on races through LDS, best first.
LDS_STATUSES: Final = ("proved", "bounded", "unchecked", "racy")

RACE_CODES: Final = {
    "lds-race": "Two accesses to LDS race, and a wait would order them",
    "missing-barrier": "Two waves' accesses to LDS race, and no wait can order them",
}

#: Every code that a finding can have, with what it means. Codes are stable.
CODES: Final = {
    "missing-wait": "A memory operation may be unfinished when its registers or data are used",
    "missing-alu-wait": "An s_wait_alu or s_waitcnt_depctr that the hardware needs is missing",
    "hazard": "Too few wait states, or no separating instruction, between two instructions",
    **RACE_CODES,
    "store-at-barrier": "A store or atomic to memory may be in flight at a barrier; only if selected",
    "unchecked-lds-access": "An LDS write of unknown address is in flight at a barrier that a read follows",
    "unchecked-lds-copy": "Copies into LDS have no async marks, so their waits are taken on trust",
    "branch-range": "A function is near the size at which branches no longer reach",
    "target-mismatch": "The file names another processor than the one it was checked for",
    "erratum": "A known hardware fault that no wait or nop cures",
    "register-budget": "A register or LDS address lies beyond what the kernel descriptor allocates",
    "register-clash": "fix has added a wait for a load that may overwrite an address by mistake",
    "bad-pragma": "A misspelt, misplaced or unused gcnasm-wait: comment or async mark, which has no effect",
    **NOT_ANALYSED,
}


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


@dataclass(frozen=True, slots=True, order=True)
class TextEdit:
    """Put `text` in place of the lines from `line` up to, but not including, `end_line`.

    Lines count from 1, and `text` has its own line ends. Where the two numbers are equal, the text
    is inserted before that line.
    """

    file: str
    line: int
    end_line: int
    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong at one source line, counted from 1.

    In a code object `line` is 0 and `offset` holds the bytes from the start of `function`.
    `rule` names the rule behind a hazard, a missing ALU wait or an erratum.
    `edits` are those by which `fix` cures it, in order. Several findings may share one.
    `text` is the code of its line, `counters` names those that lack a wait, and `copies` says how many
    expansions of the line are at fault. A baseline knows a finding by these, wherever it has moved.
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
    edits: tuple[TextEdit, ...] = ()
    text: str = ""
    counters: tuple[str, ...] = ()
    copies: int = 1


def exit_status(findings: Sequence[Finding]) -> int:
    if any(finding.code in NOT_ANALYSED for finding in findings):
        return 2
    return int(any(finding.severity == "error" for finding in findings))


def for_a_build(findings: Sequence[Finding]) -> list[Finding]:
    """With `missing-barrier` as a warning. No repair cures it, and as an error it would stop the build."""
    return [
        replace(each, severity="warning") if each.code == "missing-barrier" else each for each in findings
    ]


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The findings, and which functions were and were not analysed."""

    findings: list[Finding]
    analysed: list[str]
    not_analysed: list[str]
    #: For each function that writes LDS: `proved`, `bounded`, `racy` or `unchecked`.
    lds: dict[str, str] = field(default_factory=dict, kw_only=True)
    #: For those that are bounded or unchecked: where and why, and what would help.
    lds_reasons: dict[str, Note] = field(default_factory=dict, kw_only=True)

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
    #: By real path: the new text of each included file that was named too and has changed.
    included: dict[str, str] = field(default_factory=dict, kw_only=True)


class InputError(ValueError):
    """The input as a whole cannot be read. `line` counts from 1, and is 0 if no line is at fault."""

    def __init__(self, message: str, file: str = "", line: int = 0, notes: tuple[Note, ...] = ()) -> None:
        super().__init__(message, file, line, notes)
        self.message = message
        self.file = file
        self.line = line
        self.notes = notes

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}" if place else self.message
