"""The trend on the cells that every run tested, which a changing mix of cells cannot move."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ledgerpress.figures.study.cells import cell_keys, pooled_figures
from ledgerpress.model.figures import Json
from ledgerpress.scan.columns import Column, distinct_values
from ledgerpress.scan.rows import Rows

_LEAST_RUNS = 3


class Stretch(NamedTuple):
    runs: list[int]
    cells: Column
    is_every_run: bool


def latest_stretch(in_runs: Rows) -> Stretch:
    """The most runs, back from the latest, that share a cell. A run that tested nothing is passed over."""
    tested = in_runs.tested()
    codes = distinct_values(tested["run"])
    cells, cell = np.unique(cell_keys(tested), return_inverse=True)
    ages = len(codes) - 1 - np.searchsorted(codes, tested["run"])
    pairs = distinct_values(cell.astype(np.int64) << 32 | ages)
    # In order of age, a cell's runs are unbroken for as long as each one's age is its place among them.
    places = np.arange(len(pairs)) - np.searchsorted(pairs, pairs >> 32 << 32)
    unbroken = np.bincount(pairs[pairs & 0xFFFFFFFF == places] >> 32, minlength=len(cells))
    length = int(unbroken.max(initial=0))
    return Stretch(codes[len(codes) - length :].tolist(), cells[unbroken == length], length == len(codes))


def on_cells(rows: Rows, cells: Column) -> Json:
    keys, counts = rows.verdict_counts(cell_keys(rows))
    return pooled_figures(counts[np.isin(keys, cells)])


def common_figures(in_runs: Rows, own_rows: Mapping[str, Rows]) -> Json:
    """One small run can leave no cell common to all. The latest runs then stand in, under their own key."""
    stretch = latest_stretch(in_runs)
    runs = set(stretch.runs)
    figures = {
        "cells": len(stretch.cells),
        "runs": len(stretch.runs),
        "by_run": {
            name: on_cells(own, stretch.cells)
            for name, own in own_rows.items()
            if in_runs.names.run[name] in runs
        },
    }
    if stretch.is_every_run:
        return {"common": figures, "common_to_latest": None}
    return {
        "common": {"cells": 0, "runs": in_runs.tested().distinct("run"), "by_run": {}},
        "common_to_latest": figures if len(stretch.runs) >= _LEAST_RUNS else None,
    }
