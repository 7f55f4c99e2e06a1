"""Figures for each goal, agent and run. Those that get a page also get its breakdowns."""

from collections.abc import Collection, Sequence
from itertools import islice

import numpy as np

from ledgerpress.figures.rates import by_task_figures
from ledgerpress.figures.trend import Trends, span_figures
from ledgerpress.model.figures import MOST_NAMED, Json, counted_figures, tally_figures
from ledgerpress.model.findings import FINDING_CODES
from ledgerpress.model.tally import Tally, fraction
from ledgerpress.scan.columns import PASSED, UNTESTED, Column
from ledgerpress.scan.rows import Rows, greatest_first, sizes_of

_LISTED = 50
_SIGNATURES_LISTED = 10
_FAILURE_EXAMPLES = 3


def _summaries(rows: Rows, column: str, counted: tuple[str, ...], codes: list[int], counts: Column) -> Json:
    """`counts` is by code."""
    own = rows.where(rows.among(column, codes))
    distinct = [own.distinct_by(column, other)[codes].tolist() for other in counted]
    keys = [f"{other}s" for other in counted]
    spans, tallies = own.spans(column, "time")[codes].tolist(), counted_figures(counts[codes].tolist())
    for figures, span, *numbers in zip(tallies, spans, *distinct, strict=True):
        figures.update(zip(keys, numbers, strict=True))
        figures |= span_figures(span)
    return dict(zip(map(rows.names.namer(column), codes), tallies, strict=True))


def _folded(rows: Rows, column: str, listed: Column) -> Json:
    """The groups that are not listed as one, so that the sums stay exact."""
    rest = rows.tally() - Tally(*listed.sum(axis=0).tolist())
    if not rest.rows:
        return {}
    return {f"other_{column}s": tally_figures(rest) | {"count": rows.distinct(column) - len(listed)}}


def breakdown(rows: Rows, column: str) -> Json:
    codes, counts = rows.largest_first(column, _LISTED)
    listed = dict(zip(map(rows.names.namer(column), codes), counted_figures(counts.tolist()), strict=True))
    return {f"by_{column}": listed} | _folded(rows, column, counts)


def failures_by_signature(rows: Rows, published: Column) -> tuple[Json, list[int]]:
    """`published` says, by code, which signatures figures.json lists."""
    failed, name = rows.failed(), rows.names.signature.id
    listed = failed.where(published[failed["signature"]]).commonest("signature", _SIGNATURES_LISTED)
    figures: Json = {
        "by_signature": {
            name(code): {"rows": count, "share": fraction(count, len(failed))}
            for code, count in listed.items()
        }
    }
    if rest := len(failed) - sum(listed.values()):
        figures["other_signatures"] = {"rows": rest, "share": fraction(rest, len(failed))}
    latest = [line for c in islice(listed, _FAILURE_EXAMPLES) for line in _last_line(failed, "signature", c)]
    return figures, latest or failed.last(1).lines()


def _last_line(rows: Rows, column: str, code: int) -> list[int]:
    lines: list[int] = rows["line"][np.flatnonzero(rows[column] == code)[-1:]].tolist()
    return lines


def _detail(rows: Rows, columns: tuple[str, ...], trends: Trends, published: Column) -> Json:
    failures, examples = failures_by_signature(rows, published)
    examples += _last_line(rows, "verdict", PASSED) + _last_line(rows, "verdict", UNTESTED)
    detail = by_task_figures(rows)
    for column in columns:
        detail |= breakdown(rows, column)
    return detail | failures | {"by_period": trends.by_period(rows), "example_lines": examples}


def _chosen(
    rows: Rows, column: str, counts: Column, gravity: Column, pages: int
) -> tuple[list[int], list[int]]:
    """The codes to list, the largest first, and those to have pages: the gravest, then the largest."""
    codes = np.flatnonzero(sizes_of(counts))
    sizes, name = sizes_of(counts)[codes], rows.names.namer(column)
    paged = greatest_first(gravity[codes].astype(np.int64) << 40 | sizes, codes, name, pages) if pages else []
    is_paged = np.zeros(len(codes), np.int64)
    is_paged[paged] = 1
    listed = greatest_first(is_paged << 40 | sizes, codes, name, max(MOST_NAMED, pages))
    codes_listed = codes[listed]
    return codes_listed[greatest_first(sizes[listed], codes_listed, name, None)].tolist(), codes[
        paged
    ].tolist()


def goal_figures(
    rows: Rows, flagged: dict[str, Column], trends: Trends, published: Column, pages: int
) -> Json:
    """/goals and any /other_goals. `flagged` has the codes of the goals with each kind of finding."""
    counts = rows.counts_by_code("goal")
    flags = np.zeros((len(counts), len(FINDING_CODES)), bool)
    gravity = np.zeros(len(counts), np.uint8)
    for place, finding in reversed(list(enumerate(FINDING_CODES))):
        flags[flagged[finding], place] = True
        gravity[flagged[finding]] = len(FINDING_CODES) - place
    listed, paged = _chosen(rows, "goal", counts, gravity, pages)
    goals = _summaries(rows, "goal", ("task", "agent"), listed, counts)
    for goal, own_flags in zip(goals.values(), flags[listed].tolist(), strict=True):
        goal["flags"] = [finding for finding, has in zip(FINDING_CODES, own_flags, strict=True) if has]
    for code, own in rows.split("goal", paged):
        goals[rows.names.goal.key(code)] |= _detail(own, ("task", "agent"), trends, published)
    return {"goals": goals} | _folded(rows, "goal", counts[listed])


def agent_figures(rows: Rows, without_suspects: Rows, trends: Trends, published: Column, pages: int) -> Json:
    """/agents and any /other_agents."""
    counts, sound = rows.counts_by_code("agent"), without_suspects.counts_by_code("agent")
    listed, paged = _chosen(rows, "agent", counts, sizes_of(counts) != sizes_of(sound), pages)
    agents = _summaries(rows, "agent", ("task", "goal"), listed, counts)
    for agent, remaining in zip(agents.values(), counted_figures(sound[listed].tolist()), strict=True):
        agent |= {
            "suspect_rows": agent["rows"] - remaining["rows"],
            "mostly_suspect": 2 * remaining["passed"] < agent["passed"],
            "without_suspects": remaining,
        }
    for code, own in rows.split("agent", paged):
        agents[rows.names.agent.key(code)] |= _detail(own, ("goal",), trends, published)
    return {"agents": agents} | _folded(rows, "agent", counts[listed])


def run_figures(in_runs: Rows, named: Collection[int]) -> Json:
    """/runs and any /other_runs: those named and the latest, in order of first line, as their codes are."""
    counts = in_runs.counts_by_code("run")
    latest: Sequence[int] = np.flatnonzero(sizes_of(counts))[-MOST_NAMED:].tolist()
    listed = sorted({*latest, *named})
    runs = _summaries(in_runs, "run", ("task", "goal", "agent"), listed, counts)
    return {"runs": runs} | _folded(in_runs, "run", counts[listed])
