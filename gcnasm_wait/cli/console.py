"""The standard streams, and the ways in which a command ends."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final, NoReturn, TextIO

from gcnasm_wait._version import __version__
from gcnasm_wait.report.text import format_error
from gcnasm_wait.results import InputError

# As a shell reports a process that SIGINT, SIGPIPE or SIGTERM ended.
INTERRUPTED: Final = 130
PIPE_CLOSED: Final = 141
TERMINATED: Final = 143


class CommandError(Exception):
    """The run as a whole cannot go on: bad usage, or nowhere to write."""


class PipeClosed(Exception):
    """The reader has gone. This is no OSError, which typer would turn into exit status 1."""


class Terminated(BaseException):
    """SIGTERM arrived while there was something to clean up."""


@contextmanager
def cleaning_up() -> Iterator[None]:
    """Inside this, SIGTERM unwinds as Ctrl-C does, so temporary files and workers do not outlive us."""
    import signal

    def stop(*_: object) -> None:
        raise Terminated

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def has_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def reason(error: OSError) -> str:
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]


def write_out(data: bytes | str) -> None:
    if data and sys.stdout is None:
        raise CommandError("cannot write: standard output is closed")
    try:
        _write(sys.stdout, data)
    except BrokenPipeError:
        raise PipeClosed from None
    except OSError as error:
        raise CommandError(f"cannot write to standard output: {reason(error)}") from None


def write_err(text: str) -> None:
    try:
        _write(sys.stderr, text)
    except OSError:
        return  # There is nowhere left to complain, and the exit status still tells.


def write_error(error: InputError) -> None:
    write_err(format_error(error, has_colour(sys.stderr)))


def _write(stream: TextIO | None, data: bytes | str) -> None:
    if stream is None or not data:
        return
    if isinstance(data, str):
        try:
            data = data.encode(stream.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            data = error.object.encode(stream.encoding, "backslashreplace")
    rest = memoryview(data)
    while rest:  # An unbuffered stream may take only a part.
        rest = rest[stream.buffer.write(rest) :]
    stream.buffer.flush()


def internal_error(error: Exception, file: str = "") -> InputError:
    """What to say in place of a traceback: enough to find the fault."""
    if isinstance(error, MemoryError):
        return InputError("out of memory", file)
    if isinstance(error, OSError) and error.strerror:  # The system's fault, not ours.
        return InputError(f"{error.filename}: {reason(error)}" if error.filename else reason(error), file)
    where = ""
    trace = error.__traceback__
    while trace is not None:
        where = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    what = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    return InputError(f"internal error in version {__version__}{where}: {what[:200]}", file)


def run_and_exit(command: Callable[[], int]) -> NoReturn:
    """Run a whole command, and end the process with its status and without a traceback."""
    try:
        status = _status(command)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except Terminated:
        status = TERMINATED
    if sys.getprofile() or sys.gettrace():  # A profiler writes its results on the way out.
        sys.exit(status)
    # Everything was flushed as it was written, and teardown would only walk the whole heap.
    os._exit(status)


def _status(command: Callable[[], int]) -> int:
    try:
        return command()
    except PipeClosed:
        return PIPE_CLOSED
    except CommandError as error:
        write_error(InputError(str(error)))
    except InputError as error:
        write_error(error)
    except Exception as error:
        write_error(internal_error(error))
    return 2
