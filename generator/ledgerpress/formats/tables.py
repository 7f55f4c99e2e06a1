"""CSV and TSV, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from ledgerpress.errors import InputError
from ledgerpress.formats.reading import Contents, NoResults, Reading, Records
from ledgerpress.formats.text import conflict_error, text_lines
from ledgerpress.ledger.decode import MERGE_MARKER
from ledgerpress.ledger.usual_names import USUAL_NAMES, may_name_verdict, spoken
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.rules import FieldMapping

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_LONGEST_CELL = 2**31 - 1
_USUAL = {name for names in USUAL_NAMES.values() for name in names}
_RULE = re.compile(r":?-{3,}:?")


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]


def find_header(lines: Iterable[str], mapping: FieldMapping) -> Header | None:
    """The row that names a verdict, and the most other fields. Above it may be a title."""
    top = list(islice(lines, _LINES_ABOVE_HEADER))
    wanted = {path.strip() for path in mapping.fields.get("passed", "").split("|")} - {""}
    best: tuple[tuple[int, int], Header] | None = None
    for number, line in enumerate(top, 1):
        for delimiter in _DELIMITERS:
            cells = _first_row(top[number - 1 :], delimiter) if delimiter in line else [line.strip('" \n')]
            if not (wanted & set(cells) if wanted else any(map(_names_verdict, cells))):
                continue
            # In a row of data, "passed" or "ok" is a verdict and no name.
            names = {cell for cell in cells if spoken(cell) in _USUAL}
            rank = (min(len(names), 1), sum(map(bool, cells)))
            if best is None or _outranks(rank, best[0], is_same_line=number == best[1].line):
                best = rank, Header(number, delimiter, cells)
        if best and best[0][0]:
            break
    return best and best[1]


def _outranks(rank: tuple[int, int], best: tuple[int, int], *, is_same_line: bool) -> bool:
    return rank > best if is_same_line else rank[1] > best[1]


def _names_verdict(cell: str) -> bool:
    return len(cell) < 40 and (may_name_verdict(cell.rpartition(".")[2]) or spoken(cell) == "score")


def _first_row(lines: list[str], delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return []


def contents(reading: Reading) -> Contents:
    header = find_header(_lines(reading), reading.mapping)
    if header is None:
        first = next((line.strip() for line in _lines(reading) if line.strip()), "")
        wanted = reading.mapping.fields.get("passed")
        raise NoResults(
            f"{reading.path} has no column named {repr(wanted) if wanted else 'like a verdict'}. It starts: "
            f"{one_line(shortened(first, 200))}\n"
            "Give it a header row, and name the column that holds the verdict with --field passed=COLUMN."
        )
    name = "TSV" if header.delimiter == "\t" else "CSV"
    return Contents(name, lambda: _records(header, reading), is_named=False)


def _lines(reading: Reading) -> Iterator[str]:
    # A file made by joining others has a BOM wherever one of them began.
    return (line.removeprefix("\ufeff") for line in text_lines(reading.path))


def _rows(header: Header, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(_LONGEST_CELL)
    has_ended = False

    def lines() -> Iterator[str]:
        nonlocal has_ended
        yield from islice(_lines(reading), header.line - 1, None)
        has_ended = True

    # Strict, so that a quotation that is never closed cannot swallow the rows after it.
    rows = csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    number = header.line
    try:
        for cells in rows:
            yield number, [cell.strip() for cell in cells]
            number = header.line + rows.line_num
    except csv.Error:
        fault = "is never closed" if has_ended else "ends in the middle of a cell, or a line ends in CR alone"
        raise InputError(
            f"{reading.path}:{number}: a quotation {fault}. Put the whole cell in double quotes, and double "
            "each quote inside it."
        ) from None


def _records(header: Header, reading: Reading) -> Records:
    names = _column_names(header, reading)
    width = max(index for index, cell in enumerate(header.cells, 1) if cell)
    for number, cells in _rows(header, reading):
        filled = [cell for cell in cells if cell]
        if len(filled) == 1 and MERGE_MARKER.match(filled[0]):
            raise conflict_error(reading.path, number)
        if all(_RULE.fullmatch(cell) for cell in filled) or cells == header.cells:
            continue
        if any(cells[len(names) :]):
            raise InputError(
                f"{reading.path}:{number}: {len(cells)} cells under a header of {len(names)}. "
                f"Put a cell that holds {header.delimiter!r} in double quotes."
            )
        if width > 1 and filled == cells[:1] and (len(cells) == 1 and filled[0].startswith("#")):
            continue
        padded = [*cells, *[""] * (len(names) - len(cells))]
        yield (
            f":{number}",
            {
                name: cell
                for name, cell, title in zip(names, padded, header.cells, strict=False)
                if title or cell
            },
        )


def _column_names(header: Header, reading: Reading) -> list[str]:
    names: list[str] = []
    for index, cell in enumerate(header.cells, 1):
        name = " ".join(cell.split()) if "\n" in cell else cell
        if name in names and _names_verdict(name):
            raise InputError(
                f"{reading.path}:{header.line}: two columns are named '{one_line(name)}'. Rename one."
            )
        names.append(f"{name} (column {index})" if name in names else name or f"column {index}")
    return names
