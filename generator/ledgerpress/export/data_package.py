"""datapackage.json (Data Package v2), which describes the CSV files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ledgerpress.export.csv_text import Table
from ledgerpress.export.front_door import raw_file_address
from ledgerpress.model.figures import Json


def column_type(types: set[type]) -> str:
    kinds = types - {type(None)}
    return "integer" if kinds == {int} else "number" if kinds and kinds <= {int, float} else "string"


def resource(table: Table, types: Sequence[str], folder: Path, path: str) -> Json:
    with (folder / path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {
        "name": table.name,
        "type": "table",
        "title": table.description,
        "path": path,
        "format": "csv",
        "encoding": "utf-8",
        "dialect": {"delimiter": ","},
        "bytes": (folder / path).stat().st_size,
        "hash": f"sha256:{digest}",
        "schema": {"fields": [{"name": name, "type": types[n]} for n, name in enumerate(table.columns)]},
    }


def data_package(figures: Json, resources: list[Json]) -> Json:
    about = figures["about"]
    return {
        "$schema": "https://datapackage.org/profiles/2.0/datapackage.json",
        "name": "evidence",
        "title": about["title"] + (" (synthetic data)" if about["synthetic"] else ""),
        # Not a resource, since a ledger's blank and unreadable lines would fail a table's validation.
        "sources": [
            {"title": f"The ledger, SHA-256 {figures['ledger']['sha256']}", "path": raw_file_address(figures)}
        ],
        "resources": resources,
    }
