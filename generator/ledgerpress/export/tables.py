"""The data behind each table and chart. Where a page folds a long tail of names, its table here does not."""

from collections.abc import Iterator, Sequence

from ledgerpress.export.crossed_tables import goal_table, signature_table, trend_table
from ledgerpress.export.csv_text import Cell, Table
from ledgerpress.export.study_tables import study_tables
from ledgerpress.model.figures import MOST_NAMED, TALLY_KEYS, Json
from ledgerpress.model.rules import BLAMES
from ledgerpress.scan.scanning import Scan


def _cells(figures: Json, keys: Sequence[str]) -> list[Cell]:
    values = (figures.get(key) for key in keys)
    return [" ".join(map(str, value)) if isinstance(value, list) else value for value in values]


def _keyed(name: str, description: str, key: str, groups: Json, keys: Sequence[str]) -> Table:
    records = ([subject, *_cells(figures, keys)] for subject, figures in groups.items())
    return Table(name, description, (key, *keys), records)


def _with_suspects_out(groups: Json) -> Json:
    return {
        name: group | {f"{key}_without_suspects": value for key, value in group["without_suspects"].items()}
        for name, group in groups.items()
    }


def _named(figures: Json, kind: str, groups: Json, keys: Sequence[str]) -> Table:
    """No real name is empty, so that one stands for the groups past the limit."""
    if rest := figures.get(f"other_{kind}s"):
        description = f"Each listed {kind}, then all the others under an empty name"
        return _keyed(f"{kind}s", description, kind, groups | {"": rest}, keys)
    return _keyed(f"{kind}s", f"Every {kind}", kind, groups, keys)


def _overview_tables(figures: Json) -> Iterator[Table]:
    totals, ledger = figures["totals"], figures["ledger"]
    yield Table(
        "totals",
        "The headline figures, by address",
        ("figure", "value"),
        [(f"/{group}/{k}", v) for group in ("totals", "without_suspects") for k, v in figures[group].items()],
    )
    account = [(kind, totals[kind]) for kind in ("passed", "failed", "untested")]
    account += [(kind, ledger[kind]) for kind in ("blank", "unreadable", "other")]
    yield Table("lines", "The account of every line", ("kind", "lines"), account)
    sound = ("passed_without_suspects", "failed_without_suspects", "pass_rate_without_suspects")
    periods = _with_suspects_out(figures["trend"]["periods"])
    yield _keyed("trend", "Pass rate and volume over time", "period", periods, (*TALLY_KEYS, *sound))
    keys = (*TALLY_KEYS, "tasks", "agents", "first", "last", "flags")
    yield _named(figures, "goal", figures["goals"], keys)
    keys = (*TALLY_KEYS, "goals", "tasks", "first", "last", "suspect_rows", *sound)
    yield _named(figures, "agent", _with_suspects_out(figures["agents"]), keys)
    yield _named(figures, "run", figures["runs"], (*TALLY_KEYS, "tasks", "first", "last"))


def _failure_tables(failures: Json) -> Iterator[Table]:
    keys: Sequence[str] = (
        *("rank", "signature", "text", "cause", "blame"),
        *("recent_rows", "recent_share", "goals_blocked", "tasks_blocked", "rows"),
    )
    ranking = [_cells(entry, keys) for entry in failures["fix_first"]]
    yield Table("fix_first", "What to fix first", keys, ranking)
    yield _keyed("blame", "Failures by blame", "blame", failures["blame"], ("rows", "share"))
    causes = {
        name: cause | {blame: cause["blame"].get(blame, {"rows": 0})["rows"] for blame in BLAMES}
        for name, cause in failures["causes"].items()
    }
    yield _keyed("causes", "Failures by cause", "cause", causes, ("rows", "share", "signatures", *BLAMES))
    keys = (
        "text",
        "rows",
        "share",
        "cause",
        "blame",
        "rule",
        "goals",
        "first",
        "last",
        "first_line",
        "last_line",
    )
    yield _keyed("signatures", "Failures by signature", "signature", failures["signatures"], keys)
    keys = ("text", "rows", "share")
    yield _keyed("first_lines", "Failures by first line", "id", failures["first_lines"], keys)


def _audit_tables(figures: Json, scan: Scan) -> Iterator[Table]:
    keys: Sequence[str] = (
        "goal",
        "affected_rows",
        *TALLY_KEYS,
        "points",
        "pass_rate_otherwise",
        "example_lines",
    )
    findings = (
        [code, subject, *_cells(finding, keys)]
        for code, subjects in figures["findings"].items()
        for subject, finding in subjects.items()
    )
    cut = [c for c, own in figures["finding_kinds"].items() if len(figures["findings"][c]) < own["findings"]]
    description = f"The findings, up to {MOST_NAMED:,} of a kind" if cut else "Every finding"
    yield Table("findings", description, ("code", "subject", *keys), findings)
    cell_keys = ("task", "agent", "changes", *TALLY_KEYS)
    cells = (
        [goal, *_cells(cell, cell_keys)]
        for goal, finding in figures["findings"].get("flaky", {}).items()
        for cell in finding["worst_cells"]
    )
    goals = f"{MOST_NAMED:,} of the flaky goals" if "flaky" in cut else "each flaky goal"
    yield Table("flaky", f"The flakiest tasks of {goals}", ("goal", *cell_keys), cells)
    unreadable = ((line.line, line.reason) for line in scan.others.unreadable)
    yield Table("unreadable_lines", "Every unreadable line", ("line", "reason"), unreadable)
    rules = figures["rules"]["causes"]
    yield _keyed(
        "cause_rules", "The cause rules, in order", "rule", rules, ("cause", "blame", "description", "rows")
    )
    yield Table("thresholds", "The thresholds", ("setting", "value"), figures["rules"]["thresholds"].items())


def all_tables(figures: Json, scan: Scan) -> Iterator[Table]:
    rows = scan.rows
    yield from _overview_tables(figures)
    yield goal_table("tasks", "Every task of every goal", rows, "task")
    yield goal_table("goal_agents", "Each agent on each goal", rows, "agent")
    yield from (trend_table(rows, column) for column in ("goal", "agent"))
    yield from _failure_tables(figures["failures"])
    yield from (signature_table(rows, column) for column in ("goal", "agent", "run"))
    yield from _audit_tables(figures, scan)
    yield from study_tables(figures, scan)
