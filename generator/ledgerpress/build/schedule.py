"""Which side jobs of a build go to workers, so that two cores are both kept busy. No output depends on it."""

from contextlib import suppress
from typing import NamedTuple

from ledgerpress.notes.content import CONTENT
from ledgerpress.project.opening import Project
from ledgerpress.system.workers import chosen_workers, has_spare_core

# A smaller ledger's pages take less time to finish than a worker takes to start.
_BYTES_WORTH_A_WORKER = 100_000
# A smaller ledger's pages are finished well before MkDocs is, which leaves the time to draw the charts.
_BYTES_THAT_OUTLAST_MKDOCS = 2_000_000


class Schedule(NamedTuple):
    mkdocs_in_worker: bool
    charts_in_worker: bool


def _ledger_bytes(project: Project) -> int:
    # Reading the ledger will report a file that is missing.
    with suppress(OSError):
        return sum(segment.stat().st_size for segment in project.segments)
    return 0


def schedule_of(project: Project, *, sets_aside: bool) -> Schedule:
    """Only while parts of pages are set aside is there anything to do beside MkDocs."""
    if not has_spare_core():
        return Schedule(mkdocs_in_worker=False, charts_in_worker=False)
    size = _ledger_bytes(project)
    if not sets_aside or (size < _BYTES_WORTH_A_WORKER and not chosen_workers()):
        return Schedule(mkdocs_in_worker=False, charts_in_worker=True)
    # MkDocs is given a page with prose whole, so it would have to wait for that page's charts.
    has_prose = project.is_own_ledger and any((project.folder / CONTENT).rglob("*.md"))
    return Schedule(mkdocs_in_worker=True, charts_in_worker=has_prose or size >= _BYTES_THAT_OUTLAST_MKDOCS)
