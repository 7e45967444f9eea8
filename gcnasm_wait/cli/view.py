"""The `view` command."""

import sys
from typing import Annotated

from typer import Argument, Option

from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import has_colour, write_err, write_out
from gcnasm_wait.cli.files import read_bytes
from gcnasm_wait.cli.flags import command
from gcnasm_wait.options import COMMON_OFFERS
from gcnasm_wait.report import views
from gcnasm_wait.report.text import format_findings


@command(COMMON_OFFERS)
def view(
    common: Common,
    file: Annotated[
        str, Argument(metavar="FILE", help="Assembly or compiled code. None, or -, is standard input.")
    ] = "-",
    kind: Annotated[views.Kind, Option("--as", help="Which view to print.")] = "code",
) -> int:
    """Print a stable view, for a snapshot, FileCheck or git diff.

    'code' leaves out comments and debug information. 'waits' keeps only its memory operations, waits
    and branches. 'schedule' has the order of memory operations, waits, nops, barriers and matrix
    instructions, without registers. 'summary' has a few figures for each function and loop.
    """
    name = common.name(file)
    text, problems = views.view(read_bytes(file, name), name, kind, common.options(file))
    write_out(text)
    write_err(format_findings(problems, has_colour(sys.stderr)))
    return 2 if problems else 0
