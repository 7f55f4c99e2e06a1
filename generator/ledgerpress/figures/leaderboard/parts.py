"""The leaderboards of single goals and slices."""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from ledgerpress.figures.leaderboard.standings import Leaderboard
from ledgerpress.figures.rates import by_task_figures
from ledgerpress.model.figures import tally_figures
from ledgerpress.model.published.leaderboard import AgentInPart, PartLeaderboard
from ledgerpress.scan.rows import Rows

_Key = TypeVar("_Key")
# In all the goals' leaderboards together, and likewise the slices'. They bound the time and the size.
_MOST_PAIRS = 12_000
_MOST_LINES = 1_200


def part_leaderboards(
    parts: Iterable[tuple[_Key, Rows]], stopped: Collection[int]
) -> Iterator[tuple[_Key, PartLeaderboard]]:
    """Yields one for each part in which agents can be ranked, within the limits. Give the largest first."""
    pairs_left, lines_left = _MOST_PAIRS, _MOST_LINES
    for key, rows in parts:
        agents = rows.distinct("agent")
        pairs = agents * (agents - 1) // 2
        if not 0 < pairs <= pairs_left or agents > lines_left:
            continue
        board, pairs_left = Leaderboard(rows, stopped), pairs_left - pairs
        if board.ranked:
            lines_left -= agents
            lines = {
                rows.names.agent.key(agent): _line(board, agent, own)
                for agent, own in rows.split("agent", board.places)
            }
            yield key, {"leaderboard": board.summary(), "agents": lines}


def _line(board: Leaderboard, agent: int, rows: Rows) -> AgentInPart:
    return {**tally_figures(rows.tally()), **by_task_figures(rows), **board.standing(agent)}
