"""Comments that were meant as async marks and are not read as such.

A mark is a comment, so no assembler rejects a slip in it, and the copies that it should have covered
would go unchecked. A near miss opens with something close to a mark's name. Prose that mentions marks
has the name further in, or goes on as a sentence does: `; asyncmark follows each copy`.
"""

import re
from typing import Final, NamedTuple

from gcnasm_wait.lexer import STAGES, Source, meaning
from gcnasm_wait.source.pragmas import MARKER, comments_of, suspect_lines

#: One slip in a name leaves one of these whole. A file with none of them is not searched.
_CLUES: Final = ("sync", "mark", "SYNC", "MARK", "Sync", "Mark")
_NAMES: Final = ("asyncmark", "waitasyncmark", "asyncmarkwait")
_OTHER_NAMES: Final = ("markasync", "waitmark", "asyncwaitmark", "waitcntasyncmark")
_OPENERS: Final = r"[;#*]|//|:(?=\s*\w+\s*(?:\([^()]*\))?\s*$)"
_LEAD: Final = r"(?i)[\s/!.=-]*(?:llvm\.amdgcn\.|s_)?"
#: The name and the rest. A name with blanks in it is plain English, unless only a count follows.
_OPENINGS: Final = (r"([a-z]+(?:[_.-]+[a-z]+)*)(.*)", r"([a-z]+(?:[ _][a-z]+){1,2})(?<!s)\s*([(\d].*|)$")
_SENTENCE: Final = (
    r"(?i)(?:\s*\([^()]*\))?(?:['/]|,?\s+(?:is|are|was|were|has|have|does|do|did|can|cannot|may|must|should|will"
    r"|would|and|or|means?|marks|comments?|lines?|pseudos?|intrinsics?|support|follows?|goes|go|comes?|needs?"
    r"|tells?|says?|counts?|takes?|works?|waits|closes|ends|covers|tracks|groups|makes|lets|gives|keeps)\b)"
)


class NearMiss(NamedTuple):
    """`line` counts from 0."""

    source: Source
    line: int
    message: str


def near_misses(main: Source) -> list[NearMiss]:
    """Those in a file that has been read, and in the files that it includes."""
    lines = suspect_lines(main, _CLUES)
    return [
        NearMiss(source, line, message) for source, line in lines if (message := _complaint(source, line))
    ]


def _complaint(source: Source, line: int) -> str:
    masked = source.masked[line]
    if (not masked[: source.code_span(line)[1]].strip() and meaning(masked)) or MARKER in source.lines[line]:
        return ""
    for comment in re.split(_OPENERS, ";".join(comments_of(source, line)).rstrip()):
        if written := _attempt(comment):
            form = "; wait_asyncmark(N)" if re.match(r"(?i)\W*(s_)?w|\w*wait", written) else "; asyncmark"
            advice = f"write '{form}' alone on its line"
            if "stage" in written.lower():
                names = ", ".join([name for name in STAGES if not name.startswith("RESERVED")])
                advice += f", with 'stages=' and 'all' or any of {names}, joined by '|'"
            return f"'{written}' is not read as an async mark: {advice}"
    return ""


def _attempt(comment: str) -> str:
    """The comment, if it looks like an attempt at a mark."""
    for pattern in _OPENINGS:
        match = re.match(_LEAD + pattern, comment)
        if match and not re.match(_SENTENCE, match[2]) and _is_close(re.sub(r"[\W_]", "", match[1].lower())):
            return comment.strip()
    return ""


def _is_close(word: str) -> bool:
    from difflib import get_close_matches

    return word in _OTHER_NAMES or any(
        abs(len(word) - len(name)) < 2 for name in get_close_matches(word, _NAMES, cutoff=0.85)
    )
