"""Writing figures.json and the CSV files."""

from pathlib import Path

from ledgerpress.evidence.gather import Evidence
from ledgerpress.export.csv_text import write_csv
from ledgerpress.export.tables import all_tables
from ledgerpress.model.figures import figures_json
from ledgerpress.model.site import FIGURES_FILE, Download


def write_data(evidence: Evidence, folder: Path) -> list[Download]:
    (folder / FIGURES_FILE).write_bytes(figures_json(evidence.figures).encode())
    downloads = []
    for table in all_tables(evidence.figures, evidence.scan):
        path = f"data/{table.name}.csv"
        with (folder / path).open("w", encoding="utf-8", newline="") as file:
            downloads.append(Download(path, table.description, write_csv(file, table.columns, table.records)))
    return downloads
