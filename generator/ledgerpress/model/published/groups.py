"""/goals and /agents in figures.json, and what /runs shares with them."""

from typing import Annotated, NotRequired, TypedDict

from ledgerpress.model.published.measures import Measured
from ledgerpress.model.published.tallies import OtherGroups, RateByTask, Share, Span, TallyFigures
from ledgerpress.model.units import Count, LineNumber


class Breakdowns(TypedDict, total=False):
    """The largest groups within a goal, agent or run, and the others as one."""

    by_goal: dict[str, TallyFigures]
    other_goals: OtherGroups
    by_task: dict[str, TallyFigures]
    other_tasks: OtherGroups
    by_agent: dict[str, TallyFigures]
    other_agents: OtherGroups
    by_signature: dict[str, Share]
    other_signatures: Share


class GroupDetail(RateByTask, Breakdowns, total=False):
    """What only a goal or agent with a page has."""

    by_period: dict[str, TallyFigures]
    by_run: Annotated[dict[str, TallyFigures], "Only where the trend goes by runs."]
    example_lines: list[LineNumber]


class TaskSteps(TypedDict):
    passed: Annotated[list[Count], "For each of the steps."]
    tested: list[Count]
    rows: list[Count]


class TaskHistory(TypedDict):
    """A goal's tasks in its latest runs or periods."""

    unit: Annotated[str, '"run", or the unit of /trend.']
    steps: Annotated[list[str], "The newest is last."]
    task_count: Annotated[Count, "The tasks with a row in those steps."]
    tasks: Annotated[dict[str, TaskSteps], "The hardest of them."]


class Goal(TallyFigures, Span, GroupDetail, Measured):
    tasks: Count
    agents: Count
    flags: Annotated[list[str], "The codes of the findings about it."]
    task_history: NotRequired[TaskHistory]


class Agent(TallyFigures, Span, GroupDetail, Measured):
    tasks: Count
    goals: Count
    suspect_rows: Count
    mostly_suspect: Annotated[bool, "Most of its passes are in goals that never fail."]
    without_suspects: TallyFigures
