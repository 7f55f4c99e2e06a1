"""One agent against a rival, on the tasks that both tested."""

import numpy as np

from ledgerpress.figures.leaderboard.results import AgentResults, side_by_side
from ledgerpress.figures.sign_flip import (
    SIGNIFICANCE,
    WHOLE,
    interval_in_points,
    net_difference,
    sign_flip_test,
    whole_rates,
)
from ledgerpress.model.published.leaderboard import Difference, HeadToHead, Lead
from ledgerpress.scan.columns import Column

LEADS: dict[int, Lead] = {1: "ahead", -1: "behind", 0: "no clear difference"}


def _clear_sign(differences: Column, p_value: float) -> int:
    return int(np.sign(net_difference(differences))) if p_value < SIGNIFICANCE else 0


class Match:
    """`own`, `rival` and `differences` each have an entry for every task that both agents tested."""

    def __init__(self, own: AgentResults, rival: AgentResults) -> None:
        own, rival = side_by_side(own, rival)
        self._with_rows = own, rival
        is_shared = (own.tested > 0) & (rival.tested > 0)
        self.own, self.rival = (own, rival) if is_shared.all() else (own.on(is_shared), rival.on(is_shared))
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
        if sign and not self._holds_with_untested_rows(sign):
            figures["verdict"] = "untested rows"
        return figures

    def _holds_with_untested_rows(self, sign: int) -> bool:
        """Whether a clear lead remains when untested rows count as failures."""
        own, rival = self._with_rows
        if np.array_equal(own.rows + rival.rows, own.tested + rival.tested):
            return True
        differences = whole_rates(own.passed, own.rows) - whole_rates(rival.passed, rival.rows)
        return sign == _clear_sign(differences, sign_flip_test(differences))

    def widest_gaps(self, sign: int, by_name: Column, most: int | None) -> Column:
        """Returns the places of the tasks that it won, for a sign of 1, or lost, for -1. Ties go by name."""
        places = np.flatnonzero(sign * self.differences > 0)
        return places[np.lexsort((by_name[self.own.tasks[places]], -sign * self.differences[places]))[:most]]


def _negated(points: float | None) -> float | None:
    return -points if points else points


def from_the_other_side(match: HeadToHead) -> HeadToHead:
    """Returns the rival's figures against the agent. Its `in_ranking` has to be set afterwards."""
    verdict = match["verdict"]
    return {
        **match,
        "ahead": match["behind"],
        "behind": match["ahead"],
        "points": _negated(match["points"]),
        "points_low": _negated(match["points_high"]),
        "points_high": _negated(match["points_low"]),
        "verdict": "ahead" if verdict == "behind" else "behind" if verdict == "ahead" else verdict,
        "tasks_ahead": match["tasks_behind"],
        "tasks_behind": match["tasks_ahead"],
    }
