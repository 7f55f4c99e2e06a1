"""Chooses what a reader is told first, for the overview, `report` and the files for programs alike."""

from typing import Literal, NamedTuple

from ledgerpress.model.published.figures import FiguresDocument

_FLATTERING_RISE = 0.05
MOST_THINGS = 3


class Thing(NamedTuple):
    kind: Literal["finding", "left-out"]
    key: str = ""
    """A finding's code."""

    @property
    def address(self) -> str:
        return f"/findings/{self.key}" if self.kind == "finding" else "/left_out"


def _alarms(figures: FiguresDocument) -> list[Thing]:
    kinds = figures["finding_kinds"]
    return [Thing("finding", code) for code in kinds if kinds[code].get("gravity") == "alarm"]


def leaves_out_too_much(figures: FiguresDocument) -> bool:
    """Tells whether the latest runs drop most of what was tested, or enough failures to raise the rate."""
    gone, now = figures["left_out"], figures["current"]
    if now["window"]["basis"] != "runs" or not gone["tested"]:
        return False
    rate_with_them = (now["passed"] + gone["passed"]) / (now["tested"] + gone["tested"])
    return gone["tested"] > now["tested"] or (now["pass_rate"] or 0) - rate_with_them >= _FLATTERING_RISE


def things_to_know(figures: FiguresDocument) -> list[Thing]:
    """Returns at most three, gravest first: what stopped passing, what changed, what inflates the rate."""
    gap = [Thing("left-out")] if leaves_out_too_much(figures) else []
    return [*gap, *_alarms(figures)][:MOST_THINGS]


def goals_by_failures(figures: FiguresDocument) -> list[str]:
    """Returns the current goals, those with the most failures first. Among equals, the larger comes first."""
    goals = figures["current"]["goals"]
    return sorted(
        (name for name in goals if name in figures["goals"]), key=lambda name: -goals[name]["failed"]
    )
