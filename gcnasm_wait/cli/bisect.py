"""The `bisect` command."""

import math
import os
import sys
import tempfile
from typing import Annotated

from typer import Argument, Option

from gcnasm_wait import textio
from gcnasm_wait.binary.recognise import is_compiled
from gcnasm_wait.bisect import Candidates, Drains, Search
from gcnasm_wait.checker import check_text
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import CommandError, cleaning_up, has_colour, write_err, write_out
from gcnasm_wait.cli.files import STDIO, is_same_file, read_bytes, write_bytes
from gcnasm_wait.cli.flags import command
from gcnasm_wait.cli.tester import Failure, Tester
from gcnasm_wait.hazards.wording import counted
from gcnasm_wait.options import COMMON_OFFERS, OFFERS
from gcnasm_wait.report.explanation import format_flights
from gcnasm_wait.report.text import PROGRAM, format_findings, format_line, format_notes, printable
from gcnasm_wait.results import InputError


@command({"expand": OFFERS["expand"]} | COMMON_OFFERS)
def bisect(
    common: Common,
    file: Annotated[str, Argument(metavar="FILE", help="The kernel that fails. It is never changed.")],
    test: Annotated[
        str,
        Option(
            "--test",
            metavar="COMMAND",
            help="A shell command that exits 0 if a candidate works. The candidate's path replaces {} and "
            "is in $GCNASM_WAIT_FILE; if the command has neither, it is added as the last argument.",
        ),
    ],
    repeat: Annotated[
        int, Option("--repeat", metavar="N", min=1, help="A candidate works only if N runs in a row pass.")
    ] = 3,
    timeout: Annotated[
        float,
        Option("--timeout", metavar="SECONDS", help="Stop a run after this long, and count it as failed."),
    ] = 600,
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="Write the file with only the needed drains to OUT."),
    ] = None,
) -> int:
    """Find the few lines at which --force-zero cures a kernel.

    This is for a race through memory, which check cannot see. The exit status is 0 if the lines were
    found, and 1 if check finds faults, the original does not fail, or --force-zero does not cure it.
    """
    _check_usage(file, test, timeout, output)
    name, options = common.name(file), common.options(file)
    data = read_bytes(file, name)
    if is_compiled(data):
        raise InputError("this is compiled code, and bisect needs assembly source", name)
    text, encoding = textio.decode(data)
    del data
    checked = check_text(text, name, options)
    if not checked.ok:
        write_err(format_findings(checked.findings, has_colour(sys.stderr)))
        if checked.exit_code == 1:
            _say("check already finds faults; repair them with 'gcnasm-wait fix', and test again")
        else:
            _say("some code could not be analysed, so no drain can be put there")
        return checked.exit_code

    candidates = Candidates(text, name, options)
    with cleaning_up(), tempfile.TemporaryDirectory(prefix=f"{PROGRAM}-") as folder:
        copy = os.path.join(folder, "stdin.s" if file == STDIO else os.path.basename(file))
        tester = Tester(test, copy, repeat, timeout)
        found = _Run(candidates, tester, encoding).narrow()
    if found is None:
        return 1

    explanation, colour = candidates.explanation, has_colour(sys.stdout)
    for drain in found:
        indices = [index for index in candidates.drains[drain] if index in explanation.spots]
        report = format_line(explanation.place(drain), "help", "a drain is needed before this line", colour)
        if len(indices) == 1:
            report += format_notes(explanation.program.statements[drain].call_chain(), colour)
        (write_err if output == STDIO else write_out)(report + format_flights(explanation, indices, colour))
    _say(f"{len(found)} of {counted(len(candidates.drains), 'drain')} needed, found in {tester.runs} runs")
    if output is not None:
        write_bytes(output, textio.encode(candidates.text(frozenset(found)), encoding))
    return 0


def _check_usage(path: str, test: str, timeout: float, output: str | None) -> None:
    if not test.strip():
        raise CommandError("--test needs a command")
    if not (timeout > 0 and math.isfinite(timeout)):
        raise CommandError("--timeout takes a number of seconds above 0")
    if output is not None and is_same_file(path, output):
        raise CommandError("-o names the original, which bisect never changes")
    if output is not None and not os.path.isdir(os.path.dirname(output) or os.curdir):
        raise InputError("cannot write: no such folder", output)  # now, and not after hours of testing


def _say(message: str) -> None:
    write_err(f"{PROGRAM}: {printable(message)}\n")


class _Run:
    def __init__(self, candidates: Candidates, tester: Tester, encoding: str) -> None:
        self.candidates = candidates
        self.tester = tester
        self.encoding = encoding
        self.stage = ""
        self.is_flaky = False

    def narrow(self) -> list[int] | None:
        """The drains that are needed; or None, having said why there is no answer."""
        drains = self.candidates.drains
        if self._test(frozenset(), "the original") is None:
            runs = counted(self.tester.repeat, "run")
            _say(f"the original does not fail in {runs}; if the failure is rare, raise --repeat")
            _say("the test must build and run the file that it is given, and exit 0 only if that works")
            return None
        failure = self._test(frozenset(drains), f"--force-zero, {counted(len(drains), 'drain')}")
        if failure is not None:
            write_err("".join(f"  {printable(line)}\n" for line in failure.output))
            _say("--force-zero does not cure it, so no wait will; look for a missing barrier or another bug")
            if self.candidates.is_partial:
                _say("some lines could not be given a drain; try --expand")
            return None
        found = Search(self._cures, self._progress).run(list(drains))
        if found is None:
            _say("--force-zero passed at first and failed later, so it does not cure it; raise --repeat")
        elif self.is_flaky:
            _say("the failure does not show in every run; a higher --repeat makes the answer surer")
        return found

    def _progress(self, found: int, suspects: int) -> None:
        left = f"{suspects} suspects, about {counted((suspects - 1).bit_length(), 'step')} to the next"
        self.stage = f"{found} found, {left if suspects else 'confirming'}"

    def _cures(self, drains: Drains) -> bool:
        return self._test(drains, f"{self.stage}: {counted(len(drains), 'drain')}") is None

    def _test(self, drains: Drains, what: str) -> Failure | None:
        candidate = textio.encode(self.candidates.text(drains), self.encoding)
        write_err(f"{PROGRAM}: {what} ... ")
        try:
            failure = self.tester.test(candidate)
        except BaseException:
            write_err("stopped\n")
            raise
        write_err("passes\n" if failure is None else f"fails in run {failure.run} ({failure.how})\n")
        self.is_flaky = self.is_flaky or (failure is not None and failure.run > 1)
        return failure
