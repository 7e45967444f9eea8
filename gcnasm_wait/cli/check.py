"""The `check` command."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from gcnasm_wait.cli.batch import run_batch
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import CommandError, has_colour, write_err, write_out
from gcnasm_wait.cli.files import STDIO, read_bytes
from gcnasm_wait.cli.folders import OBJECT_SUFFIXES, SOURCE_SUFFIXES, PassedOver, format_passed_over
from gcnasm_wait.cli.fragments import group, with_fragments
from gcnasm_wait.cli.inputs import check_bytes, find_files
from gcnasm_wait.cli.settings import baseline_of
from gcnasm_wait.options import Options
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.paths import from_working_directory
from gcnasm_wait.report.text import PROGRAM, format_findings, format_lds_reasons, format_line, format_summary
from gcnasm_wait.results import CheckResult, InputError

if TYPE_CHECKING:
    from gcnasm_wait.cli.baseline import Baseline


@dataclass
class Baselines:
    """The baseline that a flag names, or else those that the settings of the files name."""

    given: "Baseline | None" = None
    is_writing: bool = False
    use_settings: bool = False
    _from_settings: "dict[str, Baseline]" = field(default_factory=dict)

    def apply(self, name: str, result: CheckResult, common: Common) -> CheckResult:
        baseline = self.given or self._of(name)
        if baseline is None:
            return result
        return (baseline.record if self.is_writing else baseline.without_known)(
            name, result, common.options(name)
        )

    def finish(self, paths: Sequence[str]) -> str:
        """Write the baseline, or list what is stale. Returns the lines for the summary."""
        summary = ""
        for baseline in [self.given] if self.given else self._from_settings.values():
            baseline.drop_deleted_files(paths)
            path, count = from_working_directory(baseline.path), _counted(baseline.known)
            if self.is_writing:
                baseline.write()
                summary += f"{PROGRAM}: recorded {count} in {path}\n"
                continue
            for entry in baseline.stale:
                write_err(format_line(path, "warning", f"stale entry: {entry}", has_colour(sys.stderr)))
            advice = "; --write-baseline drops its stale entries" if baseline.stale else ""
            summary += f"{PROGRAM}: {path} kept {count} quiet{advice}\n"
        return summary

    def _of(self, name: str) -> "Baseline | None":
        path = baseline_of(name) if self.use_settings else None
        if path is not None and path not in self._from_settings:
            from gcnasm_wait.cli.baseline import read_baseline

            self._from_settings[path] = read_baseline(path)
        return None if path is None else self._from_settings[path]


def baselines_for(common: Common, to_read: str | None, to_write: str | None, none: bool) -> Baselines:
    """From the three flags. Most runs have no baseline, and then load nothing for one."""
    if (to_read is not None) + (to_write is not None) + none > 1:
        raise CommandError("give only one of --baseline, --write-baseline and --no-baseline")
    if to_read is None and to_write is None:
        return Baselines(use_settings=not (none or common.no_settings))
    if not (path := to_read or to_write) or path == STDIO:
        raise CommandError(
            "a baseline needs the name of a file, since its paths start from that file's folder"
        )
    from gcnasm_wait.cli.baseline import baseline_to_write, read_baseline

    return Baselines(read_baseline(path)) if to_read else Baselines(baseline_to_write(path), is_writing=True)


def _counted(findings: int) -> str:
    return f"{findings:,} finding{'' if findings == 1 else 's'}"


def run_check(paths: Sequence[str], common: Common, format: str, quiet: bool, baselines: Baselines) -> int:
    """Write the findings, and return the worst exit status of any file."""
    outcomes: list[Outcome] = []

    def deliver(name: str, value: CheckResult | InputError) -> None:
        outcome = Outcome(
            name, value if isinstance(value, InputError) else baselines.apply(name, value, common)
        )
        outcomes.append(outcome)
        if format == "text":
            write_out(format_findings(outcome.findings, has_colour(sys.stdout)))
        elif format == "github":
            from gcnasm_wait.report.github import format_github

            write_out(format_github(outcome))

    passed = PassedOver()
    files = find_files(paths, SOURCE_SUFFIXES + OBJECT_SUFFIXES, not common.no_settings, passed)
    files, fragments = group(files, common)
    run_batch(partial(_check, fragments=fragments), files, common, deliver, quiet)
    if format == "json":
        from gcnasm_wait.report.json import format_json

        write_out(format_json(outcomes))
    elif format == "sarif":
        from gcnasm_wait.report.sarif import format_sarif

        write_out(format_sarif(outcomes))
    of_baselines = baselines.finish(paths)
    if not quiet:
        write_err(format_lds_reasons(outcomes) + format_passed_over(passed))
        write_err(format_summary(outcomes) + of_baselines)
    return max(outcome.exit_code for outcome in outcomes)


def _check(path: str, name: str, options: Options, fragments: dict[str, list[str]]) -> CheckResult:
    return check_bytes(read_bytes(path, name), name, with_fragments(options, fragments.get(path, [])))
