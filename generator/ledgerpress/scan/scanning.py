"""The one pass that hashes and counts, so that the checkpoint and the figures describe the same bytes."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from ledgerpress.failures import Classifier, exit_code
from ledgerpress.model.entries import Control, Intent, Line, Row, Unreadable
from ledgerpress.model.rules import Rules
from ledgerpress.scan.columns import COLUMNS, VERDICT_CODE, GrowingTable
from ledgerpress.scan.names import Names
from ledgerpress.scan.rows import Rows
from ledgerpress.scan.splits import ExtraReader
from ledgerpress.tlog.tree import Checkpoint, LogHasher

_ROW = struct.Struct("<" + "".join(COLUMNS.values()))
_ROW_TYPE = np.dtype([(name, "<" + code) for name, code in COLUMNS.items()])
_PACKED_BYTES = 1 << 19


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


@dataclass(frozen=True)
class Scan:
    checkpoint: Checkpoint
    rows: Rows
    others: OtherLines
    rules: Rules


def output_digest(why: str) -> int:
    return int.from_bytes(blake2b(why.encode(errors="surrogatepass"), digest_size=8).digest())


class _Packer:
    def __init__(self, rules: Rules) -> None:
        self.names = Names()
        self._classifier = Classifier(rules.causes)
        self._extras = ExtraReader(rules)
        self._goals_that_failed: set[int] = set()

    def pack(self, row: Row) -> bytes:
        names = self.names
        goal = names.goal[row.goal]
        first_line = signature = output = 0
        if row.passed is False:
            self._goals_that_failed.add(goal)
            first_line, signature = names.diagnosed(self._classifier.diagnose(row.why))
        elif row.passed and goal not in self._goals_that_failed:
            output = output_digest(row.why)
        code = exit_code(row.why)
        return _ROW.pack(
            row.line,
            VERDICT_CODE[row.passed],
            row.epoch_seconds or 0,
            goal,
            names.task[names.goal.key(goal), row.task],
            names.agent[row.agent],
            names.run[row.run] if row.run else 0,
            names.stage[row.stage] if row.stage else 0,
            VERDICT_CODE[row.claimed],
            code is not None and row.passed is not None and row.passed != (code == 0),
            first_line,
            signature,
            output,
            names.extra[self._extras.bounded(self._extras.read(row))] if self._extras.wants(row) else 0,
        )


def scan_lines(lines: Iterable[Line], rules: Rules) -> Scan:
    hasher, packer, table, others = LogHasher(), _Packer(rules), GrowingTable(), OtherLines()
    packed = bytearray()

    def move_to_table() -> None:
        rows = np.frombuffer(bytes(packed), _ROW_TYPE)
        table.extend({name: rows[name] for name in COLUMNS})
        packed.clear()

    for raw, entry in lines:
        hasher.add(raw)
        if b"[REDACTED:" in raw:
            others.redacted.append(hasher.lines)
        others.note(entry)
        if isinstance(entry, Row):
            packed += packer.pack(entry)
            if len(packed) > _PACKED_BYTES:
                move_to_table()
    move_to_table()
    packer.names.close()
    return Scan(hasher.checkpoint(), Rows(table.whole().__getitem__, packer.names), others, rules)
