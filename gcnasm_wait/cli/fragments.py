"""Files that are named beside a file which includes them, and so are worked on through that file.

On its own, a fragment lacks the macros, symbols and pending loads of its surroundings.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from gcnasm_wait import textio
from gcnasm_wait.binary.recognise import is_binary
from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.files import STDIO, read_bytes
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError
from gcnasm_wait.source.includes import find_include
from gcnasm_wait.source.reader import read

_INCLUDE: Final = rb'(?i)\.include\s*"([^"\n]*)"'
#: The bytes that tell an object from text.
_HEAD: Final = 4096


def group(
    files: Sequence[str | InputError], common: Common
) -> tuple[list[str | InputError], dict[str, list[str]]]:
    """The files that no other includes, in their order; and by those, the named files included at any depth.

    A file is a fragment only if the reader really includes it, so that none goes unchecked.
    """
    named = {os.path.realpath(each): each for each in files if isinstance(each, str) and each != STDIO}
    if len(named) < 2:
        return list(files), {}
    mentions: dict[str, list[bytes]] = {}
    likely = {
        path: _mentioned(path, common, mentions) & named.keys() - {real} for real, path in named.items()
    }
    suspects = {named[real] for reals in likely.values() for real in reals}
    fragments: dict[str, list[str]] = {}
    taken: set[str] = set()
    for path in sorted(likely, key=suspects.__contains__):
        if likely[path] and path not in taken:
            found = [named[real] for real in _included(path, common) if real in likely[path]]
            fragments[path] = [each for each in found if each not in fragments]
            taken.update(fragments[path])
    tops = [
        each for each in files if not isinstance(each, str) or named.get(os.path.realpath(each)) not in taken
    ]
    return tops, {top: found for top, found in fragments.items() if found}


def with_fragments(options: Options, paths: Sequence[str]) -> Options:
    """The options under which these included files may be edited."""
    texts = {os.path.realpath(path): textio.decode(read_bytes(path, path))[0] for path in paths}
    return options._replace(fragments=texts)


def _mentioned(path: str, common: Common, mentions: dict[str, list[bytes]]) -> set[str]:
    """The real paths that `.include` lines lead to, whether or not those lines are assembled."""
    found: set[str] = set()
    due = [path]
    with suppress(InputError, OSError):  # It is reported when the file's turn comes.
        while due:
            includer = due.pop()
            if includer not in mentions:
                mentions[includer] = _include_names(includer)
            for name in mentions[includer]:
                included = find_include(os.fsdecode(name), includer, common.options(path))
                if included is not None and os.path.realpath(included) not in found:
                    found.add(os.path.realpath(included))
                    due.append(included)
    return found


def _include_names(path: str) -> list[bytes]:
    """A pipe can be read only once, and a library may be huge, so neither is read here."""
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        head = file.read(_HEAD)
        return [] if is_binary(head) else re.findall(_INCLUDE, head + file.read())


def _included(path: str, common: Common) -> list[str]:
    try:
        program = read(textio.decode(read_bytes(path, path))[0], path, common.options(path))
    except InputError:
        return []
    return [os.path.realpath(source.name) for source in program.source.included]
