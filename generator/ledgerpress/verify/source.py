"""Where a site's files come from. Paths are from the site's root, and never lead outside it."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from ledgerpress.errors import InputError
from ledgerpress.model.display import file_size, one_line

LARGEST_FILE = 256_000_000
CHUNK_BYTES = 1 << 16


def copy_file(file: Path, sink: BinaryIO, most: int) -> None:
    with file.open("rb") as stream:
        while sink.tell() <= most and (chunk := stream.read(CHUNK_BYTES)):
            sink.write(chunk)


class Source(ABC):
    name: str
    is_remote: bool

    @abstractmethod
    def copy(self, path: str, sink: BinaryIO, most: int) -> bool:
        """Writes the file to `sink`, and stops soon after `most` bytes. False if there is no such file."""

    def listing(self) -> list[str]:
        """Every file, where that can be known."""
        return []

    def read(self, path: str) -> bytes | None:
        sink = io.BytesIO()
        if not self.copy(path, sink, LARGEST_FILE):
            return None
        if sink.tell() > LARGEST_FILE:
            raise InputError(
                one_line(
                    f"{path} in {self.name} is over the limit of {file_size(LARGEST_FILE)} for one file."
                )
            )
        return sink.getvalue()

    def read_each(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        return map(self.read, paths)


class FolderSource(Source):
    is_remote = False

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._root = folder.resolve()

    def copy(self, path: str, sink: BinaryIO, most: int) -> bool:
        # On Windows these could name another drive or machine, which resolving would already contact.
        if "\\" in path or ":" in path or "\0" in path:
            return False
        try:
            file = (self._root / path).resolve()
            if not file.is_relative_to(self._root):
                raise InputError(
                    one_line(
                        f"{path} leads outside {self.name}, so it was not read. Put the file itself there."
                    )
                )
            # A pipe or a device might never end.
            if not file.is_file():
                return False
            copy_file(file, sink, most)
        except (OSError, RuntimeError, UnicodeError) as error:
            raise InputError(one_line(f"Cannot read {path} in {self.name}: {error}.")) from None
        return True

    def listing(self) -> list[str]:
        files = (path.relative_to(self._root) for path in self._root.rglob("*") if not path.is_dir())
        return sorted(path.as_posix() for path in files if not path.parts[0].startswith("."))
