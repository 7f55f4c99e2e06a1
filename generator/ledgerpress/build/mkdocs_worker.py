"""The worker that runs MkDocs while the build finishes its pages."""

from pathlib import Path

# Loaded now, while the worker waits for the pages.
import mkdocs.commands.build
import mkdocs.config.defaults  # noqa: F401

from ledgerpress.build.mkdocs_run import run_mkdocs
from ledgerpress.errors import InputError


def work(project: Path, pages: Path, site: Path, as_of: int) -> InputError | OSError | None:
    """Returns the error for the build to raise, if there is one."""
    try:
        run_mkdocs(project, pages, site, as_of)
    except (InputError, OSError) as error:
        return error
    return None
