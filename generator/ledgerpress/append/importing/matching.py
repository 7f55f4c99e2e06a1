"""Decides which of a file's rows a ledger already has.

Files are matched to series whole. Matching single records would drop the rows that two different runs happen
to share, and those are mostly the passes.

- An untimed file can only be the latest import from the same place under the same names, as it was or grown.
- Records with a time of day are the same results wherever they are found, under the same names.
- So are results that carry their tool's own id.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ledgerpress.append.importing.series import (
    Arrival,
    Job,
    Series,
    file_name_of,
    names_digest,
    row_id,
)


@dataclass
class Match:
    """What the ledger has of one file."""

    series: tuple[str, int]
    """The place and number of the series that the file's new rows join."""
    known: Counter[str] = field(default_factory=Counter)
    known_passes: int = 0
    is_known_by_time: bool = False
    known_trials: set[tuple[str, str]] = field(default_factory=set)
    was_rewritten: bool = False
    """The file is a new run, though it shares some records with the latest import from its place."""
    repeats: Series | None = None
    """An earlier import of the same file under another run, whose rows will now count twice."""

    def new_ids(self, arrival: Arrival, job: Job | None) -> Iterator[str | None]:
        """Yields each row's `source.id`, or None if the ledger has the row."""
        known = self.known.copy()
        for position, digest in enumerate(arrival.digests):
            if known.get(digest):
                known[digest] -= 1
                yield None
            elif (arrival.trial_ids.get(position), str(arrival.verdicts[position])) in self.known_trials:
                yield None
            else:
                yield row_id(arrival, self.series, digest, job)


def match_arrivals(
    arrivals: Sequence[Arrival], series: Sequence[Series], job: Job | None, *, again: bool
) -> dict[Arrival, Match]:
    """Returns a match for each arrival. With `again`, each is a new run."""
    ledger = _Ledger(series, job)
    matches: dict[Arrival, Match] = {}
    # Every file tries its own place first, so that an equal file beside it cannot take its series.
    for attempt in () if again else (ledger.match_in_place, ledger.match_elsewhere, ledger.match_overlap):
        for arrival in arrivals:
            if arrival not in matches and (match := attempt(arrival)):
                matches[arrival] = match
    for arrival in arrivals:
        match = matches[arrival] = matches.get(arrival) or ledger.new_series(arrival)
        if not again:
            match.known_trials = ledger.trials_of(arrival)
    return matches


