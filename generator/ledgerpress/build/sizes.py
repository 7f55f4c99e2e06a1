"""Warnings that come before git or GitHub Pages refuses a file."""

from collections.abc import Iterator
from pathlib import Path

from ledgerpress.model.display import file_size
from ledgerpress.model.site import RAW_FILE
from ledgerpress.project.opening import Project

_GIT_FILE_BYTES = 100 << 20
_PAGES_SITE_BYTES = 10**9
_NEAR = 0.8


def size_warnings(project: Project, site: Path) -> Iterator[str]:
    if project.is_own_ledger and (size := project.segments[-1].stat().st_size) >= _NEAR * _GIT_FILE_BYTES:
        yield (
            f"{project.segments[-1]} is {file_size(size)}, and GitHub refuses a file over 100 MiB. Start a "
            "new segment after it, and list both under 'ledger' in the settings."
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
