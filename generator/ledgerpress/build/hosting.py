"""What a host's limits call for: warnings about size, and a raw file that is hosted elsewhere."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.ledger.segments import continuation_of
from ledgerpress.model.display import file_size
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.site import RAW_FILE
from ledgerpress.project.evidence import Listener
from ledgerpress.project.opening import Project
from ledgerpress.system.held_files import patiently

# In the project and not beside the output, which may itself be within a larger site.
UPLOAD_FILE = "ledgerpress-upload/ledger.jsonl"
_GIT_FILE_BYTES = 100 << 20
_PAGES_SITE_BYTES = 10**9
_NEAR = 0.8


def upload_files(project: Project) -> list[Path]:
    """Returns the files that a build writes outside its output folder."""
    if not project.settings.about.raw_file_url:
        return []
    target = project.folder / UPLOAD_FILE
    if any(path.resolve() == target.resolve() for path in project.input_files):
        raise InputError(
            f"{target} is where each build leaves the file to upload, so it cannot be part of the ledger. "
            "Move it, or narrow the pattern that matches it."
        )
    return [target]


@contextmanager
def raw_file_kept_out(
    project: Project, pages: Path, figures: FiguresDocument, listener: Listener
) -> Iterator[None]:
    """Moves a hosted raw file out of the pages. The last build's copy is replaced if the block succeeds."""
    url = project.settings.about.raw_file_url
    if not url:
        yield
        return
    held = patiently((pages / RAW_FILE).rename, pages.parent / "upload.jsonl")
    target = project.folder / UPLOAD_FILE
    yield
    _move(held, target)
    ledger = figures["ledger"]
    listener.warn(
        f"The raw file is not in the site. Before you publish the site, upload {target} "
        f"({file_size(ledger['bytes'])}, SHA-256 {ledger['sha256']}) to {url}"
    )


def _move(file: Path, target: Path) -> None:
    # From another file system a move is a copy, which must not be seen half done.
    partial = target.with_name(f".{os.getpid()}.partial")
    try:
        target.parent.mkdir(exist_ok=True)
        (target.parent / ".gitignore").write_bytes(b"*\n")
        try:
            shutil.move(file, partial)
            patiently(partial.replace, target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}. Nothing was replaced. Its folder must be "
            "writable and have space for the whole ledger."
        ) from None


def size_warnings(project: Project, site: Path) -> Iterator[str]:
    """Warns before git refuses the ledger, or GitHub Pages refuses the site."""
    if project.is_own_ledger and (size := project.segments[-1].stat().st_size) >= _NEAR * _GIT_FILE_BYTES:
        yield (
            f"{project.segments[-1]} is {file_size(size)}, and GitHub refuses a file over 100 MiB. Start a "
            f"new segment after it, by making an empty {continuation_of(project.segments[-1].name)}."
        )
    size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    if size >= _NEAR * _PAGES_SITE_BYTES:
        remedy = "Move it to another static host."
        if (site / RAW_FILE).is_file():
            raw_size = file_size((site / RAW_FILE).stat().st_size)
            remedy = (
                f"Set 'raw_file_url' to host its raw file ({raw_size}) elsewhere, or move to another host."
            )
        yield f"The site is {file_size(size)}, and GitHub Pages holds 1 GB. {remedy}"
