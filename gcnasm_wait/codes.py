"""The codes of findings, and the exit status that they give."""

from collections.abc import Sequence
from typing import Final, Literal, Protocol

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

#: Every code that a finding can have, with what it means. Codes are stable.
CODES: Final = {
    "missing-wait": "A memory operation may be unfinished when its registers or data are used",
    "missing-alu-wait": "An s_wait_alu or s_waitcnt_depctr that the hardware needs is missing",
    "hazard": "Too few wait states, or no separating instruction, between two instructions",
    "unchecked-lds-copy": "Copies into LDS have no async marks, so their waits are taken on trust",
    "branch-range": "A function is near the size at which branches no longer reach",
    "target-mismatch": "The file names another processor than the one it was checked for",
    "erratum": "A known hardware fault that no wait or nop cures",
    "register-clash": "fix has added a wait for a load that may overwrite an address by mistake",
    "bad-pragma": "A misspelt, misplaced or unused gcnasm-wait: comment or async mark, which has no effect",
    **NOT_ANALYSED,
}


class _Coded(Protocol):
    @property
    def code(self) -> str: ...

    @property
    def severity(self) -> Severity: ...


def exit_status(findings: Sequence[_Coded]) -> int:
    if any(finding.code in NOT_ANALYSED for finding in findings):
        return 2
    return int(any(finding.severity == "error" for finding in findings))
