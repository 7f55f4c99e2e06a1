"""The data behind the leaderboards, the head-to-head tables and the grids of tasks."""

from collections.abc import Iterator, Mapping

from ledgerpress.export.crossed_tables import cell_table
from ledgerpress.export.table import Entry, Field, Record, Table, fields_of, figure_table, keyed_table, labels
from ledgerpress.figures.current import current_rows
from ledgerpress.model.published.current import CurrentAgent, LatestResults
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.groups import Goal
from ledgerpress.model.published.leaderboard import AgentInPart, GridTask, HeadToHead, PartLeaderboard
from ledgerpress.model.published.tallies import VerdictCounts
from ledgerpress.scan.scanning import Scan

_REPEATS = [
    *fields_of(AgentInPart, "repeats/tasks", named="tasks_with_k_trials"),
    *fields_of(AgentInPart, "repeats/pass_rate_any", "repeats/pass_rate_every"),
]
_K = fields_of(PartLeaderboard, "leaderboard/k")


def _lines(heading: Record, board: PartLeaderboard) -> Iterator[Entry]:
    for name, agent in board.get("agents", {}).items():
        yield [*heading, name], {**agent, "leaderboard": board["leaderboard"]}


def _histories(goals: Mapping[str, Goal]) -> Iterator[Record]:
    for name, goal in goals.items():
        if history := goal.get("task_history"):
            for task, line in history["tasks"].items():
                steps = zip(history["steps"], line["rows"], line["passed"], line["tested"], strict=True)
                yield from ((name, task, history["unit"], *step) for step in steps if step[1])


def leaderboard_tables(figures: FiguresDocument, scan: Scan) -> Iterator[Table]:
    per_pass = [
        Field(f"{name}_per_pass", "number", ("measures", name, "per_pass")) for name in figures["measures"]
    ]
    current, in_part = figures["current"], [*fields_of(AgentInPart), *_K, *_REPEATS, *per_pass]
    agents = {name: {**one, "leaderboard": current["leaderboard"]} for name, one in current["agents"].items()}
    fields = [*fields_of(CurrentAgent), *_K, *_REPEATS, *per_pass]
    yield keyed_table(
        "leaderboard", "Each current agent, in the leaderboard's order", "agent", fields, agents
    )
    if stale := figures["stale"]["agents"]:
        description = "The last results of each stale agent"
        yield keyed_table("stale_agents", description, "agent", fields_of(LatestResults), stale)
    if lines := [line for name, goal in current["goals"].items() for line in _lines([name], goal)]:
        description = "The leaderboard of each goal that has one"
        yield figure_table("leaderboard_goals", description, labels("goal", "agent"), in_part, lines)
    slices = [([field, value], one) for field, own in current["slices"].items() for value, one in own.items()]
    if lines := [line for heading, one in slices for line in _lines(heading, one)]:
        description, heading = "The leaderboard of each slice that has one", labels("field", "value", "agent")
        yield figure_table("leaderboard_slices", description, heading, in_part, lines)
    against = {name: one["against"] for name, one in current["agents"].items()}
    if lines := [([name, rival], match) for name, own in against.items() for rival, match in own.items()]:
        description = "Each agent against each rival that its page lists"
        yield figure_table(
            "head_to_head", description, labels("agent", "rival"), fields_of(HeadToHead), lines
        )
    if grid := current["grid"]:
        lines = [([], task) for task in grid["hardest_first"]]
        yield figure_table("task_difficulty", "The hardest tasks now", [], fields_of(GridTask), lines)
        rows = current_rows(scan.rows, scan.rules.current).rows
        yield cell_table("task_agents", "Each agent's current rows on each task", rows)
    if records := list(_histories(figures["goals"])):
        fields = [
            *labels("goal", "task", "unit", "step"),
            *fields_of(VerdictCounts, "rows", "passed", "tested"),
        ]
        yield Table(
            "task_history", "The recent history of each task that a goal's page shows", fields, records
        )
