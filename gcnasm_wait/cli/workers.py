"""Worker processes that take jobs one at a time. They write nothing, so they can be stopped at any point.

The standard pool does not serve: it gives up every job when one worker dies, and its workers outlive a
parent that is killed. Where forking is safe even `multiprocessing` is left out, since it takes as long to
import as several thousand lines take to fix.
"""

import gc
import os
import pickle
import select
import signal
import sys
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Final, NamedTuple, NoReturn, Protocol, TypeVar

T = TypeVar("T")

_STOPS: Final = (signal.SIGINT, signal.SIGTERM)
_OTHER_END_GONE: Final = (EOFError, OSError, pickle.UnpicklingError)

_Work = Callable[[str], object]


class Killed:
    """Stands for the value of a job whose worker died."""


class _Channel(Protocol):
    def send(self, value: Any, /) -> None: ...
    def recv(self) -> Any: ...
    def fileno(self) -> int: ...
    def close(self) -> None: ...


class _Way(NamedTuple):
    """How workers are made. `start` leaves on the stack what stops the worker."""

    start: Callable[[_Work, ExitStack], _Channel]
    ready: Callable[[Collection[Any]], Sequence[Any]]


def in_workers(
    work: Callable[[str], T], jobs: Sequence[str], count: int
) -> Generator[tuple[int, T | Killed], None, None]:
    """Each job's index and value, as it is done. `work` and its values must be picklable.

    Jobs start in the order given, `count` at a time. Closing the generator stops the workers.
    """
    way = _forking() if sys.platform == "linux" else _spawning()
    left = list(reversed(range(len(jobs))))
    busy: dict[_Channel, int] = {}

    def give(channel: _Channel) -> None:
        busy[channel] = left.pop()
        with suppress(*_OTHER_END_GONE):  # Reading from it will tell.
            channel.send(jobs[busy[channel]])

    with ExitStack() as workers:
        while left or busy:
            while left and len(busy) < count:
                give(way.start(work, workers))
            for channel in way.ready(busy):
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


def _serve(work: _Work, channel: _Channel) -> NoReturn:
    """A worker's whole life, which ends at the latest when the parent is gone."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if isinstance(channel, _Pipes):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        gc.disable()
        gc.freeze()  # Else the first collection would touch, and so copy, every page shared with the parent.
        while True:
            channel.send(work(channel.recv()))
    finally:
        os._exit(0)  # Never return into the parent's code.


def _forking() -> _Way:
    def start(work: _Work, workers: ExitStack) -> _Channel:
        jobs, values = os.pipe(), os.pipe()
        ours, theirs = _Pipes(values[0], jobs[1]), _Pipes(jobs[0], values[1])
        workers.callback(ours.close)
        # A signal must find the worker on the stack, and with its own handlers in place.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            process = os.fork()
            if not process:
                ours.close()
                _serve(work, theirs)
            workers.callback(stop, process)
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return ours

    def stop(process: int) -> None:
        # If whoever started us ignores SIGCHLD, a dead worker is gone at once.
        with suppress(ChildProcessError, ProcessLookupError):
            if os.waitpid(process, os.WNOHANG)[0] != process:
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)

    def ready(channels: Collection[_Channel]) -> list[_Channel]:
        poll = select.poll()
        for channel in channels:
            poll.register(channel, select.POLLIN)
        found = dict(poll.poll())
        return [channel for channel in channels if channel.fileno() in found]

    return _Way(start, ready)


class _Pipes:
    """One end of a channel. The ends speak in turns, so no message waits unseen in a buffer."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = os.fdopen(incoming, "rb")
        self._outgoing = os.fdopen(outgoing, "wb")

    def send(self, value: object) -> None:
        pickle.dump(value, self._outgoing)
        self._outgoing.flush()

    def recv(self) -> object:
        return pickle.load(self._incoming)

    def fileno(self) -> int:
        return self._incoming.fileno()

    def close(self) -> None:
        self._incoming.close()
        with suppress(BrokenPipeError):
            self._outgoing.close()


def _spawning() -> _Way:
    import multiprocessing
    from multiprocessing.connection import wait

    context = multiprocessing.get_context("spawn")

    def start(work: _Work, workers: ExitStack) -> _Channel:
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(work, theirs))
        with theirs:
            process.start()
        workers.callback(process.kill)
        return ours

    return _Way(start, wait)
