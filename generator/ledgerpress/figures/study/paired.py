"""Comparing two sets of rows cell by cell, with the exact sign test."""

import numpy as np

from ledgerpress.figures.sign_flip import SIGNIFICANCE, sign_flip_test, sign_test, whole_rates
from ledgerpress.figures.study.cells import cell_keys, mean_cell_rate, pooled_figures
from ledgerpress.model.published.study import Direction, LeftOut, PairedTest, PairedVerdict
from ledgerpress.scan.columns import PASSED, Column
from ledgerpress.scan.rows import Rows, trials


def _count(mask: Column) -> int:
    return int(np.count_nonzero(mask))


class Paired:
    """Every array has an entry for each cell that has a row on either side."""

    def __init__(self, before: Rows, after: Rows) -> None:
        sides = [rows.verdict_counts(cell_keys(rows)) for rows in (before, after)]
        self.keys = np.union1d(sides[0][0], sides[1][0])
        self.before, self.after = np.zeros((2, len(self.keys), 3), np.int64)
        for aligned, (keys, counts) in zip((self.before, self.after), sides, strict=True):
            aligned[np.searchsorted(self.keys, keys)] = counts
        self.trials_before, self.trials_after = trials(self.before), trials(self.after)
        self.shared = (self.trials_before > 0) & (self.trials_after > 0)
        # Cross-multiplied, so that 1 of 3 equals 2 of 6. It is 0 where either side has no trial.
        change = self.after[:, PASSED] * self.trials_before - self.before[:, PASSED] * self.trials_after
        self.gained, self.lost = change > 0, change < 0

    def rows_of(self, rows: Rows, cells: Column) -> Rows:
        """Returns those of one side's rows that are in these cells."""
        return rows.where(cells[np.searchsorted(self.keys, cell_keys(rows))])

    def figures(self) -> PairedTest:
        cells, gained, lost = map(_count, (self.shared, self.gained, self.lost))
        before, after = self.before[self.shared], self.after[self.shared]
        was, now = mean_cell_rate(before), mean_cell_rate(after)
        p_value, even = sign_test(gained, lost), self.trials_before == self.trials_after
        return {
            "cells": cells,
            "gained": gained,
            "lost": lost,
            "p_value": p_value,
            "verdict": self._verdict(direction(gained, lost, p_value), even) if cells else "no shared cells",
            "unchanged": cells - gained - lost,
            "left_out": len(self.keys) - cells,
            "repeated_cells": _count(self.shared & (self.trials_before + self.trials_after > 2)),
            "uneven_cells": _count(self.shared & ~even),
            "points": None if was is None or now is None else float(100 * (now - was)),
            "before": {**pooled_figures(before)},
            "after": {**pooled_figures(after)},
        }

    def sign_flip_p_value(self) -> float:
        before, after = (whole_rates(side[:, PASSED], trials(side)) for side in (self.before, self.after))
        return sign_flip_test((after - before)[self.shared])

    def _verdict(self, apparent: Direction, even: Column) -> PairedVerdict:
        """Accepts a change only if it survives without the unevenly repeated cells that favour it.

        Uneven trials bias the signs: at a steady 90%, one trial beats the rate of ten 59% of the time.
        """
        if apparent == "no clear change":
            return apparent
        gained = _count(self.gained & even if apparent == "rose" else self.gained)
        lost = _count(self.lost & even if apparent == "fell" else self.lost)
        return apparent if direction(gained, lost, sign_test(gained, lost)) == apparent else "uneven repeats"

    def left_out_figures(self) -> LeftOut:
        """Returns the results of the cells that only one side tested, since dropping failures flatters."""
        only_before = (self.trials_before > 0) & ~self.shared
        only_after = (self.trials_after > 0) & ~self.shared
        return {
            "only_before": {"cells": _count(only_before), **pooled_figures(self.before[only_before])},
            "only_after": {"cells": _count(only_after), **pooled_figures(self.after[only_after])},
            "in_neither": {"cells": _count(self.trials_before + self.trials_after == 0)},
        }


def direction(gained: int, lost: int, p_value: float) -> Direction:
    if p_value >= SIGNIFICANCE:
        return "no clear change"
    return "rose" if gained > lost else "fell"
