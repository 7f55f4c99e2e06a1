"""Figures for each goal, agent and run. Those that get a page also get its breakdowns."""

from collections.abc import Collection, Iterator
from itertools import compress, islice
from typing import Literal, NamedTuple, cast

import numpy as np

from ledgerpress.figures.rates import by_task_figures
from ledgerpress.figures.task_history import task_history
from ledgerpress.figures.trend import Trends, span_figures
from ledgerpress.model.figures import MOST_NAMED, counted_figures, share_figures, tally_figures
from ledgerpress.model.findings import FINDING_CODES
from ledgerpress.model.published.figures import AgentFigures, GoalFigures, RunFigures
from ledgerpress.model.published.groups import Agent, Breakdowns, Goal, GroupDetail
from ledgerpress.model.published.study import Run
from ledgerpress.model.published.tallies import OtherGroups, Span, TallyFigures
from ledgerpress.model.tally import Tally
from ledgerpress.scan.columns import PASSED, UNTESTED, Column
from ledgerpress.scan.rows import Rows, greatest_first, sizes_of

_LISTED = 50
_SIGNATURES_LISTED = 10
_FAILURE_EXAMPLES = 3
_TASK_HISTORIES = 2_000
"""About how many tasks have their history listed, over all the goals."""


class _Summary(NamedTuple):
    """What the figures of every listed goal, agent or run are made from."""

    name: str
    tally: TallyFigures
    span: Span
    distinct: dict[str, int]
    """How many values of each other column its rows have."""


def _summaries(
    rows: Rows, column: str, counted: tuple[str, ...], codes: list[int], counts_by_code: Column
) -> Iterator[_Summary]:
    own, name = rows.having_any(column, codes), rows.names.namer(column)
    distinct = [own.distinct_by(column, other)[codes].tolist() for other in counted]
    spans = own.spans(column, "time")[codes].tolist()
    tallies = counted_figures(counts_by_code[codes].tolist())
    for code, tally, span, *numbers in zip(codes, tallies, spans, *distinct, strict=True):
        yield _Summary(name(code), tally, span_figures(span), dict(zip(counted, numbers, strict=True)))


def _unlisted(rows: Rows, column: str, listed_counts: Column) -> OtherGroups | None:
    """Returns the groups that are not listed as one, so that the sums stay exact."""
    rest = rows.tally() - Tally(*listed_counts.sum(axis=0).tolist())
    return {**tally_figures(rest), "count": rows.distinct(column) - len(listed_counts)} if rest.rows else None


def breakdown(rows: Rows, column: Literal["goal", "task", "agent"]) -> Breakdowns:
    """Returns the tallies of the largest goals, tasks or agents among the rows, and of the rest as one."""
    codes, counts = rows.largest_first(column, _LISTED)
    listed = dict(zip(map(rows.names.namer(column), codes), counted_figures(counts.tolist()), strict=True))
    rest = _unlisted(rows, column, counts)
    return cast(Breakdowns, {f"by_{column}": listed} | ({f"other_{column}s": rest} if rest else {}))


def failures_by_signature(rows: Rows, published: Column) -> tuple[Breakdowns, list[int]]:
    """Returns the commonest signatures of the rows' failures, and the lines of a few examples.

    `published` says for each signature's code whether figures.json lists it.
    """
    failed, name = rows.failed(), rows.names.signature.id
    listed = failed.where(published[failed["signature"]]).commonest("signature", _SIGNATURES_LISTED)
    figures: Breakdowns = {
        "by_signature": {name(code): share_figures(count, len(failed)) for code, count in listed.items()}
    }
    if rest := len(failed) - sum(listed.values()):
        figures["other_signatures"] = share_figures(rest, len(failed))
    latest = [line for c in islice(listed, _FAILURE_EXAMPLES) for line in _last_line(failed, "signature", c)]
    return figures, latest or failed.last(1).lines()


def _last_line(rows: Rows, column: str, code: int) -> list[int]:
    lines: list[int] = rows["line"][np.flatnonzero(rows[column] == code)[-1:]].tolist()
    return lines


def _detail(rows: Rows, breakdowns: Breakdowns, trends: Trends, published: Column) -> GroupDetail:
    failures, examples = failures_by_signature(rows, published)
    return {
        **by_task_figures(rows),
        **breakdowns,
        **failures,
        "by_period": trends.by_period(rows),
        **trends.by_run(rows),
        "example_lines": examples
        + _last_line(rows, "verdict", PASSED)
        + _last_line(rows, "verdict", UNTESTED),
    }


