"""Downloads from a server that may be slow, broken or hostile.

urllib3 2.8 was tried in place of this. It did not retry a streamed body that was cut short, and with a total
time-out of 0.3 s it waited for all 3 s of a trickled header, so the loop and the deadline would both remain.
"""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from http.client import HTTPException, IncompleteRead
from typing import Any, BinaryIO
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urljoin
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ledgerpress.errors import InputError
from ledgerpress.model.display import file_size, one_line, shortened
from ledgerpress.version import __version__

CHUNK_BYTES = 1 << 16
PATIENCE_SECONDS = 30.0
SLOWEST_BYTES_A_SECOND = 20_000
RETRY_SECONDS = (0.5, 1.0, 2.0)
LONGEST_RETRY_AFTER = 30
MOST_BYTES = 4_000_000_000
_MOST_REDIRECTS = 5


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        """Leaves the redirect as an error, so that it is judged before it is followed."""


class Downloader:
    """Fetches only addresses that start with `scope`."""

    def __init__(self, scope: str, *, if_led_out: str, if_too_large: str) -> None:
        self._scope, self._if_led_out, self._if_too_large = scope, if_led_out, if_too_large
        self._opener = build_opener(_NoRedirects)
        self._received = 0

    def copy(self, url: str, sink: BinaryIO, most: int) -> bool:
        """Writes the file to `sink`, with retries. Returns False if the server has no such file."""
        pauses, redirects = list(RETRY_SECONDS), 0
        while True:
            sink.seek(0)
            sink.truncate()
            try:
                self._within_deadline(url, sink, most)
                return True
            except HTTPError as error:
                error.close()
                if error.code in (404, 410):
                    return False
                if error.code in (301, 302, 303, 307, 308) and redirects < _MOST_REDIRECTS:
                    url, redirects = self._redirected(url, error.headers.get("Location", "")), redirects + 1
                elif pauses and (error.code == 429 or error.code >= 500):
                    asked = error.headers.get("Retry-After", "")
                    seconds = float(asked) if asked.isascii() and asked.isdigit() else 0
                    time.sleep(max(pauses.pop(0), min(seconds, LONGEST_RETRY_AFTER)))
                else:
                    raise failure(url, f"the server answered {error.code}") from None
            except (OSError, HTTPException, ValueError) as error:
                reason = error.reason if isinstance(error, URLError) else error
                if not (pauses and isinstance(reason, ConnectionResetError | IncompleteRead)):
                    raise failure(url, str(reason) or type(reason).__name__) from None
                time.sleep(pauses.pop(0))

    def _redirected(self, url: str, location: str) -> str:
        try:
            target = urljoin(url, location)
        except ValueError:
            raise failure(url, "it redirects to something that is not an address") from None
        steps = unquote(target.removeprefix(self._scope)).replace("\\", "/").split("/")
        if not target.startswith(self._scope) or ".." in steps:
            raise InputError(
                one_line(f"{url} redirects to {shortened(target, 200)}, which is {self._if_led_out}")
            )
        return target

    def _within_deadline(self, url: str, sink: BinaryIO, most: int) -> None:
        """Downloads in a thread that can be abandoned, since a socket's time-out restarts with every byte."""
        finished: Future[None] = Future()
        started, sizes = time.monotonic(), [0]

        def download() -> None:
            try:
                for chunk in self._chunks(url, most):
                    if finished.cancelled():
                        return
                    sizes[0] += sink.write(chunk)
                if finished.set_running_or_notify_cancel():
                    finished.set_result(None)
            except Exception as error:
                if finished.set_running_or_notify_cancel():
                    finished.set_exception(error)

        threading.Thread(target=download, daemon=True).start()
        while not wait([finished], timeout=0.2).done:
            allowed = PATIENCE_SECONDS + sizes[0] / SLOWEST_BYTES_A_SECOND
            if time.monotonic() - started > allowed and finished.cancel():
                raise TimeoutError("timed out")
        finished.result()

    def _chunks(self, url: str, most: int) -> Iterator[bytes]:
        headers = {"User-Agent": f"ledgerpress/{__version__}", "Cache-Control": "no-cache"}
        with self._opener.open(Request(url, headers=headers), timeout=PATIENCE_SECONDS) as response:
            size = 0
            while size <= most and (chunk := response.read1(CHUNK_BYTES)):
                size += len(chunk)
                self._received += len(chunk)
                if self._received > MOST_BYTES:
                    raise InputError(
                        f"{self._scope} is over the limit of {file_size(MOST_BYTES)} for {self._if_too_large}"
                    )
                yield chunk
            if size <= most and response.length:
                raise IncompleteRead(b"", response.length)


def failure(url: str, reason: str) -> InputError:
    return InputError(
        one_line(
            f"Could not fetch {url}: {shortened(reason, 200)}. The site is neither verified nor shown to be "
            "wrong. Check the address, or try again later."
        )
    )
