"""Rates that give each task or goal one vote, and their uncertainty."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ledgerpress.model.figures import Json
from ledgerpress.scan.columns import FAILED, PASSED, distinct_values
from ledgerpress.scan.rows import Rows

_Z_95 = 1.959963984540054


class MeanRate(NamedTuple):
    rate: float | None
    groups: int


def mean_rate(rows: Rows, column: str) -> MeanRate:
    """The plain mean of the groups' pass rates, over the groups with a tested row."""
    _, counts = rows.verdict_counts(rows[column])
    tested = counts[:, PASSED] + counts[:, FAILED]
    # Summed exactly, so that the result does not depend on the order of the groups.
    sizes = distinct_values(tested[tested > 0]).tolist()
    passes = np.bincount(tested, counts[:, PASSED])[sizes].astype(np.int64).tolist()
    whole = math.lcm(*sizes)
    exact = Fraction(sum(passed * (whole // size) for size, passed in zip(sizes, passes, strict=True)), whole)
    groups = int(np.count_nonzero(tested))
    return MeanRate(float(exact / groups) if groups else None, groups)


def wilson_interval(rate: float, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval."""
    weight = _Z_95**2 / trials
    centre = (rate + weight / 2) / (1 + weight)
    half = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return 0.0 if rate == 0 else centre - half, 1.0 if rate == 1 else centre + half


def by_task_figures(rows: Rows) -> Json:
    # Repeats of a task are not independent, so the interval counts tasks, not rows.
    rate, tasks = mean_rate(rows, "task")
    low, high = (None, None) if rate is None else wilson_interval(rate, tasks)
    return {
        "tested_tasks": tasks,
        "pass_rate_by_task": rate,
        "pass_rate_by_task_low": low,
        "pass_rate_by_task_high": high,
    }
