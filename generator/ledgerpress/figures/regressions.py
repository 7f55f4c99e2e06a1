"""Finds the cells that are failing now and had passed steadily, with the commits on either side.

This needs no test of significance, unlike a change in a pass rate, so it names one broken test among
thousands. A cell that had failed lately is left out, since a commit would be blamed for its flakiness.
"""

import numpy as np

from ledgerpress.figures.standing import with_cells
from ledgerpress.figures.study.run_commits import in_push_order
from ledgerpress.model.published.regressions import Regression, Regressions
from ledgerpress.scan.columns import FAILED, PASSED, Column
from ledgerpress.scan.rows import Rows

_STEADY_RESULTS = 10
_RANGES_LISTED = 20
_TASKS_LISTED = 3


def regression_figures(rows: Rows, is_current: Column) -> Regressions:
    if not rows["commit"].any():
        return {"count": 0, "listed": []}
    rows = with_cells(rows)
    tested = in_push_order(rows.tested())
    latest = tested.latest_by("cell")
    failing = np.intersect1d(latest["cell"][latest["verdict"] == FAILED], rows["cell"][is_current])
    tested = tested.where(np.isin(tested["cell"], failing))
    last_passes, next_rows = _steady_last_passes(tested)
    first_failures = tested.where(next_rows)
    before = tested["commit"][last_passes].astype(np.int64)
    after = first_failures["commit"].astype(np.int64)
    # A cell that both passed and failed at one commit is flaky.
    is_named = (before > 0) & (after > 0) & (before != after)
    ranges, first_failures = (before << 32 | after)[is_named], first_failures.where(is_named)
    distinct, starts = np.unique(ranges, return_index=True)
    newest = distinct[np.argsort(-starts)][:_RANGES_LISTED].tolist()
    return {
        "count": len(distinct),
        "listed": [_regression(key, first_failures.where(ranges == key)) for key in newest],
    }


def _steady_last_passes(tested: Rows) -> tuple[Column, Column]:
    """Returns the positions of each steady cell's last pass and next failure, in order of that failure.

    `tested` is in order of testing, and each of its cells ends with a failure.
    """
    order = np.argsort(tested["cell"], kind="stable")
    cells, is_pass = tested["cell"][order], tested["verdict"][order] == PASSED
    passes = np.flatnonzero(is_pass)
    last = passes[np.diff(cells[passes].astype(np.int64), append=-1) != 0]
    start = np.maximum(np.searchsorted(cells, cells[last]), last + 1 - _STEADY_RESULTS)
    failures_before = np.concatenate([[0], np.cumsum(~is_pass)])
    steady = last[failures_before[last] == failures_before[start]]
    steady = steady[np.argsort(order[steady + 1])]
    return order[steady], order[steady + 1]


def _regression(key: int, first_failures: Rows) -> Regression:
    names = first_failures.names
    commits = ["", *names.texts["commit"]]
    tasks = sorted(map(names.task.key, np.unique(first_failures["task"]).tolist()))
    return {
        "before": commits[key >> 32],
        "after": commits[key & 0xFFFFFFFF],
        "line": int(first_failures["line"][0]),
        "agent": names.agent.key(int(first_failures["agent"][0]))
        if first_failures.distinct("agent") == 1
        else None,
        "cells": len(first_failures),
        "tasks": len(tasks),
        "first_tasks": [{"goal": goal, "task": task} for goal, task in tasks[:_TASKS_LISTED]],
    }
