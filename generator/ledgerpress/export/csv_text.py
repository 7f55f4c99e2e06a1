"""CSV in which a ledger's text stays text, in a spreadsheet too."""

import csv
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from types import SimpleNamespace
from typing import NamedTuple, TextIO

from ledgerpress.export.table import Cell, Record
from ledgerpress.model.display import one_line
from ledgerpress.scan.columns import Column

_BLOCK_RECORDS = 10_000


class Coded(NamedTuple):
    """Some neighbouring columns of a block of records, with each distinct set of cells held once."""

    values: Sequence[Record]
    places: Column
    """For each record, where its cells are in `values`."""


class CodedRecords:
    """Records in blocks, so that each distinct value in a block is made into text once."""

    def __init__(self, blocks: Iterable[Sequence[Coded]]) -> None:
        self.blocks = blocks

    def __iter__(self) -> Iterator[Record]:
        for block in self.blocks:
            columns = (map(values.__getitem__, places.tolist()) for values, places in block)
            yield from ([cell for piece in pieces for cell in piece] for pieces in zip(*columns, strict=True))


def _inert(text: str) -> str:
    """Returns the text on one line, with an apostrophe before it if a spreadsheet would see a formula."""
    if text[:1].isalnum() and text.isascii() and text.isprintable():
        return text
    text = one_line(text)
    # An apostrophe is guarded too, so that dropping one leading apostrophe always restores the text.
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return "'" + text if start in ("=", "+", "-", "@", "'") else text


def _lines(records: Sequence[Record]) -> list[str]:
    columns: list[Iterable[Cell]] = [
        [_inert(c) if isinstance(c, str) else c for c in cells] if str in set(map(type, cells)) else cells
        for cells in zip(*records, strict=True)
    ]
    lines: list[str] = []
    # All text is quoted, or a spreadsheet that splits at semicolons would find a formula after one.
    writer = csv.writer(SimpleNamespace(write=lines.append), quoting=csv.QUOTE_NONNUMERIC, lineterminator="")
    writer.writerows(zip(*columns, strict=True))
    return lines


def _blocks_of_lines(records: Iterable[Record]) -> Iterator[list[str]]:
    if isinstance(records, CodedRecords):
        for block in records.blocks:
            pieces = [map(_lines(values).__getitem__, places.tolist()) for values, places in block]
            yield list(map(",".join, zip(*pieces, strict=True)))
    else:
        remaining = iter(records)
        while some := list(islice(remaining, _BLOCK_RECORDS)):
            yield _lines(some)


def write_csv(file: TextIO, columns: Sequence[str], records: Iterable[Record]) -> int:
    """Writes a heading and the records, and returns how many records there were."""
    file.write(",".join(columns) + "\n")
    written = 0
    for lines in _blocks_of_lines(records):
        file.write("\n".join(lines) + "\n")
        written += len(lines)
    return written
