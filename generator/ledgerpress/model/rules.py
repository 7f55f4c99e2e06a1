"""Everything besides the bytes that decides a figure. All of it is published with the figures."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ledgerpress.model.findings import FINDING_THRESHOLDS, Threshold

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


@dataclass(frozen=True)
class CauseRule:
    """A maintainer's rule. Exactly one of `contains` (any letter case) and `matches` (a regex) is set."""

    cause: str
    blame: Blame
    contains: str | None = None
    matches: str | None = None


THRESHOLDS = FINDING_THRESHOLDS | {
    "recent_rows": Threshold(
        None, "tested rows that are recent, for what to fix first; else the last quarter"
    ),
    "pages": Threshold(300, "goals, and agents, that get pages of their own"),
}


@dataclass(frozen=True)
class Thresholds:
    """The value of each of THRESHOLDS: `thresholds["never_fails_rows"]`."""

    chosen: Mapping[str, float] = field(default_factory=dict)

    def __getitem__(self, name: str) -> float:
        """Returns 0 for a threshold that has no default and was not chosen."""
        return self.chosen.get(name) or THRESHOLDS[name].default or 0

    def published(self) -> dict[str, float | None]:
        return {name: self[name] or None for name in THRESHOLDS}

    @property
    def recent_rows(self) -> int | None:
        return int(self["recent_rows"]) or None

    @property
    def pages(self) -> int:
        return int(self["pages"])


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
        "thresholds": rules.thresholds.published(),
        "own_causes": [asdict(rule) for rule in rules.causes],
        "study": {
            "pairs": [list(pair) for pair in study.pairs],
            "by": dict(study.by),
            "bars": dict(study.bars),
            "stages": list(study.stages),
            "planned": {name: list(values) for name, values in study.planned.items()},
        },
    }
