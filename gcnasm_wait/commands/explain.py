"""The `explain` command."""

import os
import re
import sys

from gcnasm_wait import textio
from gcnasm_wait.commands.common import Common
from gcnasm_wait.commands.console import CommandError, has_colour, write_err, write_out
from gcnasm_wait.commands.files import STDIO, is_same_file, read_bytes, write_bytes
from gcnasm_wait.explain import wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Wait
from gcnasm_wait.pipeline import analyse
from gcnasm_wait.report.explanation import format_flights, format_waits
from gcnasm_wait.report.text import PROGRAM, format_findings
from gcnasm_wait.results import InputError
from gcnasm_wait.source.reader import read


def run_explain(target: str, common: Common, html: str | None = None) -> int:
    """Explain a file or one line of it. The status is 1 if a wait that was explained is missing."""
    path, line = _split(target)
    if html is not None and is_same_file(path, html):
        raise CommandError("--html names the input, which the page would replace")
    name, options = common.name(path), common.options(path)
    program = read(textio.decode(read_bytes(path, name))[0], name, options)
    explanation = Explanation(*analyse(program, options), options)
    problems = format_findings(explanation.problems, has_colour(sys.stderr))
    write_err(problems)
    indices = [] if line is None else _instructions(explanation, line)

    if html is not None:
        from gcnasm_wait.report.html import format_html

        page = format_html(explanation, indices[0] if indices else -1).encode()
        if html == STDIO:
            write_out(page)
        else:
            write_bytes(html, page)
    if line is not None and html is None:
        lines = _explain_line(explanation, indices, line)
    else:
        lines = explanation.lines()
        if html is None:
            write_out(format_waits(explanation, lines, False, has_colour(sys.stdout)))
        write_err(f"{PROGRAM}: {wording.tally(map(wording.line_status, lines)) or 'no waits'}\n")
    return 2 if problems else int(any(wait.status == "missing" for waits in lines for wait in waits))


def _split(target: str) -> tuple[str, int | None]:
    """A file whose own name ends in a colon and digits is taken as it is."""
    match = re.fullmatch(r"(.+):([0-9]{1,12})", target, re.DOTALL)
    if match is None or os.path.exists(target):
        return target, None
    return match.group(1), int(match.group(2))


def _instructions(explanation: Explanation, line: int) -> list[int]:
    """Those that a line gives. A label, comment or directive stands for the next line that gives any."""
    source = explanation.program.source
    if not 1 <= line <= len(source.lines):
        raise InputError(f"there is no line {line}: the file has {len(source.lines)}", source.name)
    found = explanation.on_line(source, line - 1)
    if found:
        return found
    following = explanation.next_line(line - 1)
    found = explanation.on_line(source, following) if following >= 0 else []
    if not found:
        raise InputError("no instruction that was analysed is at this line", source.name, line)
    return found


def _explain_line(explanation: Explanation, indices: list[int], line: int) -> list[list[Wait]]:
    """The line's own waits, then what is in flight. A macro call has the waits of its expansion."""
    statements, colour = explanation.program.statements, has_colour(sys.stdout)
    groups: dict[int, list[Wait]] = {}
    for index in indices:
        if wait := explanation.wait_at(index):
            groups.setdefault(explanation.origins.copies(index)[0], []).append(wait)
    lines = list(groups.values())
    first = statements[indices[0]]
    is_wait = first.line == line - 1 and any(wait.is_written for wait in groups.get(indices[0], []))
    if not is_wait:
        copies = set(explanation.origins.copies(indices[0]))
        write_out(format_flights(explanation, [at for at in indices if at in copies], colour))
    write_out(format_waits(explanation, lines, True, colour))
    return lines
