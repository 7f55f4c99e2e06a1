"""From what the auditor typed to a source of files."""

from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.verify.source import FolderSource, Source
from ledgerpress.verify.web import WebSource


def open_source(site: str) -> Source:
    if site.lower().startswith(("http://", "https://")):
        return WebSource(site)
    folder = Path(site)
    if folder.name == "index.html" and folder.is_file():
        folder = folder.parent
    if not folder.is_dir():
        raise InputError(f"{site} is not a folder. Name a built site's folder, or its address with https://.")
    return FolderSource(folder)
