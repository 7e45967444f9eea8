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

T = TypeVar("T")

#: A forked worker starts with everything loaded, but only Linux forks safely.
_START_METHOD: Final = "fork" if sys.platform == "linux" else "spawn"
_OTHER_END_GONE: Final = (EOFError, OSError)


class Killed:
    """Stands for the value of a job whose worker died."""


def in_workers(
    work: Callable[[str], T], jobs: Sequence[str], count: int
) -> Generator[tuple[int, T | Killed], None, None]:
    """Each job's index and value, as it is done. `work` and its values must be picklable.

    Jobs start in the order given, `count` at a time. Closing the generator stops the workers.
    """
    context: Any = multiprocessing.get_context(_START_METHOD)
    left = list(reversed(range(len(jobs))))
    busy: dict[Any, int] = {}

    def give(channel: Connection) -> None:
        busy[channel] = left.pop()
        with suppress(*_OTHER_END_GONE):  # Reading from it will tell.
            channel.send(jobs[busy[channel]])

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
                index = busy.pop(channel)
                try:
                    value = channel.recv()
                except _OTHER_END_GONE:
                    value = Killed()
                if left and not isinstance(value, Killed):
                    give(channel)
                else:
                    channel.close()
                yield index, value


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
