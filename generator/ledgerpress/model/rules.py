"""Everything besides the bytes that decides a figure. All of it is published with the figures."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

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
class Rules:
    mapping: FieldMapping = field(default_factory=FieldMapping)
    thresholds: Thresholds = field(default_factory=Thresholds)
    causes: tuple[CauseRule, ...] = ()
