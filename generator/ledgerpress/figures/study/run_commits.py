"""The commit that a run tested, and the one that its agents had tested just before."""

import numpy as np

from ledgerpress.model.published.study import RunCommits
from ledgerpress.scan.rows import Rows


class CommitFinder:
    def __init__(self, in_runs: Rows) -> None:
        self._rows = in_runs.where(in_runs["commit"] > 0).in_time_order()
        # Runs that overlap in time are ordered by their start, as their commits were pushed.
        runs, starts = np.unique(self._rows["run"], return_index=True)
        self._start_of_run = starts[np.searchsorted(runs, self._rows["run"])]

    def of_run(self, code: int) -> RunCommits | None:
        """Returns None if no row of the run names a commit."""
        rows, is_own = self._rows, self._rows["run"] == code
        own = rows.where(is_own)
        if not len(own):
            return None
        is_earlier = self._start_of_run < self._start_of_run[is_own][0]
        earlier = np.flatnonzero(is_earlier & np.isin(rows["agent"], own["agent"]))
        just_before = earlier[self._start_of_run[earlier] == self._start_of_run[earlier].max(initial=0)]
        names = [None, *rows.names.texts["commit"]]
        return {
            "before": names[rows["commit"][just_before[-1]]] if len(just_before) else None,
            "after": str(names[own["commit"][-1]]),
            "count": own.distinct("commit"),
            "line": int(own["line"][-1]),
        }
