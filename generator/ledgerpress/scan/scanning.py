"""The one pass that hashes and counts, so that the checkpoint and the figures describe the same bytes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ledgerpress.model.entries import Control, Intent, Line, Row, Unreadable
from ledgerpress.model.rules import Rules
from ledgerpress.scan.batches import batch_of_rows
from ledgerpress.scan.packing import Merger, Packer
from ledgerpress.scan.rows import Rows
from ledgerpress.tlog.tree import Checkpoint, LogHasher

REDACTION_MARK = b"[REDACTED:"
_BATCH_BYTES = 1 << 19


class ControlResult(NamedTuple):
    line: int
    goal: str
    passed: bool | None


@dataclass
class OtherLines:
    """What the table of rows does not hold. Each list is in the ledger's order."""

    unreadable: list[Unreadable] = field(default_factory=list)
    controls: list[ControlResult] = field(default_factory=list)
    intents: list[Intent] = field(default_factory=list)
    receipts: dict[str, int] = field(default_factory=dict)
    """The first line that settles each key."""
    redacted: list[int] = field(default_factory=list)
    """The lines from which a secret was removed."""

    def note(self, entry: Row | Control | Intent | Unreadable | None) -> None:
        if isinstance(entry, Control):
            entry = entry.result
            self.controls.append(ControlResult(entry.line, entry.goal, entry.passed))
        if isinstance(entry, Row):
            if entry.receipt:
                self.receipts.setdefault(entry.receipt, entry.line)
        elif isinstance(entry, Intent):
            self.intents.append(entry)
        elif entry is not None:
            self.unreadable.append(entry)

    def extend(self, later: "OtherLines") -> None:
        self.unreadable += later.unreadable
        self.controls += later.controls
        self.intents += later.intents
        self.redacted += later.redacted
        for key, line in later.receipts.items():
            self.receipts.setdefault(key, line)


class Setting(NamedTuple):
    """A key in one of the settings' tables `fields`, `verdicts` and `aliases`."""

    table: str
    key: str


class DefaultReading(NamedTuple):
    """The same lines without the settings that could flatter them, as default_reading.py gives it."""

    scan: "Scan"
    lines: Mapping[Setting, Sequence[int]]
    """For each such setting, the lines that it changes, in order."""


@dataclass(frozen=True)
class Scan:
    """All that figures are computed from."""

    checkpoint: Checkpoint
    rows: Rows
    others: OtherLines
    rules: Rules
    by_default: DefaultReading | None = None
    """None where the settings change no line."""
    may_nest: bool = True
    """False if no value on any line is an object or a list. Only the workers' decoder tells that."""


def scan_lines(lines: Iterable[Line], rules: Rules) -> Scan:
    """Scans a ledger in this process."""
    hasher, packer, merger, others = LogHasher(), Packer(rules), Merger(), OtherLines()
    rows: list[Row] = []
    held = 0
    for raw, entry in lines:
        hasher.add(raw)
        if REDACTION_MARK in raw:
            others.redacted.append(hasher.lines)
        others.note(entry)
        if isinstance(entry, Row):
            rows.append(entry)
            held += len(raw)
            if held > _BATCH_BYTES:
                merger.add(packer.pack(batch_of_rows(rows)))
                rows, held = [], 0
    merger.add(packer.pack(batch_of_rows(rows)))
    return Scan(hasher.checkpoint(), merger.rows(), others, rules)
