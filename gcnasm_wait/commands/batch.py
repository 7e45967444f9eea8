"""Running one task on many files, in one process or several, with results in the order of the files."""

import gc
import os
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Final, TypeVar

from gcnasm_wait.commands.common import Common
from gcnasm_wait.commands.console import cleaning_up, internal_error, is_terminal, write_err, write_error
from gcnasm_wait.commands.files import STDIO, read_bytes
from gcnasm_wait.options import Options
from gcnasm_wait.results import InputError

T = TypeVar("T")

#: Takes a file's bytes, its name and its options. It must be picklable, and so must its value.
Task = Callable[[bytes, str, Options], T]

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
    shown: set[str] = set()
    bar = not quiet and is_terminal(sys.stderr)
    start = time.monotonic()
    drawn = False
    with closing(_values(task, files, common)) as values:
        for done, file in enumerate(files):
            try:
                drawn = bar and time.monotonic() - start > _BAR_DELAY
                if drawn:
                    filled = "#" * (_BAR_WIDTH * done // len(files))
                    write_err(f"[{filled:.<{_BAR_WIDTH}}] {done}/{len(files)} files")
                value = next(values)
            finally:
                if drawn:
                    write_err("\r\x1b[K")
            if isinstance(value, InputError) and str(value) not in shown:  # Bad settings fail many alike.
                shown.add(str(value))
                write_error(value)
            deliver(common.name(file) if isinstance(file, str) else file.file, value)


def _values(
    task: Task[T], files: Sequence[str | InputError], common: Common
) -> Generator[T | InputError, None, None]:
    shared = [file for file in files if isinstance(file, str) and file != STDIO]
    workers = min(common.jobs or _processors(), len(shared))
    if workers < 2:
        for index, file in enumerate(files):
            yield _attempt(task, file, common, index > 0)
    else:
        with cleaning_up():
            yield from _values_in_parallel(task, files, common, shared, workers)


def _values_in_parallel(
    task: Task[T], files: Sequence[str | InputError], common: Common, shared: list[str], workers: int
) -> Generator[T | InputError, None, None]:
    """The files in `shared` go to the workers. Standard input can only be read here."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A forked worker starts with the analysis already imported.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(workers, context, _start_worker)
    try:
        # Largest first, so that no worker is left alone with a big file at the end.
        shared.sort(key=_size, reverse=True)
        futures = {path: pool.submit(_attempt, task, path, common, True) for path in shared}
        for file in files:
            if isinstance(file, str) and file in futures:
                try:
                    yield futures.pop(file).result()
                except BrokenProcessPool:
                    yield InputError("a worker process was killed before this file was done", file)
            else:
                yield _attempt(task, file, common, False)
    finally:
        # Workers write nothing, so they can be stopped at any point.
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(wait=False)


def _start_worker() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _attempt(task: Task[T], file: str | InputError, common: Common, collect: bool) -> T | InputError:
    if isinstance(file, InputError):
        return file
    if collect:
        gc.collect(0)  # The collector is off, so all that the previous file left is still young.
    name = common.name(file)
    try:
        options = common.options(file)
        return task(read_bytes(file, name), name, options)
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
