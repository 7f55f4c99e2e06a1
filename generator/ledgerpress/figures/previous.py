"""The current rows against those just before them: which tasks are left out, and which did worse.

Dropping or skipping the hard tasks raises the current rate, so a reader is told how many went and how they
had done. A fall in the latest run is told at once, since it takes another run to be a lasting change.
"""

import numpy as np

from ledgerpress.figures.current import Current, current_rows
from ledgerpress.figures.fix_first import commonest_failure
from ledgerpress.figures.study.cells import cell_keys
from ledgerpress.figures.study.paired import Paired
from ledgerpress.model.figures import MOST_NAMED, counted_figures, tally_figures
from ledgerpress.model.published.current import LatestRun, LeftOutTasks
from ledgerpress.model.rules import CurrentRule
from ledgerpress.scan.columns import UNTESTED, distinct_values
from ledgerpress.scan.rows import Rows

_GOALS_NAMED = 4


def previous_rows(rows: Rows, current: Current, rule: CurrentRule) -> Rows:
    """Returns the tested rows that were current before the current ones."""
    is_live = rows.among("agent", distinct_values(current.rows["agent"]).tolist())
    earlier = rows.where(is_live & ~current.is_current & (rows["verdict"] != UNTESTED))
    before = current_rows(earlier, rule)
    # An agent's earlier rows count however long ago they were, since the agent itself is not stale.
    return earlier.where(before.is_current | np.isin(earlier["line"], before.stale_rows["line"]))


def left_out_rows(previous: Rows, current: Current) -> Rows:
    """Returns the previous rows of the cells that the current rows do not test."""
    return previous.where(~np.isin(cell_keys(previous), cell_keys(current.rows.tested())))


def left_out_figures(gone: Rows) -> LeftOutTasks:
    codes, counts = gone.largest_first("agent", MOST_NAMED)
    tasks = gone.distinct_by("agent", "task")[codes].tolist()
    return {
        **tally_figures(gone.tally()),
        "tasks": gone.distinct("task"),
        "agents": gone.distinct("agent"),
        "by_agent": {
            gone.names.agent.key(code): {**tally, "tasks": count}
            for code, tally, count in zip(codes, counted_figures(counts.tolist()), tasks, strict=True)
        },
    }


def latest_run_figures(rows: Rows, current: Current, previous: Rows) -> LatestRun | None:
    if not rows["run"].any():
        return None
    if current.window["runs"] != 1:
        current = current_rows(rows, CurrentRule())
        previous = previous_rows(rows, current, CurrentRule())
    before, after = (side.where(side["run"] > 0) for side in (previous, current.rows))
    if not len(before):
        return None
    paired = Paired(before, after)
    failed = paired.rows_of(after, paired.lost).failed()
    return {
        **paired.figures(),
        "lost_goals": list(map(rows.names.goal.key, failed.commonest("goal", _GOALS_NAMED))),
        "commonest_failure": commonest_failure(failed) if len(failed) else None,
        "lost_failures": len(failed),
    }
