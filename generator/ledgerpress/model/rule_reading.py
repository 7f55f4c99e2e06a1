"""Rules from settings or from a published figures.json, with errors that name the key."""

import re
from dataclasses import fields

from ledgerpress.model.rules import (
    BLAMES,
    FIELD_NAMES,
    THRESHOLDS,
    VERDICT_WORDS,
    CauseRule,
    FieldMapping,
    Rules,
    Study,
    Thresholds,
)
from ledgerpress.model.table import Table, suggestion
from ledgerpress.model.units import Unit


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
    table.allow_only(THRESHOLDS)
    units = {key: THRESHOLDS[key].unit for key, value in table.values.items() if value is not None}
    return Thresholds(
        {
            key: table.number(key, whole=unit is Unit.COUNT, most=1 if unit is Unit.RATE else 10**9)
            for key, unit in units.items()
        }
    )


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
