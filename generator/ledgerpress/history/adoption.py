"""Checking a file of totals, published before the ledger was, against the prefix that it describes."""

from pathlib import Path
from typing import Any

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.history.store import parse_json, read_bytes
from ledgerpress.ledger.times import epoch_seconds
from ledgerpress.model.figures import Json
from ledgerpress.model.snapshot import stored_hash
from ledgerpress.scan.rows import Rows

_NAMES = {
    "rows": ("rows", "outcomes", "total", "count"),
    "passed": ("passed",),
    "failed": ("failed",),
    "untested": ("untested", "skipped"),
}


def _totals(document: Any, path: Path) -> dict[str, int]:
    given = document.get("totals", document) if isinstance(document, dict) else {}
    given = given if isinstance(given, dict) else {}
    totals = {
        ours: number
        for ours, names in _NAMES.items()
        for name in reversed(names)
        if type(number := given.get(name)) is int and number >= 0
    }
    if "passed" not in totals or not ({"rows", "failed"} & totals.keys()):
        raise InputError(
            f"{path} holds no totals. It should look like "
            f'{{"totals": {{"rows": 10, "passed": 7, "failed": 3}}}}.'
        )
    return {"rows": sum(totals.values())} | totals


def adopted_prefix(path: Path, rows: Rows) -> tuple[int, Json]:
    """The number of lines that hold the rows which the file counts, and what to record of the file."""
    data = read_bytes(path)
    document = parse_json(path, data)
    totals = _totals(document, path)
    count = totals["rows"]
    if not 0 < count <= len(rows):
        raise EvidenceError(
            f"{path} counts {count:,} rows, and the ledger has {len(rows):,}. Nothing is recorded."
        )
    tally = rows.where(slice(count)).tally()
    differences = [
        f"{said:,} {name} where the ledger has {getattr(tally, name):,}"
        for name, said in totals.items()
        if said != getattr(tally, name)
    ]
    if differences:
        raise EvidenceError(
            f"{path} does not describe the ledger's first {count:,} rows: it says "
            f"{', and '.join(differences)}. "
            "Nothing is recorded. To freeze that prefix on the ledger's own word, use --lines."
        )
    generated = document.get("generated")
    is_time = isinstance(generated, str) and epoch_seconds(generated) is not None
    said = {"sha256": stored_hash(data), "generated": generated if is_time else None, "totals": totals}
    return int(rows["line"][count - 1]), said
