"""Rows dated so long after the others that the date may be mistyped. No clock is needed to see that."""

import numpy as np

from ledgerpress.figures.current import Current
from ledgerpress.figures.trend import span_figures, time_span
from ledgerpress.model.published.current import LateRows
from ledgerpress.model.units import DAY
from ledgerpress.scan.rows import Rows

_FEW_ROWS = 3
_MONTH, _MOST_OF_A_YEAR, _FIVE_YEARS = 30, 300, 1826


def late_rows_figures(rows: Rows, current: Current) -> LateRows | None:
    """Finds a few rows after an unusual pause, or up to half of the rows after a pause of years."""
    if current.is_current.all():
        return None
    times = rows["time"].astype(np.int64)
    by_day = np.bincount(times[times > 0] // DAY)
    days = np.flatnonzero(by_day)
    pauses, before = np.diff(days), np.cumsum(by_day[days])[:-1]
    after = by_day.sum() - before
    longest_before = np.maximum.accumulate(np.concatenate([[0], pauses]))[:-1]
    is_unusual = (pauses >= _MOST_OF_A_YEAR) | ((pauses >= _MONTH) & (pauses > 2 * longest_before))
    are_few = (after <= _FEW_ROWS) & (3 * after <= before)
    found = np.flatnonzero((is_unusual & are_few) | ((pauses >= _FIVE_YEARS) & (after <= before)))
    if not len(found):
        return None
    late = rows.where(times >= days[found[0] + 1] * DAY).in_time_order()
    return {
        **span_figures(time_span(late)),
        "count": len(late),
        "line": int(late["line"][0]),
        "days_after": int(pauses[found[0]]),
    }
