"""The data behind the snapshot pages."""

from collections.abc import Iterator, Mapping

from ledgerpress.export.csv_text import Cell, Table
from ledgerpress.model.figures import Json

_TALLY = ("rows", "passed", "failed", "untested", "pass_rate")
_RECORD = ("epoch", "lines", "sha256", "root", "last", "commit", "origin", "superseded_by")
_GROUPS = {"totals": "", "without_suspects": "without_suspects_", "added": "added_"}
_CHANGE = ("goal", "task", "id", "text", "code", "subject", "rows", "passed")


def _snapshot(entry: Json) -> list[Cell]:
    tallies = [(entry[group] or {}).get(key) for group in _GROUPS for key in _TALLY]
    return [entry["id"], *(entry[key] for key in _RECORD), *tallies]


def _changes(diffs: Mapping[tuple[str, str], Json]) -> Iterator[list[Cell]]:
    for (earlier, later), diff in sorted(diffs.items()):
        for kind in ("goals", "tasks", "signatures", "findings"):
            for change, listing in diff[kind].items():
                for item in listing["listed"]:
                    yield [earlier, later, kind, change, *(item.get(key) for key in _CHANGE)]


def history_tables(index: Json, diffs: Mapping[tuple[str, str], Json]) -> Iterator[Table]:
    """`diffs` holds the document for each pair in the index's `diffs`."""
    columns = ("id", *_RECORD, *(prefix + key for prefix in _GROUPS.values() for key in _TALLY))
    yield Table("snapshots", "Every snapshot", columns, map(_snapshot, index["snapshots"].values()))
    columns = ("from", "to", "kind", "change", *_CHANGE)
    yield Table("snapshot_changes", "What changed between snapshots", columns, _changes(diffs))
