"""CSV in which a ledger's text stays text, in a spreadsheet too."""

import csv
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from ledgerpress.model.display import one_line

Cell = str | int | float | None


class Table(NamedTuple):
    name: str
    description: str
    columns: Sequence[str]
    records: Iterable[Sequence[Cell]]


def _inert(text: str) -> str:
    text = one_line(text)
    # An apostrophe is guarded too, so that dropping one leading apostrophe always restores the text.
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return "'" + text if start in ("=", "+", "-", "@", "'") else text


def write_csv(file: TextIO, columns: Sequence[str], records: Iterable[Sequence[Cell]]) -> int:
    """Returns the number of records written."""
    file.write(",".join(columns) + "\n")
    # All text is quoted, or a spreadsheet that splits at semicolons would find a formula after one.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    written = 0
    for record in records:
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in record])
        written += 1
    return written
