"""The CI jobs among the current rows that left no results, and have not been run again with success."""

import numpy as np

from ledgerpress.figures.current import Current
from ledgerpress.figures.standing import is_crash
from ledgerpress.model.entries import CRASH_GOAL, NO_NAME
from ledgerpress.model.published.current import Crashes
from ledgerpress.scan.columns import Column
from ledgerpress.scan.rows import Rows

_AGENTS_NAMED = 4


def _is_made_good(own: Rows) -> bool:
    """Takes one agent's rows in order of time, and tells whether its last crash still costs any result.

    Rows do not say which job wrote them. So it is made good when results came after it in its run, and that
    run has every task of the agent's last run without a crash.
    """
    crashed: Column = is_crash(own)
    last = int(np.flatnonzero(crashed)[-1])
    runs, tasks = own["run"], own["task"]
    whole_runs = runs[:last][~np.isin(runs[:last], [0, *runs[crashed].tolist()])]
    if not runs[last] or not len(whole_runs):
        return False
    expected, in_its_run = tasks[runs == whole_runs[-1]], runs == runs[last]
    came_later = np.isin(tasks[last:][in_its_run[last:]], expected).any()
    return bool(came_later and np.isin(expected, tasks[in_its_run]).all())


def crash_figures(rows: Rows, current: Current) -> Crashes | None:
    crashes = current.rows.where(is_crash(current.rows))
    # A goal of that name with a pass is the team's own.
    if not len(crashes) or current.rows.having("goal", rows.names.goal[CRASH_GOAL]).tally().passed:
        return None
    files = crashes.commonest("agent")
    agents = [code for code, own in rows.split("agent", files) if not _is_made_good(own.in_time_order())]
    if not agents:
        return None
    names = sorted(set(map(rows.names.agent.key, agents)) - {NO_NAME})
    return {"files": sum(files[code] for code in agents), "agents": names[:_AGENTS_NAMED]}
