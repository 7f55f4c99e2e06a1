"""Which declaration each of a site's JSON files follows."""

from fnmatch import fnmatchcase

from ledgerpress.model.published.diff import Diff
from ledgerpress.model.published.figures import SnapshotFigures
from ledgerpress.model.published.history import Amendment, Record, SnapshotIndex
from ledgerpress.model.shapes import UNDECLARED, Shape, shape_of

_DECLARATIONS = {
    "snapshots/*/since/*.json": Diff,
    "*figures.json": SnapshotFigures,
    "snapshots/*/snapshot.json": Record,
    "snapshots/index.json": SnapshotIndex,
    "amendments/*.json": Amendment,
}


def shape_of_file(path: str) -> Shape:
    """Returns the shape of the file at `path`, which is from the site's root."""
    for pattern, declared in _DECLARATIONS.items():
        if fnmatchcase(path, pattern):
            return shape_of(declared)
    return UNDECLARED
