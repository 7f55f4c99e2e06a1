"""Which rows are current: each agent's latest results, unless the agent has gone stale."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ledgerpress.figures.leaderboard.grid import grid_figures
from ledgerpress.figures.leaderboard.parts import part_leaderboards
from ledgerpress.figures.leaderboard.standings import Leaderboard
from ledgerpress.figures.rates import by_task_figures
from ledgerpress.figures.slices import sliced
from ledgerpress.figures.trend import span_figures, time_span
from ledgerpress.model.figures import MOST_NAMED, counted_figures, tally_figures
from ledgerpress.model.published.current import (
    AppliedWindow,
    Basis,
    CurrentAgent,
    CurrentFigures,
    CurrentGoal,
    CurrentSlice,
    LatestResults,
    Stale,
)
from ledgerpress.model.published.leaderboard import PartLeaderboard
from ledgerpress.model.rules import CurrentRule
from ledgerpress.model.units import DAY
from ledgerpress.scan.columns import Column
from ledgerpress.scan.rows import Rows
from ledgerpress.scan.splits import Split

_USUAL_DAYS = 7
_STALE_DAYS = 30
_RUNS_NAMED = 10
_GOALS_WITH_LEADERBOARDS = 300


class Current(NamedTuple):
    rows: Rows
    """In the ledger's order."""
    is_current: Column
    """For each of the ledger's rows."""
    stale_rows: Rows
    """The rows that would be current, had their agents not gone stale."""
    window: AppliedWindow


def run_ages(rows: Rows) -> tuple[Column, Column]:
    """Returns each pair of agent and run, and how many of that agent's runs are later.

    A run is as late as its last row.
    """
    in_runs = rows.where(rows["run"] > 0).in_time_order()
    newest_first = in_runs.pair("agent", "run")[::-1]
    pairs, age = np.unique(newest_first, return_index=True)
    pairs = pairs[np.lexsort((age, pairs >> 32))]
    return pairs, np.arange(len(pairs)) - np.searchsorted(pairs >> 32, pairs >> 32)


def _in_latest_runs(rows: Rows, most: int) -> Column:
    pairs, ages = run_ages(rows)
    return np.isin(rows.pair("agent", "run"), pairs[ages < most])


def stale_seconds(rule: CurrentRule) -> int:
    """Returns how long before the ledger's last row a result must be, to be stale."""
    return max(_STALE_DAYS, rule.size if rule.unit == "days" else 0) * DAY


def current_rows(rows: Rows, rule: CurrentRule) -> Current:
    """Chooses for each agent by what its own latest row has: a run, or else a time, or neither."""
    latest = rows.in_time_order().latest_by("agent")
    last_time = np.zeros(rows.names.size("agent"), np.int64)
    by_runs = np.zeros(rows.names.size("agent"), bool)
    if rule.unit != "all":
        last_time[latest["agent"]] = latest["time"]
        by_runs[latest["agent"]] = (latest["run"] > 0) & (rule.unit != "days")
    days = rule.size if rule.unit == "days" else _USUAL_DAYS
    runs = rule.size if rule.unit == "runs" else 1
    # An agent with no times has a window that starts before 1970, so all of its rows are within it.
    is_latest = rows["time"] > (last_time - days * DAY)[rows["agent"]]
    # A row with no time is taken to be old only where the agent has dated rows that are.
    has_older = np.zeros(len(last_time), bool)
    has_older[rows["agent"][~is_latest & (rows["time"] > 0)]] = True
    is_latest |= ~has_older[rows["agent"]]
    if by_runs.any():
        is_latest = np.where(by_runs[rows["agent"]], _in_latest_runs(rows, runs), is_latest)

    stale_days = stale_seconds(rule) // DAY
    is_stale = (last_time > 0) & (last_time <= last_time.max() - stale_days * DAY)
    live = latest["agent"][~is_stale[latest["agent"]]]
    has_runs, has_days = bool(by_runs[live].any()), bool((~by_runs[live] & (last_time[live] > 0)).any())
    has_neither = bool((~by_runs[live] & (last_time[live] == 0)).any())
    is_mixed = has_runs + has_days + has_neither > 1
    basis: Basis = "mixed" if is_mixed else "runs" if has_runs else "days" if has_days else "all"
    window: AppliedWindow = {
        "basis": basis,
        "runs": runs if has_runs else None,
        "days": days if has_days else None,
        "stale_days": stale_days if last_time.any() else None,
    }
    is_current = is_latest & ~is_stale[rows["agent"]]
    return Current(rows.where(is_current), is_current, rows.where(is_latest & ~is_current), window)


