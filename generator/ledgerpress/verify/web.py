"""A site, or a raw file, at an address."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO
from urllib.parse import SplitResult, quote, unquote, urlsplit

from ledgerpress.errors import InputError
from ledgerpress.verify.download import Downloader, failure
from ledgerpress.verify.source import Source

_AT_ONCE = 4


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


def copy_address(address: str, sink: BinaryIO, most: int) -> None:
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
