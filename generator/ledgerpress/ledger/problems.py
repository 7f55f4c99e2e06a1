"""What went wrong in a pass over a ledger, in words that name the place and the remedy."""

import codecs
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.ledger.fields import UNKNOWN_VERDICT, RowMapper
from ledgerpress.ledger.usual_names import LATE_OUTPUT, may_name_verdict
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.entries import Line, Row, Unreadable
from ledgerpress.model.rules import FieldMapping

_PLACES_NAMED = 5
_NAMES_KEPT = 20


def _count_bounded(counter: Counter[str], name: str) -> None:
    if name in counter or len(counter) < _NAMES_KEPT:
        counter[name] += 1


class Problems:
    def __init__(self, segments: Sequence[Path], mapping: FieldMapping, mapper: RowMapper) -> None:
        self._ledger = str(segments[0]) + (" and the segments after it" if len(segments) > 1 else "")
        self._mapping = mapping
        self._mapper = mapper
        self._readable = 0
        self._unreadable = 0
        self._places: list[str] = []
        self._keys: Counter[str] = Counter()
        self._unknown_words: Counter[str] = Counter()
        self._unmatched_fields = [
            name for name, path in mapping.fields.items() if len(set(LATE_OUTPUT) & set(path.split("|"))) < 4
        ]
        self._unread_output: str | None = None
        self._unusable_times = 0
        self._first_unusable_time = ""
        self._opening: bytes | None = None
        self._unfinished: str | None = None

    @property
    def has_unfinished_line(self) -> bool:
        return self._unfinished is not None

    def see(self, line: Line, value: Any, segment: Path, number_in_segment: int) -> None:
        entry = line.entry
        if entry is None:
            return
        self._see_opening(line.raw)
        if isinstance(entry, Unreadable):
            self._see_unreadable(entry, value, f"{segment}:{number_in_segment}")
            return
        self._readable += 1
        if self._unmatched_fields:
            self._unmatched_fields = [n for n in self._unmatched_fields if not self._mapper.finds(n, value)]
        if isinstance(entry, Row) and entry.passed is False and not entry.why and not self._unread_output:
            self._unread_output = next((key for key in LATE_OUTPUT if value.get(key)), None)
        if isinstance(entry, Row) and entry.epoch_seconds is None and self._mapper.has_value("ts", value):
            self._unusable_times += 1
            self._first_unusable_time = self._first_unusable_time or f"{segment}:{number_in_segment}"

    def see_unfinished(self, segment: Path, number_in_segment: int, raw: bytes) -> None:
        self._see_opening(raw)
        self._unfinished = f"{segment}:{number_in_segment}"

    def _see_opening(self, raw: bytes) -> None:
        if self._opening is None:
            self._opening = raw[:200].removeprefix(codecs.BOM_UTF8).strip()

    def _see_unreadable(self, entry: Unreadable, value: Any, place: str) -> None:
        self._unreadable += 1
        if len(self._places) < _PLACES_NAMED:
            self._places.append(f"{place}: {one_line(entry.reason)}")
        if entry.reason.startswith(UNKNOWN_VERDICT):
            _count_bounded(self._unknown_words, one_line(entry.reason.removeprefix(UNKNOWN_VERDICT)))
        elif isinstance(value, dict):
            for key in value:
                _count_bounded(self._keys, one_line(shortened(key, 40)))

    def warnings(self) -> list[str]:
        found = []
        if self._unreadable:
            found.append("\n".join([f"{self._unreadable_count()}, and in no rate:", *self._details()]))
        if self._unfinished:
            found.append(
                f"{self._unfinished}: the last line is unfinished, so it is left out as a write in progress."
            )
        if self._unusable_times:
            found.append(
                f"{self._first_unusable_time}: 'ts' is not an ISO 8601 or epoch time from 1990 through 2099 "
                f"(rows like this: {self._unusable_times:,}). Such rows count, but are in no trend. "
                "For dates such as 01/02/2026, 'ledgerpress import' can settle the order of day and month."
            )
        if self._unread_output and "why" not in self._mapping.fields:
            found.append(
                f"A failure has no 'why' but has '{self._unread_output}'. To read its output from there, "
                f"give --field 'why=why|{self._unread_output}'."
            )
        if self._readable:
            found += [
                f"No row has '{one_line(self._mapping.fields[name])}', so '{name}' is empty throughout. "
                f"Check the path in --field {name}=..."
                for name in self._unmatched_fields
            ]
        return found

    def refuse_if_any_unreadable(self) -> None:
        if self._unreadable:
            heading = f"{self._unreadable_count()}, and strict reading allows none:"
            remedy = "Without it, such lines are counted and listed, and left out of the rates."
            raise EvidenceError("\n".join([heading, *self._details(), remedy]))

    def refuse_if_mostly_unreadable(self) -> None:
        opening = self._opening or b"{"
        if not self._readable and not self._unreadable and not opening.startswith(b"{"):
            # Not even the start of an object, so no write in progress.
            self._see_unreadable(Unreadable(1, "not a JSON object"), None, self._unfinished or self._ledger)
        if self._unreadable <= self._readable:
            return
        lines = [
            f"{self._ledger} cannot be read as a ledger "
            f"(unreadable lines: {self._unreadable:,}; readable: {self._readable:,}).",
            *self._details(),
        ]
        if self._keys:
            lines.append(f"Keys seen: {', '.join(self._keys)}.")
            lines.append("Each row needs a verdict. Name the key that holds it with --field passed=KEY.")
        elif not self._unknown_words:
            lines.append('A ledger has one JSON object a line, such as {"goal": "login", "passed": true}.')
        raise InputError("\n".join(lines))

    def _unreadable_count(self) -> str:
        return (
            "1 line is unreadable" if self._unreadable == 1 else f"{self._unreadable:,} lines are unreadable"
        )

    def _details(self) -> list[str]:
        details = [f"  {place}" for place in self._places]
        if self._unreadable > len(self._places):
            details.append(f"  and {self._unreadable - len(self._places):,} more")
        if self._unknown_words:
            words = ", ".join(f"{word} ({rows:,})" for word, rows in self._unknown_words.most_common())
            details.append(f"Unknown verdicts: {words}. Map each with --verdict WORD=pass|fail|untested.")
        if renamed := next(filter(may_name_verdict, self._keys), None) if self._readable else None:
            both = shlex.quote(f"passed={self._mapping.fields.get('passed', 'passed')}|{renamed}")
            details.append(f"Some have '{renamed}'. If that is their verdict, give --field {both}.")
        return details
