"""Writing figures.json, the history and the CSV files."""

from itertools import chain
from pathlib import Path

from ledgerpress.evidence.gather import Evidence
from ledgerpress.export.csv_text import write_csv
from ledgerpress.export.history_files import write_history
from ledgerpress.export.history_tables import history_tables
from ledgerpress.export.tables import all_tables
from ledgerpress.history.documents import History
from ledgerpress.model.figures import Json, figures_json
from ledgerpress.model.site import FIGURES_FILE, Download


def write_data(evidence: Evidence, history: History, folder: Path) -> tuple[Json, list[Download]]:
    """Returns the index of snapshots, and the CSV files."""
    (folder / FIGURES_FILE).write_bytes(figures_json(evidence.figures).encode())
    index, downloads = write_history(history, folder), []
    for table in chain(all_tables(evidence.figures, evidence.scan), history_tables(index, history.diffs)):
        path = f"data/{table.name}.csv"
        with (folder / path).open("w", encoding="utf-8", newline="") as file:
            downloads.append(Download(path, table.description, write_csv(file, table.columns, table.records)))
    return index, downloads
