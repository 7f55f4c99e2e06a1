"""Signs that the records of someone's own file do not mean what the names of their fields suggest."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ledgerpress.convert.inference import other_paths
from ledgerpress.convert.reading import Reading, verdict_options
from ledgerpress.convert.records import Record, number
from ledgerpress.convert.totals import totals_in
from ledgerpress.errors import InputError
from ledgerpress.ledger.exit_codes import zero_or_one_remark
from ledgerpress.ledger.usual_names import spoken
from ledgerpress.model.display import one_line
from ledgerpress.model.field_paths import as_name, getter
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_table, verdict_word

_FULL_MARKS = ("max score", "score max", "max points", "max reward", "max", "out of", "maximum")
_BARE_COUNTS = ("passed", "pass", "correct", "failed", "fail", "total")
_EVENT_KEYS = {"event", "event type", "action", "type", "kind", "phase", "state", "status"}
_STARTS = re.compile(r"(\w+ )?(start|started|starting|begin|run|running|queued|in progress)")
_WORDS = verdict_table({})
_MAY_MEAN_RAN = ("success", "succeeded", "successful", "status", "ok")
_GRADE = re.compile(
    r"(.+ )?(passed|correct|resolved|solved)|(is |exact )?match(es|ed)?|pass|em|score|reward|grade"
)
_NOT_AN_OUTCOME = re.compile(r"(should|must|expect|expected|expects|not|non) .+")
_ANSWER = re.compile(
    r"(expected|predicted|prediction|gold|ground truth|target|label)( answer| result| label)?"
)
_MOST_TRIALS = 20


def short_values(record: Record) -> Record:
    """Returns the record with long texts cut, and with no nested values but those that may be grades."""
    short = {
        key: value[:200] if isinstance(value, str) else None if isinstance(value, list | dict) else value
        for key, value in record.items()
    }
    for key, value in record.items():
        if isinstance(value, dict):
            short |= {
                f"{key}.{name}": member
                for name, member in value.items()
                if type(member) is bool and _GRADE.fullmatch(spoken(name))
            }
    return short


def doubt_about(verdict: str, records: Sequence[Record]) -> str | None:
    """Says why the field that was taken for the verdict by its name may be none, and what to give instead."""
    name = spoken(verdict.rpartition(".")[2])
    field, keep = f"'{one_line(verdict)}'", verdict_options([verdict])
    if _NOT_AN_OUTCOME.fullmatch(name):
        return (
            f"by its name, {field} is an expectation or the opposite of a pass. Name the verdict with "
            f"--field passed=KEY. If true there does mean a pass, give {keep}."
        )
    keys = list(dict.fromkeys(key for record in records for key in record if key != verdict))
    if may_mean_ran(verdict, records) and (grades := list(_stricter(verdict, keys, records))):
        return (
            f"{field} may only say that a run ended, since '{one_line(grades[0])}' fails records that it "
            f"passes. Say which is the verdict with {verdict_options([*grades[:4], verdict])}."
        )
    answers = [key for key in keys if _ANSWER.fullmatch(spoken(key))]
    if name in ("result", "correct") and _words_in(verdict, records) == {"yes", "no"}:
        for key in answers:
            if _words_in(key, records) == {"yes", "no"}:
                return (
                    f"{field} may be an answer and not a verdict, since '{one_line(key)}' holds the same "
                    f"words. Add a field that says whether the answer was right. If it is one, give {keep}."
                )
    return None


def may_mean_ran(verdict: str, records: Sequence[Record]) -> bool:
    """Whether this is a field such as `success`, which may only say that the run ended."""
    says_pass = any(word.startswith("pass") for word in _words_in(verdict, records))
    return spoken(verdict).rpartition(" ")[2] in _MAY_MEAN_RAN and not says_pass


def _words_in(key: str, records: Sequence[Record]) -> set[str]:
    return {verdict_word(record[key]) for record in records if record.get(key) not in (None, "")}


def _stricter(verdict: str, keys: Sequence[str], records: Sequence[Record]) -> Iterator[str]:
    """Yields the grades that fail some records which `verdict` passes, and pass none that it fails."""
    for key in keys:
        if _GRADE.fullmatch(spoken(key.rpartition(".")[2])):
            pairs = {(_meaning(record.get(verdict)), _meaning(record.get(key))) for record in records}
            is_a_scale = any(number(record.get(key)) not in (None, 0, 1) for record in records)
            if (True, False) in pairs and (False, True) not in pairs and not is_a_scale:
                yield key


def _meaning(value: Any) -> bool | None:
    score = number(value)
    return None if value is None else _WORDS.get(verdict_word(value if score is None else f"{score:g}"))


def remarks_on(records: Sequence[Record], verdict: str, mapping: FieldMapping, *, has_run: bool) -> list[str]:
    """Returns warnings about the first records of a file. `has_run` says that the user named their run."""
    remarks = [
        _skipped_with_verdicts(records, verdict),
        None if has_run else _trials_as_runs(records, mapping.fields),
        None if "1" in mapping.verdicts else zero_or_one_remark(verdict, _words_in(verdict, records)),
    ]
    return list(filter(None, remarks))


def _skipped_with_verdicts(records: Sequence[Record], verdict: str) -> str | None:
    for key in sorted({key for each in records for key in each if spoken(key) in ("skipped", "is skipped")}):
        if any(_meaning(each.get(key)) and _meaning(each.get(verdict)) is not None for each in records):
            return (
                f"some records are marked '{one_line(key)}' and have a verdict too, by which they are "
                f"counted. To leave them out of the rate, have their '{one_line(verdict)}' written as null."
            )
    return None


def _trials_as_runs(records: Sequence[Record], fields: Mapping[str, str]) -> str | None:
    """Returns a warning if the runs of one file are numbered from 0 or 1, as trials are."""
    path = fields.get("run") or next((key for key in (records or [{}])[0] if spoken(key) == "run"), "run")
    runs = {number(value) for value in map(getter(path), records)}
    if not any(runs == set(range(first, first + len(runs))) for first in (0, 1)):
        return None
    if not 1 < len(runs) <= _MOST_TRIALS:
        return None
    return (
        f"its runs are the small numbers in '{one_line(path)}'. A run is a new state of the thing under "
        "test, so only the latest is current, and there is no pass@k. If they number trials, put them in one "
        "run with --set run=trials."
    )


def misread_number(record: Record, verdict: str) -> str | None:
    """Says why the number under `verdict` is no pass, if the record's other fields show that it is none."""
    value = number(record.get(verdict))
    if not value:
        return None
    numbers = {key: number(member) for key, member in record.items()}
    most = next((numbers[key] for key in record if spoken(key) in _FULL_MARKS), None)
    if most and most > 1 and spoken(verdict) in ("score", "reward", "result"):
        return f"is a score out of {most:g}. Give the least that passes, as in --pass-at {most:g}"
    # Beside a verdict of 1, a field such as `num_tests` may only say how big the task was.
    counts = totals_in({key: numbers[key] for key in record if value > 1 or spoken(key) in _BARE_COUNTS})
    if counts and counts.passed == value and (counts.failed or (counts.tests or 0) > 1):
        return (
            f"counts results ({counts.text}), and is not the verdict of one. Name a file with a record for "
            "each result, or name the field that is a verdict with --field passed=KEY"
        )
    return None


def event_field(records: Sequence[Record], fields: dict[str, str]) -> str | None:
    """Returns the field that marks these records as events: most tasks have one for their start too."""
    keys = {key for record in records[:50] for key in record if spoken(key) in _EVENT_KEYS}
    keys |= {fields["passed"]} if "passed" in fields else set()
    for key in sorted(keys):
        find = getter(key)
        is_start = [bool(_STARTS.fullmatch(spoken(str(find(record))[:40]))) for record in records]
        started = [record for record, starts in zip(records, is_start, strict=True) if starts]
        paths = (fields.get("task") or other_paths(each, fields).get("task") for each in started[:20])
        find_task = getter(next(filter(None, paths), "task"))
        opened = {as_name(find_task(record)) for record in started} - {None}
        others = (record for record, starts in zip(records, is_start, strict=True) if not starts)
        ended = {as_name(find_task(record)) for record in others} - {None}
        if 2 * len(opened & ended) > len(ended):
            return key
    return None


def events_error(reading: Reading, key: str) -> InputError:
    return InputError(
        f"{reading.path} is a stream of events: by its '{one_line(key)}', a test has one record when it "
        "starts and others later, so they cannot each count as a result. Keep only the record that ends "
        "each test, or have the test runner write JUnit XML."
    )
