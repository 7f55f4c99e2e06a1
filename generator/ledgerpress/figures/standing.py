"""How each cell stands: its latest result, by time and then by line.

A cell is one agent on one task. Its latest result is its latest tested row or, where that row is in a run,
all of its tested rows in that run. So no agent's row ever stands in for another's.
"""

from fractions import Fraction

import numpy as np

from ledgerpress.figures.current import current_rows, stale_seconds
from ledgerpress.model.entries import CRASH_GOAL
from ledgerpress.model.published.diff import LikeForLike
from ledgerpress.model.rules import CurrentRule
from ledgerpress.scan.columns import FAILED, PASSED, Column, numbered
from ledgerpress.scan.rows import Rows, sizes_of, trials


def with_cells(rows: Rows) -> Rows:
    """Adds the column "cell", which numbers the cells from 0. Every selection from the result shares it."""
    keys = rows["task"].astype(np.int64) * rows.names.size("agent") + rows["agent"]
    if keys.max(initial=0) > len(keys):
        keys = numbered(keys)[0]
    cells = keys.astype(np.min_scalar_type(keys.max(initial=0)))
    return Rows(lambda column: cells if column == "cell" else rows[column], rows.names)


def cell_count(rows: Rows) -> int:
    """Returns the length of an array that has a place for each cell of rows from `with_cells`."""
    return int(rows["cell"].max(initial=0)) + 1


def counts_by_cell(rows: Rows, size: int) -> Column:
    """Returns the passed, failed and untested rows of each cell."""
    return np.bincount(rows["cell"].astype(np.intp) * 3 + rows["verdict"], minlength=3 * size).reshape(-1, 3)


def latest_results(rows: Rows) -> Rows:
    """Returns the rows of every cell's latest result, from rows that have the column "cell"."""
    tested = rows.tested()
    latest = tested.in_time_order().latest_by("cell")
    if not latest["run"].any():
        return latest
    runs, lines = np.zeros((2, cell_count(tested)), np.int64)
    runs[latest["cell"]], lines[latest["cell"]] = latest["run"], latest["line"]
    is_in_its_run = (tested["run"] > 0) & (tested["run"] == runs[tested["cell"]])
    return tested.where(is_in_its_run | (tested["line"] == lines[tested["cell"]]))


def stale_before(rows: Rows, rule: CurrentRule) -> int:
    """Returns the time up to which a result is too old to say how its cell stands now."""
    return 0 if rule.unit == "all" else int(rows["time"].max(initial=0)) - stale_seconds(rule)


def is_crash(rows: Rows) -> Column:
    """A mask of the rows that stand for a job with no results. No later pass ever takes their place."""
    code = rows.names.goal.get(CRASH_GOAL, 0)
    crashed: Column = rows.among("goal", [code] if code else []) & (rows["verdict"] == FAILED)
    return crashed


def _is_past_crash(results: Rows) -> Column:
    """A mask of the crashes whose agent has had a later run."""
    crashed = is_crash(results)
    if crashed.any():
        latest = results.in_time_order().latest_by("agent")
        last_run = np.zeros(results.names.size("agent"), np.int64)
        last_run[latest["agent"]] = latest["run"]
        crashed &= results["run"] != last_run[results["agent"]]
    return crashed


def blocking(results: Rows, stale_until: int) -> Rows:
    """Returns the failures of the cells whose latest result has no pass, unless that result is stale."""
    passes = counts_by_cell(results, cell_count(results))[:, PASSED]
    is_fresh = (results["time"] == 0) | (results["time"].astype(np.int64) > stale_until)
    return results.where((passes[results["cell"]] == 0) & is_fresh & ~_is_past_crash(results))


def baseline(rows: Rows, rule: CurrentRule) -> Rows:
    """Returns what new rows are compared with: the current rows, and the latest result of any other cell."""
    is_chosen = current_rows(rows, rule).is_current
    others = latest_results(rows.without("cell", np.unique(rows["cell"][is_chosen]).tolist()))
    return rows.where(is_chosen | np.isin(rows["line"], others["line"]))


def _without_backfill(before: Rows, added: Rows, size: int) -> Rows:
    """Leaves out new lines that are older than their cell's earlier rows, since they are not a new result."""
    latest = np.zeros(size, np.int64)
    np.maximum.at(latest, before["cell"], before["time"])
    return added.where((added["time"] == 0) | (added["time"] >= latest[added["cell"]]))


def like_for_like(before: Rows, added: Rows, *, with_untested: bool) -> LikeForLike | None:
    """Compares new rows with earlier ones on the cells that both have, if there are any."""
    size = max(cell_count(before), cell_count(added))
    then, now = counts_by_cell(before, size), counts_by_cell(_without_backfill(before, added, size), size)
    old, new = (sizes_of(one) if with_untested else trials(one) for one in (then, now))
    shared = np.flatnonzero((old > 0) & (new > 0))
    if not len(shared):
        return None
    # Cells with equally many earlier rows share a denominator, which makes an exact sum quick.
    denominators, places = np.unique(old[shared], return_inverse=True)
    numerators = np.zeros(len(denominators), np.int64)
    np.add.at(numerators, places, then[shared, PASSED] * new[shared])
    expected = sum(map(Fraction, numerators.tolist(), denominators.tolist()), Fraction())
    passed, rows = int(now[shared, PASSED].sum()), int(new[shared].sum())
    return {
        "passed": passed,
        "rows": rows,
        "rate": passed / rows,
        "earlier_passed": int(then[shared, PASSED].sum()),
        "earlier_rows": int(old[shared].sum()),
        "earlier_rate": float(expected / rows),
        "points": float(100 * (passed - expected) / rows),
    }
