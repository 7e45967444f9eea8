"""Running one task on many files, in one process or several, with results in the order of the files."""

import gc
import os
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Final, TypeVar

from gcnasm_wait.cli.common import Common
from gcnasm_wait.cli.console import cleaning_up, internal_error, is_terminal, write_err, write_error
from gcnasm_wait.cli.files import STDIO
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError

T = TypeVar("T")

#: Takes a file's path, what to call it, and its options. It must be picklable, and so must its value.
Task = Callable[[str, str, Options], T]

#: Each file's index and value, in the order in which they are done.
_Finished = Generator[tuple[int, T | InputError], None, None]

_BAR_DELAY: Final = 0.5  # seconds; a shorter run shows no bar
_BAR_WIDTH: Final = 24


def run_batch(
    task: Task[T],
    files: Sequence[str | InputError],
    common: Common,
    deliver: Callable[[str, T | InputError], None],
    quiet: bool = False,
) -> None:
    """Call `deliver` in this process with each file's name and value.

    A failure stops only its file. It is shown on standard error before it is delivered.
    """
    bar = _Bar(len(files), not quiet and is_terminal(sys.stderr))
    shown: set[str] = set()
    waiting: dict[int, T | InputError] = {}
    delivered = 0
    with closing(bar), closing(_finish(task, files, common)) as finished:
        for index, value in finished:
            bar.close()
            waiting[index] = value
            while delivered in waiting:
                file, value = files[delivered], waiting.pop(delivered)
                if isinstance(value, InputError) and str(value) not in shown:  # Bad settings fail many alike.
                    shown.add(str(value))
                    write_error(value)
                deliver(common.name(file) if isinstance(file, str) else file.file, value)
                delivered += 1
            del value  # The next file needs its memory.
            bar.draw(delivered + len(waiting))


class _Bar:
    """A progress bar on standard error, which must be erased before anything else is written."""

    def __init__(self, total: int, wanted: bool) -> None:
        self._total = total
        self._wanted = wanted
        self._start = time.monotonic()
        self._drawn = False

    def draw(self, done: int) -> None:
        if self._wanted and done < self._total and time.monotonic() - self._start > _BAR_DELAY:
            self._drawn = True
            filled = "#" * (_BAR_WIDTH * done // self._total)
            write_err(f"[{filled:.<{_BAR_WIDTH}}] {done}/{self._total} files")

    def close(self) -> None:
        if self._drawn:
            self._drawn = False
            write_err("\r\x1b[K")


def _finish(task: Task[T], files: Sequence[str | InputError], common: Common) -> _Finished[T]:
    # Standard input can be read only in this process.
    shared = {index: file for index, file in enumerate(files) if isinstance(file, str) and file != STDIO}
    workers = min(common.jobs or _processors(), len(shared))
    if workers < 2:
        shared = {}
    for index, file in enumerate(files):
        if index not in shared:
            yield index, _attempt(task, file, common, index > 0)
    if shared:
        from gcnasm_wait.cli.workers import in_workers

        # Largest first, so that no worker is left alone with a big file at the end.
        jobs = sorted(shared.items(), key=lambda job: -_size(job[1]))
        with cleaning_up():
            yield from in_workers(partial(_attempt, task, common=common, collect=True), jobs, workers)


def _attempt(task: Task[T], file: str | InputError, common: Common, collect: bool) -> T | InputError:
    if isinstance(file, InputError):
        return file
    if collect:
        gc.collect(0)  # The collector is off, so all that the previous file left is still young.
    name = common.name(file)
    try:
        options = common.options(file)
        return task(file, name, options)
    except InputError as error:
        # A copy, because the original's traceback holds on to the whole analysis.
        return InputError(error.message, error.file or name, error.line, error.notes)
    except Exception as error:
        return internal_error(error, name)


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
