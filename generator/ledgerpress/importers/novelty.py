"""Which of a file's rows a ledger already has.

The rows that came from one file, as it grew, are a series. A row's `source.id` is `PLACE-NUMBER-DIGEST`: the
first two name its series, and the last its record. Files are matched to series whole. Matching single records
would drop the rows that two different runs happen to share, and those are mostly the passes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ledgerpress.ledger.decode import decode_line
from ledgerpress.ledger.segments import read_lines

_ID = re.compile(r"([0-9a-f]{12})-([0-9]{1,9})-([0-9a-f]{16})")

SeriesName = tuple[str, int]


@dataclass(eq=False)
class Arrival:
    """One file to import."""

    place: str
    """A digest of where the file is, and of the names given to its rows."""
    digests: list[str] = field(default_factory=list)
    is_timed: bool = False
    """Its records carry a time of day, so the same records under another name are the same results."""
    series: SeriesName | None = None
    known: Counter[str] = field(default_factory=Counter)
    was_rewritten: bool = False

    def new_ids(self) -> Iterable[str | None]:
        """For each row, its `source.id`, or None if the ledger has it."""
        place, number = self.series or (self.place, 1)
        known = self.known.copy()
        for digest in self.digests:
            known[digest] -= 1
            yield None if known[digest] >= 0 else f"{place}-{number}-{digest}"


def imported_series(segments: Sequence[Path]) -> dict[SeriesName, Counter[str]]:
    series: dict[SeriesName, Counter[str]] = {}
    for segment in segments:
        for line in read_lines(segment):
            record = decode_line(line) if b'"source"' in line else None
            source = record.get("source") if isinstance(record, dict) else None
            if isinstance(source, dict) and (match := _ID.fullmatch(str(source.get("id")))):
                series.setdefault((match[1], int(match[2])), Counter())[match[3]] += 1
    return series


def match_arrivals(arrivals: Sequence[Arrival], series: dict[SeriesName, Counter[str]]) -> None:
    """Sets each arrival's series, and which of its records are known. No two arrivals share a series."""
    records = {arrival: Counter(arrival.digests) for arrival in arrivals if arrival.digests}
    wanted = {digest for counts in records.values() for digest in counts}
    holders: dict[str, list[SeriesName]] = {}
    last_numbers: Counter[str] = Counter()
    for name, counts in series.items():
        last_numbers[name[0]] = max(last_numbers[name[0]], name[1])
        for digest in counts.keys() & wanted:
            holders.setdefault(digest, []).append(name)
    free = set(series)

    def is_same_or_grown(arrival: Arrival, name: SeriesName) -> bool:
        return series[name] <= records[arrival] or records[arrival] <= series[name]

    rules: tuple[Callable[[Arrival, SeriesName], bool], ...] = (
        lambda arrival, name: name[0] == arrival.place and is_same_or_grown(arrival, name),
        lambda arrival, name: arrival.is_timed and is_same_or_grown(arrival, name),
        # A log that drops its oldest rows, or one in which a row was edited.
        lambda arrival, name: arrival.is_timed and name[0] == arrival.place,
    )
    for rule in rules:
        for arrival, counts in records.items():
            if arrival.series is None:
                overlapping = {name for digest in counts for name in holders.get(digest, ())} & free
                fitting = [name for name in overlapping if rule(arrival, name)]
                if fitting:
                    best = max(fitting, key=lambda name: ((series[name] & counts).total(), name))
                    arrival.series, arrival.known = best, series[best]
                    free.remove(best)
    for arrival, counts in records.items():
        if arrival.series is None:
            arrival.was_rewritten = any(
                name[0] == arrival.place for digest in counts for name in holders.get(digest, ())
            )
            last_numbers[arrival.place] += 1
            arrival.series = arrival.place, last_numbers[arrival.place]
