"""The data behind each table and chart. Where a page folds a long tail of names, its table here does not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from ledgerpress.export.change_tables import change_tables
from ledgerpress.export.crossed_tables import goal_table, signature_table, trend_table
from ledgerpress.export.leaderboard_tables import leaderboard_tables
from ledgerpress.export.measure_tables import measure_tables, slice_tables
from ledgerpress.export.study_tables import study_tables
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
from ledgerpress.model.figures import MOST_NAMED
from ledgerpress.model.pointer import child_pointer
from ledgerpress.model.published.current import AgentLeftOut
from ledgerpress.model.published.diff import ChangedCell, ChangedFinding, ChangedGroup, ChangedSignature, Diff
from ledgerpress.model.published.failures import AgentBlame, Cause, Failures, FirstLine, Fix, SignatureFigures
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.findings import Finding, FlakyCell, UnreadableLine
from ledgerpress.model.published.groups import Agent, Goal
from ledgerpress.model.published.history import IndexEntry, SnapshotIndex
from ledgerpress.model.published.rules import AppliedCause
from ledgerpress.model.published.study import Run
from ledgerpress.model.published.tallies import OtherGroups, Share, TallyFigures
from ledgerpress.model.rules import BLAMES
from ledgerpress.model.story import lenient_rules
from ledgerpress.scan.scanning import Scan


def _group_table(
    kind: str, fields: Sequence[Field], groups: Mapping[str, TallyFigures], others: OtherGroups | None
) -> Table:
    """No real name is empty, so the empty name stands for the groups past the limit."""
    if others:
        description = f"Each listed {kind}, then all the others under an empty name"
        return keyed_table(f"{kind}s", description, kind, [*TALLY, *fields], {**groups, "": others})
    return keyed_table(f"{kind}s", f"Every {kind}", kind, [*TALLY, *fields], groups)


def _by_address(address: str, group: Mapping[str, object]) -> Iterator[Entry]:
    for key, value in group.items():
        if isinstance(value, dict):
            yield from _by_address(child_pointer(address, key), value)
        else:
            yield [child_pointer(address, key)], {"value": value}


def _overview_tables(figures: FiguresDocument) -> Iterator[Table]:
    totals, ledger = figures["totals"], figures["ledger"]
    headline = chain(
        _by_address("/totals", totals), _by_address("/without_suspects", figures["without_suspects"])
    )
    value = Field("value", "any", ("value",))
    yield figure_table("totals", "The headline figures, by address", labels("figure"), [value], headline)
    account = [(kind, totals[kind]) for kind in ("passed", "failed", "untested")]
    others = [(kind, ledger[kind]) for kind in ("blank", "unreadable", "other")]
    yield Table(
        "lines", "The account of every line", [Field("kind"), Field("lines", "integer")], [*account, *others]
    )
    periods = figures["trend"]["periods"]
    yield keyed_table("trend", "Pass rate and volume over time", "period", TALLY + WITHOUT_SUSPECTS, periods)
    fields = fields_of(Goal, "tasks", "agents", "first", "last", "flags")
    yield _group_table("goal", fields, figures["goals"], figures.get("other_goals"))
    current = figures["current"]["goals"]
    yield keyed_table("current_goals", "Each goal's current rows", "goal", TALLY, current)
    if gone := figures["left_out"]["by_agent"]:
        description = "The tasks that each agent's current rows leave out, with their results just before"
        yield keyed_table("left_out", description, "agent", fields_of(AgentLeftOut), gone)
    fields = fields_of(Agent, "goals", "tasks", "first", "last", "suspect_rows") + WITHOUT_SUSPECTS
    yield _group_table("agent", fields, figures["agents"], figures.get("other_agents"))
    yield _group_table(
        "run", fields_of(Run, "tasks", "first", "last"), figures["runs"], figures.get("other_runs")
    )


def _hits_table(kind: str, heading: list[Field], hits: Mapping[str, dict[str, dict[str, Share]]]) -> Table:
    entries = (
        ([signature, group, name], share)
        for signature, groups in hits.items()
        for group, shares in groups.items()
        for name, share in shares.items()
    )
    description = f"The {kind} most often hit by each signature that has a page"
    return figure_table(
        f"signature_{kind}", description, labels("signature") + heading, fields_of(Share), entries
    )


def _failure_tables(failures: Failures) -> Iterator[Table]:
    fields = fields_of(Fix, "rank", "signature", "text", "cause", "blame", "recent_rows", "recent_share")
    fields += fields_of(Fix, "goals_blocked", "tasks_blocked", "rows")
    yield figure_table(
        "fix_first", "What to fix first", [], fields, [([], fix) for fix in failures["fix_first"]]
    )
    yield keyed_table("blame", "Failures by blame", "blame", fields_of(Share), failures["blame"])
    fields = fields_of(Cause)
    for blame in BLAMES:
        fields += fields_of(Cause, f"blame/{blame}/rows", named=blame, default=0)
    yield keyed_table("causes", "Failures by cause", "cause", fields, failures["causes"])
    fields = fields_of(SignatureFigures, "text", "rows", "share", "cause", "blame", "rule", "goals")
    fields += fields_of(SignatureFigures, "first", "last", "first_line", "last_line")
    yield keyed_table("signatures", "Failures by signature", "signature", fields, failures["signatures"])
    fields = fields_of(AgentBlame, "rows")
    for blame in BLAMES:
        fields += fields_of(AgentBlame, f"blame/{blame}/rows", named=blame)
    yield keyed_table("agent_blame", "Each agent's failures by blame", "agent", fields, failures["by_agent"])
    signatures = failures["signatures"]
    tasks = {key: one["tasks_hit"] for key, one in signatures.items() if "tasks_hit" in one}
    yield _hits_table("tasks", labels("goal", "task"), tasks)
    slices = {key: one["by_slice"] for key, one in signatures.items() if "by_slice" in one}
    yield _hits_table("slices", labels("field", "value"), slices)
    fields = fields_of(FirstLine, "text", "rows", "share")
    yield keyed_table("first_lines", "Failures by first line", "id", fields, failures["first_lines"])


def _audit_tables(figures: FiguresDocument, scan: Scan) -> Iterator[Table]:
    findings, rules = figures["findings"], figures["rules"]
    cut = [code for code, kind in figures["finding_kinds"].items() if len(findings[code]) < kind["findings"]]
    yield figure_table(
        "findings",
        f"The findings, up to {MOST_NAMED:,} of a kind" if cut else "Every finding",
        labels("code", "subject"),
        [
            *fields_of(Finding, "goal", "affected_rows"),
            *TALLY,
            *fields_of(Finding, "points", "pass_rate_otherwise", "example_lines"),
        ],
        (([code, subject], one) for code, subjects in findings.items() for subject, one in subjects.items()),
    )
    goals = f"{MOST_NAMED:,} of the flaky goals" if "flaky" in cut else "each flaky goal"
    yield figure_table(
        "flaky",
        f"The flakiest tasks of {goals}",
        labels("goal"),
        fields_of(FlakyCell, "task", "agent", "changes") + TALLY,
        (([goal], cell) for goal, one in findings.get("flaky", {}).items() for cell in one["worst_cells"]),
    )
    if lenient := lenient_rules(figures):
        groups: Mapping[str, Any] = lenient["by_default"]
        yield keyed_table("lenient_rules", "The figures under the default rules", "rows_of", TALLY, groups)
    unreadable = ((line.line, line.reason) for line in scan.others.unreadable)
    yield Table("unreadable_lines", "Every unreadable line", fields_of(UnreadableLine), unreadable)
    yield keyed_table(
        "cause_rules", "The cause rules, in order", "rule", fields_of(AppliedCause), rules["causes"]
    )
    thresholds: Iterator[Entry] = (([name], {"value": value}) for name, value in rules["thresholds"].items())
    value = Field("value", "number", ("value",))
    yield figure_table("thresholds", "The thresholds", labels("setting"), [value], thresholds)


def all_tables(figures: FiguresDocument, scan: Scan) -> Iterator[Table]:
    """Yields every table that follows from the ledger alone."""
    rows = scan.rows
    yield from _overview_tables(figures)
    yield goal_table("tasks", "Every task of every goal", rows, "task")
    yield goal_table("goal_agents", "Each agent on each goal", rows, "agent")
    yield from (trend_table(rows, column) for column in ("goal", "agent"))
    yield from _failure_tables(figures["failures"])
    yield from (signature_table(rows, column) for column in ("goal", "agent", "run"))
    yield from _audit_tables(figures, scan)
    yield from study_tables(figures, scan)
    yield from leaderboard_tables(figures, scan)
    yield from change_tables(figures)
    yield from measure_tables(figures)
    yield from slice_tables(figures)


def _changes(diffs: Mapping[tuple[str, str], Diff]) -> Iterator[Entry]:
    for (earlier, later), diff in sorted(diffs.items()):
        for kind in ("goals", "tasks", "signatures", "findings"):
            listings: Mapping[str, Any] = diff[kind]
            for change, listing in listings.items():
                yield from (([earlier, later, kind, change], item) for item in listing["listed"])


def _changed_cells(diffs: Mapping[tuple[str, str], Diff]) -> Iterator[Entry]:
    for (earlier, later), diff in sorted(diffs.items()):
        for change in ("lost", "gained"):
            yield from (([earlier, later, change], cell) for cell in diff["cells"][change]["listed"])


def history_tables(index: SnapshotIndex, diffs: Mapping[tuple[str, str], Diff]) -> Iterator[Table]:
    """Yields the tables behind the snapshot pages. `diffs` has the document of each pair in the index."""
    fields = fields_of(
        IndexEntry, "epoch", "lines", "sha256", "root", "last", "commit", "origin", "superseded_by"
    )
    for group, named in (
        ("totals", "{}"),
        ("without_suspects", "without_suspects_{}"),
        ("added", "added_{}"),
    ):
        keys = ("rows", "passed", "failed", "untested", "pass_rate")
        fields += fields_of(IndexEntry, *(f"{group}/{key}" for key in keys), named=named)
    yield keyed_table("snapshots", "Every snapshot", "id", fields, index["snapshots"])
    fields = [
        *fields_of(ChangedGroup, "goal", "task"),
        *fields_of(ChangedSignature, "id", "text"),
        *fields_of(ChangedFinding),
        *fields_of(ChangedGroup, "rows", "passed"),
    ]
    heading = labels("from", "to", "kind", "change")
    yield figure_table("snapshot_changes", "What changed between snapshots", heading, fields, _changes(diffs))
    fields = fields_of(ChangedCell)
    for side in ("before", "after"):
        fields += fields_of(ChangedCell, f"{side}/passed", f"{side}/tested", named=side + "_{}")
    description, heading = "The cells lost and gained between snapshots", labels("from", "to", "change")
    yield figure_table("snapshot_cells", description, heading, fields, _changed_cells(diffs))
