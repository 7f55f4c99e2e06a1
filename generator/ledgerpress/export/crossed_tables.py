"""The tables with a record for each pair of names. They fold nothing, so may be as long as the ledger."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import cast

import numpy as np

from ledgerpress.export.csv_text import Cell, Coded, CodedRecords, Record, Table
from ledgerpress.figures.trend import Trends
from ledgerpress.model.figures import TALLY_KEYS, counted_figures
from ledgerpress.scan.columns import Column
from ledgerpress.scan.rows import Rows, sizes_of

_BLOCK_RECORDS = 30_000


def _coded(codes: Column, cells: Callable[[int], Record]) -> Coded:
    distinct, places = np.unique(codes, return_inverse=True)
    return Coded(list(map(cells, distinct.tolist())), places)


def _tallies(counts: Column) -> Coded:
    # Two steps, since three counts may not fit in one number.
    tested = np.unique(counts[:, 0] << 32 | counts[:, 1], return_inverse=True)[1]
    _, first, places = np.unique(tested << 32 | counts[:, 2], return_index=True, return_inverse=True)
    return Coded(
        [
            [cast(Cell, value) for value in tally.values()]
            for tally in counted_figures(counts[first].tolist())
        ],
        places,
    )


def _sizes(counts: Column) -> Coded:
    return _coded(sizes_of(counts), lambda size: (size,))


def _crossed(
    rows: Rows,
    outer: str,
    inner: Callable[[Rows], Column],
    name: Callable[[int], str],
    measure: Callable[[Column], Coded],
) -> Iterator[list[Coded]]:
    outer_name = rows.names.namer(outer)
    for part in rows.apart(outer):
        keys, counts = part.verdict_counts(part[outer].astype(np.int64) << 32 | inner(part))
        for start in range(0, len(keys), _BLOCK_RECORDS):
            block = slice(start, start + _BLOCK_RECORDS)
            yield [
                _coded(keys[block] >> 32, lambda code: (outer_name(code),)),
                _coded(keys[block] & 0xFFFFFFFF, lambda code: (name(code),)),
                measure(counts[block]),
            ]


def goal_table(name: str, description: str, rows: Rows, inner: str) -> Table:
    blocks = _crossed(rows, "goal", itemgetter(inner), rows.names.namer(inner), _tallies)
    return Table(name, description, ("goal", inner, *TALLY_KEYS), CodedRecords(blocks))


def trend_table(rows: Rows, column: str) -> Table:
    trends, dated = Trends(rows), rows.where(rows["time"] > 0)
    blocks = _crossed(dated, column, trends.periods, ["", *trends.labels].__getitem__, _tallies)
    heading = (column, "period", *TALLY_KEYS)
    return Table(f"{column}_trend", f"Each {column} over time", heading, CodedRecords(blocks))


def signature_table(rows: Rows, column: str) -> Table:
    failed = rows.where(rows[column] > 0).failed()
    blocks = _crossed(failed, column, itemgetter("signature"), rows.names.signature.id, _sizes)
    description = f"Failures of each {column}, by signature"
    return Table(f"{column}_signatures", description, (column, "signature", "rows"), CodedRecords(blocks))
