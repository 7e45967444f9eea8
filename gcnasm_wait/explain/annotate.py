"""`fix --annotate`: a short trailing comment on each wait, as `; wait{vmcnt for v[4:7]}`.

An annotation is made from the code alone and names no line, so a second run writes the same. Lines
that were not assembled or not analysed keep theirs, since nothing is known about them.
"""

import re
from typing import Final

from gcnasm_wait import lexer
from gcnasm_wait.explain.explanation import Explanation
from gcnasm_wait.explain.model import Wait
from gcnasm_wait.explain.wording import summary
from gcnasm_wait.lexer import Source
from gcnasm_wait.results import TextEdit

_MARKER: Final = "; wait{"
_ANNOTATION: Final = re.compile(r"([ \t]?); wait\{[^{}\r\n]*\}")
#: Nothing that a macro expansion, the C preprocessor or the pattern above would act on.
_UNSAFE: Final = re.compile(r"""[{}\\'"]|/(?=\*)""")


def annotations(explanation: Explanation) -> list[TextEdit]:
    program = explanation.program
    source, statements = program.source, program.statements
    waits: dict[int, list[Wait]] = {}
    for group in explanation.lines():
        statement = statements[group[0].at]
        if statement.frame.source is source and any(wait.is_written for wait in group):
            waits.setdefault(source.last_line(statement.line), []).extend(group)

    analysed = {statements[at].line for at in explanation.spots if statements[at].frame.source is source}
    raw = {each.line for each in statements if each.kind == lexer.METADATA and each.frame.source is source}
    edits: list[TextEdit] = []
    for number, line in enumerate(source.lines):
        new = line
        if number in waits:
            new = _with_note(source, number, _UNSAFE.sub("", summary(waits[number])))
        elif _MARKER in line and number not in raw:
            start, end = source.code_span(number)
            if number in analysed or start >= end:
                new = _with_note(source, number, "")
        if new != line:
            edits.append(TextEdit(source.name, number + 1, number + 2, new))
    return edits


def _with_note(source: Source, number: int, note: str) -> str:
    """The line with this annotation in place of any that it has."""
    line = source.lines[number]
    comment = len(lexer.without_comment(source.masked[number]))
    old = _ANNOTATION.search(line, max(comment - 1, 0))
    if old is None:
        body = line.rstrip(" \t\r\n")
        return f"{body} {_MARKER}{note}}}{line[len(body) :]}" if note else line
    head, tail = line[: old.start()], _ANNOTATION.sub("", line[old.end() :])
    if note:
        return f"{head}{old.group(1)}{_MARKER}{note}}}{tail}"
    if old.start() <= comment and tail.strip() and not tail.lstrip().startswith((";", "//")):
        return f"{head}{old.group(1)};{tail}"  # What the author wrote after it must stay a comment.
    return head + tail if (head + tail).strip() else ""