def _chosen(
    rows: Rows, column: str, counts: Column, gravity: Column, pages: int
) -> tuple[list[int], list[int]]:
    """Returns the codes to list, the largest first, and the codes that get a page.

    Pages go to the groups of the highest `gravity`, and among those to the largest. A group with a page is
    always listed.
    """
    codes = np.flatnonzero(sizes_of(counts))
    sizes, name = sizes_of(counts)[codes], rows.names.namer(column)
    paged = greatest_first(gravity[codes].astype(np.int64) << 40 | sizes, codes, name, pages) if pages else []
    is_paged = np.zeros(len(codes), np.int64)
    is_paged[paged] = 1
    listed = np.array(greatest_first(is_paged << 40 | sizes, codes, name, max(MOST_NAMED, pages)), np.intp)
    by_size = listed[greatest_first(sizes[listed], codes[listed], name, None)]
    return codes[by_size].tolist(), codes[paged].tolist()


def goal_figures(
    rows: Rows, flagged: dict[str, Column], trends: Trends, published: Column, pages: int
) -> GoalFigures:
    """Returns /goals and any /other_goals. `flagged` has the codes of the goals with each kind of finding."""
    counts = rows.counts_by_code("goal")
    flags = np.zeros((len(counts), len(FINDING_CODES)), bool)
    gravity = np.zeros(len(counts), np.uint8)
    for place, finding in reversed(list(enumerate(FINDING_CODES))):
        flags[flagged[finding], place] = True
        gravity[flagged[finding]] = len(FINDING_CODES) - place
    listed, paged = _chosen(rows, "goal", counts, gravity, pages)
    summaries = _summaries(rows, "goal", ("task", "agent"), listed, counts)
    goals: dict[str, Goal] = {
        goal.name: {
            **goal.tally,
            "tasks": goal.distinct["task"],
            "agents": goal.distinct["agent"],
            **goal.span,
            "flags": list(compress(FINDING_CODES, own_flags)),
        }
        for goal, own_flags in zip(summaries, flags[listed].tolist(), strict=True)
    }
    for code, own in rows.split("goal", paged):
        breakdowns: Breakdowns = {**breakdown(own, "task"), **breakdown(own, "agent")}
        goals[rows.names.goal.key(code)].update(_detail(own, breakdowns, trends, published))
        if history := task_history(own, trends, max(5, min(200, _TASK_HISTORIES // len(paged)))):
            goals[rows.names.goal.key(code)]["task_history"] = history
    rest = _unlisted(rows, "goal", counts[listed])
    return {"goals": goals, "other_goals": rest} if rest else {"goals": goals}


def agent_figures(
    rows: Rows, without_suspects: Rows, trends: Trends, published: Column, pages: int
) -> AgentFigures:
    """Returns /agents and any /other_agents."""
    counts, sound = rows.counts_by_code("agent"), without_suspects.counts_by_code("agent")
    listed, paged = _chosen(rows, "agent", counts, sizes_of(counts) != sizes_of(sound), pages)
    summaries = _summaries(rows, "agent", ("task", "goal"), listed, counts)
    agents: dict[str, Agent] = {
        agent.name: {
            **agent.tally,
            "tasks": agent.distinct["task"],
            "goals": agent.distinct["goal"],
            **agent.span,
            "suspect_rows": agent.tally["rows"] - remaining["rows"],
            "mostly_suspect": 2 * remaining["passed"] < agent.tally["passed"],
            "without_suspects": remaining,
        }
        for agent, remaining in zip(summaries, counted_figures(sound[listed].tolist()), strict=True)
    }
    for code, own in rows.split("agent", paged):
        agents[rows.names.agent.key(code)].update(_detail(own, breakdown(own, "goal"), trends, published))
    rest = _unlisted(rows, "agent", counts[listed])
    return {"agents": agents, "other_agents": rest} if rest else {"agents": agents}


def run_figures(in_runs: Rows, order: Column, named: Collection[int]) -> RunFigures:
    """Returns /runs and any /other_runs. It lists the named runs and the latest, in the given order."""
    counts = in_runs.counts_by_code("run")
    is_listed = np.isin(order, list(named))
    is_listed[-MOST_NAMED:] = True
    listed = order[is_listed].tolist()
    runs: dict[str, Run] = {
        run.name: {
            **run.tally,
            "tasks": run.distinct["task"],
            "goals": run.distinct["goal"],
            "agents": run.distinct["agent"],
            **run.span,
        }
        for run in _summaries(in_runs, "run", ("task", "goal", "agent"), listed, counts)
    }
    rest = _unlisted(in_runs, "run", counts[listed])
    return {"runs": runs, "other_runs": rest} if rest else {"runs": runs}
