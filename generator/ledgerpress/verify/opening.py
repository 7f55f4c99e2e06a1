"""From what the auditor typed to a site's files and its raw file. Nothing else chooses what is read."""

from pathlib import Path
from typing import Any

from ledgerpress.errors import InputError
from ledgerpress.model.display import one_line
from ledgerpress.model.site import PLAIN_URL, RAW_FILE
from ledgerpress.verify.source import FolderSource, Source, copy_file
from ledgerpress.verify.web import WebSource, copy_address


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
    """Where a site says that its raw file is, if that is an address which is safe to paste into a shell."""
    about = figures.get("about") if isinstance(figures, dict) else None
    url = about.get("raw_file_url") if isinstance(about, dict) else None
    return url if isinstance(url, str) and PLAIN_URL.fullmatch(url) else None


def fetch_raw_file(source: Source, given: str | None, hosted: str | None, copy: Path, most: int) -> None:
    """`given` is the auditor's choice. `hosted` is the site's, and is only ever quoted."""
    with copy.open("wb") as sink:
        if given is None:
            if not source.copy(RAW_FILE, sink, most):
                raise _no_raw_file(source, hosted)
        elif _is_address(given):
            copy_address(given, sink, most)
        else:
            try:
                copy_file(Path(given), sink, most)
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
