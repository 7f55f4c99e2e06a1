"""Reasons why the headline might mislead, each with its evidence and its effect."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ledgerpress.analysis.failures.causes import NO_OUTPUT
from ledgerpress.analysis.rows import FAILED, PASSED, UNTESTED, Column, Rows, unpair
from ledgerpress.analysis.scan import Scan
from ledgerpress.model.entries import NO_NAME, Intent
from ledgerpress.model.figures import Json, tally_figures
from ledgerpress.model.rules import FINDING_CODES
from ledgerpress.model.tally import Tally, fraction, points_between

_LINES_LISTED = 5
_TASKS_LISTED = 10
_UNREADABLE_LISTED = 1000


class Kind(NamedTuple):
    """Every finding of one code."""

    subjects: Json
    summary: Json


def _effect(headline: Tally, otherwise: Tally) -> Json:
    return {"points": points_between(headline, otherwise), "pass_rate_otherwise": otherwise.pass_rate}


def _weight(figures: Json) -> float:
    # No rate is left when a finding covers every tested row, and nothing could matter more.
    return 100.0 if figures["points"] is None else abs(figures["points"])


class _Auditor:
    def __init__(self, scan: Scan) -> None:
        self._rows = scan.rows
        self._names = scan.rows.names
        self._others = scan.others
        self._limits = scan.rules.thresholds
        self._headline = scan.rows.tally()
        self._goals = scan.rows.tallies("goal")
        self._latest_controls = {c.goal: c for c in scan.others.controls if c.passed is not None}

    def kinds(self) -> dict[str, Kind]:
        return {
            "control-passed": self._control_passed(),
            "never-fails": self._never_fails(),
            "never-passes": self._never_passes(),
            "verdict-contradicts-exit": self._disagreements(self._rows["contradicts_exit"] > 0),
            "unreadable-lines": self._unreadable_lines(),
            "missing-receipt": self._missing_receipts(),
            "dominates": self._dominates(),
            "misreported": self._misreported(),
            "unexplained-failures": self._unexplained_failures(),
            "flaky": self._flaky(),
        }

    def _goal_finding(self, name: str, affected: int, lines: list[int]) -> Json:
        goal = self._goals.get(self._names.goal.get(name, 0), Tally())
        return (
            {"goal": name, "affected_rows": affected}
            | tally_figures(goal)
            | _effect(self._headline, self._headline - goal)
            | {"example_lines": lines[-_LINES_LISTED:]}
        )

    def _by_goal(self, selection: Column) -> tuple[Kind, list[tuple[Json, Rows]]]:
        """A finding for each goal among the selected rows, and those rows, for the caller to add evidence."""
        affected = self._rows.where(selection)
        found = [
            (self._goal_finding(self._names.goal.key(code), len(own), own.lines()), own)
            for code, own in affected.split("goal")
        ]
        summary = {"affected_rows": len(affected)} | _effect(
            self._headline, self._headline - affected.tally()
        )
        return Kind({finding["goal"]: finding for finding, _ in found}, summary), found

    def _whole_goals(self, codes: Iterator[int]) -> tuple[Kind, list[tuple[Json, Rows]]]:
        kind, found = self._by_goal(self._rows.among("goal", codes))
        for finding, own in found:
            finding |= {"tasks": own.distinct("task"), "agents": own.distinct("agent")}
        return kind, found

    def _never_fails(self) -> Kind:
        least = self._limits.never_fails_rows
        kind, found = self._whole_goals(
            c for c, t in self._goals.items() if t.passed >= least and not t.failed
        )
        for finding, own in found:
            passes = own.having("verdict", PASSED)
            control = self._latest_controls.get(finding["goal"])
            finding |= {
                "outputs": passes.distinct("output"),
                "output_lines": passes.latest_by(passes["output"]).lines()[-3:],
                "share_of_rows": fraction(len(own), self._headline.rows),
                "share_of_passes": fraction(len(passes), self._headline.passed),
                "control": control and ("passed" if control.passed else "caught"),
                "control_line": control and control.line,
            }
        return kind

    def _never_passes(self) -> Kind:
        least = self._limits.never_passes_rows
        kind, found = self._whole_goals(
            c for c, t in self._goals.items() if t.failed >= least and not t.passed
        )
        for finding, own in found:
            code, tally = next(iter(own.failed().largest_first("signature").items()))
            signature = self._names.signature.key(code)
            finding["commonest_failure"] = {"id": signature.id, "text": signature.text, "rows": tally.rows}
        return kind

    def _control_passed(self) -> Kind:
        empty = {goal: control for goal, control in self._latest_controls.items() if control.passed}
        kind, _ = self._by_goal(self._rows.among("goal", (self._names.goal.get(goal, 0) for goal in empty)))
        for goal, control in empty.items():
            kind.subjects.setdefault(goal, self._goal_finding(goal, 0, []))
            kind.subjects[goal] |= {"control_line": control.line, "example_lines": [control.line]}
        return kind

    def _disagreements(self, selection: Column) -> Kind:
        kind, found = self._by_goal(selection)
        for finding, own in found:
            finding |= {"affected_passes": own.tally().passed, "affected_failures": own.tally().failed}
        return kind

    def _misreported(self) -> Kind:
        verdict, claimed = self._rows["verdict"], self._rows["claimed"]
        return self._disagreements((verdict != UNTESTED) & (claimed != UNTESTED) & (verdict != claimed))

    def _unexplained_failures(self) -> Kind:
        silent = (code for signature, code in self._names.signature.items() if signature.text == NO_OUTPUT)
        return self._by_goal(self._rows.among("signature", silent))[0]

    def _dominates(self) -> Kind:
        limits = self._limits
        tasks, sizes = np.unique(self._rows["task"], return_counts=True)
        median = float(np.median(sizes)) if len(sizes) else 0.0
        large = (
            (sizes / max(1, len(self._rows)) >= limits.dominates_share)
            & (sizes >= limits.dominates_rows)
            & (sizes >= limits.dominates_times_median * median)
        )
        kind, found = self._by_goal(self._rows.among("task", tasks[large].tolist()))
        for finding, own in found:
            finding["median_task_rows"] = int(median) if median.is_integer() else median
            finding["by_task"] = {
                self._names.of("task", code): tally_figures(tally)
                | {"share_of_rows": fraction(tally.rows, len(self._rows))}
                for code, tally in own.largest_first("task").items()
            }
        return kind

    def _flaky(self) -> Kind:
        cells = self._rows.pair("task", "agent")
        # Rows that name neither goal nor task are not known to be the same check.
        unnamed = self._names.task.get((NO_NAME, NO_NAME), 0)
        compared = np.flatnonzero((self._rows["verdict"] != UNTESTED) & (self._rows["task"] != unnamed))
        order = compared[np.argsort(cells[compared], kind="stable")]
        cell, failed = cells[order], self._rows["verdict"][order] == FAILED
        changed, counts = np.unique(
            cell[1:][(cell[1:] == cell[:-1]) & (failed[1:] != failed[:-1])], return_counts=True
        )
        often = counts >= self._limits.flaky_changes
        changes = dict(zip(changed[often].tolist(), counts[often].tolist(), strict=True))
        kind, found = self._by_goal(np.isin(cells, changed[often]))
        for finding, own in found:
            listed: list[Json] = [
                {
                    "task": self._names.of("task", unpair(key)[0]),
                    "agent": self._names.agent.key(unpair(key)[1]),
                }
                | {"changes": changes[key]}
                | tally_figures(tally)
                for key, tally in own.tallies_by(own.pair("task", "agent")).items()
            ]
            listed.sort(key=lambda cell: (-cell["changes"], cell["task"], cell["agent"]))
            finding |= {"cells": len(listed), "worst_cells": listed[:_TASKS_LISTED]}
        kind.summary["cells"] = len(changes)
        return kind

    def _if_failures(self, lines: int) -> Json:
        """Lines with no verdict are weighed by the worst that they could hide."""
        return {"affected_rows": lines} | _effect(self._headline, self._headline + Tally(failed=lines))

    def _unreadable_lines(self) -> Kind:
        unreadable = self._others.unreadable
        summary = self._if_failures(len(unreadable))
        listed = [{"line": u.line, "reason": u.reason} for u in islice(unreadable, _UNREADABLE_LISTED)]
        return Kind({"ledger": summary | {"unreadable": listed}} if unreadable else {}, summary)

    def _missing_receipts(self) -> Kind:
        unsettled: dict[str, Intent] = {}
        for intent in self._others.intents:
            if intent.key not in self._others.receipts:
                unsettled.setdefault(intent.key, intent)
        subjects = {
            key: {"goal": intent.goal, "task": intent.task, "line": intent.line} | self._if_failures(1)
            for key, intent in unsettled.items()
        }
        return Kind(subjects, self._if_failures(len(subjects)))


def finding_figures(scan: Scan) -> tuple[Json, Json]:
    """The findings by code and subject, and a summary of each code. Both go by effect on the headline."""
    kinds = _Auditor(scan).kinds()
    ranked = sorted((c for c in FINDING_CODES if kinds[c].subjects), key=lambda c: -_weight(kinds[c].summary))
    findings = {
        code: dict(sorted(kinds[code].subjects.items(), key=lambda item: (-_weight(item[1]), item[0])))
        for code in ranked
    }
    return findings, {code: {"findings": len(findings[code])} | kinds[code].summary for code in ranked}
