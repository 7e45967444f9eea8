"""What became of one input, which is what every report is made from."""

from gcnasm_wait.results import CheckResult, Finding, InputError


class Outcome:
    """The result for the file `name`, or the error that kept it from being analysed at all."""

    __slots__ = ("error", "name", "result")

    def __init__(self, name: str, result: CheckResult | InputError) -> None:
        self.name = name
        self.error = result if isinstance(result, InputError) else None
        self.result = CheckResult([], [], []) if isinstance(result, InputError) else result

    @property
    def findings(self) -> list[Finding]:
        return self.result.findings

    @property
    def exit_code(self) -> int:
        return 2 if self.error else self.result.exit_code
