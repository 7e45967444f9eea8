"""Which files the paths on a command line stand for, and a count of what their folders hold besides."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from gcnasm_wait.cli.console import CommandError, reason
from gcnasm_wait.cli.files import STDIO
from gcnasm_wait.cli.settings import project_in, project_of
from gcnasm_wait.results import InputError

SOURCE_SUFFIXES: Final = (".s", ".asm", ".amdgcn")
OBJECT_SUFFIXES: Final = (".o", ".co", ".hsaco", ".hipfb", ".so", ".a", ".kpack")
#: Build folders hold many files of these kinds that are for the host alone.
_PERHAPS_HOST: Final = (".o", ".so", ".a")
#: ROCm keeps its packs in a hidden folder of this name.
_KPACK: Final = ".kpack"

# The reasons to pass something over, in the order of the summary, in words for one and for several.
_PREPROCESSED: Final = (".S file (it needs the C preprocessor)", ".S files (they need the C preprocessor)")
_HOST: Final = ("file with no GPU code", "files with no GPU code")
_PACKED: Final = ("library whose kpack was read", "libraries whose kpack was read")
_LINK: Final = ("link", "links")
_EXCLUDED: Final = ("excluded path", "excluded paths")
_HIDDEN: Final = ("hidden path", "hidden paths")
_OTHER: Final = ("other file", "other files")
_REASONS: Final = (_PREPROCESSED, _HOST, _PACKED, _LINK, _EXCLUDED, _HIDDEN, _OTHER)

PassedOver = Counter[tuple[str, str]]


def find_files(
    paths: Sequence[str], suffixes: tuple[str, ...], use_settings: bool, passed: PassedOver | None = None
) -> list[str | InputError]:
    """The files to work on, each once, with an error in the place of a folder that gave none.

    Named paths keep their order, and a folder's files are sorted. No path means standard input.
    What folders hold besides is counted in `passed`.
    """
    if paths.count(STDIO) > 1:
        raise CommandError("standard input can be read only once")
    found: dict[object, str | InputError] = {}
    for path in paths or [STDIO]:
        entries: list[str | InputError] = [path]
        if path != STDIO and os.path.isdir(path):
            search = _Search(suffixes, use_settings)
            entries = search.files(path)
            if passed is not None:
                passed.update(search.passed)
        for entry in entries:
            is_file = isinstance(entry, str) and entry != STDIO
            found.setdefault(os.path.abspath(str(entry)) if is_file else entry, entry)
    return list(found.values())


def in_words(passed: PassedOver) -> str:
    counted = [f"{passed[each]:,} {each[passed[each] != 1]}" for each in _REASONS if passed[each]]
    return f"passed over {', '.join(counted)}"


class _Search:
    """A search through one folder."""

    def __init__(self, suffixes: tuple[str, ...], use_settings: bool) -> None:
        self.suffixes = suffixes
        self.use_settings = use_settings
        self.passed = PassedOver()

    def files(self, folder: str) -> list[str | InputError]:
        """In sorted order. A run that looked at nothing must not pass for a clean one, so it is an error."""
        found = self._without_packed(list(self._walk(folder)))
        if found:
            return found
        message = f"this folder has no {', '.join(self._suffixes_in(folder))} files"
        if self.passed[_PREPROCESSED] or self.passed[_HOST]:
            message += f" to check; {in_words(self.passed)}"
        return [InputError(message, folder)]

    def _suffixes_in(self, folder: str) -> tuple[str, ...]:
        project = project_in(os.path.abspath(folder)) if self.use_settings else None
        if project is None or project.suffixes is None:
            return self.suffixes
        return (*project.suffixes, *(each for each in self.suffixes if each not in SOURCE_SUFFIXES))

    def _walk(self, folder: str) -> Iterator[str | InputError]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            suffixes = self._suffixes_in(folder)
            for entry in entries:
                if why := self._reason_to_pass(entry, suffixes):
                    self.passed[why] += 1
                elif entry.is_dir(follow_symlinks=False):
                    yield from self._walk(entry.path)
                else:
                    yield entry.path.removeprefix(os.curdir + os.sep)
        except OSError as error:
            yield InputError(f"cannot read: {reason(error)}", folder)
        except InputError as error:
            yield error

    def _reason_to_pass(self, entry: os.DirEntry[str], suffixes: tuple[str, ...]) -> tuple[str, str] | None:
        if entry.name.startswith(".") and not (entry.name == _KPACK and _KPACK in suffixes):
            return _HIDDEN
        if self.use_settings and (project := project_of(entry.path)) and project.excludes(entry.path):
            return _EXCLUDED
        if entry.is_dir(follow_symlinks=False):
            return None
        name = _without_version(entry.name)
        if not os.path.isfile(entry.path):
            return _LINK if entry.is_symlink() else _OTHER
        if not name.endswith(suffixes):
            return _PREPROCESSED if name.endswith(".S") else _OTHER
        if name.endswith(".so") and entry.is_symlink() and os.sep not in os.readlink(entry.path):
            return _LINK  # It is another name for a library in this folder.
        if not name.endswith(_PERHAPS_HOST):
            return None
        from gcnasm_wait.binary.containers import lacks_gpu_code

        return _HOST if lacks_gpu_code(entry.path) else None

    def _without_packed(self, found: list[str | InputError]) -> list[str | InputError]:
        """A library that refers to kpacks would repeat their findings, if they are among the files."""
        packs = {os.path.realpath(each) for each in found if isinstance(each, str) and each.endswith(_KPACK)}
        if not packs:
            return found
        from gcnasm_wait.binary.containers import lies_in

        kept = [each for each in found if not (isinstance(each, str) and lies_in(each, packs))]
        self.passed += Counter({_PACKED: len(found) - len(kept)})
        return kept


def _without_version(name: str) -> str:
    stem, library, version = name.rpartition(".so.")
    return stem + ".so" if library and version.replace(".", "").isdigit() else name
