"""Fetching a few rows by line number, since a scan keeps no text."""

from collections.abc import Collection
from pathlib import Path

from ledgerpress.ledger.decode import decode_line
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.model.entries import Control, Row
from ledgerpress.model.rules import FieldMapping


def rows_at(raw_file: Path, lines: Collection[int], mapping: FieldMapping) -> dict[int, Row]:
    """`raw_file` is a published ledger, and each of `lines` a row or a control in it."""
    mapper, wanted, found = RowMapper(mapping), set(lines), {}
    with raw_file.open("rb") as file:
        for number, raw in enumerate(file, 1):
            if number in wanted:
                entry = mapper.entry(number, decode_line(raw[:-1]))
                if isinstance(entry, Row | Control):
                    found[number] = entry.result if isinstance(entry, Control) else entry
    return found
