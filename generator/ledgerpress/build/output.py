"""Replacing an output folder whole or not at all.

All work happens in a locked folder beside the output, on the same file system, and ends in a rename.
"""

import ctypes
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.model.site import FILES_OF_EVERY_SITE
from ledgerpress.system.held_files import patiently
from ledgerpress.system.work_folder import work_folder

_HOST_FILES = ("CNAME",)


def check_replaceable(out: Path, front_page: str, inputs: Iterable[Path]) -> None:
    """Refuses an `out` that holds an input or another's files. `front_page` is index.html or index.md."""
    for path in inputs:
        if path.resolve().is_relative_to(out.resolve()):
            raise InputError(
                f"{out} holds {path.resolve()}, which replacing it would delete. Choose another --out."
            )
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder with --out.")
    is_ours = all((out / name).is_file() for name in (front_page, *FILES_OF_EVERY_SITE))
    if not is_ours and any(entry.name != ".gitignore" for entry in out.iterdir()):
        raise InputError(
            f"{out} is not empty and Ledgerpress did not write it, so it is left alone. "
            "Choose another folder with --out, or empty this one."
        )


class Workspace:
    def __init__(self, out: Path) -> None:
        self._out = out.resolve()
        self._root = self._out.with_name(f".{self._out.name}.ledgerpress")
        self._previous = self._root / "previous"
        self.folder = self._root / "work"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Waits for any other build of the same output, then clears what a killed one left."""
        with work_folder(self._root):
            try:
                self._clear()
                self.folder.mkdir()
                yield
            finally:
                self._clear()

    def _clear(self) -> None:
        if self._previous.exists() and not self._out.exists():
            patiently(self._previous.rename, self._out)
        for leftover in (self._previous, self.folder):
            _remove(leftover)

    def put_in_place(self, result: Path) -> None:
        if not self._out.exists():
            patiently(result.rename, self._out)
            return
        self._carry_over(result)
        if not _exchange(result, self._out):
            # Between these two there is no output; `_clear` puts the previous one back.
            patiently(self._out.rename, self._previous)
            patiently(result.rename, self._out)

    def _carry_over(self, result: Path) -> None:
        """Copies what git or the host has put in the old output to the new one."""
        for entry in self._out.iterdir():
            target = result / entry.name
            if (entry.name.startswith(".") or entry.name in _HOST_FILES) and not target.exists():
                if entry.is_dir() and not entry.is_symlink():
                    shutil.copytree(entry, target, symlinks=True)
                else:
                    shutil.copy2(entry, target, follow_symlinks=False)


def _remove(folder: Path) -> None:
    if not folder.exists():
        return
    try:
        shutil.rmtree(folder)
    except PermissionError:
        # Windows will not delete read-only files, such as git's objects.
        for path in folder.rglob("*"):
            if not path.is_symlink():
                path.chmod(stat.S_IRWXU)
        patiently(shutil.rmtree, folder)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two folders in one step. Returns False where the system cannot."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    from_cwd, swap = -100, 2
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(from_cwd, os.fsencode(first), from_cwd, os.fsencode(second), swap) == 0)
    if hasattr(libc, "renamex_np"):
        return bool(libc.renamex_np(os.fsencode(first), os.fsencode(second), swap) == 0)
    return False
