"""Which of a file's rows a ledger already has.

The rows that came from one file, as it grew, are a series. A row's `source.id` is `PLACE-NUMBER-DIGEST`: the
first two name its series, and the last its record. Files are matched to series whole. Matching single records
would drop the rows that two different runs happen to share, and those are mostly the passes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from ledgerpress.ledger.decode import decode_line
from ledgerpress.ledger.segments import read_lines

_ID = re.compile(r"([0-9a-f]{12})-([0-9]{1,9})-([0-9a-f]{16})")
_ANY_OTHER = ""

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
            if known.get(digest):
                known[digest] -= 1
                yield None
            else:
                yield f"{place}-{number}-{digest}"


def _imported_series(segments: Sequence[Path], wanted: Iterable[str]) -> dict[SeriesName, Counter[str]]:
    """Records that are not wanted are counted as one, so that memory does not grow with the ledger."""
    digests = {digest: digest for digest in wanted}
    series: defaultdict[SeriesName, Counter[str]] = defaultdict(Counter)
    for segment in segments:
        for line in read_lines(segment):
            record = decode_line(line) if b'"source"' in line else None
            source = record.get("source") if isinstance(record, dict) else None
            if isinstance(source, dict) and (match := _ID.fullmatch(str(source.get("id")))):
                series[match[1], int(match[2])][digests.get(match[3], _ANY_OTHER)] += 1
    return series


def match_arrivals(arrivals: Sequence[Arrival], segments: Sequence[Path]) -> None:
    """Sets each arrival's series, and which of its records are known. No two arrivals share a series."""
    records = {arrival: Counter(arrival.digests) for arrival in arrivals if arrival.digests}
    series = _imported_series(segments, chain.from_iterable(records.values()))
    at_place: dict[str, list[SeriesName]] = {}
    for name in series:
        at_place.setdefault(name[0], []).append(name)
    free = set(series)

    def overlapping_in_place(arrival: Arrival) -> list[SeriesName]:
        digests = records[arrival].keys()
        return [
            name for name in at_place.get(arrival.place, ()) if not digests.isdisjoint(series[name].keys())
        ]

    def same_or_grown(arrival: Arrival, names: Iterable[SeriesName]) -> list[SeriesName]:
        counts = records[arrival]
        return [
            name for name in names if _is_within(series[name], counts) or _is_within(counts, series[name])
        ]

    def settle(arrival: Arrival, names: Iterable[SeriesName]) -> None:
        if fitting := list(free.intersection(names)):
            if len(fitting) > 1:
                fitting.sort(key=lambda name: ((series[name] & records[arrival]).total(), name))
            arrival.series, arrival.known = fitting[-1], series[fitting[-1]]
            free.remove(arrival.series)

    for arrival in records:
        settle(arrival, same_or_grown(arrival, overlapping_in_place(arrival)))
    timed = [arrival for arrival in records if arrival.is_timed and arrival.series is None]
    holders: dict[str, list[SeriesName]] = {}
    for name in free if timed else ():
        for digest in series[name]:
            holders.setdefault(digest, []).append(name)
    for arrival in timed:
        anywhere = {name for digest in records[arrival] for name in holders.get(digest, ())}
        settle(arrival, same_or_grown(arrival, anywhere))
    for arrival in timed:
        if arrival.series is None:
            # A log that drops its oldest rows, or one in which a row was edited.
            settle(arrival, overlapping_in_place(arrival))
    last_numbers = Counter({place: max(names)[1] for place, names in at_place.items()})
    for arrival in records:
        if arrival.series is None:
            arrival.was_rewritten = bool(overlapping_in_place(arrival))
            last_numbers[arrival.place] += 1
            arrival.series = arrival.place, last_numbers[arrival.place]


def _is_within(part: Counter[str], whole: Counter[str]) -> bool:
    return all(count <= whole.get(digest, 0) for digest, count in part.items())
