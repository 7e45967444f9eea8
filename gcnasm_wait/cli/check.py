"""The `check` command."""

import sys
from collections.abc import Sequence

from gcnasm_wait.cli.batch import run_batch
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import has_colour, write_err, write_out
from gcnasm_wait.cli.files import read_bytes
from gcnasm_wait.cli.inputs import OBJECT_SUFFIXES, SOURCE_SUFFIXES, check_bytes, find_files
from gcnasm_wait.options import Options
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.text import format_findings, format_summary
from gcnasm_wait.results import CheckResult, InputError


def run_check(paths: Sequence[str], common: Common, format: str, quiet: bool) -> int:
    """Write the findings, and return the worst exit status of any file."""
    outcomes: list[Outcome] = []

    def deliver(name: str, value: CheckResult | InputError) -> None:
        outcome = Outcome(name, value)
        outcomes.append(outcome)
        if format == "text":
            write_out(format_findings(outcome.findings, has_colour(sys.stdout)))
        elif format == "github":
            from gcnasm_wait.report.github import format_github

            write_out(format_github(outcome))

    files = find_files(paths, SOURCE_SUFFIXES + OBJECT_SUFFIXES, not common.no_settings)
    run_batch(_check, files, common, deliver, quiet)
    if format == "json":
        from gcnasm_wait.report.json import format_json

        write_out(format_json(outcomes))
    elif format == "sarif":
        from gcnasm_wait.report.sarif import format_sarif

        write_out(format_sarif(outcomes))
    if not quiet:
        write_err(format_summary(outcomes))
    return max(outcome.exit_code for outcome in outcomes)


def _check(path: str, name: str, options: Options) -> CheckResult:
    return check_bytes(read_bytes(path, name), name, options)