def _run_names(rows: Rows) -> list[str]:
    in_runs = rows.where(rows["run"] > 0).in_time_order()
    return list(map(rows.names.run.key, in_runs.latest_by("run").last(_RUNS_NAMED)["run"].tolist()))


def _latest_results(rows: Rows) -> LatestResults:
    return {
        **tally_figures(rows.tally()),
        **span_figures(time_span(rows)),
        "tasks": rows.distinct("task"),
        **by_task_figures(rows),
        "runs": _run_names(rows),
    }


def _by_agent(rows: Rows) -> dict[str, LatestResults]:
    codes, _ = rows.largest_first("agent", MOST_NAMED)
    return {rows.names.agent.key(code): _latest_results(own) for code, own in rows.split("agent", codes)}


def _current_agents(rows: Rows, board: Leaderboard) -> dict[str, CurrentAgent]:
    return {
        rows.names.agent.key(code): {
            **_latest_results(own),
            **board.standing(code),
            "against": board.against(code),
        }
        for code, own in rows.split("agent", list(board.places)[:MOST_NAMED])
    }


def _current_goals(rows: Rows, whole: Leaderboard) -> dict[str, CurrentGoal]:
    codes, counts = rows.largest_first("goal", MOST_NAMED)
    boards = dict(part_leaderboards(rows.split("goal", codes[:_GOALS_WITH_LEADERBOARDS]), whole))
    return {
        rows.names.goal.key(code): {**tally, **boards.get(code, PartLeaderboard())}
        for code, tally in zip(codes, counted_figures(counts.tolist()), strict=True)
    }


def _current_slices(
    slices: Iterable[tuple[str, str, Rows]], whole: Leaderboard
) -> dict[str, dict[str, CurrentSlice]]:
    parts = {(field, value): own for field, value, own in slices}
    boards = dict(part_leaderboards(parts.items(), whole))
    by_field: dict[str, dict[str, CurrentSlice]] = {}
    for (field, value), own in parts.items():
        board = boards.get((field, value), PartLeaderboard())
        by_field.setdefault(field, {})[value] = {**tally_figures(own.tally()), **board}
    return by_field


def current_figures(
    ledger: Rows,
    current: Current,
    splits: Mapping[str, Split],
    suspects: Collection[int],
    stopped: Collection[int],
) -> CurrentFigures:
    """`suspects` has the codes of goals, and `stopped` those of the agents who have stopped passing."""
    rows = current.rows
    board = Leaderboard(rows, stopped)
    return {
        **_latest_results(rows),
        "window": current.window,
        "is_every_row": bool(current.is_current.all()),
        "undated_left_out": int(
            np.count_nonzero((ledger["time"] == 0) & (ledger["run"] == 0) & ~current.is_current)
        ),
        "without_suspects": tally_figures(rows.without("goal", suspects).tally()),
        "agent_count": rows.distinct("agent"),
        "goal_count": rows.distinct("goal"),
        "leaderboard": board.summary(),
        "agents": _current_agents(rows, board),
        "goals": _current_goals(rows, board),
        "slices": _current_slices(sliced(rows, splits), board),
        "grid": grid_figures(board.results, list(board.places), stopped, rows.names),
        "limits": board.limits(),
    }


def stale_figures(current: Current) -> Stale:
    agents = _by_agent(current.stale_rows)
    newest_first = sorted(agents, key=lambda name: agents[name]["last"] or "", reverse=True)
    return {
        "count": current.stale_rows.distinct("agent"),
        "agents": {name: agents[name] for name in newest_first},
    }
