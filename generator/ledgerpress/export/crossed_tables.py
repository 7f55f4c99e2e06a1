"""The tables with a record for every pair of names, which can be as long as the ledger."""

from collections.abc import Callable, Iterator
from operator import itemgetter

import numpy as np

from ledgerpress.export.csv_text import Coded, CodedRecords
from ledgerpress.export.table import TALLY, Record, Table, cells, fields_of, labels
from ledgerpress.figures.trend import Trends
from ledgerpress.model.figures import counted_figures
from ledgerpress.model.published.tallies import Share
from ledgerpress.scan.columns import Column
from ledgerpress.scan.rows import Rows, sizes_of

_BLOCK_RECORDS = 30_000


def _coded(codes: Column, record: Callable[[int], Record]) -> Coded:
    distinct, places = np.unique(codes, return_inverse=True)
    return Coded(list(map(record, distinct.tolist())), places)


def _tallies(counts: Column) -> Coded:
    # Two steps, since three counts may not fit in one number.
    tested = np.unique(counts[:, 0] << 32 | counts[:, 1], return_inverse=True)[1]
    _, first, places = np.unique(tested << 32 | counts[:, 2], return_index=True, return_inverse=True)
    return Coded(
        [cells(tally, TALLY) for tally in counted_figures(counts[first].tolist())],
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
    """Yields a record for each pair of an `outer` and an `inner` code. A task is named with its goal."""
    outer_name = rows.names.namer(outer)
    outer_cells = rows.names.task.key if outer == "task" else lambda code: (outer_name(code),)
    for part in rows.apart(outer):
        keys, counts = part.verdict_counts(part[outer].astype(np.int64) << 32 | inner(part))
        for start in range(0, len(keys), _BLOCK_RECORDS):
            block = slice(start, start + _BLOCK_RECORDS)
            yield [
                _coded(keys[block] >> 32, outer_cells),
                _coded(keys[block] & 0xFFFFFFFF, lambda code: (name(code),)),
                measure(counts[block]),
            ]


def goal_table(name: str, description: str, rows: Rows, inner: str) -> Table:
    blocks = _crossed(rows, "goal", itemgetter(inner), rows.names.namer(inner), _tallies)
    return Table(name, description, [*labels("goal", inner), *TALLY], CodedRecords(blocks))


def cell_table(name: str, description: str, rows: Rows) -> Table:
    blocks = _crossed(rows, "task", itemgetter("agent"), rows.names.agent.key, _tallies)
    return Table(name, description, [*labels("goal", "task", "agent"), *TALLY], CodedRecords(blocks))


def trend_table(rows: Rows, column: str) -> Table:
    trends, dated = Trends(rows, []), rows.where(rows["time"] > 0)
    blocks = _crossed(dated, column, trends.periods, ["", *trends.labels].__getitem__, _tallies)
    heading = [*labels(column, "period"), *TALLY]
    return Table(f"{column}_trend", f"Each {column} over time", heading, CodedRecords(blocks))


def signature_table(rows: Rows, column: str) -> Table:
    failed = rows.where(rows[column] > 0).failed()
    blocks = _crossed(failed, column, itemgetter("signature"), rows.names.signature.id, _sizes)
    heading = [*labels(column, "signature"), *fields_of(Share, "rows")]
    description = f"Failures of each {column}, by signature"
    return Table(f"{column}_signatures", description, heading, CodedRecords(blocks))
