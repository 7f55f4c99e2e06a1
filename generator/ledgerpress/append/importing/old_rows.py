"""Recognises the rows that release 0.1.0 imported from a file whose records now have other digests.

A digest changes when a reader keeps more fields, names a row differently or folds its attempts, and when a
new rule removes a secret. Such rows are compared by what they say. If they are the file's, their series is
given the file's present digests, and is then matched like any other.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ledgerpress.append.importing.series import (
    OTHER_RECORD,
    Arrival,
    Series,
    clock_time,
    file_name_of,
)
from ledgerpress.convert.records import Record
from ledgerpress.convert.totals import is_line_of_totals, names_a_summary
from ledgerpress.leaks.text import redact_value
from ledgerpress.ledger.segments import read_chunks

_OUR_FIELDS = ("ts", "goal", "task", "agent", "passed", "why", "run", "stage", "claimed", "control", "source")
# In other tools' formats, `why` holds words of the reader's own, which may have changed.
_FORMATS_THAT_QUOTE_WHY = ("JUnit XML", "CTRF")
# Both lists of rows are in the order of the file, so a row's partner is among the first that wait.
_TRIED = 50
_OPENING_BRACKET = re.compile(r"[\[{]")


def update_old_series(arrivals: Sequence[Arrival], series: Sequence[Series]) -> None:
    by_file_name, by_time = defaultdict(list), defaultdict(list)
    for each in series:
        if each.old_rows:
            by_file_name[file_name_of(each.first_row)].append(each)
            for time in set(map(clock_time, each.old_rows)):
                by_time[time].append(each)
    for arrival in arrivals:
        from_its_path = list(filter(arrival.is_from_same_path, by_file_name[arrival.file_name]))
        with_its_times = [each for time in sorted(set(arrival.times.values())) for each in by_time[time]]
        for each in dict.fromkeys([*from_its_path, *with_its_times]):
            if each.old_rows:
                _update(each, arrival, is_same_path=each in from_its_path)


def _update(series: Series, arrival: Arrival, *, is_same_path: bool) -> None:
    if is_same_path and not arrival.file.tool:
        _forget_totals(series, arrival)
    if not series.old_rows:
        return
    old_rows = [redact_value(row) for row in series.old_rows]
    old_format = old_rows[0]["source"].get("format")
    if arrival.file.tool and old_format in ("JSON", "JSON Lines"):
        surplus = _objects_beyond(old_rows, arrival)
        if surplus is None:
            return
        if surplus == 0 and _mentions_every_task(old_rows, arrival):
            series.records, series.old_rows = arrival.records.copy(), []
            return
    digests, unpaired = _paired(old_rows, series, arrival)
    # Elsewhere, a few rows in common are as likely to be another job's, begun in the same second.
    if digests and (is_same_path or not unpaired or len(digests) == len(arrival.digests)):
        series.records[OTHER_RECORD] -= len(old_rows) - len(unpaired)
        series.records = +series.records + Counter(digests)
        series.old_rows = unpaired


def _forget_totals(series: Series, arrival: Arrival) -> None:
    """Release 0.1.0 took some rows of totals for results. The file no longer gives them, yet is the same."""
    tasks = {str(row["task"]) for row in arrival.rows() if row["task"]}
    results = [
        row
        for row in series.old_rows
        if str(row.get("task")) in tasks
        or not (names_a_summary(row["task"]) if row.get("task") else is_line_of_totals(_without_names(row)))
    ]
    series.records -= Counter({OTHER_RECORD: len(series.old_rows) - len(results)})
    series.old_rows = results


def _without_names(row: Record) -> Record:
    return {key: value for key, value in row.items() if key not in ("goal", "task")}


def _paired(old_rows: list[Record], series: Series, arrival: Arrival) -> tuple[list[str], list[Record]]:
    """Returns the digests of the file's rows that pair with an old row, and the old rows that do not."""
    known = series.records.copy()
    new_rows = []
    for digest, row in zip(arrival.digests, arrival.rows(), strict=True):
        known[digest] -= 1
        if known[digest] < 0:
            new_rows.append((digest, redact_value(row)))
    digests, paired_tasks = [], set()
    # A reader may now name a task differently, so rows that are left over are paired by their time.
    for key in (lambda row: (row.get("task"), row.get("passed")), lambda row: row.get("task"), clock_time):
        waiting = defaultdict(list)
        for old in old_rows:
            waiting[json.dumps(key(old))].append(old)
        left_over = []
        for digest, new in new_rows:
            group = waiting[json.dumps(key(new))]
            at = next(
                (at for at, old in enumerate(group[:_TRIED]) if _is_same_result(old, new, arrival)), None
            )
            if at is None:
                left_over.append((digest, new))
            else:
                digests.append(digest)
                # Under the goal that it has now, since two of Node's suites once shared a goal.
                paired_tasks.add(_task_of(group.pop(at) | {"goal": new["goal"]}))
        new_rows, old_rows = left_over, [old for group in waiting.values() for old in group]
    if arrival.file.format == "JUnit XML":
        # A test's reruns and its failed teardown were rows of their own, and are now part of the test's.
        old_rows = [old for old in old_rows if _task_of(old) not in paired_tasks]
    return digests, old_rows


