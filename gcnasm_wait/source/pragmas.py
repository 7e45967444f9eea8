"""The syntax of `gcnasm-wait:` comments.

A comment holds one `assume`, or else any number of `keep`, `never-taken`, `ignore` and `ignore[NAME, ...]`,
and may go on with a reason in prose.

A slip must never read as a bare `ignore` with a reason, which would silence every finding:
`ignore [hazard]` is malformed, and `ignore, v1 is dead` is not.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final, NamedTuple

from gcnasm_wait.lexer import ASSUME, ASSUMPTION, Source, Statement
from gcnasm_wait.options import parse_workgroup_size
from gcnasm_wait.textio import count_ends

MARKER: Final = "gcnasm-wait:"
#: The name that a bare `ignore` stands for.
EVERYTHING: Final = "*"

NEVER_TAKEN: Final = "never-taken"

_WORDS: Final = ("keep", "ignore", ASSUME, NEVER_TAKEN)
_ITEM: Final = r"(?:(keep|never-taken)|ignore\[([^\[\]]*)\]|ignore(?!\[))(?![\w-])[\s,]*"
_ENDS: Final = r";|//|\*/"
#: After a bare `ignore`: a list in the wrong brackets, or one word that is too little for a reason.
_STRAY_LIST: Final = r"""\W*[\[\]{}<>]|=|\(\s*\)|\(\s*[\w-]+(\s*,\s*[\w-]+)*\s*(\)|$)|["']?[\w-]+["']?$"""
_FORMS: Final = "write 'keep' or 'ignore[CODE]'"
_CLAIM_FORM: Final = "write 'assume REGISTER RELATION VALUE', with one of ==, !=, <, <=, > and >="
_NEAR_FORMS: Final = {
    ASSUME: _CLAIM_FORM,
    NEVER_TAKEN: f"write '{NEVER_TAKEN}'",
    "workgroup-size": "write 'workgroup-size X[,Y,Z]'",
}
#: A shift is no relation.
_RELATION: Final = r"(==|!=|(?<![<>])(?:<=|>=|<(?![<>])|>(?!>)))(u(?=\s))?"
_SECOND_CLAIM: Final = rf"\s*(?:assume\s+)?\S+\s*{_RELATION}\s*\S+\s*$"
_REASON: Final = r",|\s--\s"
_REGISTER: Final = r"s\d+|s\s*\[.*\]|(?:vcc|exec)(?:_lo|_hi)?|m0|scc"
#: One slip leaves one of these whole. A file with none of them is not searched.
_CLUES: Final = ("gcnasm", "GCN", "Gcn", "keep", "ignore", ASSUME, NEVER_TAKEN)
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
    is_never_taken: bool = False
    is_assumption: bool = False


#: A pragma with its file and line.
Comment = tuple[Source, int, Pragma]


class Claim(NamedTuple):
    """The parts of an `assume`, as they are written."""

    register: str
    relation: str
    is_unsigned: bool
    value: str


def claim_of(text: str) -> Claim:
    """For what follows `assume`. Raises ValueError with advice if it is malformed."""
    claim, *reason = re.split(_REASON, text, maxsplit=1)
    parts = re.split(_RELATION, claim)
    if len(parts) > 4 or "&&" in claim or "||" in claim or (reason and re.match(_SECOND_CLAIM, reason[0])):
        raise ValueError(f"give each comparison a '{MARKER} assume' of its own")
    if len(parts) < 4 or not parts[0].strip() or not parts[3].strip():
        raise ValueError(_CLAIM_FORM)
    return Claim(parts[0].strip(), parts[1], bool(parts[2]), parts[3].strip())


def is_register(text: str) -> bool:
    """Whether it is spelt as a scalar register with nothing round it."""
    return re.fullmatch(_REGISTER, text) is not None


def is_never_taken(branch: Statement) -> bool:
    return any(pragma.is_never_taken for pragma in on_line(branch.frame.source, branch.line))


def without_assumptions(comment: str) -> str:
    """For `--expand`, which writes each `assume` on a line of its own, with macro arguments filled in."""
    if ASSUME not in comment:
        return comment
    return re.sub(rf"\s*(?:;|//)?\s*{ASSUMPTION.pattern}(?=$)|{ASSUMPTION.pattern}", "", comment)


def inherited(comment: str) -> str:
    """What the instructions of a macro take over from a comment on its call."""
    _, mark, rest = without_assumptions(comment).partition(MARKER)
    kept = [text.replace(NEVER_TAKEN, "") for text in rest.split(MARKER)] if mark else []
    if NEVER_TAKEN in rest:
        kept = [text for text in kept if _parse(text).keep or _parse(text).names]
    return f" ; {MARKER}{MARKER.join(kept).rstrip()}" if kept else ""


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
    if re.match(rf"{ASSUME}(?![\w-])", text):
        try:
            claim_of(text.removeprefix(ASSUME))
        except ValueError as error:
            return Pragma(text, problem=str(error))
        return Pragma(text, is_assumption=True)
    words: list[str] = []
    problem = ""
    names: list[str] = []
    while item := re.match(_ITEM, rest):
        after = rest[item.end() :]
        if item[1]:
            words.append(item[1])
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
        first = re.split(r"[\s:(](?!taken)", rest)[0]
        problem = next((form for name, form in _NEAR_FORMS.items() if is_near(first, (name,))), problem)
    is_never_taken = NEVER_TAKEN in words and not problem
    return Pragma(text, "keep" in words, () if problem else tuple(names), rest, problem, (), is_never_taken)


def is_near(word: str, names: tuple[str, ...], cutoff: float = 0.75) -> bool:
    from difflib import get_close_matches

    return bool(get_close_matches(word.lower().replace("_", "-"), names, 1, cutoff))


def suspect_lines(main: Source, words: tuple[str, ...] = _CLUES) -> Iterator[tuple[Source, int]]:
    """The lines of a file, and of those that it includes, whose comments may hold one of some words.

    By default those are the lines which may hold a `gcnasm-wait:` comment or an attempt at one.
    """
    for source in (main, *main.included):
        text, comments = source.lines.text, source.comments
        clues = [clue for clue in words if clue in comments]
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
