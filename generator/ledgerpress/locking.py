"""An exclusive lock that the operating system releases when its holder dies, so it never goes stale."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

if sys.platform == "win32":
    import errno
    import msvcrt
    import os

    # Windows locks are mandatory, so lock a byte far past any content that others might want to read.
    _LOCKED_BYTE = 2**31 - 2

    def _set_lock(descriptor: int, mode: int) -> None:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, mode, 1)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)

    def _lock(descriptor: int) -> None:
        while True:
            try:
                return _set_lock(descriptor, msvcrt.LK_LOCK)
            except OSError as error:
                # LK_LOCK gives up after ten seconds.
                if error.errno != errno.EDEADLOCK:
                    raise

    def _unlock(descriptor: int) -> None:
        _set_lock(descriptor, msvcrt.LK_UNLCK)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(descriptor: int) -> Iterator[None]:
    """Waits for the lock on an open file."""
    _lock(descriptor)
    try:
        yield
    finally:
        _unlock(descriptor)
