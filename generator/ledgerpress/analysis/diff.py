"""What changed between two prefixes of one scan, so both sides are under the same rules."""

import math
from collections.abc import Iterable

from ledgerpress.analysis.findings import finding_figures
from ledgerpress.analysis.progress import progress_figures
from ledgerpress.analysis.rows import PASSED, Rows
from ledgerpress.analysis.scan import Scan
from ledgerpress.model.figures import FORMAT, Json, tally_figures
from ledgerpress.model.tally import Tally, points_between

_LISTED = 100


def _listing(items: list[Json]) -> Json:
    return {"count": len(items), "listed": items[:_LISTED]}


def _rates(rows: Rows, suspects: list[int]) -> Json:
    remaining = rows.where(~rows.among("goal", suspects))
    return tally_figures(rows.tally()) | {"without_suspects": tally_figures(remaining.tally())}


def _move(before: Rows, after: Rows) -> Json:
    """Kitagawa's split: each goal's change of rate at its mean weight, and the rest is the mix.

    A goal with no earlier tested row has no rate to change, so all of its effect is mix.
    """
    earlier, later = before.tally(), after.tally()
    points = points_between(later, earlier)
    if points is None:
        return {"points": None, "mix_points": None, "rate_points": None}
    now = after.tallies("goal")
    rates = math.fsum(
        (then.tested / earlier.tested + now[goal].tested / later.tested) / 2 * change
        for goal, then in before.tallies("goal").items()
        if (change := points_between(now[goal], then))
    )
    # Rounded, so that a part that is exactly nothing is not left as floating-point dust.
    return {
        "points": points,
        "mix_points": round(points - rates, 12) + 0.0,
        "rate_points": round(rates, 12) + 0.0,
    }


def _passing(rows: Rows) -> tuple[dict[int, bool], dict[int, bool]]:
    """Whether each task's latest tested row passed, and for each goal whether that holds of all its tasks."""
    tested = rows.tested()
    latest = tested.latest_by(tested["task"])
    tasks = dict(zip(latest["task"].tolist(), (latest["verdict"] == PASSED).tolist(), strict=True))
    return tasks, {goal: not tally.failed for goal, tally in latest.tallies("goal").items()}


def _changes(column: str, before: Rows, added: Rows, then: dict[int, bool], now: dict[int, bool]) -> Json:
    names, seen, tallies = added.names, before.tallies(column), added.largest_first(column)

    def listing(codes: Iterable[int]) -> Json:
        return _listing([named(code) | tally_figures(tallies[code]) for code in codes])

    def named(code: int) -> Json:
        if column == "goal":
            return {"goal": names.goal.key(code)}
        return dict(zip(("goal", "task"), names.task.key(code), strict=True))

    return {
        "new": listing(code for code in tallies if code not in seen),
        "fixed": listing(code for code in tallies if then.get(code) is False and now[code]),
        "broken": listing(code for code in tallies if then.get(code) and not now[code]),
    }


def _signatures(before: Rows, added: Rows) -> Json:
    earlier, later = (rows.failed().largest_first("signature") for rows in (before, added))

    def only_in(these: dict[int, Tally], those: dict[int, Tally]) -> Json:
        found = ((added.names.signature.key(c), tally) for c, tally in these.items() if c not in those)
        return _listing([signature._asdict() | {"rows": tally.rows} for signature, tally in found])

    # With nothing newly tested, no signature had the chance to recur.
    return {"new": only_in(later, earlier), "gone": only_in(earlier if added.tally().tested else {}, later)}


def _findings_only_in(these: Json, those: Json) -> Json:
    return _listing(
        [
            {"code": code, "subject": subject}
            for code, subjects in these.items()
            for subject in subjects
            if subject not in those.get(code, ())
        ]
    )


def diff_figures(earlier: Scan, later: Scan, *, from_id: str, to_id: str) -> Json:
    """Throughout, the suspects are those of the later snapshot."""
    before, after = earlier.rows, later.rows
    added = after.where(slice(len(before), None))
    old_findings, new_findings = finding_figures(earlier)[0], finding_figures(later)[0]
    suspects = [after.names.goal[name] for name in new_findings.get("never-fails", ())]
    (old_tasks, old_goals), (new_tasks, new_goals) = _passing(before), _passing(after)
    return {
        "format": FORMAT,
        "from": {"id": from_id, "lines": earlier.checkpoint.lines} | _rates(before, suspects),
        "to": {"id": to_id, "lines": later.checkpoint.lines} | _rates(after, suspects),
        "suspects": len(suspects),
        "added": {"lines": later.checkpoint.lines - earlier.checkpoint.lines} | _rates(added, suspects),
        "move": _move(before, after),
        "goals": _changes("goal", before, added, old_goals, new_goals),
        "tasks": _changes("task", before, added, old_tasks, new_tasks),
        "signatures": _signatures(before, added),
        "findings": {
            "opened": _findings_only_in(new_findings, old_findings),
            "closed": _findings_only_in(old_findings, new_findings),
        },
        "progress": progress_figures(after, after.where(~after.among("goal", suspects))),
    }
