"""The tables of measures and of slices. A ledger that has none gets none of them."""

from collections.abc import Iterator, Mapping

from ledgerpress.export.table import TALLY, Entry, Table, fields_of, figure_table, labels
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.measures import FrontierAgent, Measure, Measured, Slice

_MEASURE = fields_of(Measure)


def _measures_of(group: Measured, *heading: str) -> Iterator[Entry]:
    return (([*heading, name], measure) for name, measure in group.get("measures", {}).items())


def _by_name(name: str, description: str, kind: str, groups: Mapping[str, Measured]) -> Table:
    entries = (entry for key, group in groups.items() for entry in _measures_of(group, key))
    return figure_table(name, description, labels(kind, "measure"), _MEASURE, entries)


def measure_tables(figures: FiguresDocument) -> Iterator[Table]:
    if not figures["measures"]:
        return
    current = figures["current"]
    totals: dict[str, Measured] = {"all": figures["totals"], "current": current}
    yield _by_name("measures", "Each measure, over all the rows and the current ones", "scope", totals)
    yield _by_name("agent_measures", "Each measure of each agent", "agent", figures["agents"])
    yield _by_name(
        "current_measures", "Each measure of each agent's current rows", "agent", current["agents"]
    )
    yield _by_name("goal_measures", "Each measure of each goal", "goal", figures["goals"])
    if figures["runs"]:
        yield _by_name("run_measures", "Each measure of each run", "run", figures["runs"])
    if figures["trend"]["periods"]:
        periods = (
            ([period, name], measure)
            for name, origin in figures["measures"].items()
            for period, measure in origin["by_period"].items()
        )
        yield figure_table(
            "measure_trend", "Each measure over time", labels("period", "measure"), _MEASURE, periods
        )
    if frontiers := current.get("frontiers"):
        agents = (
            ([name, agent], one) for name, own in frontiers.items() for agent, one in own["agents"].items()
        )
        description = "Pass rate against each measure, on the tasks that the agents share"
        yield figure_table(
            "frontier", description, labels("measure", "agent"), fields_of(FrontierAgent), agents
        )


def slice_tables(figures: FiguresDocument) -> Iterator[Table]:
    slices = [([field, value], one) for field, own in figures["slices"].items() for value, one in own.items()]
    if not slices:
        return
    heading = labels("field", "value")
    yield figure_table("slices", "Each slice", heading, fields_of(Slice), slices)
    for name, kind, description, parts in (
        ("trend", "period", "over time", [one["by_period"] for _, one in slices]),
        ("runs", "run", "in each of the latest runs", [one["by_run"] for _, one in slices]),
        ("agents", "agent", "for each of the largest agents", [one["by_agent"] for _, one in slices]),
        ("goals", "goal", "in each of the largest goals", [one["by_goal"] for _, one in slices]),
    ):
        pairs = zip(slices, parts, strict=True)
        if entries := [([*own, key], tally) for (own, _), part in pairs for key, tally in part.items()]:
            columns = heading + labels(kind)
            yield figure_table(f"slice_{name}", f"Each slice {description}", columns, TALLY, entries)
    if figures["measures"]:
        amounts = (entry for own, one in slices for entry in _measures_of(one, *own))
        yield figure_table(
            "slice_measures", "Each measure of each slice", heading + labels("measure"), _MEASURE, amounts
        )
