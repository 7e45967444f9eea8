"""The syntax of `gcnasm-wait:` comments.

A comment holds `keep`, `ignore` or `ignore[NAME, ...]`, any number of them, and may go on with a reason
in prose. A slip must never read as a bare `ignore` with a reason, which would silence every finding:
`ignore [hazard]` is malformed, and `ignore, v1 is dead` is not.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final, NamedTuple

from gcnasm_wait.lexer import Source, Statement
from gcnasm_wait.options import parse_workgroup_size
from gcnasm_wait.textio import count_ends

MARKER: Final = "gcnasm-wait:"
#: The name that a bare `ignore` stands for.
EVERYTHING: Final = "*"

_WORDS: Final = ("keep", "ignore")
_ITEM: Final = r"(?:(keep)|ignore\[([^\[\]]*)\]|ignore(?!\[))(?![\w-])[\s,]*"
_ENDS: Final = r";|//|\*/"
#: After a bare `ignore`: a list in the wrong brackets, or one word that is too little for a reason.
_STRAY_LIST: Final = r"""\W*[\[\]{}<>]|=|\(\s*\)|\(\s*[\w-]+(\s*,\s*[\w-]+)*\s*(\)|$)|["']?[\w-]+["']?$"""
_FORMS: Final = "write 'keep' or 'ignore[CODE]'"
#: One slip leaves one of these whole. A file with none of them is not searched.
_CLUES: Final = ("gcnasm", "GCN", "Gcn", "keep", "ignore")
_NEAR_MARKER: Final = r"(?i)(?<![\w-])([\w-]+(?: (?:asm)?[ _-]?wait)?)(?=(\s*[:=;,]\s*|\s+)(\w+))"


class Pragma(NamedTuple):
    """What follows one marker."""

    text: str
    keep: bool = False
    #: The codes and rules to ignore, as written. Empty if there is a `problem`.
    names: tuple[str, ...] = ()
    reason: str = ""
    problem: str = ""
    workgroup_size: tuple[int, ...] = ()


def on_line(source: Source, line: int) -> tuple[Pragma, ...]:
    """Those in the comment that follows a line's code."""
    if not source.has_pragmas or not source.lines.has(line) or MARKER not in source.lines[line]:
        return ()
    return tuple(_parse(text) for text in source.comment(line).split(MARKER)[1:])


def governing(statement: Statement) -> Iterator[tuple[Statement, Pragma]]:
    """Those on a statement's line and on the calls that lead to it, each with the statement that has it."""
    link: Statement | None = statement
    while link is not None:
        for pragma in on_line(link.frame.source, link.line):
            yield link, pragma
        link = link.frame.call


@lru_cache(maxsize=1024)
def _parse(text: str) -> Pragma:
    rest = text = re.split(_ENDS, text)[0].strip()
    if size := re.fullmatch(r"workgroup-size\b\s*(.*)", text):
        try:
            return Pragma(text, workgroup_size=parse_workgroup_size(size[1]))
        except ValueError as error:
            return Pragma(text, problem=str(error))
    keep, problem = False, ""
    names: list[str] = []
    while item := re.match(_ITEM, rest):
        after = rest[item.end() :]
        if item[1]:
            keep = True
        elif item[2] is not None:
            listed = item[2].replace(",", " ").split()
            names += listed
            if not listed or EVERYTHING in listed:
                problem = "the brackets must hold codes or rule names"
        elif names and not re.match(_STRAY_LIST, after):  # as in `ignore[hazard] ignore it for now`
            break
        else:
            names.append(EVERYTHING)
            if re.match(_STRAY_LIST, after) or rest.startswith("ignore("):
                problem = "write 'ignore[CODE]', with square brackets directly after the word"
        rest = after
    word = re.match(r"([\w-]+)\s*(?:\[|$)", rest)
    if rest.startswith("ignore[") and "]" not in rest:
        problem = "the bracket is not closed"
    elif rest == text or (word and is_near(word[1], _WORDS)) or (names and re.match(r"[^]]*][\[\]]", text)):
        problem = problem or _FORMS
    return Pragma(text, keep, () if problem else tuple(names), rest, problem)


def is_near(word: str, names: tuple[str, ...], cutoff: float = 0.75) -> bool:
    from difflib import get_close_matches

    return bool(get_close_matches(word.lower().replace("_", "-"), names, 1, cutoff))


def suspect_lines(main: Source, words: tuple[str, ...] = _CLUES) -> Iterator[tuple[Source, int]]:
    """The lines of a file, and of those that it includes, that hold one of some words.

    By default those are the lines which may hold a `gcnasm-wait:` comment or an attempt at one.
    """
    for source in (main, *main.included):
        text = source.lines.text
        clues = [clue for clue in words if clue in text]
        if not clues:
            continue
        line = done = 0
        for match in re.finditer(rf"(?:{'|'.join(clues)})[^\r\n]*", text):
            line += count_ends(text[done : match.start()])
            done = match.start()
            yield source, line


def comments_of(source: Source, line: int) -> tuple[str, str]:
    """A line's block comments, in their columns with blanks for the code, and the comment that ends it."""
    text, masked = source.lines[line], source.masked[line]
    start, end = source.code_span(line)
    if masked.startswith("#", start):
        end = start
    return "".join(old if old != new else " " for old, new in zip(text[:end], masked, strict=False)), text[
        end:
    ]


def misread(source: Source, line: int) -> list[str]:
    """What is wrong with the syntax of a line's comments. Prose that mentions the tool is let be."""
    hidden, last = comments_of(source, line)
    comments = f"{hidden};{last}"
    found = []
    for match in re.finditer(_NEAR_MARKER, comments):
        name, joint, word = match.groups()
        if "gcn" not in name.lower() and "wait" not in name.lower():
            continue
        opens = ":" in joint and comments[: match.start()].rstrip()[-1:] in ";/*#"
        if (opens or word.lower() in _WORDS or (":" in joint and is_near(word, _WORDS))) and is_near(
            name, (MARKER[:-1],), 0.7
        ):
            if not comments.startswith(MARKER, match.end(1) - len(MARKER) + 1):
                found.append(f"'{(name + joint).strip()}' is not read: write '{MARKER}'")
            elif match.start() < len(hidden) or last.startswith("#"):
                found.append(f"this '{MARKER}' comment is not read: put it after the code, behind a ';'")
    if not found and (joined := re.search(r"(?i)gcnasm[-_]wait[-_](keep|ignore)\b", comments)):
        found.append(f"'{joined[0]}' is not read: write '{MARKER} {joined[1].lower()}'")
    leads = source.comment(line).split(MARKER)
    for lead, pragma in zip(leads, on_line(source, line), strict=False):
        first = re.split(r"\W", pragma.text)[0]
        if pragma.problem and (lead.rstrip()[-1:] in ";/*" or is_near(first, _WORDS)):
            found.append(f"'{f'{MARKER} {pragma.text}'.strip()}' is not understood: {pragma.problem}")
    return found
