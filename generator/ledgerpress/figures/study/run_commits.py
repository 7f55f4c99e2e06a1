"""The commit that a run tested, and the one that its agents had tested just before."""

import re

import numpy as np

from ledgerpress.model.published.study import RunCommits
from ledgerpress.scan.rows import Rows

_CI_RUN = re.compile("[0-9]{4,18}")


def in_push_order(rows: Rows) -> Rows:
    """Returns the rows in time order, except that runs named by a CI service's id go in order of id.

    Two pushes that are tested at once may finish in either order, but their runs are numbered as they came.
    """
    rows = rows.in_time_order()
    names = map(rows.names.run.key, range(1, rows.names.size("run")))
    ids = np.array([0, *(int(name) if _CI_RUN.fullmatch(name) else 0 for name in names)], np.int64)[
        rows["run"]
    ]
    if not ids.any():
        return rows
    numbered, order = np.flatnonzero(ids), np.arange(len(rows))
    order[numbered] = numbered[np.argsort(ids[numbered], kind="stable")]
    return rows.where(order)


class CommitFinder:
    def __init__(self, in_runs: Rows) -> None:
        rows = in_push_order(in_runs.where(in_runs["commit"] > 0))
        # Runs whose rows are interleaved go in order of their first rows.
        starts = np.full(rows.names.size("run"), len(rows))
        np.minimum.at(starts, rows["run"], np.arange(len(rows)))
        # Of an agent's rows at one commit in one run, only the last matters.
        visits = rows.combined("run", "agent")[0] * rows.names.size("commit") + rows["commit"]
        self._rows = rows.with_column("visit", visits).latest_by("visit")
        self._start_of_run = starts[self._rows["run"]]

    def of_run(self, code: int) -> RunCommits | None:
        """Returns None if no row of the run names a commit."""
        rows, is_own = self._rows, self._rows["run"] == code
        own = rows.where(is_own)
        if not len(own):
            return None
        is_earlier = self._start_of_run < self._start_of_run[is_own][0]
        earlier = np.flatnonzero(is_earlier & np.isin(rows["agent"], own["agent"]))
        just_before = earlier[self._start_of_run[earlier] == self._start_of_run[earlier].max(initial=0)]
        name = rows.names.namer("commit")
        return {
            "before": name(int(rows["commit"][just_before[-1]])) if len(just_before) else None,
            "after": name(int(own["commit"][-1])),
            "count": own.distinct("commit"),
            "line": int(own["line"][-1]),
        }
