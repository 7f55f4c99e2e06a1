"""Writing every file of a site that is not a page."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from ledgerpress.export.csv_text import Table, write_csv
from ledgerpress.export.data_package import column_type, data_package, resource
from ledgerpress.export.descriptions import llms_text
from ledgerpress.export.feed import atom_feed
from ledgerpress.export.front_door import front_door_files
from ledgerpress.export.history_files import write_history
from ledgerpress.export.history_tables import history_tables
from ledgerpress.export.row_index import write_row_index
from ledgerpress.export.tables import all_tables
from ledgerpress.history.documents import History
from ledgerpress.model.figures import Json
from ledgerpress.model.site import FIGURES_FILE, Download
from ledgerpress.model.snapshot import stored_bytes
from ledgerpress.notes.content import Page
from ledgerpress.project.evidence import Evidence


def _write_tables(tables: Iterable[Table], figures: Json, folder: Path) -> list[Download]:
    downloads, resources = [], []
    for table in tables:
        path = f"data/{table.name}.csv"
        with (folder / path).open("w", encoding="utf-8", newline="") as file:
            written = write_csv(file, table.columns, table.records)
        downloads.append(Download(path, table.description, written.records))
        if written.records:
            types = list(map(column_type, written.types))
            resources.append(resource(table, types, folder, path))
    (folder / "datapackage.json").write_bytes(stored_bytes(data_package(figures, resources)))
    return downloads


def write_data(
    evidence: Evidence, history: History, pages: Sequence[Page], folder: Path
) -> tuple[Json, list[Download]]:
    """Returns the index of snapshots, and the CSV files."""
    figures, index = evidence.figures, write_history(history, folder)
    files = front_door_files(figures, index) | {
        FIGURES_FILE: stored_bytes(figures),
        "llms.txt": llms_text(figures, index),
        "feed.xml": atom_feed(figures, index, history.timeline.amendments, pages),
    }
    for path, data in files.items():
        (folder / path).write_bytes(data)
    write_row_index(evidence.scan, folder, figures["failures"])
    tables = chain(all_tables(figures, evidence.scan), history_tables(index, history.diffs))
    return index, _write_tables(tables, figures, folder)
