"""The current rows against those just before them: which tasks are left out, and which did worse.

Dropping or skipping the hard tasks raises the current rate, so a reader is told how many went and how they
had done. A fall in the latest run is told at once, since it takes another run to be a lasting change.
"""

import numpy as np

from ledgerpress.figures.current import Current, current_rows, run_ages
from ledgerpress.figures.fix_first import commonest_failure
from ledgerpress.figures.standing import cell_count, is_crash, stale_before, with_cells
from ledgerpress.figures.study.cells import cell_keys
from ledgerpress.figures.study.paired import Paired
from ledgerpress.figures.timeline import Timeline
from ledgerpress.model.figures import MOST_NAMED, counted_figures, tally_figures
from ledgerpress.model.published.current import LatestRun, LeftOutTasks
from ledgerpress.model.rules import CurrentRule
from ledgerpress.scan.columns import UNTESTED, distinct_values
from ledgerpress.scan.rows import Rows

_GOALS_NAMED = 4


def previous_rows(rows: Rows, current: Current, rule: CurrentRule) -> Rows:
    """Returns the tested rows that were current before the current ones."""
    is_live = rows.among("agent", distinct_values(current.rows["agent"]).tolist())
    earlier = rows.where(is_live & ~current.is_current & (rows["verdict"] != UNTESTED))
    before = current_rows(earlier, rule)
    # An agent's earlier rows count however long ago they were, since the agent itself is not stale.
    return earlier.where(before.is_current | np.isin(earlier["line"], before.stale_rows["line"]))


def _awaiting_their_turn(rows: Rows, current: Current, previous: Rows, rule: CurrentRule) -> Rows:
    """Returns the latest results of other cells that are still tested, but only in some of the runs.

    Such are the other shards of a night, or a weekly suite beside a daily one. A cell counts until it has
    waited for twice its usual number of runs. One that was tested once is expected as often as the agent's
    current cells are, and waits for ever if none of those has been repeated.
    """
    rows = with_cells(rows)
    is_live = rows.among("agent", distinct_values(current.rows["agent"]).tolist())
    tested = rows.where(is_live & (rows["run"] > 0)).tested()
    size = cell_count(rows)
    is_now, is_told = np.zeros((2, size), bool)
    is_now[rows["cell"][current.is_current]] = True
    is_told[rows["cell"][np.searchsorted(rows["line"], previous["line"])]] = True
    is_fresh = (tested["time"] == 0) | (tested["time"].astype(np.int64) > stale_before(rows, rule))
    is_other = is_fresh & ~(is_now | is_told)[tested["cell"]]
    if not is_other.any():
        return tested.where(is_other)

    pairs, ages = run_ages(rows)
    order = np.argsort(pairs)
    age = ages[order[np.searchsorted(pairs, tested.pair("agent", "run"), sorter=order)]]
    turns = distinct_values(tested["cell"].astype(np.int64) << 32 | age)
    cells, first, count = np.unique(turns >> 32, return_index=True, return_counts=True)
    waited, agent = np.zeros((2, size), np.int64)
    waited[cells], agent[tested["cell"]] = turns[first] & 0xFFFFFFFF, tested["agent"]
    usual_gap = np.full(size, np.inf)
    is_repeated = count > 1
    usual_gap[cells[is_repeated]] = (turns[first + count - 1] - turns[first])[is_repeated] / (
        count[is_repeated] - 1
    )
    agents_gap = np.full(rows.names.size("agent"), np.inf)
    np.minimum.at(agents_gap, agent[is_now], usual_gap[is_now])
    is_due = waited < 2 * np.where(np.isinf(usual_gap), agents_gap[agent], usual_gap)
    return tested.where(is_other & is_due[tested["cell"]] & (age == waited[tested["cell"]]))


def left_out_rows(rows: Rows, current: Current, previous: Rows, rule: CurrentRule) -> Rows:
    """Returns the last results of the cells that were tested lately, and not in the current rows."""
    gone = previous.where(~np.isin(cell_keys(previous), cell_keys(current.rows.tested())))
    if current.window["runs"] is not None:
        waiting = _awaiting_their_turn(rows, current, previous, rule)
        gone = rows.where(np.searchsorted(rows["line"], np.union1d(gone["line"], waiting["line"])))
    # A job that no longer crashes has dropped no task.
    return gone.where(~is_crash(gone))


def left_out_figures(gone: Rows) -> LeftOutTasks:
    codes, counts = gone.largest_first("agent", MOST_NAMED)
    tasks = gone.distinct_by("agent", "task")[codes].tolist()
    return {
        **tally_figures(gone.tally()),
        "tasks": gone.distinct("task"),
        "agents": gone.distinct("agent"),
        "by_agent": {
            gone.names.agent.key(code): {**tally, "tasks": count}
            for code, tally, count in zip(codes, counted_figures(counts.tolist()), tasks, strict=True)
        },
    }


def _last_two_runs(rows: Rows, current: Current, previous: Rows) -> tuple[Rows, Rows]:
    if current.window["runs"] != 1:
        current = current_rows(rows, CurrentRule())
        previous = previous_rows(rows, current, CurrentRule())
    return previous.where(previous["run"] > 0), current.rows.where(current.rows["run"] > 0)


def latest_run_figures(rows: Rows, current: Current, previous: Rows, timeline: Timeline) -> LatestRun | None:
    """Without runs it compares the last two days, since a week's rate would hide one bad night."""
    has_runs = bool(rows["run"].any())
    if has_runs:
        before, after = _last_two_runs(rows, current, previous)
    elif timeline.unit == "day":
        before, after = (timeline.rows.where(timeline.moments == len(timeline) - back) for back in (2, 1))
    else:
        return None
    if not len(before):
        return None
    paired = Paired(before, after)
    failed = paired.rows_of(after, paired.lost).failed()
    return {
        **paired.figures(),
        "unit": "run" if has_runs else "day",
        "lost_goals": list(map(rows.names.goal.key, failed.commonest("goal", _GOALS_NAMED))),
        "commonest_failure": commonest_failure(failed) if len(failed) else None,
        "lost_failures": len(failed),
    }
