"""Figures for each goal, agent and run. Those that get a page also get its breakdowns."""

from collections.abc import Collection
from itertools import islice

from ledgerpress.analysis.rates import by_task_figures
from ledgerpress.analysis.rows import PASSED, UNTESTED, Rows
from ledgerpress.analysis.trend import Trends, span_figures
from ledgerpress.model.figures import Json, tally_figures
from ledgerpress.model.rules import FINDING_CODES
from ledgerpress.model.tally import Tally, fraction, total

_LISTED = 50
_SIGNATURES_LISTED = 10
_FAILURE_EXAMPLES = 3


def _summaries(rows: Rows, column: str, counted: tuple[str, ...], tallies: dict[int, Tally]) -> Json:
    distinct = {other: rows.distinct_by(column, other) for other in counted}
    spans = rows.spans(column, "time")
    return {
        rows.names.of(column, code): tally_figures(tally)
        | {f"{other}s": distinct[other][code] for other in counted}
        | span_figures(spans.get(code))
        for code, tally in tallies.items()
    }


def breakdown(rows: Rows, column: str) -> Json:
    """The largest groups by name, and the rest as one, so that the sums stay exact."""
    tallies = rows.largest_first(column, _LISTED)
    listed = {rows.names.of(column, code): tally_figures(tally) for code, tally in tallies.items()}
    rest = rows.tally() - total(tallies.values())
    count = rest.rows and rows.distinct(column) - len(tallies)
    folded = {f"other_{column}s": tally_figures(rest) | {"count": count}} if count else {}
    return {f"by_{column}": listed} | folded


def failures_by_signature(rows: Rows, published_signatures: Collection[str]) -> tuple[Json, list[int]]:
    failed = rows.failed()
    counts = {
        code: tally.rows
        for code, tally in failed.largest_first("signature").items()
        if rows.names.of("signature", code) in published_signatures
    }
    listed = dict(islice(counts.items(), _SIGNATURES_LISTED))
    figures: Json = {
        "by_signature": {
            rows.names.of("signature", code): {"rows": count, "share": fraction(count, len(failed))}
            for code, count in listed.items()
        }
    }
    if rest := len(failed) - sum(listed.values()):
        figures["other_signatures"] = {"rows": rest, "share": fraction(rest, len(failed))}
    latest = [failed.having("signature", code).lines()[-1] for code in islice(listed, _FAILURE_EXAMPLES)]
    return figures, latest or failed.lines()[-1:]


def _detail(rows: Rows, columns: tuple[str, ...], trends: Trends, signatures: Collection[str]) -> Json:
    failures, examples = failures_by_signature(rows, signatures)
    examples += rows.having("verdict", PASSED).lines()[-1:] + rows.having("verdict", UNTESTED).lines()[-1:]
    detail = by_task_figures(rows)
    for column in columns:
        detail |= breakdown(rows, column)
    return detail | failures | {"by_period": trends.by_period(rows), "example_lines": examples}


def goal_figures(rows: Rows, findings: Json, trends: Trends, signatures: Collection[str], pages: int) -> Json:
    goals = _summaries(rows, "goal", ("task", "agent"), rows.largest_first("goal"))
    for goal in goals.values():
        goal["flags"] = []
    for code in FINDING_CODES:
        for finding in findings.get(code, {}).values():
            flags = goals.get(finding.get("goal"), {}).get("flags")
            if flags is not None and code not in flags:
                flags.append(code)

    def gravest_flag(name: str) -> int:
        return min(map(FINDING_CODES.index, goals[name]["flags"]), default=len(FINDING_CODES))

    paged = [rows.names.goal[name] for name in sorted(goals, key=gravest_flag)[:pages]]
    for goal_code, own in rows.split("goal", paged):
        goals[rows.names.goal.key(goal_code)] |= _detail(own, ("task", "agent"), trends, signatures)
    return goals


def agent_figures(
    rows: Rows, without_suspects: Rows, trends: Trends, signatures: Collection[str], pages: int
) -> Json:
    tallies, sound = rows.largest_first("agent"), without_suspects.tallies("agent")
    agents = _summaries(rows, "agent", ("task", "goal"), tallies)
    for code, tally in tallies.items():
        remaining = sound.get(code, Tally())
        agents[rows.names.agent.key(code)] |= {
            "suspect_rows": tally.rows - remaining.rows,
            "mostly_suspect": 2 * remaining.passed < tally.passed,
            "without_suspects": tally_figures(remaining),
        }
    paged = sorted(tallies, key=lambda code: sound.get(code) == tallies[code])[:pages]
    for code, own in rows.split("agent", paged):
        agents[rows.names.agent.key(code)] |= _detail(own, ("goal",), trends, signatures)
    return agents


def run_figures(rows: Rows) -> Json:
    """In order of first line, which is the order of their codes."""
    in_runs = rows.where(rows["run"] > 0)
    return _summaries(in_runs, "run", ("task", "goal", "agent"), in_runs.tallies("run"))
