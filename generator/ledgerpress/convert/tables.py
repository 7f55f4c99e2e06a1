"""Reads CSV and TSV, as programs write them and as spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise, repeat

from ledgerpress.convert import limits
from ledgerpress.convert.reading import Contents, NoResults, Reading
from ledgerpress.convert.records import Record, Records, number
from ledgerpress.convert.text import conflict_error, text_lines
from ledgerpress.convert.totals import names_a_summary
from ledgerpress.convert.verdicts import CELL_WORDS
from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import MAX_LINE_BYTES, MERGE_MARKER
from ledgerpress.ledger.usual_names import USUAL_NAMES, may_name_verdict, spoken
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_table, verdict_word

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_USUAL = {name for names in USUAL_NAMES.values() for name in names}
_WORDS = verdict_table({})
_ANSWERS = {"true", "false", "yes", "no", "y", "n", "1", "0", *CELL_WORDS} - {"-"}
# A task that is named after a function may be called this.
_ALSO_TASKS = ("summary", "average", "avg", "mean")
_RULE = re.compile(r":?-{3,}:?|```[a-z]*")


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]


def find_header(lines: Iterable[str], mapping: FieldMapping) -> Header | None:
    """Returns the first row that names a verdict and another usual field, else the widest with a verdict."""
    csv.field_size_limit(MAX_LINE_BYTES)
    top = list(islice(lines, _LINES_ABOVE_HEADER))
    wanted = {path.strip() for path in mapping.fields.get("passed", "").split("|")} - {""}
    tables = {
        delimiter: [_first_row(top[index:], delimiter) for index in range(len(top))]
        for delimiter in _DELIMITERS
        if delimiter == "," or any(delimiter in line for line in top)
    }
    best: Header | None = None
    for index in range(len(top)):
        for delimiter, rows in tables.items():
            names_verdict = wanted & set(rows[index]) if wanted else _has_verdict_column(rows, index)
            if names_verdict and (best is None or _width(rows[index]) > _width(best.cells)):
                best = Header(index + 1, delimiter, rows[index])
        if best and _names_usual_field(best.cells):
            break
    return best


def _has_verdict_column(rows: list[list[str]], index: int) -> bool:
    cells = rows[index]
    for column, cell in enumerate(cells):
        if not _names_verdict(cell):
            continue
        # "passed" and "ok" are verdicts too, and a row of data must not be taken for the header.
        below = {verdict_word(row[column]) for row in rows[index + 1 :] if len(row) > column} - {cell.lower()}
        is_first_so_wide = all(_width(row) < _width(cells) for row in rows[:index])
        is_name = spoken(cell).rpartition(" ")[2] not in _WORDS
        if is_name or below & _ANSWERS or (is_first_so_wide and _names_usual_field(cells)):
            return True
    return False


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _names_usual_field(cells: list[str]) -> bool:
    return any(spoken(cell) in _USUAL for cell in cells)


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
    summaries: list[Record] = []
    return Contents(name, lambda: _records(header, reading, summaries), summaries=summaries)


def _lines(reading: Reading) -> Iterator[str]:
    # A file made by joining others has a BOM wherever one of them began.
    return (line.removeprefix("\ufeff") for line in text_lines(reading.path))


def _rows(header: Header, reading: Reading, *, has_quotes: bool = True) -> Iterator[tuple[int, list[str]]]:
    has_ended = False

    def lines() -> Iterator[str]:
        nonlocal has_ended
        yield from islice(_lines(reading), header.line - 1, None)
        has_ended = True

    # Strict, so that a quotation that is never closed cannot swallow the rows after it.
    rows = csv.reader(
        lines(),
        delimiter=header.delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
    )
    line = header.line
    try:
        for cells in rows:
            yield line, [cell.strip() for cell in cells]
            line = header.line + rows.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{reading.path}:{line}: a cell is over {MAX_LINE_BYTES >> 20} MiB, the limit for a row. "
                "Shorten it, or close its quotation."
            ) from None
        fault = "is never closed" if has_ended else "ends in the middle of a cell, or a line ends in CR alone"
        raise InputError(
            f"{reading.path}:{line}: a quotation {fault}. Put the whole cell in double quotes, and double "
            "each quote inside it."
        ) from None


def _uses_quotes(header: Header, reading: Reading) -> bool:
    """Many programs write TSV with no quoting, so a cell may simply start with a quotation mark."""
    if header.delimiter != "\t":
        return True
    try:
        deque(islice(_rows(header, reading), 2 * limits.MOST_ROWS), maxlen=0)
    except InputError:
        return False
    return True


def _records(header: Header, reading: Reading, summaries: list[Record]) -> Records:
    names = _column_names(header, reading)
    has_columns = _width(header.cells) > 1
    rows = (
        (line, cells)
        for line, cells in _rows(header, reading, has_quotes=_uses_quotes(header, reading))
        if cells != header.cells and not all(_RULE.fullmatch(cell) for cell in cells if cell)
    )
    listed = 0
    for (line, cells), (following, _) in pairwise(chain(rows, [(0, list[str]())])):
        filled = [cell for cell in cells if cell]
        if len(filled) == 1 and MERGE_MARKER.match(filled[0]):
            raise conflict_error(reading.path, line)
        if any(cells[len(names) :]):
            raise InputError(
                f"{reading.path}:{line}: {len(cells)} cells under a header of {len(names)}. "
                f"Put a cell that holds {header.delimiter!r} in double quotes."
            )
        if len(cells) == 1 and has_columns:
            reading.note("a line with no columns is taken for a remark, and left out", f":{line}")
        elif not following and _is_total(dict(zip(names, cells, strict=False)), reading):
            reading.note("the row of totals is left out", f":{line}")
            summaries[:] = _stated_in(dict(zip(names, cells, strict=False)), reading, listed)
        else:
            listed += 1
            columns = zip(names, header.cells, chain(cells, repeat("")), strict=False)
            yield f":{line}", {name: cell for name, title, cell in columns if title or cell}


def _is_total(cells: dict[str, str], reading: Reading) -> bool:
    """Whether a row has a name such as Total, and no other word or else a count where its verdict belongs."""
    labels = [cell for cell in cells.values() if names_a_summary(cell)]
    others = [cell for cell in cells.values() if cell not in labels]
    stated = _stated_in(cells, reading)
    if stated[:1] in ([{"passed": 0}], [{"passed": 1}]) and all(label in _ALSO_TASKS for label in labels):
        return False
    has_count = any((each.get("total") or each.get("passed") or 0) > 1 for each in stated)
    return bool(labels) and (has_count or not re.search("[A-Za-z]", "".join(others)))


def _stated_in(totals: dict[str, str], reading: Reading, rows: int = -1) -> list[Record]:
    """Reads the verdict's column in a row of totals, as `8`, `8/10` or `80%`."""
    wanted = reading.mapping.fields.get("passed")
    cells = [cell for name, cell in totals.items() if (name == wanted if wanted else may_name_verdict(name))]
    if len(cells) != 1:
        return []
    if match := re.fullmatch(r"([0-9]{1,9})(?: ?/ ?([0-9]{1,9}))?", cells[0]):
        if match[2]:
            return [{"passed": int(match[1]), "total": int(match[2])}]
        # A bare number may count the passes or the rows.
        return [{"total" if int(match[1]) == rows else "passed": int(match[1])}]
    return [{"accuracy": number(cells[0].rstrip("% ").replace(",", "."))}]


def _column_names(header: Header, reading: Reading) -> list[str]:
    names: dict[str, None] = {}
    for index, cell in enumerate(header.cells, 1):
        name = " ".join(cell.split()) if "\n" in cell else cell
        if name in names and _names_verdict(name):
            raise InputError(
                f"{reading.path}:{header.line}: two columns are named '{one_line(name)}'. Rename one."
            )
        name = name or f"column {index}"
        while name in names:
            name = f"{name} (column {index})"
        names[name] = None
    return list(names)
