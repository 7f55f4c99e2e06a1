"""Reasons why the headline might mislead, each with its evidence and its effect."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from ledgerpress.model.entries import NO_NAME, Intent
from ledgerpress.model.figures import MOST_NAMED, Json, counted_figures, tally_figures
from ledgerpress.model.rules import FINDING_CODES
from ledgerpress.model.tally import Tally, fraction, points_between
from ledgerpress.scan.columns import FAILED, PASSED, UNTESTED, Column, distinct_values, unpair
from ledgerpress.scan.rows import Rows, greatest_first, sizes_of
from ledgerpress.scan.scanning import Scan

_LINES_LISTED = 5
_TASKS_LISTED = 10
_UNREADABLE_LISTED = 1000
_NO_GOALS = np.zeros(0, np.intp)


class Kind(NamedTuple):
    """Every finding of one code."""

    listed: Json
    summary: Json
    goals: Column
    """The codes of all the goals that they are about."""
    unlisted: Callable[[], Iterable[str]] = tuple
    """The subjects past the limit."""


class Findings(NamedTuple):
    """Codes, and the subjects of each, go by their effect on the headline."""

    listed: Json
    kinds: Json
    goals: dict[str, Column]
    """For every code."""
    unlisted: dict[str, Callable[[], Iterable[str]]]

    def subjects(self) -> dict[str, dict[str, None]]:
        return {
            code: dict.fromkeys([*listed, *self.unlisted[code]()]) for code, listed in self.listed.items()
        }


def _effect(headline: Tally, otherwise: Tally) -> Json:
    return {"points": points_between(headline, otherwise), "pass_rate_otherwise": otherwise.pass_rate}


def _weight(figures: Json) -> float:
    # No rate is left when a finding covers every tested row, and nothing could matter more.
    return 100.0 if figures["points"] is None else abs(figures["points"])


def _changes_of_verdict(rows: Rows) -> tuple[Column, Column]:
    """Each pair of task and agent whose verdict has changed, and how often."""
    # Rows that name neither goal nor task are not known to be the same check.
    unnamed = rows.names.task.get((NO_NAME, NO_NAME), 0)
    compared = rows.where((rows["verdict"] != UNTESTED) & (rows["task"] != unnamed))
    cells = compared.pair("task", "agent")
    order = np.argsort(cells, kind="stable")
    cell, verdict = cells[order], compared["verdict"][order]
    return np.unique(cell[1:][(cell[1:] == cell[:-1]) & (verdict[1:] != verdict[:-1])], return_counts=True)


class _Auditor:
    def __init__(self, scan: Scan) -> None:
        self._rows = scan.rows
        self._names = scan.rows.names
        self._others = scan.others
        self._limits = scan.rules.thresholds
        self._headline = scan.rows.tally()
        self._goals = scan.rows.counts_by_code("goal")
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
        goal = Tally(*self._goals[self._names.goal.get(name, 0)].tolist())
        return (
            {"goal": name, "affected_rows": affected}
            | tally_figures(goal)
            | _effect(self._headline, self._headline - goal)
            | {"example_lines": lines}
        )

    def _weightiest(self, goals: Column, most: int | None) -> Column:
        """The places of the goals without which the headline would move most."""
        passed, failed = self._goals[goals, PASSED], self._goals[goals, FAILED]
        otherwise = (self._headline.passed - passed) / np.maximum(1, self._headline.tested - passed - failed)
        effect = np.abs(otherwise - (self._headline.pass_rate or 0))
        return np.array(greatest_first(effect, goals, self._names.goal.key, most), np.intp)

    def _by_goal(
        self, selection: Column, most: int | None = MOST_NAMED
    ) -> tuple[Kind, list[tuple[Json, Rows]]]:
        """A finding for each goal among the selected rows, and those rows, for the caller to add evidence."""
        affected, name = self._rows.where(selection), self._names.goal.key
        goals = distinct_values(affected["goal"]).astype(np.intp)
        listed = self._weightiest(goals, most)
        found = [
            (self._goal_finding(name(code), len(own), own.last(_LINES_LISTED).lines()), own)
            for code, own in affected.split("goal", goals[listed].tolist())
        ]
        summary = {"findings": len(goals), "affected_rows": len(affected)}
        summary |= _effect(self._headline, self._headline - affected.tally())
        subjects = {finding["goal"]: finding for finding, _ in found}
        return Kind(subjects, summary, goals, lambda: map(name, np.delete(goals, listed).tolist())), found

    def _only(
        self, verdict: int, least: int, most: int | None = MOST_NAMED
    ) -> tuple[Kind, list[tuple[Json, Rows]]]:
        """The goals whose tested rows all have one verdict."""
        same, opposite = self._goals[:, verdict], self._goals[:, PASSED + FAILED - verdict]
        codes = np.flatnonzero((same >= least) & (opposite == 0))
        kind, found = self._by_goal(self._rows.among("goal", codes), most)
        for finding, own in found:
            finding |= {"tasks": own.distinct("task"), "agents": own.distinct("agent")}
        return kind, found

    def _never_fails(self) -> Kind:
        # Every suspect is listed, since the rate without them depends on each.
        kind, found = self._only(PASSED, self._limits.never_fails_rows, most=None)
        for finding, own in found:
            passes = own.having("verdict", PASSED)
            control = self._latest_controls.get(finding["goal"])
            finding |= {
                "outputs": passes.distinct("output"),
                "output_lines": passes.latest_by("output").last(3).lines(),
                "share_of_rows": fraction(len(own), self._headline.rows),
                "share_of_passes": fraction(len(passes), self._headline.passed),
                "control": control and ("passed" if control.passed else "caught"),
                "control_line": control and control.line,
            }
        return kind

    def _never_passes(self) -> Kind:
        kind, found = self._only(FAILED, self._limits.never_passes_rows)
        for finding, own in found:
            [(code, rows)] = own.failed().commonest("signature", 1).items()
            signature = self._names.signature.key(code)
            finding["commonest_failure"] = {"id": signature.id, "text": signature.text, "rows": rows}
        return kind

    def _control_passed(self) -> Kind:
        empty = {goal: control for goal, control in self._latest_controls.items() if control.passed}
        codes = (self._names.goal.get(goal, 0) for goal in empty)
        kind, _ = self._by_goal(self._rows.among("goal", codes), most=None)
        for goal, control in empty.items():
            kind.listed.setdefault(goal, self._goal_finding(goal, 0, []))
            kind.listed[goal] |= {"control_line": control.line, "example_lines": [control.line]}
        kind.summary["findings"] = len(empty)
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
        return self._by_goal(self._rows.among("signature", self._names.signature.unexplained()))[0]

    def _dominates(self) -> Kind:
        limits = self._limits
        tasks, counts = self._rows.verdict_counts(self._rows["task"])
        sizes = sizes_of(counts)
        median = float(np.median(sizes)) if len(sizes) else 0.0
        large = (
            (sizes / max(1, len(self._rows)) >= limits.dominates_share)
            & (sizes >= limits.dominates_rows)
            & (sizes >= limits.dominates_times_median * median)
        )
        kind, found = self._by_goal(self._rows.among("task", tasks[large].tolist()))
        for finding, own in found:
            finding["median_task_rows"] = int(median) if median.is_integer() else median
            codes, own_counts = own.largest_first("task")
            finding["by_task"] = {
                self._names.task.key(code)[1]: task
                | {"share_of_rows": fraction(task["rows"], len(self._rows))}
                for code, task in zip(codes, counted_figures(own_counts.tolist()), strict=True)
            }
        return kind

    def _flaky(self) -> Kind:
        changes: dict[int, int] = {}
        is_flaky = np.zeros(len(self._rows), bool)
        for part in self._rows.apart("task"):
            cells, counts = _changes_of_verdict(part)
            often = counts >= self._limits.flaky_changes
            if often.any():
                changes.update(zip(cells[often].tolist(), counts[often].tolist(), strict=True))
                lines = part["line"][np.isin(part.pair("task", "agent"), cells[often])]
                is_flaky[np.searchsorted(self._rows["line"], lines)] = True
        kind, found = self._by_goal(is_flaky)
        for finding, own in found:
            listed: list[Json] = [
                {
                    "task": self._names.task.key(unpair(key)[0])[1],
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
        subjects = {"ledger": summary | {"unreadable": listed}} if unreadable else {}
        return Kind(subjects, {"findings": len(subjects)} | summary, _NO_GOALS)

    def _missing_receipts(self) -> Kind:
        unsettled: dict[str, Intent] = {}
        for intent in self._others.intents:
            if intent.key not in self._others.receipts:
                unsettled.setdefault(intent.key, intent)
        effect = self._if_failures(1)
        subjects = {
            key: {"goal": intent.goal, "task": intent.task, "line": intent.line} | effect
            for key, intent in islice(unsettled.items(), MOST_NAMED)
        }
        codes = np.fromiter((self._names.goal.get(intent.goal, 0) for intent in unsettled.values()), np.intp)
        summary = {"findings": len(unsettled)} | self._if_failures(len(unsettled))
        return Kind(subjects, summary, codes, lambda: islice(unsettled, MOST_NAMED, None))


def findings_of(scan: Scan) -> Findings:
    kinds = _Auditor(scan).kinds()
    ranked = sorted((c for c in FINDING_CODES if kinds[c].listed), key=lambda c: -_weight(kinds[c].summary))
    return Findings(
        listed={
            code: dict(sorted(kinds[code].listed.items(), key=lambda item: (-_weight(item[1]), item[0])))
            for code in ranked
        },
        kinds={code: kinds[code].summary for code in ranked},
        goals={code: kind.goals for code, kind in kinds.items()},
        unlisted={code: kinds[code].unlisted for code in ranked},
    )