class _Ledger:
    def __init__(self, series: Sequence[Series], job: Job | None) -> None:
        self._job, self._job_digest = job, job and job.digest
        self._taken: set[Series] = set()
        self._last_numbers: Counter[str] = Counter()
        self._at_place: defaultdict[str, list[Series]] = defaultdict(list)
        self._with_record: defaultdict[str, list[Series]] = defaultdict(list)
        self._with_trial: defaultdict[str, list[Series]] = defaultdict(list)
        self._with_file_name: defaultdict[str, list[Series]] = defaultdict(list)
        for each in sorted(series, key=lambda each: each.number):
            self._at_place[each.place].append(each)
            self._last_numbers[each.place] = each.number
            self._with_file_name[file_name_of(each.first_row)].append(each)
            for record in each.records:
                self._with_record[record].append(each)
            for trial_id, _ in each.trials:
                self._with_trial[trial_id].append(each)

    def match_in_place(self, arrival: Arrival) -> Match | None:
        if self._is_told_by_time(arrival):
            return self._whole(
                [each for each in self._sharing(arrival) if each.place == arrival.place], arrival
            )
        here = self._at_place[arrival.place]
        # Another job's file is another run, however alike. A series from outside CI could be any job's.
        own = [each for each in here if each.job == self._job_digest] if self._job else here
        latest = own[-1] if own else here[-1] if here and here[-1].job is None else None
        if latest and latest not in self._taken and self._is_same_or_grown(arrival, latest):
            self._taken.add(latest)
            return Match((latest.place, latest.number), latest.records, latest.passes)
        return None

    def match_elsewhere(self, arrival: Arrival) -> Match | None:
        return self._whole(self._sharing(arrival), arrival) if self._is_told_by_time(arrival) else None

    def match_overlap(self, arrival: Arrival) -> Match | None:
        """Matches a timed log that has dropped its oldest rows, or one in which a row was edited."""
        if not self._is_told_by_time(arrival):
            return None
        overlapping = [
            each
            for each in self._sharing(arrival)
            if (each.place == arrival.place and each.job in (None, self._job_digest))
            or _goes_on(arrival, each)
        ]
        return self._take(_most_shared_first(overlapping, arrival)[:1])

    def new_series(self, arrival: Arrival) -> Match:
        self._last_numbers[arrival.place] += 1
        match = Match((arrival.place, self._last_numbers[arrival.place]))
        match.repeats = self._same_file_in_another_run(arrival)
        if not (match.repeats or self._job) and (here := self._at_place[arrival.place]):
            match.was_rewritten = here[-1].records != arrival.records and bool(
                here[-1].records & arrival.records
            )
        return match

    def trials_of(self, arrival: Arrival) -> set[tuple[str, str]]:
        holders = {each for trial_id in arrival.trial_ids.values() for each in self._with_trial[trial_id]}
        return {trial for each in holders if self._may_hold(arrival, each) for trial in each.trials}

    def _is_told_by_time(self, arrival: Arrival) -> bool:
        """False also for a report that was overwritten and kept its one time, as under a frozen clock."""
        if not arrival.is_timed:
            return False
        here = self._at_place[arrival.place]
        has_same_one_time = (
            here and len(here[-1].times) == 1 and here[-1].times == set(arrival.times.values())
        )
        return not has_same_one_time or here[-1].records == arrival.records

    def _is_same_or_grown(self, arrival: Arrival, series: Series) -> bool:
        if series.records == arrival.records:
            return True
        if not series.records <= arrival.records:
            return False
        earlier = [each for each in self._at_place[series.place] if each.number < series.number]
        whole_runs = [each for each in earlier if each.passes]
        if not series.passes and whole_runs and whole_runs[-1].tasks == arrival.tasks:
            # The series was a rerun of the failures alone, and the file is the next whole run.
            return False
        size = series.records.total()
        # New rows may come first, as in a newest-first log, but not in a file that runs overwrite.
        return Counter(arrival.digests[:size]) == series.records or not earlier

    def _may_hold(self, arrival: Arrival, series: Series) -> bool:
        is_rerun = self._job and self._job.attempt > 1 and series.job not in (None, self._job_digest)
        return series.has_names_of(arrival) and not (is_rerun and series.records == arrival.records)

    def _holding_timed_records(self, arrival: Arrival) -> list[Series]:
        return list(dict.fromkeys(each for record in arrival.times for each in self._with_record[record]))

    def _sharing(self, arrival: Arrival) -> list[Series]:
        """Returns the series, not yet matched, that hold any of the file's timed records under its names."""
        holders = self._holding_timed_records(arrival)
        return [each for each in holders if each not in self._taken and self._may_hold(arrival, each)]

    def _whole(self, candidates: list[Series], arrival: Arrival) -> Match | None:
        """Matches a series that holds the whole file, or else all the series that the file holds whole."""
        candidates = _most_shared_first(candidates, arrival)
        if around := [each for each in candidates if arrival.records <= each.records]:
            return self._take(around[:1])
        within, rest = [], arrival.records.copy()
        # A file that is several earlier ones joined end to end holds a series from each of their places.
        for each in [*candidates, *self._sharing(arrival)] if candidates else ():
            if each not in within and each.records <= rest:
                within.append(each)
                rest -= each.records
        return self._take(within)

    def _take(self, series: list[Series]) -> Match | None:
        if not series:
            return None
        self._taken.update(series)
        known: Counter[str] = Counter()
        for each in series:
            known.update(each.records)
        return Match(
            (series[0].place, series[0].number),
            known,
            sum(each.passes for each in series),
            is_known_by_time=True,
        )

    def _same_file_in_another_run(self, arrival: Arrival) -> Series | None:
        timed = self._holding_timed_records(arrival) if arrival.is_timed else []
        for each in reversed([*timed, *self._with_file_name[arrival.file_name]]):
            is_other_run = each.place != arrival.place or each.job != self._job_digest
            if is_other_run and each not in self._taken and each.records <= arrival.records:
                names = set(map(names_digest, arrival.names_in_any_run(str(each.first_row.get("run")))))
                if arrival.is_from_same_path(each) or (each in timed and each.names in names):
                    return each
        return None


def _most_shared_first(series: Iterable[Series], arrival: Arrival) -> list[Series]:
    return sorted(series, key=lambda each: (-(each.records & arrival.records).total(), -each.number))


def _goes_on(arrival: Arrival, series: Series) -> bool:
    """Returns whether the file opens with the series' last records, and shares no others with it."""
    shared = series.records & arrival.records
    return series.last_record in shared and Counter(arrival.digests[: shared.total()]) == shared
