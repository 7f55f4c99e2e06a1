"""/current and /stale in figures.json: each agent's latest results."""

from typing import Annotated, Literal, TypedDict

from ledgerpress.model.published.findings import CommonestFailure
from ledgerpress.model.published.leaderboard import (
    ComparisonLimits,
    HeadToHead,
    LeaderboardSummary,
    PartLeaderboard,
    Standing,
    TaskGrid,
)
from ledgerpress.model.published.measures import Frontiers, Measured
from ledgerpress.model.published.study import PairedTest
from ledgerpress.model.published.tallies import RateByTask, Span, TallyFigures
from ledgerpress.model.units import Count, LineNumber

Basis = Literal["runs", "days", "mixed", "all"]


class AppliedWindow(TypedDict):
    """What the `current` rule comes to on this ledger."""

    basis: Annotated[Basis, '"mixed" means that the agents do not all go by the same one.']
    runs: Annotated[Count | None, "How many of an agent's latest runs are current."]
    days: Annotated[Count | None, "How many days up to an agent's latest row are current."]
    stale_days: Annotated[Count | None, "An agent with no row in so many of the last days is stale."]


class LatestResults(TallyFigures, Span, RateByTask):
    tasks: Count
    runs: Annotated[list[str], "The latest few of the runs that these rows are in, the newest last."]


class CurrentAgent(LatestResults, Standing, Measured):
    """One agent's current rows."""

    against: Annotated[dict[str, HeadToHead], "By rival, in the leaderboard's order."]


class CurrentGoal(TallyFigures, PartLeaderboard):
    """One goal's current rows."""


class CurrentSlice(TallyFigures, PartLeaderboard):
    """One slice's current rows."""


class CurrentFigures(LatestResults, Measured, Frontiers):
    """The latest results of every agent that is not stale."""

    window: AppliedWindow
    is_every_row: Annotated[bool, "The current rows are all the rows, so these figures repeat the totals."]
    undated_left_out: Annotated[Count, "The rows that have neither a time nor a run, and are not current."]
    without_suspects: TallyFigures
    agent_count: Count
    goal_count: Count
    leaderboard: LeaderboardSummary
    agents: Annotated[dict[str, CurrentAgent], "In the leaderboard's order, with the unranked last."]
    goals: dict[str, CurrentGoal]
    slices: Annotated[dict[str, dict[str, CurrentSlice]], "By field, then by value."]
    grid: Annotated[TaskGrid | None, "Null unless two agents or more ran named tasks."]
    limits: ComparisonLimits


class Stale(TypedDict):
    """The agents that are left out of the current rows, each with its last results, the newest first."""

    count: Count
    agents: dict[str, LatestResults]


class AgentLeftOut(TallyFigures):
    tasks: Count


class LeftOutTasks(AgentLeftOut):
    """The tasks that an agent tested just before its current rows and not in them, with the results then."""

    agents: Count
    by_agent: dict[str, AgentLeftOut]


class LatestRun(PairedTest):
    """Each agent's latest run against its run before that, on the cells that both tested."""

    unit: Annotated[Literal["run", "day"], "A ledger with no runs has its last two days compared instead."]
    lost_goals: Annotated[list[str], "Up to four of the goals that lost a cell, the most failures first."]
    commonest_failure: Annotated[CommonestFailure | None, "Among the latest rows of the lost cells."]
    lost_failures: Annotated[Count, "The failures among those rows."]


class LateRows(Span):
    """The rows that are dated so long after all others that their date may be mistyped."""

    count: Count
    line: Annotated[LineNumber, "That of the earliest of them."]
    days_after: Annotated[Count, "The days between the latest of the other rows and the earliest of these."]


class Crashes(TypedDict):
    """The current rows that stand for a CI job with no results, unless it was run again with success."""

    files: Count
    agents: Annotated[list[str], "Up to four of their agents."]
