"""Reading inputs, and writing outputs so that a failure leaves the old contents whole."""

import errno
import os
import stat
import sys
import zlib
from contextlib import suppress
from typing import Final

from gcnasm_wait.cli.console import cleaning_up, reason, write_out
from gcnasm_wait.results import InputError

STDIO: Final = "-"

# Other names for a stream that is already open, even when a regular file is behind it.
_OPEN_STREAMS: Final = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def read_bytes(path: str, name: str) -> bytes:
    """The contents of a file, or of standard input for `-`. Messages call it `name`."""
    try:
        if path != STDIO:
            with open(path, "rb") as file:
                return file.read()
        if sys.stdin is None:
            raise InputError("cannot read: standard input is closed", name)
        return sys.stdin.buffer.read()
    except OSError as error:
        raise InputError(f"cannot read: {reason(error)}", name) from None


def is_same_file(path: str, output: str) -> bool:
    """Whether `output` is the file that `path` reads, which may be through standard input."""
    try:
        return os.path.samestat(os.stat(0 if path == STDIO else path), os.stat(output))
    except OSError:
        return False


def fingerprint(data: bytes) -> int:
    """Tells two versions of a file apart. A time stamp is too coarse for that on some file systems."""
    return len(data) << 32 | zlib.crc32(data)


def write_bytes(path: str, data: bytes, expected: int | None = None) -> None:
    """Replace a file in one step, keeping its mode, its owner and the symbolic links to it.

    With `expected`, only if the file still has that `fingerprint` when all else is ready.
    `-` is standard output.
    """
    if path == STDIO:
        return write_out(data)
    try:
        try:
            old = os.stat(path)
        except FileNotFoundError:
            old = None
        if path.startswith(_OPEN_STREAMS) or (old and not stat.S_ISREG(old.st_mode)):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            with cleaning_up():
                _replace(os.path.realpath(path), data, old, expected)
    except OSError as error:
        raise InputError(f"cannot write: {reason(error)}", path) from None


def _replace(path: str, data: bytes, old: os.stat_result | None, expected: int | None) -> None:
    # A rename ignores the permissions of what it replaces, and root passes every access check.
    if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    temporary = os.path.join(os.path.dirname(path), f".gcnasm-wait-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if old:
                if sys.platform != "win32":
                    with suppress(OSError):  # Anyone may keep a group of theirs; only root, the owner.
                        os.chown(temporary, -1, old.st_gid)
                        os.chown(temporary, old.st_uid, -1)
                os.chmod(temporary, stat.S_IMODE(old.st_mode))
            file.write(data)
            if old:
                file.flush()
                os.fsync(file.fileno())
        if expected is not None and (old is None or fingerprint(read_bytes(path, path)) != expected):
            raise OSError(errno.EBUSY, "the file changed while it was being repaired, and is left as it is")
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
