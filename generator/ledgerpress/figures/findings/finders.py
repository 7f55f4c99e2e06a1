"""How each kind of finding is found."""

from itertools import islice

import numpy as np

from ledgerpress.figures.findings.audit import Audit, Found, finds
from ledgerpress.figures.fix_first import commonest_failure
from ledgerpress.model.entries import Intent
from ledgerpress.model.figures import MOST_NAMED, counted_figures, tally_figures
from ledgerpress.model.findings import GRAVITIES, Gravity
from ledgerpress.model.published.findings import Finding, FindingSummary
from ledgerpress.model.rules import Thresholds
from ledgerpress.model.tally import Tally, fraction
from ledgerpress.scan.columns import FAILED, PASSED, UNTESTED, Column
from ledgerpress.scan.packing import output_digest
from ledgerpress.scan.rows import Rows, sizes_of

_ENOUGH_FAILURES = 5
_MOSTLY_GREEN = 0.8
_SUITE_TASKS = 3
_UNREADABLE_LISTED = 1000


def _in_goals_with_only(audit: Audit, verdict: int, least: float) -> Column:
    """Returns a mask of the rows of each goal that has this verdict `least` times, and never the other."""
    same, opposite = audit.goal_counts[:, verdict], audit.goal_counts[:, PASSED + FAILED - verdict]
    return audit.rows.among("goal", np.flatnonzero((same >= least) & (opposite == 0)))


def _in_suspect_goals(audit: Audit) -> Column:
    return _in_goals_with_only(audit, PASSED, audit.thresholds["never_fails_rows"])


def _count_tasks_and_agents(finding: Finding, own: Rows) -> None:
    finding["tasks"], finding["agents"] = own.distinct("task"), own.distinct("agent")


def _gravity_of_suspect(finding: Finding, headline: Tally, rest: Tally) -> Gravity:
    """Judges a goal that never fails. `rest` is the ledger without any such goal."""
    if finding["control"]:
        return "note" if finding["control"] == "caught" else "alarm"
    if rest.failed >= _ENOUGH_FAILURES and rest.failed > rest.passed:
        return "alarm" if finding["tasks"] == finding["outputs"] == 1 else "caution"
    return "note" if (headline.pass_rate or 0) >= _MOSTLY_GREEN else "caution"


@finds("never-fails")
def never_fails(audit: Audit) -> Found:
    is_suspect = _in_suspect_goals(audit)
    rest = audit.headline - audit.rows.where(is_suspect).tally()

    def evidence(finding: Finding, own: Rows) -> None:
        passes, control = own.having("verdict", PASSED), audit.latest_controls.get(finding["goal"])
        _count_tasks_and_agents(finding, own)
        finding["outputs"] = passes.distinct("output")
        finding["has_output"] = bool((passes["output"] != np.uint64(output_digest(""))).any())
        finding["output_lines"] = passes.latest_by("output").last(3).lines()
        finding["share_of_rows"] = fraction(len(own), audit.headline.rows)
        finding["share_of_passes"] = fraction(len(passes), audit.headline.passed)
        finding["control"] = None if control is None else "passed" if control.passed else "caught"
        finding["control_line"] = None if control is None else control.line
        finding["gravity"] = _gravity_of_suspect(finding, audit.headline, rest)

    # Every suspect is listed, since the rate without them depends on each.
    found = audit.by_goal(is_suspect, evidence, most=None)
    gravest_first = sorted(found.listed.values(), key=lambda one: GRAVITIES.index(one["gravity"]))
    if gravest_first:
        found.summary["gravity"] = gravest_first[0]["gravity"]
    return found._replace(listed={one["goal"]: one for one in gravest_first})


@finds("passed-with-error")
def passed_with_error(audit: Audit) -> Found:
    def evidence(finding: Finding, own: Rows) -> None:
        finding["goal_passes"] = finding["passed"]
        finding.update({**tally_figures(own.tally())})
        _count_tasks_and_agents(finding, own)

    return audit.by_goal(audit.rows["did_not_run"] > 0, evidence)


