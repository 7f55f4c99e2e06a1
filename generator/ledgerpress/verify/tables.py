"""Comparing the CSV files with tables made afresh."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

from ledgerpress.export.csv_text import write_csv
from ledgerpress.export.table import Table
from ledgerpress.model.display import shortened
from ledgerpress.model.snapshot import stored_hash
from ledgerpress.verify.comparison import Allowance, same_number
from ledgerpress.verify.releases import is_always_published, is_classification_table
from ledgerpress.verify.report import Part, counted
from ledgerpress.verify.source import LARGEST_FILE, Source

_FRACTION = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,30}(e-[0-9]{1,3})?|e-[0-9]{1,3})")

Records = list[list[str]]


def table_path(table: Table) -> str:
    return f"data/{table.name}.csv"


def _records(text: str) -> Records:
    # A name can be longer than the default limit, which is one setting for the whole process.
    before = csv.field_size_limit(LARGEST_FILE)
    try:
        return list(csv.reader(io.StringIO(text, newline=""), strict=True)) or [[]]
    finally:
        csv.field_size_limit(before)


def _same_cell(ours: str, theirs: str) -> bool:
    if ours == theirs:
        return True
    return bool(_FRACTION.fullmatch(ours) and _FRACTION.fullmatch(theirs)) and same_number(
        float(ours), float(theirs)
    )


def _differences(ours: Records, theirs: Records) -> Iterator[str]:
    if len(ours) != len(theirs):
        yield f"has {counted(len(theirs) - 1, 'record')}, and recomputes with {len(ours) - 1:,}"
        return
    for number, (own, published) in enumerate(zip(ours, theirs, strict=True), 1):
        for column, cell, other in zip_longest(ours[0], own, published):
            if cell is None or other is None or not _same_cell(cell, other):
                where = f"line {number:,} ({shortened(own[0], 40)}), {column or 'past the last column'},"
                yield f"{where} is {other!r:.70}, and recomputes as {cell!r:.70}"


def _common_columns(ours: Records, theirs: Records) -> tuple[Records, Records, list[str]]:
    """Both tables less what only one version has, and the names of what only the site's has."""
    if ours[0][1:] == ["value"]:
        # A list of named values grows by records, as the other tables do by columns.
        if any(len(record) != 2 for record in theirs):
            return ours, theirs, []
        *turned, unknown = _common_columns(*([list(c) for c in zip(*t, strict=True)] for t in (ours, theirs)))
        ours, theirs = ([list(record) for record in zip(*table, strict=True)] for table in turned)
        return ours, theirs, unknown
    if any(len(record) != len(theirs[0]) for record in theirs) or ours[0][0] not in theirs[0]:
        return ours, theirs, []
    needed = {name for name in ours[0] if name in theirs[0] or is_always_published(f"/{name.lstrip('/')}")}

    def kept(table: Records) -> Records:
        return [[cell for name, cell in zip(table[0], row, strict=True) if name in needed] for row in table]

    return kept(ours), kept(theirs), [name for name in theirs[0] if name not in ours[0]]


def check_tables(
    tables: Sequence[Table], source: Source, linked: Collection[str], allowance: Allowance, part: Part
) -> dict[str, str]:
    """Returns the SHA-256 of each file that it compared."""
    hashes, unrecomputable = {}, []
    for table, data in zip(tables, source.read_each(list(map(table_path, tables))), strict=True):
        path, sink = table_path(table), io.StringIO(newline="")
        if data is None:
            if path in linked or not allowance.may_lack_keys:
                part.differs(path, "missing")
            continue
        hashes[path] = stored_hash(data)
        write_csv(sink, table.columns, table.records)
        if data.replace(b"\r\n", b"\n") == sink.getvalue().encode():
            continue
        try:
            ours, theirs = _records(sink.getvalue()), _records(data.decode())
        except (csv.Error, UnicodeDecodeError) as error:
            part.differs(path, f"not valid CSV: {error}")
            continue
        if allowance.other_version is not None:
            ours, theirs, unknown = _common_columns(ours, theirs)
            unrecomputable += [f"{shortened(name, 40)} in {path}" for name in unknown]
        if allowance.classification_may_differ and is_classification_table(table.name):
            unrecomputable += [path] if any(_differences(ours, theirs)) else []
        else:
            for difference in _differences(ours, theirs):
                part.differs(path, difference)
    if unrecomputable:
        part.gaps.append(f"{', '.join(unrecomputable)}. {allowance.reason}")
    part.summary = f"{counted(len(hashes), 'CSV file')}, cell by cell"
    return hashes
