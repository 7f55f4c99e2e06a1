"""What a pass notices about the lines that it reads. Those of consecutive ranges add up."""

import codecs
from collections import Counter
from pathlib import Path
from typing import Any

from ledgerpress.ledger.fields import UNKNOWN_VERDICT, RowMapper
from ledgerpress.ledger.usual_names import LATE_OUTPUT
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.entries import Line, Row, Unreadable
from ledgerpress.model.rules import FieldMapping

_PLACES_NAMED = 5
_NAMES_KEPT = 20


def _count_bounded(counter: Counter[str], name: str, lines: int = 1) -> None:
    if name in counter or len(counter) < _NAMES_KEPT:
        counter[name] += lines


def opening_of(raw: bytes) -> bytes:
    return raw[:200].removeprefix(codecs.BOM_UTF8).strip()


class Observations:
    def __init__(self, mapping: FieldMapping) -> None:
        self.readable = 0
        self.unreadable = 0
        self.places: list[str] = []
        self.keys: Counter[str] = Counter()
        self.unknown_words: Counter[str] = Counter()
        # A path that only lists the usual names for output was inferred, and is nobody's mistake.
        self.unmatched_fields = {
            name for name, path in mapping.fields.items() if len(set(LATE_OUTPUT) & set(path.split("|"))) < 4
        }
        self.unread_output: str | None = None
        self.unusable_times = 0
        self.first_unusable_time = ""
        self.opening: bytes | None = None

    def see(self, line: Line, value: Any, mapper: RowMapper, segment: Path, number_in_segment: int) -> None:
        entry = line.entry
        if entry is None:
            return
        if self.opening is None:
            self.opening = opening_of(line.raw)
        if isinstance(entry, Unreadable):
            self.see_unreadable(entry.reason, value, f"{segment}:{number_in_segment}")
            return
        self.readable += 1
        if self.unmatched_fields:
            self.unmatched_fields = {name for name in self.unmatched_fields if not mapper.finds(name, value)}
        if isinstance(entry, Row) and entry.passed is False and not entry.why and not self.unread_output:
            self.unread_output = next((key for key in LATE_OUTPUT if value.get(key)), None)
        if isinstance(entry, Row) and entry.epoch_seconds is None and mapper.has_value("ts", value):
            self.unusable_times += 1
            self.first_unusable_time = self.first_unusable_time or f"{segment}:{number_in_segment}"

    def see_unreadable(self, reason: str, value: Any, place: str) -> None:
        self.unreadable += 1
        if len(self.places) < _PLACES_NAMED:
            self.places.append(f"{place}: {one_line(reason)}")
        if reason.startswith(UNKNOWN_VERDICT):
            _count_bounded(self.unknown_words, one_line(reason.removeprefix(UNKNOWN_VERDICT)))
        elif isinstance(value, dict):
            for key in value:
                _count_bounded(self.keys, one_line(shortened(key, 40)))

    def extend(self, later: "Observations") -> None:
        self.readable += later.readable
        self.unreadable += later.unreadable
        self.places = (self.places + later.places)[:_PLACES_NAMED]
        for ours, theirs in ((self.keys, later.keys), (self.unknown_words, later.unknown_words)):
            for name, lines in theirs.items():
                _count_bounded(ours, name, lines)
        self.unmatched_fields &= later.unmatched_fields
        self.unread_output = self.unread_output or later.unread_output
        self.unusable_times += later.unusable_times
        self.first_unusable_time = self.first_unusable_time or later.first_unusable_time
        self.opening = later.opening if self.opening is None else self.opening
