"""A record's verdict and time, in any of the spellings that a conversion can settle."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from ledgerpress.convert.dates import DateOrder, needs_order, order_of, usable_time
from ledgerpress.convert.reading import Reading, Record
from ledgerpress.errors import InputError
from ledgerpress.ledger.usual_names import spoken
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.field_paths import as_name
from ledgerpress.model.rules import VerdictWord
from ledgerpress.model.verdicts import verdict_table, verdict_word

_WORDS_NAMED = 20
_CLOCK = re.compile("[0-9]{1,2}:[0-9]{2}")

# What spreadsheets turn true, false, 1 and 0 into, and how tables spell an empty cell.
_SPELLINGS: dict[VerdictWord, list[str]] = {
    "pass": ["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "100%", "✓", "✔", "✅"],
    "fail": ["falsch", "faux", "falso", "onwaar", "0%", "✗", "✘", "❌"],
    "untested": ["na", "#n/a", "nan", "none", "-", "\\n"],
}
CELL_WORDS: dict[str, VerdictWord] = {
    word: meaning for meaning, words in _SPELLINGS.items() for word in words
}
for _fraction in (mark + "0" * zeros for mark in ".," for zeros in range(1, 7)):
    CELL_WORDS |= {f"1{_fraction}": "pass", f"0{_fraction}": "fail"}


class Verdicts:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._table = verdict_table({**CELL_WORDS, **reading.mapping.verdicts})
        self._unknown: Counter[str] = Counter()
        self._first_unknown = ""
        self.seen: dict[str, bool | None] = {}

    def of(self, place: str, value: Any) -> bool | None:
        if value is None:
            return None
        word = verdict_word(value if isinstance(value, str | int | float) else as_name(value) or "")
        if word not in self._table:
            word = _as_number(word)
        if word in self._table:
            return self.seen.setdefault(word, self._table[word])
        shown = one_line(shortened(word, 40))
        if shown in self._unknown or len(self._unknown) < _WORDS_NAMED:
            self._unknown[shown] += 1
        self._first_unknown = self._first_unknown or place
        return None

    def refuse_unknown(self, path: str) -> None:
        if self._unknown:
            words = ", ".join(f"'{word}' ({rows:,})" for word, rows in self._unknown.most_common())
            raise InputError(
                f"{self._reading.path}{self._first_unknown}: unknown verdicts in '{one_line(path)}': "
                f"{words}. Map each with --verdict WORD=pass|fail|untested, or name another field with "
                "--field passed=KEY."
            )


def _as_number(word: str) -> str:
    """`1,00` and `1.0e+00` are `1`."""
    with suppress(ValueError):
        if (number := float(word.replace(",", "."))) in (0, 1):
            return str(int(number))
    return word


class Times:
    def __init__(
        self,
        reading: Reading,
        every_time: Callable[[], Iterable[Any]],
        order: DateOrder | None,
        *,
        must_settle: bool,
    ) -> None:
        self._reading, self._every_time, self._must_settle = reading, every_time, must_settle
        self._order, self._has_sought_order = order, order is not None
        self._last: tuple[Any, str | None] = (None, None)
        self.has_clock_times = False

    def of(self, place: str, value: Any, record: Record) -> str | None:
        if value is None:
            return None
        value = _with_clock(value, record)
        if value == self._last[0]:
            return self._last[1]
        if not self._has_sought_order and needs_order(value):
            self._order, self._has_sought_order = order_of(self._every_time()), True
        if time := usable_time(value, self._order):
            self.has_clock_times |= not time.endswith("T00:00:00Z")
            self._last = value, time
        elif needs_order(value) and not self._order:
            self._unsettled(place, value)
        else:
            self._reading.note("a time is no date from 1990 through 2099, so its row is undated", place)
        return time

    def _unsettled(self, place: str, value: str) -> None:
        remedy = "Write dates as 2026-02-01, or use 'ledgerpress import' with --date-order dmy or mdy"
        if self._must_settle:
            raise InputError(
                f"{self._reading.path}{place}: '{one_line(value)}' could have the day or the month first, "
                f"and the file's other dates do not settle it. {remedy}."
            )
        self._reading.note(f"day and month could be either way round, so the row is undated. {remedy}", place)


def _with_clock(date: Any, record: Record) -> Any:
    """Spreadsheets often keep the time of day in a column of its own."""
    if isinstance(date, str) and ":" not in date:
        for key, value in record.items():
            if spoken(key) == "time" and isinstance(value, str) and _CLOCK.match(value):
                return f"{date} {value}"
    return date
