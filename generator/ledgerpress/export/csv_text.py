"""CSV in which a ledger's text stays text, in a spreadsheet too."""

import csv
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from types import SimpleNamespace
from typing import NamedTuple, TextIO

from ledgerpress.model.display import one_line
from ledgerpress.scan.columns import Column

Cell = str | int | float | None
Record = Sequence[Cell]

_BLOCK_RECORDS = 10_000


class Table(NamedTuple):
    name: str
    description: str
    columns: Sequence[str]
    records: Iterable[Record]


class Coded(NamedTuple):
    """Neighbouring columns whose cells repeat."""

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
    if text[:1].isalnum() and text.isascii() and text.isprintable():
        return text
    text = one_line(text)
    # An apostrophe is guarded too, so that dropping one leading apostrophe always restores the text.
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return "'" + text if start in ("=", "+", "-", "@", "'") else text


class Written:
    """What `write_csv` wrote."""

    def __init__(self, columns: int) -> None:
        self.records = 0
        self.types: list[set[type]] = [set() for _ in range(columns)]


def _lines(records: Sequence[Record], written: Written, first_column: int = 0) -> list[str]:
    columns: list[Iterable[Cell]] = []
    for number, cells in enumerate(zip(*records, strict=True), first_column):
        types = set(map(type, cells))
        written.types[number] |= types
        columns.append([_inert(c) if isinstance(c, str) else c for c in cells] if str in types else cells)
    lines: list[str] = []
    # All text is quoted, or a spreadsheet that splits at semicolons would find a formula after one.
    writer = csv.writer(SimpleNamespace(write=lines.append), quoting=csv.QUOTE_NONNUMERIC, lineterminator="")
    writer.writerows(zip(*columns, strict=True))
    return lines


def _blocks_of_lines(records: Iterable[Record], written: Written) -> Iterator[list[str]]:
    if not isinstance(records, CodedRecords):
        remaining = iter(records)
        while some := list(islice(remaining, _BLOCK_RECORDS)):
            yield _lines(some, written)
        return
    for block in records.blocks:
        pieces, column = [], 0
        for values, places in block:
            pieces.append(map(_lines(values, written, column).__getitem__, places.tolist()))
            column += len(values[0])
        yield list(map(",".join, zip(*pieces, strict=True)))


def write_csv(file: TextIO, columns: Sequence[str], records: Iterable[Record]) -> Written:
    file.write(",".join(columns) + "\n")
    written = Written(len(columns))
    for lines in _blocks_of_lines(records, written):
        file.write("\n".join(lines) + "\n")
        written.records += len(lines)
    return written
