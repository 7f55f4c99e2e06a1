"""How each kind of finding is found."""

from itertools import islice

import numpy as np

from ledgerpress.figures.findings.audit import Audit, Found, finds
from ledgerpress.model.entries import NO_NAME, Intent
from ledgerpress.model.figures import MOST_NAMED, counted_figures, tally_figures
from ledgerpress.model.published.findings import Finding, FindingSummary, FlakyCell
from ledgerpress.model.tally import Tally, fraction
from ledgerpress.scan.columns import FAILED, PASSED, UNTESTED, Column, unpair
from ledgerpress.scan.rows import Rows, sizes_of

_CELLS_LISTED = 10
_UNREADABLE_LISTED = 1000


def _in_goals_with_only(audit: Audit, verdict: int, least: float) -> Column:
    """Returns a mask of the rows of each goal that has this verdict `least` times, and never the other."""
    same, opposite = audit.goal_counts[:, verdict], audit.goal_counts[:, PASSED + FAILED - verdict]
    return audit.rows.among("goal", np.flatnonzero((same >= least) & (opposite == 0)))


def _count_tasks_and_agents(finding: Finding, own: Rows) -> None:
    finding["tasks"], finding["agents"] = own.distinct("task"), own.distinct("agent")


def _count_verdicts(finding: Finding, own: Rows) -> None:
    tally = own.tally()
    finding["affected_passes"], finding["affected_failures"] = tally.passed, tally.failed


@finds("never-fails")
def never_fails(audit: Audit) -> Found:
    def evidence(finding: Finding, own: Rows) -> None:
        passes, control = own.having("verdict", PASSED), audit.latest_controls.get(finding["goal"])
        _count_tasks_and_agents(finding, own)
        finding["outputs"] = passes.distinct("output")
        finding["output_lines"] = passes.latest_by("output").last(3).lines()
        finding["share_of_rows"] = fraction(len(own), audit.headline.rows)
        finding["share_of_passes"] = fraction(len(passes), audit.headline.passed)
        finding["control"] = None if control is None else "passed" if control.passed else "caught"
        finding["control_line"] = None if control is None else control.line

    # Every suspect is listed, since the rate without them depends on each.
    suspect = _in_goals_with_only(audit, PASSED, audit.thresholds["never_fails_rows"])
    return audit.by_goal(suspect, evidence, most=None)


@finds("never-passes")
def never_passes(audit: Audit) -> Found:
    def evidence(finding: Finding, own: Rows) -> None:
        [(code, rows)] = own.failed().commonest("signature", 1).items()
        signature = audit.names.signature.key(code)
        _count_tasks_and_agents(finding, own)
        finding["commonest_failure"] = {"id": signature.id, "text": signature.text, "rows": rows}

    return audit.by_goal(_in_goals_with_only(audit, FAILED, audit.thresholds["never_passes_rows"]), evidence)


@finds("control-passed")
def control_passed(audit: Audit) -> Found:
    fooled = {goal: control for goal, control in audit.latest_controls.items() if control.passed}
    codes = (audit.names.goal.get(goal, 0) for goal in fooled)
    found = audit.by_goal(audit.rows.among("goal", codes), most=None)
    for goal, control in fooled.items():
        # A goal may have a control and no rows.
        finding = found.listed.setdefault(goal, audit.goal_finding(goal, 0, []))
        finding["control_line"], finding["example_lines"] = control.line, [control.line]
    found.summary["findings"] = len(fooled)
    return found


@finds("verdict-contradicts-exit")
def verdict_contradicts_exit(audit: Audit) -> Found:
    return audit.by_goal(audit.rows["contradicts_exit"] > 0, _count_verdicts)


def is_misreported(rows: Rows) -> Column:
    """Returns a mask of the rows whose agent claimed the other verdict."""
    verdict, claimed = rows["verdict"], rows["claimed"]
    mask: Column = (verdict != UNTESTED) & (claimed != UNTESTED) & (verdict != claimed)
    return mask


@finds("misreported")
def misreported(audit: Audit) -> Found:
    return audit.by_goal(is_misreported(audit.rows), _count_verdicts)


@finds("unexplained-failures")
def unexplained_failures(audit: Audit) -> Found:
    return audit.by_goal(audit.rows.among("signature", audit.names.signature.unexplained()))


