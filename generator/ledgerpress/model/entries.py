"""What a line of a ledger can be. Line numbers start at 1 and run on across segments."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

NO_NAME = "(none)"


@dataclass(slots=True, kw_only=True)
class Row:
    """One check's result. `passed` is None when it was untested."""

    line: int
    passed: bool | None
    epoch_seconds: int | None
    goal: str
    task: str
    agent: str
    why: str
    run: str | None
    stage: str | None
    claimed: bool | None
    receipt: str | None
    fields: Mapping[str, Any]
    """The line's whole JSON object, before any mapping."""

    @property
    def ts(self) -> datetime | None:
        """The row's time in UTC, to the second, or None when it has no usable one."""
        return None if self.epoch_seconds is None else datetime.fromtimestamp(self.epoch_seconds, UTC)


@dataclass(slots=True)
class Control:
    """A check run on known-bad input. It enters no pass rate."""

    result: Row


@dataclass(slots=True)
class Intent:
    """A write-ahead line, which a later row's `receipt` settles."""

    line: int
    key: str
    goal: str
    task: str


@dataclass(slots=True)
class Unreadable:
    line: int
    reason: str


class Line(NamedTuple):
    raw: bytes
    """Without its line ending."""
    entry: Row | Control | Intent | Unreadable | None
    """None for a blank line."""
