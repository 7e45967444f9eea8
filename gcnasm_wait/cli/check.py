"""The `check` command."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from gcnasm_wait.cli.batch import run_batch
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import CommandError, has_colour, write_err, write_out
from gcnasm_wait.cli.files import STDIO, read_bytes
from gcnasm_wait.cli.flags import JOBS, command
from gcnasm_wait.cli.folders import OBJECT_SUFFIXES, SOURCE_SUFFIXES, PassedOver, find_files, in_words
from gcnasm_wait.cli.fragments import group, with_fragments
from gcnasm_wait.cli.inputs import check_bytes
from gcnasm_wait.cli.settings import project_of
from gcnasm_wait.options import COMMON_OFFERS, Options
from gcnasm_wait.report.outcome import Outcome
from gcnasm_wait.report.paths import from_working_directory
from gcnasm_wait.report.text import (
    PROGRAM,
    count_of,
    format_findings,
    format_lds_reasons,
    format_line,
    format_summary,
)
from gcnasm_wait.results import CheckResult, InputError

if TYPE_CHECKING:
    from gcnasm_wait.cli.baseline import Baseline


class _Baselines:
    """The baseline that a flag names, or else those that the settings of the files name."""

    def __init__(self, common: Common, to_read: str | None, to_write: str | None, none: bool) -> None:
        if (to_read is not None) + (to_write is not None) + none > 1:
            raise CommandError("give only one of --baseline, --write-baseline and --no-baseline")
        if {to_read, to_write} & {"", STDIO}:
            raise CommandError(
                "a baseline needs the name of a file, since its paths start from that file's folder"
            )
        self._common = common
        self._given = to_read or to_write
        self._is_writing = to_write is not None
        self._use_settings = not (self._given or none or common.no_settings)
        self._by_path: dict[str, Baseline] = {}
        if self._given:
            self._at(self._given)  # A faulty one stops the run before any work is done.

    def apply(self, name: str, result: CheckResult) -> CheckResult:
        project = project_of(name) if self._use_settings else None
        path = project.baseline if project else self._given
        if path is None:
            return result
        apply = self._at(path).record if self._is_writing else self._at(path).without_known
        return apply(name, result, self._common.options(name))

    def finish(self, paths: Sequence[str]) -> str:
        """Write the baseline, or list what is stale. Returns the lines for the summary."""
        summary = ""
        for baseline in self._by_path.values():
            baseline.drop_deleted_files(paths)
            path, count = from_working_directory(baseline.path), count_of(baseline.known, "finding")
            if self._is_writing:
                baseline.write()
                summary += f"{PROGRAM}: recorded {count} in {path}\n"
                continue
            for entry in baseline.stale:
                write_err(format_line(path, "warning", f"stale entry: {entry}", has_colour(sys.stderr)))
            advice = "; --write-baseline drops its stale entries" if baseline.stale else ""
            summary += f"{PROGRAM}: {path} kept {count} quiet{advice}\n"
        return summary

    def _at(self, path: str) -> "Baseline":
        """Most runs have no baseline, and then load nothing for one."""
        if path not in self._by_path:
            from gcnasm_wait.cli.baseline import baseline_to_write, read_baseline

            self._by_path[path] = baseline_to_write(path) if self._is_writing else read_baseline(path)
        return self._by_path[path]


@command(COMMON_OFFERS | JOBS)
def check(
    common: Common,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Files, or folders to search. None, or -, is standard input."),
    ] = None,
    format: Annotated[
        Literal["text", "json", "sarif", "github"], Option("--format", help="How to write the findings.")
    ] = "text",
    quiet: Annotated[bool, Option("-q", "--quiet", help="Show no summary and no progress bar.")] = False,
    baseline: Annotated[
        str | None, Option("--baseline", metavar="FILE", help="Report only findings that FILE does not hold.")
    ] = None,
    write_baseline: Annotated[
        str | None,
        Option(
            "--write-baseline", metavar="FILE", help="Record the findings in FILE, and do not report them."
        ),
    ] = None,
    no_baseline: Annotated[
        bool, Option("--no-baseline", help="Report all findings, whatever baseline the settings name.")
    ] = False,
) -> int:
    """Report missing waits and hazards, and change nothing.

    Findings go to standard output. A summary of what was and was not analysed goes to standard error.
    """
    paths = paths or []
    baselines = _Baselines(common, baseline, write_baseline, no_baseline)
    outcomes: list[Outcome] = []

    def deliver(name: str, value: CheckResult | InputError) -> None:
        outcome = Outcome(name, value if isinstance(value, InputError) else baselines.apply(name, value))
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
        write_err(format_lds_reasons(outcomes) + (f"{PROGRAM}: {in_words(passed)}\n" if passed else ""))
        write_err(format_summary(outcomes) + of_baselines)
    return max(outcome.exit_code for outcome in outcomes)


def _check(path: str, name: str, options: Options, fragments: dict[str, list[str]]) -> CheckResult:
    return check_bytes(read_bytes(path, name), name, with_fragments(options, fragments.get(path, [])))
