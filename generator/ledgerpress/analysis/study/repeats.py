"""pass^k and pass@k: the chance that all of k trials of a cell pass, and that at least one does."""

from collections.abc import Callable, Collection
from fractions import Fraction
from math import comb

import numpy as np

from ledgerpress.analysis.rows import Column, Rows
from ledgerpress.analysis.study.cells import GROUPS_LISTED, Outcome, cell_keys, commonest, outcomes, trials
from ledgerpress.model.entries import NO_NAME
from ledgerpress.model.figures import Json

_LARGEST_K = 10


def _chance(found: list[Outcome], k: int, drawn_from: Callable[[Outcome], int]) -> Fraction:
    """That k of a cell's trials, drawn without replacement, all come from a given part of them."""
    ways: dict[int, int] = {}
    for one in found:
        ways[one.trials] = ways.get(one.trials, 0) + one.cells * comb(drawn_from(one), k)
    chances = sum((Fraction(favourable, comb(n, k)) for n, favourable in ways.items()), Fraction())
    return chances / sum(one.cells for one in found)


def _by_k(counts: Column, is_suspect: Column) -> Json:
    found, suspect_trials, by_k = outcomes(counts), trials(counts)[is_suspect], {}
    for k in range(1, _LARGEST_K + 1):
        if found := [one for one in found if one.trials >= k]:
            by_k[str(k)] = {
                "cells": sum(one.cells for one in found),
                "suspect_cells": int(np.count_nonzero(suspect_trials >= k)),
                "pass_rate_every": float(_chance(found, k, lambda one: one.passed)),
                "pass_rate_any": float(1 - _chance(found, k, lambda one: one.trials - one.passed)),
                "pass_rate_by_cell": float(_chance(found, 1, lambda one: one.passed)),
            }
    return by_k


def repeat_figures(rows: Rows, suspects: Collection[int]) -> Json | None:
    """Trials are a cell's tested rows within one run: between runs, the thing under test has changed."""
    names = rows.names
    # Rows that name neither goal nor task are not known to be trials of the same thing.
    is_nameless = rows["task"] == names.task.get((NO_NAME, NO_NAME), 0)
    if is_nameless.any():
        rows = rows.where(~is_nameless)
    keys = cell_keys(rows)
    if rows["run"].any():
        keys = rows["run"].astype(np.int64) << 32 | np.unique(keys, return_inverse=True)[1]
    distinct, cell = np.unique(keys, return_inverse=True)
    counts = np.bincount(cell * 3 + rows["verdict"], minlength=3 * len(distinct)).reshape(-1, 3)
    is_repeated = trials(counts) > 1
    if not is_repeated.any():
        return None
    agent, is_suspect = np.zeros(len(counts), np.uint32), np.zeros(len(counts), bool)
    agent[cell], is_suspect[cell] = rows["agent"], rows.among("goal", suspects)
    agents = commonest(agent[is_repeated])
    return {
        "agents": len(agents),
        "by_k": _by_k(counts, is_suspect),
        "by_agent": {
            names.agent.key(code): {"by_k": _by_k(counts[agent == code], is_suspect[agent == code])}
            for code in agents[:GROUPS_LISTED]
        },
    }