@finds("never-passes")
def never_passes(audit: Audit) -> Found:
    def evidence(finding: Finding, own: Rows) -> None:
        _count_tasks_and_agents(finding, own)
        finding["commonest_failure"] = commonest_failure(own.failed())

    return audit.by_goal(_in_goals_with_only(audit, FAILED, audit.thresholds["never_passes_rows"]), evidence)


@finds("control-passed")
def control_passed(audit: Audit) -> Found:
    fooled = {goal: control for goal, control in audit.latest_controls.items() if control.passed}
    codes = (audit.names.goal.get(goal, 0) for goal in fooled)
    found = audit.by_goal(audit.rows.among("goal", codes), most=None)
    for goal, control in fooled.items():
        # A goal may have a control and no rows.
        finding = found.listed.setdefault(goal, audit.goal_finding(goal, Tally(), []))
        finding["control_line"], finding["example_lines"] = control.line, [control.line]
    found.summary["findings"] = len(fooled)
    return found


def _gravity_by_effect(summary: FindingSummary) -> Gravity:
    """It is an alarm when what it found could be raising the headline by a point or more."""
    return "alarm" if summary["points"] is None or summary["points"] >= 1 else "caution"


@finds("verdict-contradicts-exit")
def verdict_contradicts_exit(audit: Audit) -> Found:
    found = audit.by_goal(audit.rows["contradicts_exit"] > 0)
    found.summary["gravity"] = _gravity_by_effect(found.summary)
    return found


def is_misreported(rows: Rows) -> Column:
    """Returns a mask of the rows whose agent claimed the other verdict."""
    verdict, claimed = rows["verdict"], rows["claimed"]
    mask: Column = (verdict != UNTESTED) & (claimed != UNTESTED) & (verdict != claimed)
    return mask


@finds("misreported")
def misreported(audit: Audit) -> Found:
    return audit.by_goal(is_misreported(audit.rows))


@finds("unexplained-failures")
def unexplained_failures(audit: Audit) -> Found:
    return audit.by_goal(audit.rows.among("signature", audit.names.signature.unexplained()))


def _outsized(sizes: Column, all_rows: int, thresholds: Thresholds) -> tuple[Column, float]:
    """Returns a mask of the tasks that dominate, and the median size that they were measured against."""
    times = thresholds["dominates_times_median"]
    median = float(np.median(sizes)) if len(sizes) else 0.0
    is_large = (
        (sizes / max(1, all_rows) >= thresholds["dominates_share"])
        & (sizes >= thresholds["dominates_rows"])
        & (sizes >= times * median)
    )
    # Several large tasks that hold most of the rows are the regular suite, beside tasks tried once or twice.
    if np.count_nonzero(is_large) >= _SUITE_TASKS and 2 * sizes[is_large].sum() > all_rows:
        median = float(np.median(sizes[is_large]))
        is_large &= sizes >= times * median
    return is_large, median


@finds("dominates")
def dominates(audit: Audit) -> Found:
    rows = audit.rows
    tasks, counts = rows.verdict_counts(rows["task"])
    is_large, median = _outsized(sizes_of(counts), len(rows), audit.thresholds)

    def evidence(finding: Finding, own: Rows) -> None:
        codes, own_counts = own.largest_first("task")
        finding["median_task_rows"] = int(median) if median.is_integer() else median
        finding["by_task"] = {
            audit.names.task.key(code)[1]: {**task, "share_of_rows": fraction(task["rows"], len(rows))}
            for code, task in zip(codes, counted_figures(own_counts.tolist()), strict=True)
        }

    concerned = rows.among("task", tasks[is_large].tolist())
    found = audit.by_goal(concerned, evidence)
    # It is only a note if the headline hardly feels it, or if `never-fails` tells of the same rows.
    if abs(found.summary["points"] or 0) < 1 or _in_suspect_goals(audit)[concerned].all():
        found.summary["gravity"] = "note"
    return found


def _as_failures(audit: Audit, findings: int, lines: int) -> FindingSummary:
    """Weighs lines that have no verdict by the worst that they could hide, which is that they all failed."""
    summary = audit.summary(findings, lines, audit.headline + Tally(failed=lines))
    summary["gravity"] = _gravity_by_effect(summary)
    return summary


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
