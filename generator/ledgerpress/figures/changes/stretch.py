"""The statistics of one stretch of history: where its pass rate most likely moved, and whether by chance.

Every result is compared only with its own cell's other results, so a new mix of tasks or agents moves
nothing. "By chance" means that each cell's results could have come in any order, which is the model of the
Cochran-Mantel-Haenszel test.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ledgerpress.figures.timeline import Results
from ledgerpress.scan.columns import Column, distinct_values, numbered, starts_anew

LASTING = 2
"""The moments for which a new level must hold."""
_PLAUSIBLE = 8.0
"""How far below the best score another date for a step may be, in chi-squared."""
_SHORTEST_SLIDE = 8
_SLIDE_ENDS_TRIED = 25
# The median of half the squared difference of two standard normal values.
_MEDIAN_OF_NOISE = 0.455


class Move(NamedTuple):
    points: float
    """The mean change in the pass rate of the cells that were tested on both sides."""
    p_value: float
    """For this one comparison, before allowing for how many were made."""


class Slide(NamedTuple):
    start: int
    end: int
    score: float


def _best(scores: Column) -> int:
    # Rounded, so that no platform's last digit decides a tie.
    return int(np.argmax(np.round(scores, 6)))


def _ratio(above: Column, below: Column) -> Column:
    ratio: Column = np.divide(above, below, out=np.zeros(len(above)), where=below > 1e-9)
    return ratio


class Stretch:
    """Some results in order of time. A place is a position among its own moments; a cut is before a place."""

    def __init__(self, results: Results) -> None:
        self.moments = results.moment[starts_anew(results.moment)]
        self._cell, self._cells = numbered(results.cell)
        self._count = self._by_cell(None)
        # A cell's only result has nothing to be compared with, and many ledgers have little else.
        if (self._count == 1).any():
            results = results.where(np.flatnonzero((self._count > 1)[self._cell]))
            (self._cell, self._cells), self._count = numbered(results.cell), self._count[self._count > 1]
        self.compared = results
        sizes = np.diff(np.searchsorted(results.moment, self.moments), append=len(results.moment))
        self._place = np.repeat(np.arange(len(self)), sizes)
        self.deviations = results.rate - _ratio(self._by_cell(results.rate), self._count)[self._cell]
        self._squares = self._by_cell(self.deviations**2)
        # For each place, the passes above what its cells lead one to expect, and the variance of that.
        self._excess = self._by_place(self.deviations)
        self._variance = self._by_place(_ratio(self._squares, self._count - 1)[self._cell])

    def __len__(self) -> int:
        return len(self.moments)

    def _by_cell(self, values: Column | None, part: slice = slice(None)) -> Column:
        weights = None if values is None else values[part]
        return np.bincount(self._cell[part], weights, self._cells).astype(float)

    def _by_place(self, values: Column) -> Column:
        return np.bincount(self._place, values, len(self)).astype(float)

    def place_of(self, moment: int) -> int:
        return int(np.searchsorted(self.moments, moment))

    def noise(self, explained: float = 0) -> float:
        """Returns the chi-squared that chance adds for each free choice, once a model has `explained` some.

        It is 1 for independent results, less under a large step, and more where whole moments vary together.
        """
        scores = _ratio(self._excess, np.sqrt(self._variance))[self._variance > 1e-9]
        seen = float(np.median(np.diff(scores) ** 2)) / 2 / _MEDIAN_OF_NOISE if len(scores) > 12 else 0
        return max(seen, 1 - explained / max(1, int(self._count[self._squares > 1e-9].sum())), 0.1)

    @cached_property
    def _cut_scores(self) -> Column:
        """The chi-squared of a cut before each place, with the sign of the step."""
        order = np.argsort(self._cell.astype(np.min_scalar_type(self._cells)), kind="stable")
        earlier = np.empty(len(order))
        earlier[order] = np.arange(len(order)) - (np.cumsum(self._count) - self._count)[self._cell[order]]
        # A cell with j of its n results before the cut has a variance in proportion to j * (n - j).
        unit = _ratio(self._squares, self._count * (self._count - 1))
        growth = unit[self._cell] * (self._count[self._cell] - 2 * earlier - 1)
        excess, variance = (np.append(0, np.cumsum(v)[:-1]) for v in (self._excess, self._by_place(growth)))
        return _ratio(-excess * np.abs(excess), np.where(variance > 1e-6, variance, 0))

    def best_cut(self, least_before: int, sign: int = 0) -> tuple[int, float]:
        """Returns the likeliest place of a lasting step, up or down as `sign` says, and its chi-squared."""
        scores = self._cut_scores * sign if sign else np.abs(self._cut_scores)
        allowed = scores[least_before : max(0, len(self) - LASTING + 1)]
        return (least_before + _best(allowed), float(allowed.max())) if len(allowed) else (0, 0)

    def plausible_cuts(self, cut: int) -> tuple[int, int]:
        """Returns the first and last place at which the step at `cut` might really be."""
        scores = self._cut_scores / self._cut_scores[cut] * abs(self._cut_scores[cut])
        places = np.flatnonzero(scores >= scores[cut] - _PLAUSIBLE * self.noise(float(scores[cut])))
        return max(1, int(places[0])), int(places[-1])

    def best_spell(self) -> tuple[int, int, float]:
        """Returns the inner places that differ most from the rest, such as an outage, and the chi-squared."""
        excess, variance = (np.append(0, np.cumsum(v)) for v in (self._excess, self._variance))
        best, length = (0, 0, 0.0), LASTING
        while length <= len(self) - 2 * LASTING:
            starts = np.arange(LASTING, len(self) - LASTING - length + 1)
            own = variance[starts + length] - variance[starts]
            spread = own * (1 - own / max(variance[-1], 1e-9))
            scores = _ratio((excess[starts + length] - excess[starts]) ** 2, spread)
            if scores.max() > best[2] + 1e-6:
                start = int(starts[_best(scores)])
                best = (start, start + length, float(scores.max()))
            length += (length + 1) // 2
        return best

    def move(self, cut: int) -> Move:
        """Compares the results before and after a cut."""
        split = int(np.searchsorted(self._place, cut))
        before = self._by_cell(None, slice(split))
        after, count = self._count - before, self._count
        excess = self._by_cell(self.deviations, slice(split, None))
        weight = _ratio(before * after, count * (count - 1))
        total, variance = float(excess.sum()), float((weight * self._squares).sum())
        if variance < 1e-9 or abs(total) < 1e-9:
            return Move(0, 1)
        points = 100 * float(_ratio(excess * count, before * after)[weight > 0].mean())
        # A few failures of checks that nearly always pass are far likelier than a normal curve says. So the
        # tail is that of a Poisson distribution with the same skew.
        cubes = self._by_cell(self.deviations**2 * self.deviations)
        skew = float((_ratio(weight * (before - after), count - 2) * cubes).sum()) * total / variance**2
        shrink = 2 * ((1 + skew) * math.log1p(skew) - skew) / skew**2 if skew > 1e-3 else 1
        means = np.append(_ratio(-excess, before), _ratio(excess, after))
        shared = self._shared_variance(cut, split, means, weight > 0)
        chi_squared = shrink * total**2 / (variance + shared)
        if shared > 1e-9:
            # That part of the variance is judged from few moments, so the tail is Student's.
            freedom = max(1, len(self) - 2) * (1 + variance / shared) ** 2
            chi_squared = freedom * math.log1p(chi_squared / freedom)
        return Move(points, math.erfc(math.sqrt(chi_squared / 2)))

    def _shared_variance(self, cut: int, split: int, means: Column, is_shared: Column) -> float:
        """Returns the variance that comes of whole moments being good or bad, as in a one-night outage."""
        side_and_cell = self._cell + self._cells * (self._place >= cut)
        counted = is_shared[self._cell]
        residual = (self.deviations - means[side_and_cell]) * counted
        alone = self._by_place(residual**2)
        together, freedom = self._by_place(residual) ** 2 - alone, max(1, len(self) - 2)
        # A few moments may agree by luck, so they are taken to vary by about one moment's noise more.
        pooled = (max(0, float(together.sum())) + float(alone.sum()) / freedom) / freedom
        share_after = float(counted[split:].sum() / counted.sum())
        return sum(
            weight**2 * len(side) * max(pooled, float(side.sum()) / max(1, len(side) - 1))
            for side, weight in ((together[:cut], share_after), (together[cut:], 1 - share_after))
        )

    def score_of_steps(self, cuts: list[int]) -> float:
        """Returns the chi-squared that a level between each two cuts explains."""
        excess, variance = (np.add.reduceat(v, [0, *cuts]) for v in (self._excess, self._variance))
        return float(_ratio(excess**2, variance).sum())

    def best_slide(self) -> Slide:
        """Returns the places between which a steady slope fits best, and the chi-squared that it explains."""
        places = np.arange(len(self), dtype=float)
        tried = distinct_values(np.arange(_SLIDE_ENDS_TRIED) * (len(self) - 1) // (_SLIDE_ENDS_TRIED - 1))
        starts, ends = (tried[at] for at in np.nonzero(tried - tried[:, None] >= _SHORTEST_SLIDE))
        if not len(starts):
            return Slide(0, 0, 0)

        def weighted(values: Column, power: int) -> Column:
            """For each start and end, sums the values times a power of the place, held between the two."""
            plain, times = (np.append(0, np.cumsum(v)) for v in (values, values * places**power))
            flat = starts**power * plain[starts] + ends**power * (plain[-1] - plain[ends])
            sums: Column = flat + times[ends] - times[starts]
            return sums

        spread = weighted(self._variance, 2) - weighted(self._variance, 1) ** 2 / self._variance.sum()
        scores = _ratio(weighted(self._excess, 1) ** 2, spread)
        best = _best(scores)
        return Slide(int(starts[best]), int(ends[best]), float(scores[best]))
