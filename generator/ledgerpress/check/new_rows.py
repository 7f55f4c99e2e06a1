"""The rows that a change adds: those since a commit, or else since the snapshot before the newest."""

from collections.abc import Container

import numpy as np

from ledgerpress.errors import InputError
from ledgerpress.figures.diff import diff_figures
from ledgerpress.figures.findings import findings_of
from ledgerpress.figures.standing import baseline, like_for_like, with_cells
from ledgerpress.history.documents import History
from ledgerpress.model.display import one_line
from ledgerpress.model.figures import MOST_NAMED, counted_figures
from ledgerpress.model.published.diff import GoalOfNewRows, NewRows
from ledgerpress.model.published.history import Record
from ledgerpress.project.evidence import Listener
from ledgerpress.scan.rows import Rows
from ledgerpress.scan.scanning import Scan
from ledgerpress.system.git import commits_up_to, is_shallow


def _records_up_to(history: History, base: str) -> list[Record]:
    timeline = history.timeline
    folder = timeline.project.folder
    if is_shallow(folder):
        raise InputError(f"This clone is shallow, so it lacks {base}. Set 'fetch-depth: 0' on the checkout.")
    if (commits := commits_up_to(folder, base)) is None:
        raise InputError(one_line(f"Git has no commit '{base}' here. Fetch it, or name another with --base."))
    return [r for r in timeline.git_records() if r.commit in commits and timeline.fault_in(r) is None]


def _goals(before: Rows, added: Rows, suspects: Container[str]) -> list[GoalOfNewRows]:
    same_cells = before.where(np.isin(before["cell"], added["cell"]))
    codes, counts = added.largest_first("goal", MOST_NAMED)
    tallies = (
        counted_figures(counts.tolist()),
        counted_figures(same_cells.counts_by_code("goal")[codes].tolist()),
    )
    return [
        {"goal": name, "is_suspect": name in suspects, "added": new, "before": old if old["rows"] else None}
        for name, new, old in zip(map(added.names.goal.key, codes), *tallies, strict=True)
    ]


def rows_added(earlier: Scan, later: Scan, *, from_id: str, to_id: str) -> NewRows:
    """Returns what the gates and the job summary need to know of the rows that `later` adds to its prefix."""
    rows, suspects = with_cells(later.rows), findings_of(later).subjects().get("never-fails", ())
    before = baseline(rows.where(slice(len(earlier.rows))), later.rules.current)
    added = rows.where(slice(len(earlier.rows), None))
    sound = added.without("goal", [rows.names.goal[name] for name in suspects])
    return {
        **diff_figures(earlier, later, from_id=from_id, to_id=to_id),
        "by_goal": _goals(before, added, suspects),
        "like_for_like": {
            "tested": like_for_like(before, added, with_untested=False),
            "all": like_for_like(before, added, with_untested=True),
            "tested_without_suspects": like_for_like(before, sound, with_untested=False),
            "all_without_suspects": like_for_like(before, sound, with_untested=True),
        },
    }


def new_rows(history: History, listener: Listener, *, base: str | None, likely_base: str | None) -> NewRows:
    """Returns the rows added since the base. Only `likely_base` may be missing from git."""
    today, latest = history.timeline.today, history.live[-1].record
    records = [snapshot.record for snapshot in history.live if snapshot.record.lines < latest.lines]
    if base is not None:
        records = _records_up_to(history, base)
    elif likely_base:
        try:
            records = _records_up_to(history, likely_base)
        except InputError as error:
            listener.warn(f"New rows are counted from the snapshot before the newest. {error}")
    start = max(records, key=lambda record: record.lines, default=None)
    earlier = today.prefix(start.lines if start else 0)
    return rows_added(earlier, today.scan, from_id=start.id if start else "", to_id=latest.id)
