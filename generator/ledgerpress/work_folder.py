"""Folders to work in, which leave no trace."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.locking import locked


@contextmanager
def work_folder(folder: Path) -> Iterator[None]:
    """Waits for any other holder. What a killed one left in it is for the caller to clear."""
    lock, ignore_file = folder / "lock", folder / ".gitignore"
    try:
        with _exclusive(lock):
            try:
                ignore_file.write_bytes(b"*\n")
                yield
            finally:
                ignore_file.unlink(missing_ok=True)
                if sys.platform != "win32":
                    lock.unlink()
    finally:
        with suppress(OSError):
            if sys.platform == "win32":
                # Only possible once it is closed, and only if nobody else has it open.
                lock.unlink()
            folder.rmdir()


@contextmanager
def _exclusive(path: Path) -> Iterator[None]:
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            file = path.open("ab")
        except FileNotFoundError:
            continue
        with file, locked(file.fileno()):
            # A holder deletes the file as it leaves, and a lock on a deleted file excludes nobody.
            if _still_named(file.fileno(), path):
                yield
                return


def _still_named(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="ledgerpress-") as folder:
            yield Path(folder)
    except OSError as error:
        raise InputError(
            f"Cannot keep a working copy of the ledger: {error.strerror}. Free some space in the folder for "
            "temporary files, or name another in TMPDIR."
        ) from None
