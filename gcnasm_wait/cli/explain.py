"""The `explain` command."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, NamedTuple

from typer import Argument, Option

from gcnasm_wait import textio
from gcnasm_wait.binary.recognise import is_compiled
from gcnasm_wait.checker import analyse
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import CommandError, has_colour, write_err, write_out
from gcnasm_wait.cli.files import STDIO, is_same_file, read_bytes, write_bytes
from gcnasm_wait.cli.flags import command
from gcnasm_wait.cli.fragments import group, with_fragments
from gcnasm_wait.explain import wording
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Wait
from gcnasm_wait.explain.trace_file import Trace, read_trace
from gcnasm_wait.explain.trace_match import Match, attach_trace
from gcnasm_wait.lexer import Source
from gcnasm_wait.options import COMMON_OFFERS, Options
from gcnasm_wait.report.explanation import format_flights, format_lds, format_waits
from gcnasm_wait.report.ranking import format_costs, format_matches, mismatch
from gcnasm_wait.report.text import PROGRAM, format_findings, format_line
from gcnasm_wait.results import Finding, InputError
from gcnasm_wait.source.reader import read


class _Subject(NamedTuple):
    """One program of the input. A file of compiled code may hold several."""

    explanation: Explanation
    #: The line that was asked about, from 1.
    line: int | None
    problems: list[Finding]
    heading: str = ""
    #: The included file that has the line, if the main one does not.
    source: Source | None = None


@command(COMMON_OFFERS)
def explain(
    common: Common,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE[:LINE]...",
            help="The file, or one line of it. - is standard input. For a line of an included file, name "
            "that beside the file that includes it.",
        ),
    ] = None,
    html: Annotated[
        str | None,
        Option("--html", metavar="OUT", help="Write one self-contained page to OUT, in place of the text."),
    ] = None,
    trace: Annotated[
        str | None,
        Option("--trace", metavar="CSV", help="Show the stalls that rocprof's thread trace measured."),
    ] = None,
    rule: Annotated[
        str | None,
        Option("--rule", metavar="NAME", help="Read no file, but say what a code or rule means."),
    ] = None,
) -> int:
    """Say what each wait is for, and how weak it could be.

    For each wait: what it retires, which consumer needs it, the weakest count that would do, and why
    it is kept when no register needs it, and its estimated stall. For any other line: what is in
    flight there.
    """
    if rule is not None:
        if files or html is not None or trace is not None:
            raise CommandError("--rule takes no file and no --html or --trace")
        from gcnasm_wait.cli.rule import run_rule

        return run_rule(rule)
    path, included, asked, place = _inputs(files or [STDIO], common)
    if html is not None and any(is_same_file(each, html) for each in (path, *included)):
        raise CommandError("--html names the input, which the page would replace")
    if trace is not None and html is not None and is_same_file(trace, html):
        raise CommandError("--html names the trace, which the page would replace")
    if trace == path == STDIO:
        raise CommandError("the code and the trace cannot both be read from standard input")
    name, options = common.name(path), with_fragments(common.options(path), included)
    data = read_bytes(path, name)
    if is_compiled(data):
        subjects = _from_code(data, name, place, options)
    else:
        subjects = _from_source(textio.decode(data)[0], name, asked, place, options)
    del data
    if trace is not None:
        name = "<stdin>" if trace == STDIO else trace
        subjects = _traced(subjects, read_trace(read_bytes(trace, name), name))
    if html is None:
        return max(_explain(subject, None) for subject in subjects)
    first, *others = islice(subjects, 2)
    if others:
        message = "a page shows one code object: choose it with --mcpu, or as FILE:KERNEL+0"
        raise InputError(message, name)
    return _explain(first, html)


def _inputs(targets: list[str], common: Common) -> tuple[str, list[str], str, str]:
    """The top-level file, the named files that it includes, and the file and place that are asked about."""
    split = [_split(target) for target in targets]
    places = [each for each in split if each[1]]
    if len(places) > 1:
        raise CommandError("only one of the files can have a line")
    paths = list(dict.fromkeys(path for path, _ in split))
    tops, fragments = group(paths, common)
    if len(tops) > 1:
        for path in paths:  # A file that cannot be read includes nothing, and that is the thing to say.
            data = read_bytes(path, common.name(path))
            if path == paths[0] and not is_compiled(data):
                read(textio.decode(data)[0], common.name(path), common.options(path))
        raise CommandError(
            f"explain takes one file, with any that it includes: {tops[0]} does not include {tops[1]}"
        )
    top = str(tops[0])
    return (top, fragments.get(top, []), *(places[0] if places else (top, "")))


def _split(target: str) -> tuple[str, str]:
    """The path, and any line or `kernel+offset`. A file whose own name ends in one is taken as it is."""
    match = re.fullmatch(
        r"(.+):([0-9]{1,12}|[^:]+\+(?:0x[0-9a-fA-F]{1,16}|0|[1-9][0-9]{0,11}))", target, re.S
    )
    if match is None or os.path.exists(target):
        return target, ""
    return match.group(1), match.group(2)


def _from_source(text: str, name: str, asked: str, place: str, options: Options) -> Iterator[_Subject]:
    if "+" in place:
        raise InputError(f"this is source, so it takes a line and not '{place}'", name)
    program, graphs = analyse(read(text, name, options), options)
    explanation = Explanation(program, graphs, options)
    source = next((each for each in program.source.included if is_same_file(each.name, asked)), None)
    yield _Subject(explanation, int(place) if place else None, explanation.problems, source=source)


def _from_code(data: bytes, name: str, place: str, options: Options) -> Iterator[_Subject]:
    from gcnasm_wait.binary.load import read_code

    function, _, offset = place.rpartition("+")
    if place and not function:
        raise InputError(f"this is compiled code, so it takes KERNEL+OFFSET and not '{place}'", name)
    found = False
    for code in read_code(data, name, options):
        line = code.line_of(function, int(offset, 0)) if place else None
        if line is not None or not place:
            found = True
            program, graphs = analyse(code.program, options)
            explanation = Explanation(program, graphs, options, code.places)
            yield _Subject(
                explanation, line, [code.locate(each) for each in explanation.problems], code.member
            )
    if not found:
        raise InputError(f"no instruction begins at {place}", name)


def _traced(subjects: Iterator[_Subject], trace: Trace) -> Iterator[_Subject]:
    """Those that the trace is of, with what it measured."""
    colour = has_colour(sys.stderr)
    tried: list[Match] = []
    problems: list[Finding] = []
    for subject in subjects:
        matches = attach_trace(subject.explanation, trace)
        tried += matches
        problems += subject.problems
        if any(match.is_same_kernel for match in matches):
            write_err(format_matches(subject.explanation, trace.file, matches, colour))
            yield subject
    if not any(match.is_same_kernel for match in tried):
        write_err(format_findings(problems, colour))
        nearest = max(tried, key=lambda match: (match.is_named, match.found / match.executed))
        raise InputError(mismatch(nearest), trace.file, nearest.kernel.rows[0].line)


def _explain(subject: _Subject, html: str | None) -> int:
    explanation, line, problems, heading, source = subject
    write_err(format_findings(problems, has_colour(sys.stderr)))
    indices = [] if line is None else _instructions(explanation, source or explanation.program.source, line)
    if html is not None:
        from gcnasm_wait.report.html import format_html

        write_bytes(html, format_html(explanation, indices[0] if indices else -1).encode())
    elif heading:
        write_out(format_line(explanation.program.source.name, "note", heading, has_colour(sys.stdout)))

    if line is not None and html is None:
        lines = _explain_line(explanation, indices, line)
    else:
        lines = explanation.lines()
        if html is None:
            write_out(format_waits(explanation, lines, False, has_colour(sys.stdout)))
            write_out(format_lds(explanation, has_colour(sys.stdout)))
            write_out(format_costs(explanation, has_colour(sys.stdout)))
        write_err(f"{PROGRAM}: {wording.tally(map(wording.line_status, lines)) or 'no waits'}\n")
    return 2 if problems else int(any(wait.status == "missing" for waits in lines for wait in waits))


def _instructions(explanation: Explanation, source: Source, line: int) -> list[int]:
    """Those that a line gives. A label, comment or directive stands for the next line that gives any."""
    if not 1 <= line <= len(source.lines):
        raise InputError(f"there is no line {line}: the file has {len(source.lines)}", source.name)
    found = explanation.on_line(source, line - 1)
    if found:
        return found
    following = explanation.next_line(source, line - 1)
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
