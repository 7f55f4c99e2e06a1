"""Finds the lasting steps and slow slides in one series of results, such as one agent's.

The series is first cut wherever it might have moved, by circular binary segmentation. Each cut is then dated
and tested between its neighbours, and the weakest are dropped until all that remain are beyond chance.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from ledgerpress.figures.changes.stretch import LASTING, Move, Stretch
from ledgerpress.figures.timeline import Results

FALSE_ALARMS = 0.05
LEAST_POINTS = 3
_VAGUE_PLACES = 4
_LARGEST_STAIR = 35
_CLEAR_SLIDE_MARGIN = 10.0
_SLIDE_MARGIN = 2.5
"""How much more chi-squared a slope must explain than a step, for a change to be called a slide."""
_STEP_COST = 8.0
"""How much more each further step must explain, for a staircase not to be called one slide."""


class Step(NamedTuple):
    """A change, in moments. Before it is from `start` up to `at`, and after it is from `at` up to `end`."""

    start: int
    at: int
    end: int
    earliest: int
    latest: int
    """A step might really be anywhere from `earliest` to `latest`. A slide goes on for all of that time."""
    slope_margin: float
    """How much more chi-squared a slope explains than steps do."""
    is_sharp: bool
    """Whether its date is known to within a few of the series' own moments."""
    points: float
    p_value: float
    """Allowing for every comparison that the search could have made."""

    @property
    def is_slide(self) -> bool:
        return self.slope_margin >= _SLIDE_MARGIN

    @property
    def is_clear_slide(self) -> bool:
        return self.slope_margin >= _CLEAR_SLIDE_MARGIN

    @property
    def began(self) -> int:
        return self.earliest if self.is_slide else self.at

    @property
    def sign(self) -> int:
        return 1 if self.points > 0 else -1


def as_step(stretch: Stretch, cut: int, start: int, end: int, move: Move) -> Step:
    first, last = stretch.plausible_cuts(cut)
    before, at, latest = stretch.moments[[first - 1, cut, last]].tolist()
    return Step(start, at, end, before + 1, latest, 0, last - first < _VAGUE_PLACES, *move)


def as_slide(stretch: Stretch, cuts: list[int], start: int, end: int, move: Move) -> Step | None:
    """Returns a slide, if a slope fits the stretch better than steps at these cuts do."""
    first, last, score = stretch.best_slide()
    margin = (score - stretch.score_of_steps(cuts)) / stretch.noise(score) + _STEP_COST * (len(cuts) - 1)
    if not score or margin < _SLIDE_MARGIN:
        return None
    earliest, at, latest = stretch.moments[[first + 1, (first + last + 1) // 2, last]].tolist()
    return Step(start, at, end, earliest, latest, margin, False, *move)


class _Search:
    def __init__(self, results: Results, series: int, end: int) -> None:
        self._first, self._end = int(results.moment[0]), end
        self.stretch = lru_cache(8)(lambda start, end: Stretch(results.between(start, end)))
        self._dated = lru_cache(None)(self._date)
        self._tested = lru_cache(None)(self._test)
        # Any moment could be a cut, between neighbours at several scales of distance. The factor for
        # scales is set by the simulations of steady ledgers in tests/figures/test_changes.py.
        length = len(self.stretch(0, end))
        self._comparisons = series * length * max(2, math.log2(length) / 2)

    def _least_before(self, start: int) -> int:
        # One moment is enough to show where a series began.
        return 1 if start <= self._first else LASTING

    def _candidates(self) -> list[int]:
        # Less than a test will need, since a step looks smaller while others are still in its stretch.
        enough = math.log(self._comparisons / FALSE_ALARMS) * 1.2
        cuts, waiting = [], [(0, self._end)]
        while waiting:
            start, end = waiting.pop()
            stretch = self.stretch(start, end)
            cut, score = stretch.best_cut(self._least_before(start))
            *spell, spell_score = stretch.best_spell()
            if max(score, spell_score) >= enough * stretch.noise():
                found = stretch.moments[
                    spell if spell_score > score + enough / 2 or not score else [cut]
                ].tolist()
                cuts += found
                waiting += zip([start, *found], [*found, end], strict=True)
        return sorted(cuts)

    def _date(self, start: int, end: int) -> int | None:
        stretch = self.stretch(start, end)
        cut, score = stretch.best_cut(self._least_before(start))
        return int(stretch.moments[cut]) if score else None

    def _test(self, start: int, at: int, end: int) -> Move:
        stretch = self.stretch(start, end)
        points, p_value = stretch.move(stretch.place_of(at))
        return Move(points, p_value * self._comparisons if abs(points) >= LEAST_POINTS else math.inf)

    def _lasting(self) -> list[int]:
        """Returns the cuts that pass their test, between the two ends of the series."""
        cuts = [0, *self._candidates(), self._end]
        while True:
            for n in range(1, len(cuts) - 1):
                cuts[n] = self._dated(cuts[n - 1], cuts[n + 1]) or cuts[n]
            p_values = [0, *(self._tested(*cuts[n : n + 3]).p_value for n in range(len(cuts) - 2)), 0]
            if max(p_values) < FALSE_ALARMS:
                return cuts
            # Dropping a cut may save its neighbours, so only the weakest of any three goes in one round.
            cuts = [
                cut
                for n, (cut, p_value) in enumerate(zip(cuts, p_values, strict=True))
                if not (p_value >= FALSE_ALARMS and p_values[n - 1] < p_value >= p_values[n + 1])
            ]

    def _joined(self, cuts: list[int]) -> Step | None:
        """Returns the inner cuts as one change, if they all go one way and are one step or one slide."""
        moves = [self._tested(*cuts[n : n + 3]) for n in range(len(cuts) - 2)]
        if len({move.points > 0 for move in moves}) > 1:
            return None
        stretch = self.stretch(cuts[0], cuts[-1])
        whole = Move(sum(move.points for move in moves), min(move.p_value for move in moves))
        places = list(map(stretch.place_of, cuts[1:-1]))
        slide = as_slide(stretch, places, cuts[0], cuts[-1], whole)
        has_leap = any(abs(move.points) >= _LARGEST_STAIR for move in moves)
        if len(places) > 1:
            return None if has_leap else slide
        step = as_step(stretch, places[0], cuts[0], cuts[-1], whole)
        # The more a change looks like a step, the better a slope must fit for it to be called a slide.
        needed = _CLEAR_SLIDE_MARGIN * (2 if has_leap else step.is_sharp)
        return slide if slide and slide.slope_margin >= needed else step

    def steps(self) -> list[Step]:
        cuts, steps, first = self._lasting(), [], 0
        while first + 2 < len(cuts):
            last, longest = first + 2, None
            while last < len(cuts) and (step := self._joined(cuts[first : last + 1])):
                last, longest = last + 1, step
            steps += [longest] if longest else []
            first = last - 2
        return steps


def steps_in(results: Results, series: int, end: int) -> list[Step]:
    """Returns the changes in order. False alarms are shared out among `series` searches like this one."""
    return _Search(results, series, end).steps()
