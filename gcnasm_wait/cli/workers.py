"""Worker processes that take jobs one at a time. They write nothing, so they can be stopped at any point.

The standard pool does not serve: it gives up every job when one worker dies, and its workers outlive a
parent that is killed.
"""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Final, NoReturn, TypeVar

from gcnasm_wait.results import InputError

T = TypeVar("T")

#: A forked worker starts with everything loaded, but only Linux forks safely.
_START_METHOD: Final = "fork" if sys.platform == "linux" else "spawn"
_OTHER_END_GONE: Final = (EOFError, OSError)


def in_workers(
    work: Callable[[str], T], jobs: Sequence[tuple[int, str]], count: int
) -> Generator[tuple[int, T | InputError], None, None]:
    """A job is a number and a path. Gives each number with its value, which like `work` must be picklable.

    Jobs start in the order given, `count` at a time. Closing the generator stops the workers.
    """
    context: Any = multiprocessing.get_context(_START_METHOD)
    left = list(reversed(jobs))
    busy: dict[Any, tuple[int, str]] = {}

    def give(channel: Connection) -> None:
        busy[channel] = left.pop()
        with suppress(*_OTHER_END_GONE):  # Reading from it will tell.
            channel.send(busy[channel][1])

    with ExitStack() as workers:
        while left or busy:
            while left and len(busy) < count:
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(work, theirs, [ours, *busy]))
                with theirs:
                    process.start()
                workers.callback(process.kill)
                give(ours)
            ready: list[Any] = wait(busy)
            for channel in ready:
                number, path = busy.pop(channel)
                try:
                    value = channel.recv()
                except _OTHER_END_GONE:
                    value = InputError("a worker process was killed before this file was done", path)
                else:
                    if left:
                        give(channel)
                if channel not in busy:
                    channel.close()
                yield number, value


def _serve(work: Callable[[str], object], channel: Connection, parents_ends: list[Connection]) -> NoReturn:
    """A worker's whole life, which ends at the latest when the parent is gone."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for end in parents_ends:  # While a worker holds one, the parent's death does not close it.
            end.close()
        gc.disable()
        gc.freeze()  # Else the first collection would touch, and so copy, every page shared with the parent.
        while True:
            channel.send(work(channel.recv()))
    finally:
        os._exit(0)
