"""A badge for each current agent, as an SVG image and as a shields.io endpoint."""

from collections.abc import Iterator

from ledgerpress.export.front_door import BLUE, GREY, ORANGE, badge_svg
from ledgerpress.model.display import count, one_line, percent, shortened
from ledgerpress.model.published.current import CurrentAgent
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.site import badge_file
from ledgerpress.model.snapshot import stored_bytes
from ledgerpress.model.story import lenient_rules

_NAME_CHARACTERS = 50
_NOTABLE_GAP = 0.01


def _message(agent: CurrentAgent, ranked: int) -> Iterator[str]:
    if agent["tested"]:
        yield f"{count(agent['passed'])} of {count(agent['tested'])} ({percent(agent['pass_rate'])})"
        # Repeats of easy tasks raise the rate over rows, and not the rate that the leaderboard shows.
        if abs((agent["pass_rate"] or 0) - (agent["pass_rate_by_task"] or 0)) >= _NOTABLE_GAP:
            yield f"{percent(agent['pass_rate_by_task'])} by task"
    else:
        yield "no data"
    if agent["untested"]:
        yield f"{count(agent['untested'])} untested"
    if agent["why_unranked"] == "stopped passing":
        yield "stopped passing"
    if best := agent["rank_best"]:
        if agent["missed_tasks"]:
            yield f"{count(agent['missed_tasks'])} of its rivals' tasks not tested"
        span = "" if agent["rank_worst"] == best else f" to {agent['rank_worst']}"
        yield f"rank {best}{span} of {ranked}"


def agent_badges(figures: FiguresDocument) -> dict[str, bytes]:
    """Returns the files of each current agent that has a page."""
    files, current = {}, figures["current"]
    for name, agent in current["agents"].items():
        if name in figures["agents"] and "example_lines" in (whole := figures["agents"][name]):
            parts = list(_message(agent, current["leaderboard"]["ranked"]))
            parts += ["most passes are in suspect goals"] if whole["mostly_suspect"] else []
            is_doubtful = whole["mostly_suspect"] or agent["why_unranked"] == "stopped passing"
            if lenient_rules(figures):
                parts, is_doubtful = [*parts, "lenient rules"], True
            label = shortened(one_line(name), _NAME_CHARACTERS)
            badge = {
                "schemaVersion": 1,
                "label": f"{label} (synthetic)" if figures["about"]["synthetic"] else label,
                "message": "; ".join(parts),
                "color": ORANGE if is_doubtful else BLUE if agent["tested"] else GREY,
            }
            files[badge_file(name, "json")] = stored_bytes(badge)
            files[badge_file(name, "svg")] = badge_svg(badge)
    return files
