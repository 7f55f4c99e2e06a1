"""A site's files and its raw file, from the folder or the address that the auditor named.

Paths are from the site's root, and never lead outside it.
"""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import SplitResult, quote, unquote, urlsplit

from ledgerpress.errors import InputError
from ledgerpress.model.display import file_size, one_line
from ledgerpress.model.site import PLAIN_URL, RAW_FILE
from ledgerpress.verify.fetching.download import CHUNK_BYTES, Downloader, failure

LARGEST_FILE = 256_000_000
_AT_ONCE = 4
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".svg")


def _copy_file(file: Path, sink: BinaryIO, most: int) -> None:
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
        """Returns the path of every file, or none where they cannot be listed."""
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
            _copy_file(file, sink, most)
        except (OSError, RuntimeError, UnicodeError) as error:
            raise InputError(one_line(f"Cannot read {path} in {self.name}: {error}.")) from None
        return True

    def listing(self) -> list[str]:
        files = (path.relative_to(self._root) for path in self._root.rglob("*") if not path.is_dir())
        # Dot-files belong to git or the host, but a page among them would be served like any other.
        served = (path for path in files if path.parts[0][0] != "." or path.suffix.lower() in _PAGE_SUFFIXES)
        return sorted(path.as_posix() for path in served)


def _split(address: str) -> SplitResult:
    try:
        return urlsplit(address)
    except ValueError as error:
        raise InputError(f"{address} is not an address: {error}.") from None


class WebSource(Source):
    is_remote = True

    def __init__(self, address: str) -> None:
        parts = _split(address)
        folder = quote(unquote(parts.path), safe="/+@").removesuffix("index.html").rstrip("/")
        self.name = f"{parts.scheme}://{parts.netloc.lower()}{folder}/"
        self._downloader = Downloader(
            self.name,
            if_led_out="outside the site and was not fetched. If the site has moved there, verify it at "
            "its new address.",
            if_too_large="a site on the web. Download it, and verify the folder.",
        )

    def read_each(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for start in range(0, len(paths), _AT_ONCE):
                yield from pool.map(self.read, paths[start : start + _AT_ONCE])

    def copy(self, path: str, sink: BinaryIO, most: int) -> bool:
        return self._downloader.copy(self.name + quote(path, errors="replace"), sink, most)


def _copy_address(address: str, sink: BinaryIO, most: int) -> None:
    """A raw file's host is as untrusted as the site that names it, so it may redirect only to itself."""
    parts = _split(address)
    remedy = "Download it yourself, and give --raw-file the file."
    downloader = Downloader(
        f"{parts.scheme}://{parts.netloc.lower()}/",
        if_led_out=f"on another host and was not fetched. {remedy}",
        if_too_large=f"a file on the web. {remedy}",
    )
    if not downloader.copy(parts._replace(netloc=parts.netloc.lower()).geturl(), sink, most):
        raise failure(address, "there is no such file")


def _is_address(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def open_source(site: str) -> Source:
    if _is_address(site):
        return WebSource(site)
    folder = Path(site)
    if folder.name == "index.html" and folder.is_file():
        folder = folder.parent
    if not folder.is_dir():
        raise InputError(f"{site} is not a folder. Name a built site's folder, or its address with https://.")
    return FolderSource(folder)


def hosted_at(figures: Any) -> str | None:
    """Returns the address that a site gives for its raw file, if it is safe to paste into a shell."""
    about = figures.get("about") if isinstance(figures, dict) else None
    url = about.get("raw_file_url") if isinstance(about, dict) else None
    return url if isinstance(url, str) and PLAIN_URL.fullmatch(url) else None


def fetch_raw_file(source: Source, given: str | None, hosted: str | None, copy: Path, most: int) -> None:
    """Copies the auditor's `given` file, or else the site's own. `hosted` is quoted and never fetched."""
    with copy.open("wb") as sink:
        if given is None:
            if not source.copy(RAW_FILE, sink, most):
                raise _no_raw_file(source, hosted)
        elif _is_address(given):
            _copy_address(given, sink, most)
        else:
            try:
                _copy_file(Path(given), sink, most)
            except OSError as error:
                raise InputError(
                    f"Cannot read {given}: {error.strerror}. Give --raw-file a file, or an address with https://."
                ) from None


def _no_raw_file(source: Source, hosted: str | None) -> InputError:
    if hosted is None:
        return InputError(
            f"{source.name} has no {RAW_FILE}, so nothing can be recomputed. If you have a copy, give it to "
            "--raw-file."
        )
    return InputError(
        one_line(
            f"{source.name} says that its raw file is hosted elsewhere, and nothing outside a site is "
            f"fetched unless you ask. Give --raw-file a copy, or add: --raw-file '{hosted}'"
        )
    )
