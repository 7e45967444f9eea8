"""The `view` command."""

import sys

from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import has_colour, write_err, write_out
from gcnasm_wait.cli.files import read_bytes
from gcnasm_wait.report.text import format_findings
from gcnasm_wait.report.views import Kind, view


def run_view(path: str, common: Common, kind: Kind) -> int:
    """The status is 2 if the view leaves out a function that could not be analysed."""
    name = common.name(path)
    text, problems = view(read_bytes(path, name), name, kind, common.options(path))
    write_out(text)
    write_err(format_findings(problems, has_colour(sys.stderr)))
    return 2 if problems else 0
