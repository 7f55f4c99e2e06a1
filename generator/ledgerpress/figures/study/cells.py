"""Counts by cell: arrays with a line of passed, failed and untested rows for each."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ledgerpress.model.figures import Json, tally_figures
from ledgerpress.model.tally import Tally
from ledgerpress.scan.columns import FAILED, PASSED, Column, unpair
from ledgerpress.scan.names import Names
from ledgerpress.scan.rows import Rows

GROUPS_LISTED = 20


def cell_keys(rows: Rows) -> Column:
    # A task's code stands for its goal too.
    return rows.pair("task", "agent")


def cell_name(names: Names, key: int) -> tuple[str, str, str]:
    task, agent = unpair(key)
    return (*names.task.key(task), names.agent.key(agent))


def trials(counts: Column) -> Column:
    tested: Column = counts[:, PASSED] + counts[:, FAILED]
    return tested


class Outcome(NamedTuple):
    passed: int
    trials: int
    cells: int


def _outcomes(counts: Column) -> list[Outcome]:
    """The tested cells, grouped by result. Groups are few, so means over them can be exact."""
    keys, cells = np.unique(counts[:, PASSED].astype(np.int64) << 32 | trials(counts), return_counts=True)
    return [Outcome(*unpair(key), n) for key, n in zip(keys.tolist(), cells.tolist(), strict=True) if key]


def mean_cell_rate(counts: Column) -> Fraction | None:
    found = _outcomes(counts)
    rates = sum((Fraction(one.passed * one.cells, one.trials) for one in found), Fraction())
    return rates / sum(one.cells for one in found) if found else None


def pooled_figures(counts: Column) -> Json:
    """The cells' rows as one tally, and the rate that gives each cell one vote."""
    rate = mean_cell_rate(counts)
    pooled = Tally(*counts.sum(axis=0).tolist())
    return tally_figures(pooled) | {"pass_rate_by_cell": None if rate is None else float(rate)}


def count_figures(counts: Column) -> Json:
    """One cell's tally. Cells are many, so it goes without its rates."""
    figures = tally_figures(Tally(*counts.tolist()))
    return {key: value for key, value in figures.items() if not key.startswith("pass_rate")}


def by_cell_name(names: Names, cells: Iterable[tuple[int, Json]]) -> Json:
    """Nested, so that a cell's address is GOAL/TASK/AGENT."""
    nested: Json = {}
    for key, figures in cells:
        goal, task, agent = cell_name(names, key)
        nested.setdefault(goal, {}).setdefault(task, {})[agent] = figures
    return nested


def commonest(codes: Column) -> list[int]:
    """The distinct codes, the most frequent first. Ties go by first sight in the ledger."""
    distinct, counts = np.unique(codes, return_counts=True)
    ranked: list[int] = distinct[np.argsort(-counts, kind="stable")].tolist()
    return ranked
