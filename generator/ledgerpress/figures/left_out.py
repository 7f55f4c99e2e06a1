"""The tasks that an agent had just before its current rows, and does not have in them.

Dropping the hard tasks raises the current rate, so a reader is told how many went and how they had done.
"""

import numpy as np

from ledgerpress.figures.current import Current, current_rows
from ledgerpress.figures.study.cells import cell_keys
from ledgerpress.model.figures import MOST_NAMED, counted_figures, tally_figures
from ledgerpress.model.published.current import LeftOutTasks
from ledgerpress.model.rules import CurrentRule
from ledgerpress.scan.columns import distinct_values
from ledgerpress.scan.rows import Rows


def left_out_rows(rows: Rows, current: Current, rule: CurrentRule) -> Rows:
    """Returns the rows that were current before the current ones, in the cells that those lack."""
    is_live = rows.among("agent", distinct_values(current.rows["agent"]).tolist())
    earlier = rows.where(is_live & ~current.is_current)
    before = current_rows(earlier, rule)
    # An agent's earlier rows count however long ago they were, since the agent itself is not stale.
    previous = earlier.where(before.is_current | np.isin(earlier["line"], before.stale_rows["line"]))
    return previous.where(~np.isin(cell_keys(previous), cell_keys(current.rows)))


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