def _task_of(row: Record) -> str:
    return json.dumps([row.get("goal"), row.get("task"), row.get("ts")])


def _seconds(row: Record) -> float | None:
    for name, per_second in (("duration", 1), ("seconds", 1), ("milliseconds", 1000)):
        if isinstance(row.get(name), int | float):
            return float(row[name]) / per_second
    return None


def _is_same_result(old: Record, new: Record, arrival: Arrival) -> bool:
    def agree(name: str) -> bool:
        return None in (old.get(name), new.get(name)) or old[name] == new[name]

    if not arrival.file.tool:
        given = arrival.file.names.keys() | {"source"}
        return old.get("passed") == new["passed"] and all(map(agree, (old.keys() & new.keys()) - given))
    old_why, new_why = (str(row.get("why") or "").strip() for row in (old, new))
    has_same_why = old_why in new_why or new_why in old_why
    old_seconds, new_seconds = _seconds(old), _seconds(new)
    has_same_duration = old_seconds is None or new_seconds is None or abs(old_seconds - new_seconds) < 5e-7
    has_same_time = clock_time(old) is not None and clock_time(old) == clock_time(new)
    if old.get("passed") != new["passed"]:
        # Some results that counted are now untested, such as a test marked as a todo.
        is_same_attempt = has_same_time or old_seconds is not None or (has_same_why and bool(old_why))
        return (
            new["passed"] is None and is_same_attempt and has_same_duration and agree("task") and agree("ts")
        )
    has_same_task = str(old.get("task") or "") in str(new["task"])
    return (
        (has_same_task or (has_same_time and arrival.file.format not in _FORMATS_THAT_QUOTE_WHY))
        and agree("ts")
        and (has_same_duration or "other_attempts" in new)
        and (has_same_why or arrival.file.format not in _FORMATS_THAT_QUOTE_WHY)
    )


def _objects_beyond(old_rows: list[Record], arrival: Arrival) -> int | None:
    """Looks for old rows in a tool's file that 0.1.0 read as anyone's JSON, keeping all of each object.

    Returns how many more objects of their shape the file has, or None if it lacks any of the rows.
    """
    wanted: defaultdict[tuple[str, ...], Counter[tuple[str, bool]]] = defaultdict(Counter)
    for row in old_rows:
        keys = tuple(key for key in sorted(row) if key not in _OUR_FIELDS and not key.startswith("original_"))
        wanted[keys][json.dumps([row[key] for key in keys], sort_keys=True), row.get("passed") is True] += 1
    alike = 0
    for each in _objects_in(arrival):
        shapes = [keys for keys in wanted if all(key in each for key in keys)]
        alike += bool(shapes)
        for keys in shapes:
            values = json.dumps(redact_value([each[key] for key in keys]), sort_keys=True)
            # A verdict that was a plain true or false was not kept beside ours.
            flags = {value for key, value in each.items() if key not in keys and isinstance(value, bool)}
            for verdict in flags or (True, False):
                wanted[keys][values, verdict] -= 1
    return None if any(+rows for rows in wanted.values()) else max(alike - len(old_rows), 0)


def _objects_in(arrival: Arrival) -> Iterator[Record]:
    text = b"".join(read_chunks(arrival.file.input.path)).decode("utf-8-sig", "replace")
    decoder, values = json.JSONDecoder(parse_constant=lambda name: None), list[Any]()
    position = 0
    while start := _OPENING_BRACKET.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except ValueError:
            break
        values.append(value)
    while values:
        value = values.pop()
        if isinstance(value, dict):
            yield value
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _mentions_every_task(old_rows: list[Record], arrival: Arrival) -> bool:
    """Guards against old rows that say nothing of the results, such as a list of the files collected."""
    words = set(re.findall(r"[^\W_]+", json.dumps(old_rows, ensure_ascii=False)))
    return all(words.issuperset(re.findall(r"[^\W_]+", str(row["task"] or ""))) for row in arrival.rows())
