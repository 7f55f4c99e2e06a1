"""The data behind the Changes page, and behind trends that go by runs."""

from collections.abc import Iterator, Mapping

from ledgerpress.export.table import (
    TALLY,
    WITHOUT_SUSPECTS,
    Entry,
    Field,
    Table,
    fields_of,
    figure_table,
    keyed_table,
    labels,
)
from ledgerpress.model.published.changes import Change, LikeWithLike
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.findings import Finding
from ledgerpress.model.published.groups import GroupDetail

_NUMBER = Field("change", "integer")


def _groups(changes: list[Change]) -> Iterator[Entry]:
    for number, change in enumerate(changes):
        for kind, moves in (("agent", change["by_agent"]), ("goal", change["by_goal"])):
            for name, move in moves.items():
                yield [number, kind, name], move


def _by_run(name: str, kind: str, groups: Mapping[str, GroupDetail]) -> Table:
    entries = (
        ([own, run], tally) for own, one in groups.items() for run, tally in one.get("by_run", {}).items()
    )
    return figure_table(name, f"Each {kind} that has a page, by run", labels(kind, "run"), TALLY, entries)


def change_tables(figures: FiguresDocument) -> Iterator[Table]:
    if changes := figures["changes"]:
        fields = fields_of(Change)
        for group, keys in (
            ("before", ("first_moment", "last_moment", "moments", "tested", "passed", "pass_rate")),
            ("after", ("first_moment", "last_moment", "moments", "tested", "passed", "pass_rate")),
            ("onset", ("earliest", "latest")),
            ("slice", ("field", "value", "rate_before", "rate_after")),
            ("signature", ("id", "text", "failures_before", "failures_after")),
            ("commits", ("before", "after")),
        ):
            fields += fields_of(Change, *(f"{group}/{key}" for key in keys), named=f"{group}_{{}}")
        entries = (([number], change) for number, change in enumerate(changes))
        yield figure_table(
            "changes", "Each lasting change, numbered as in /changes", [_NUMBER], fields, entries
        )
        heading = [_NUMBER, *labels("kind", "name")]
        description = "The agents and goals that moved most in each change"
        yield figure_table("change_groups", description, heading, fields_of(LikeWithLike), _groups(changes))
    if stopped := figures["findings"].get("stopped-passing"):
        told = ("agent", "goal", "status", "last_pass", "last_pass_run", "failures_since", "last_failure")
        description = "The agents and goals that used to pass and now never do"
        yield keyed_table("stopped_passing", description, "subject", fields_of(Finding, *told), stopped)
    if by_run := figures["trend"]["by_run"]:
        fields = TALLY + WITHOUT_SUSPECTS
        yield keyed_table(
            "trend_by_run", "The pass rate of each run, in order of time", "run", fields, by_run
        )
        yield _by_run("goal_runs", "goal", figures["goals"])
        yield _by_run("agent_runs", "agent", figures["agents"])
