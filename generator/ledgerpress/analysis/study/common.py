"""The trend on the cells that every run tested, which a changing mix of cells cannot move."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ledgerpress.analysis.rows import Column, Rows
from ledgerpress.analysis.study.cells import cell_keys, pooled_figures
from ledgerpress.model.figures import Json

_LEAST_RUNS = 3


class Stretch(NamedTuple):
    runs: list[str]
    cells: Column
    is_every_run: bool


def latest_stretch(in_runs: Rows) -> Stretch:
    """The most runs, back from the latest, that share a cell. A run that tested nothing is passed over."""
    tested = in_runs.tested()
    runs: list[str] = []
    common: Column = np.empty(0, np.int64)
    for code, own in tested.split("run", np.unique(tested["run"])[::-1].tolist()):
        keys = np.unique(cell_keys(own))
        narrowed = np.intersect1d(common, keys, assume_unique=True) if runs else keys
        if not len(narrowed):
            return Stretch(runs[::-1], common, False)
        common = narrowed
        runs.append(tested.names.run.key(code))
    return Stretch(runs[::-1], common, True)


def on_cells(rows: Rows, cells: Column) -> Json:
    keys, counts = rows.verdict_counts(cell_keys(rows))
    return pooled_figures(counts[np.isin(keys, cells)])


def common_figures(in_runs: Rows, own_rows: Mapping[str, Rows]) -> Json:
    """One small run can leave no cell common to all. The latest runs then stand in, under their own key."""
    stretch = latest_stretch(in_runs)
    figures = {
        "cells": len(stretch.cells),
        "runs": len(stretch.runs),
        "by_run": {
            name: on_cells(own_rows[name], stretch.cells) for name in stretch.runs if name in own_rows
        },
    }
    if stretch.is_every_run:
        return {"common": figures, "common_to_latest": None}
    return {
        "common": {"cells": 0, "runs": in_runs.tested().distinct("run"), "by_run": {}},
        "common_to_latest": figures if len(stretch.runs) >= _LEAST_RUNS else None,
    }
