"""One agent against a rival, on the tasks that both tested."""

import numpy as np

from ledgerpress.figures.leaderboard.results import Results, greatest_tasks, side_by_side
from ledgerpress.figures.sign_flip import (
    SIGNIFICANCE,
    WHOLE,
    interval_in_points,
    net_difference,
    sign_flip_test,
    whole_rates,
)
from ledgerpress.model.published.leaderboard import Difference, Lead
from ledgerpress.scan.columns import Column
from ledgerpress.scan.names import Names

LEADS: dict[int, Lead] = {1: "ahead", -1: "behind", 0: "no clear difference"}


def _clear_sign(differences: Column, p_value: float) -> int:
    return int(np.sign(net_difference(differences))) if p_value < SIGNIFICANCE else 0


class Match:
    """`own`, `rival` and `differences` each have an entry for every task that both agents tested."""

    def __init__(self, own: Results, rival: Results) -> None:
        own, rival = side_by_side(own, rival)
        self._with_untested = whole_rates(own.passed, own.rows) - whole_rates(rival.passed, rival.rows)
        is_shared = (own.tested > 0) & (rival.tested > 0)
        self.own, self.rival = own.on(is_shared), rival.on(is_shared)
        self.differences = self.own.rates() - self.rival.rates()

    def figures(self) -> Difference:
        differences, p_value = self.differences, sign_flip_test(self.differences)
        tasks, sign = len(differences), _clear_sign(differences, p_value)
        low, high = interval_in_points(differences, p_value) if tasks else (None, None)
        figures: Difference = {
            "tasks": tasks,
            "ahead": int(np.count_nonzero(differences > 0)),
            "behind": int(np.count_nonzero(differences < 0)),
            "points": 100 * net_difference(differences) / (WHOLE * tasks) if tasks else None,
            "points_low": low,
            "points_high": high,
            "p_value": p_value,
            "verdict": LEADS[sign] if tasks else "no shared tasks",
        }
        if sign and sign != _clear_sign(self._with_untested, sign_flip_test(self._with_untested)):
            figures["verdict"] = "untested rows"
        return figures

    def widest_gaps(self, sign: int, names: Names, most: int | None) -> Column:
        """Returns the places of the tasks that it won, for a sign of 1, or lost, for -1."""
        gaps = sign * self.differences
        places = np.flatnonzero(gaps > 0)
        return places[greatest_tasks(gaps[places], self.own.tasks[places], names, most)]