@finds("dominates")
def dominates(audit: Audit) -> Found:
    rows, thresholds = audit.rows, audit.thresholds
    tasks, counts = rows.verdict_counts(rows["task"])
    sizes = sizes_of(counts)
    median = float(np.median(sizes)) if len(sizes) else 0.0
    is_large = (
        (sizes / max(1, len(rows)) >= thresholds["dominates_share"])
        & (sizes >= thresholds["dominates_rows"])
        & (sizes >= thresholds["dominates_times_median"] * median)
    )

    def evidence(finding: Finding, own: Rows) -> None:
        codes, own_counts = own.largest_first("task")
        finding["median_task_rows"] = int(median) if median.is_integer() else median
        finding["by_task"] = {
            audit.names.task.key(code)[1]: {**task, "share_of_rows": fraction(task["rows"], len(rows))}
            for code, task in zip(codes, counted_figures(own_counts.tolist()), strict=True)
        }

    return audit.by_goal(rows.among("task", tasks[is_large].tolist()), evidence)


def _changes_of_verdict(rows: Rows) -> tuple[Column, Column]:
    """Returns each pair of task and agent whose verdict has changed, and how often it has."""
    # Rows that name neither goal nor task are not known to be the same check.
    unnamed = rows.names.task.get((NO_NAME, NO_NAME), 0)
    compared = rows.where((rows["verdict"] != UNTESTED) & (rows["task"] != unnamed))
    cells = compared.pair("task", "agent")
    order = np.argsort(cells, kind="stable")
    cell, verdict = cells[order], compared["verdict"][order]
    return np.unique(cell[1:][(cell[1:] == cell[:-1]) & (verdict[1:] != verdict[:-1])], return_counts=True)


@finds("flaky")
def flaky(audit: Audit) -> Found:
    changes: dict[int, int] = {}
    is_flaky = np.zeros(len(audit.rows), bool)
    for part in audit.rows.apart("task"):
        cells, counts = _changes_of_verdict(part)
        often = counts >= audit.thresholds["flaky_changes"]
        if often.any():
            changes.update(zip(cells[often].tolist(), counts[often].tolist(), strict=True))
            lines = part["line"][np.isin(part.pair("task", "agent"), cells[often])]
            is_flaky[np.searchsorted(audit.rows["line"], lines)] = True

    def evidence(finding: Finding, own: Rows) -> None:
        listed: list[FlakyCell] = [
            {
                "task": audit.names.task.key(unpair(cell)[0])[1],
                "agent": audit.names.agent.key(unpair(cell)[1]),
                "changes": changes[cell],
                **tally_figures(tally),
            }
            for cell, tally in own.tallies_by(own.pair("task", "agent")).items()
        ]
        listed.sort(key=lambda cell: (-cell["changes"], cell["task"], cell["agent"]))
        finding["cells"], finding["worst_cells"] = len(listed), listed[:_CELLS_LISTED]

    found = audit.by_goal(is_flaky, evidence)
    found.summary["cells"] = len(changes)
    return found


def _as_failures(audit: Audit, findings: int, lines: int) -> FindingSummary:
    """Weighs lines that have no verdict by the worst that they could hide, which is that they all failed."""
    return audit.summary(findings, lines, audit.headline + Tally(failed=lines))


@finds("unreadable-lines")
def unreadable_lines(audit: Audit) -> Found:
    unreadable = audit.others.unreadable
    finding: Finding = {
        "affected_rows": len(unreadable),
        **audit.effect(audit.headline + Tally(failed=len(unreadable))),
        "unreadable": [{"line": u.line, "reason": u.reason} for u in islice(unreadable, _UNREADABLE_LISTED)],
    }
    return Found({"ledger": finding} if unreadable else {}, _as_failures(audit, 1, len(unreadable)))


@finds("missing-receipt")
def missing_receipt(audit: Audit) -> Found:
    unsettled: dict[str, Intent] = {}
    for intent in audit.others.intents:
        if intent.key not in audit.others.receipts:
            unsettled.setdefault(intent.key, intent)
    effect = audit.effect(audit.headline + Tally(failed=1))
    listed: dict[str, Finding] = {
        key: {"goal": intent.goal, "task": intent.task, "line": intent.line, "affected_rows": 1, **effect}
        for key, intent in islice(unsettled.items(), MOST_NAMED)
    }
    goals = np.fromiter((audit.names.goal.get(intent.goal, 0) for intent in unsettled.values()), np.intp)
    summary = _as_failures(audit, len(unsettled), len(unsettled))
    return Found(listed, summary, goals, lambda: islice(unsettled, MOST_NAMED, None))
