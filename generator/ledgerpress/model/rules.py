"""Everything besides the bytes that decides a figure. All of it is published with the figures."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from ledgerpress.model.table import Table, suggestion

Blame = Literal["task", "checker", "environment", "unknown"]
BLAMES: tuple[Blame, ...] = ("task", "checker", "environment", "unknown")

VerdictWord = Literal["pass", "fail", "untested"]
VERDICT_WORDS: tuple[VerdictWord, ...] = ("pass", "fail", "untested")

FIELD_NAMES = (
    "passed",
    "ts",
    "goal",
    "task",
    "agent",
    "why",
    "run",
    "stage",
    "claimed",
    "control",
    "intent",
    "receipt",
)

# In the order that breaks a tie in their effect on the headline.
FINDING_CODES = (
    "control-passed",
    "never-fails",
    "never-passes",
    "verdict-contradicts-exit",
    "unreadable-lines",
    "missing-receipt",
    "dominates",
    "misreported",
    "unexplained-failures",
    "flaky",
)


@dataclass(frozen=True)
class CauseRule:
    """A maintainer's rule. Exactly one of `contains` (any letter case) and `matches` (a regex) is set."""

    cause: str
    blame: Blame
    contains: str | None = None
    matches: str | None = None


@dataclass(frozen=True)
class Thresholds:
    never_fails_rows: int = 20
    never_passes_rows: int = 20
    dominates_share: float = 0.05
    dominates_rows: int = 20
    dominates_times_median: float = 10
    flaky_changes: int = 3
    recent_rows: int | None = None
    pages: int = 300


@dataclass(frozen=True)
class FieldMapping:
    """Where a ledger keeps each field, and what its verdict words mean, where it differs from ours."""

    fields: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, VerdictWord] = field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """How runs are compared. Each of `by` and `bars` maps a published name to a field's path."""

    pairs: tuple[tuple[str, str], ...] = ()
    """Runs to compare, besides each run with the one before it."""
    by: Mapping[str, str] = field(default_factory=dict)
    """Fields to split results by, besides the agent."""
    bars: Mapping[str, str] = field(default_factory=dict)
    """Other measures of success, published beside `passed`."""
    stages: tuple[str, ...] = ()
    planned: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values of `agent`, or of a field in `by`, that were meant to be run."""


@dataclass(frozen=True)
class Rules:
    mapping: FieldMapping = field(default_factory=FieldMapping)
    thresholds: Thresholds = field(default_factory=Thresholds)
    causes: tuple[CauseRule, ...] = ()
    study: Study = field(default_factory=Study)


def rules_to_json(rules: Rules) -> dict[str, Any]:
    """The part of figures.json's /rules that the maintainer chose."""
    study = rules.study
    return {
        "fields": dict(sorted(rules.mapping.fields.items())),
        "verdicts": dict(sorted(rules.mapping.verdicts.items())),
        "thresholds": asdict(rules.thresholds),
        "own_causes": [asdict(rule) for rule in rules.causes],
        "study": {
            "pairs": [list(pair) for pair in study.pairs],
            "by": dict(study.by),
            "bars": dict(study.bars),
            "stages": list(study.stages),
            "planned": {name: list(values) for name, values in study.planned.items()},
        },
    }


def rules_from_json(document: object) -> Rules:
    """The rules in a figures.json's /rules, which may come from anyone. Raises InputError if malformed."""
    return read_rules(Table({"rules": document}, "figures.json").table("rules"), causes_key="own_causes")


def read_rules(table: Table, *, causes_key: str) -> Rules:
    return Rules(
        mapping=read_mapping(table.table("fields"), table.table("verdicts")),
        thresholds=_thresholds(table.table("thresholds")),
        causes=tuple(map(_cause_rule, table.tables(causes_key))),
        study=_study(table.table("study")),
    )


def read_mapping(field_paths: Table, verdicts: Table) -> FieldMapping:
    field_paths.allow_only(FIELD_NAMES)
    for word in verdicts.values:
        if not word.strip():
            verdicts.refuse(word, "cannot be mapped: an empty verdict is always untested. Remove it.")
    return FieldMapping(
        {name: _path(field_paths, name, field_paths.required_text(name)) for name in field_paths.values},
        {word: verdicts.choice(word, VERDICT_WORDS) for word in verdicts.values},
    )


def _path(table: Table, key: str, expression: str) -> str:
    if not all(path.strip() for path in expression.split("|")):
        table.refuse(key, "has an empty alternative. Write it as 'a|b'.")
    return expression


def _thresholds(table: Table) -> Thresholds:
    kinds = {field.name: field.type for field in fields(Thresholds)}
    table.allow_only(kinds)
    values: dict[str, Any] = {
        key: table.number(key, whole=kinds[key] is not float, most=1 if key.endswith("_share") else 10**9)
        for key, value in table.values.items()
        if value is not None
    }
    return Thresholds(**values)


def _cause_rule(table: Table) -> CauseRule:
    table.allow_only([field.name for field in fields(CauseRule)])
    contains, matches = table.text("contains"), table.text("matches")
    if (contains is None) == (matches is None):
        table.refuse("contains", "or 'matches' says which failures the rule is for. Give exactly one.")
    try:
        re.compile(matches or "")
    except (re.error, OverflowError, RecursionError) as error:
        table.refuse("matches", f"is not a regular expression ({error}). For plain text, use 'contains'.")
    return CauseRule(table.required_text("cause"), table.choice("blame", BLAMES), contains, matches)


def _named_paths(table: Table, key: str) -> dict[str, str]:
    """A list of paths, each its own name, or a table from name to path."""
    if isinstance(table.values.get(key), dict):
        named = table.table(key)
        return {name: _path(named, name, named.required_text(name)) for name in named.values}
    return {path: _path(table, key, path) for path in table.distinct_texts(key)}


def _study(table: Table) -> Study:
    table.allow_only([field.name for field in fields(Study)])
    by, bars, planned = _named_paths(table, "by"), _named_paths(table, "bars"), table.table("planned")
    if "agent" in by:
        table.refuse("by", "cannot name 'agent': results are always split by agent. Remove it.")
    if "passed" in bars:
        table.refuse("bars", "cannot name 'passed': other bars stand beside it. Choose another name.")
    for name in planned.values:
        if name != "agent" and name not in by:
            planned.refuse(name, f"is neither 'agent' nor in 'study.by'. {suggestion(name, ['agent', *by])}")
    return Study(
        pairs=table.text_pairs("pairs"),
        by=by,
        bars=bars,
        stages=table.distinct_texts("stages"),
        planned={name: planned.distinct_texts(name) for name in planned.values},
    )
