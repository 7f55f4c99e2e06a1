"""Checks a reading of someone's own file against the totals that the file states, and against its shape."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ledgerpress.convert.inference import other_paths
from ledgerpress.convert.reading import Reading
from ledgerpress.convert.records import Record, Records, number
from ledgerpress.errors import InputError
from ledgerpress.ledger.usual_names import may_name_verdict, spoken
from ledgerpress.model.display import one_line
from ledgerpress.model.field_paths import as_name, getter

_COUNTING = {"n", "num", "number", "of", "count", "total", "overall"}
_THINGS = {
    word + ending
    for word in ("test", "case", "task", "sample", "instance", "problem", "question", "example", "trial")
    for ending in ("", "s")
} | {"results", "items", "rows", "outcomes"}
_MEANINGS = {
    name: meaning
    for meaning, names in {
        "passed": "passed|pass|passes|passing|successes|success|succeeded|successful|resolved|solved|correct",
        "failed": "failed|fail|failures|failing|unresolved|incorrect",
        "rate": "accuracy|acc|pass rate|success rate|resolve rate|resolved rate|resolution rate|pass at 1",
    }.items()
    for name in names.split("|")
}
_SUMMARY_KEYS = {
    "summary",
    "stats",
    "statistics",
    "totals",
    "total",
    "metrics",
    "overall",
    "aggregate",
    "counts",
}
_SUMMARY_KEYS |= {"meta", "metadata"}
_FULL_MARKS = ("max score", "score max", "max points", "max reward", "max", "out of", "maximum")
_BARE_COUNTS = ("passed", "pass", "correct", "failed", "fail", "total")
_EVENT_KEYS = {"event", "event type", "action", "type", "kind", "phase", "state", "status"}
_STARTS = re.compile(r"(\w+ )?(start|started|starting|begin|run|running|queued|in progress)")


@dataclass(frozen=True)
class Totals:
    """What one object of a file says of all its results."""

    tests: int | None = None
    passed: int | None = None
    failed: int | None = None
    rate: float | None = None

    @property
    def text(self) -> str:
        counts = ((self.tests, "results"), (self.passed, "passed"), (self.failed, "failed"))
        parts = [f"{count:,} {what}" for count, what in counts if count is not None]
        return ", ".join(parts + ([] if self.rate is None else [f"a rate of {self.rate:g}"]))

    def agree_with(self, counted: Counter[Any]) -> bool:
        """Writers differ on whether the total has skips and the failures have errors, so either will do."""
        tested = counted[True] + counted[False]
        sizes = (tested + counted[None], tested)
        if self.tests is not None and self.tests not in sizes:
            return False
        if self.passed is not None:
            return self.passed == counted[True] and (self.failed or 0) <= counted[False] + counted[None]
        if self.rate is not None:
            return any(self._is_rate(counted[True] / size) for size in sizes if size)
        return (self.failed or 0) <= counted[False] + counted[None]

    def _is_rate(self, rate: float) -> bool:
        decimals = len(f"{self.rate:.4f}".rstrip("0").partition(".")[2])
        stated = self.rate or 0
        return abs(stated - rate) < 0.1 ** max(decimals, 2) or abs(stated - 100 * rate) < 0.1**decimals


def totals_in(value: Record) -> Totals | None:
    """Reads counts under names such as `total`, `numPassedTests`, `n_failed` and `accuracy`."""
    found: dict[str, Any] = {}
    is_size_certain = False
    for key, member in value.items():
        if type(member) not in (int, float):
            continue
        words = spoken(key).split()
        rest = " ".join(word for word in words if word not in _COUNTING | _THINGS)
        is_size = not rest and bool(_COUNTING.intersection(words) or spoken(key) == "tests")
        meaning = "tests" if is_size else _MEANINGS.get(rest)
        # `trials: 3` and `n_samples: 5` as often say how many times each task was tried.
        if is_size and {"trials", "samples"} & set(words) and "total" not in words:
            continue
        if number(member) is not None and (meaning == "rate" or (meaning and type(member) is int)):
            found.setdefault(meaning, member)
            is_size_certain |= is_size and ("total" in words or len(words) > 1)
    return Totals(**found) if found.keys() - {"tests"} or is_size_certain else None


def stated_totals(summaries: Iterable[Record]) -> list[Totals]:
    """Returns the totals in these objects, and in their members with names such as `summary`."""

    def objects(value: Record, depth: int) -> Iterator[Record]:
        yield value
        for key, member in value.items() if depth else ():
            if isinstance(member, dict) and spoken(key).rpartition(" ")[2] in _SUMMARY_KEYS:
                yield from objects(member, depth - 1)

    return [found for summary in summaries for each in objects(summary, 2) if (found := totals_in(each))]


def is_line_of_totals(record: Record) -> bool:
    """Whether a line of JSON Lines is a summary, which states counts or a rate and names no task."""
    if "task" in record or any(
        type(value) is bool and may_name_verdict(key) for key, value in record.items()
    ):
        return False
    is_summary = any(
        sum(part is not None for part in vars(totals).values()) > 1 for totals in stated_totals([record])
    )
    return is_summary and "task" not in other_paths(record, {})


def without_totals(records: Records, summaries: list[Record]) -> Records:
    """Moves a first or last record of totals to `summaries`. Several in a row are left to be refused."""
    held: list[tuple[str, Record]] = []
    has_results = False
    for place, record in records:
        if is_line_of_totals(record):
            held.append((place, record))
            continue
        if has_results or len(held) > 1:
            yield from held
        elif held:
            summaries[:] = [held[0][1]]
        held, has_results = [], True
        yield place, record
    if has_results and len(held) == 1:
        summaries[:] = [*summaries[:1], held[0][1]]
    else:
        yield from held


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


def reconcile(
    reading: Reading,
    summaries: Sequence[Record],
    counted: Counter[Any],
    tasks: int,
    *,
    is_beside: bool = False,
) -> None:
    """Refuses a guessed reading that the file's own totals contradict, and warns of a chosen one.

    With `is_beside`, the totals are a file of their own, which may be about other files than those counted.
    """
    stated = stated_totals(summaries)
    if not stated or any(totals.agree_with(counted) for totals in stated):
        return
    totals, rows = stated[0], counted[True] + counted[False] + counted[None]
    size = totals.tests or (totals.passed or 0) + (totals.failed or 0)
    for verdict, others in ((True, totals.failed), (False, totals.passed)):
        if 0 < counted[verdict] == rows < size and others != 0 and totals.rate != verdict:
            raise reading.one_sided(verdict, rows, size, "the folder of " * is_beside)
    difference = (
        f"its own totals are {totals.text}, and its records give {rows:,} results, {counted[True]:,} passed, "
        f"{counted[False]:,} failed"
    )
    if is_beside:
        reading.warnings.append(difference.replace("its records", "the files beside it") + ".")
    elif totals.tests == tasks < rows:
        reading.warnings.append(f"{difference}. It counts each task once, and here every trial is a row.")
    elif reading.row_keys or "passed" in reading.mapping.fields or reading.pass_at is not None:
        reading.warnings.append(f"{difference}. The records are counted, as the options ask.")
    else:
        raise InputError(
            f"{reading.path}: {difference}. So either some results are missing from it, or these are not its "
            "results or not their verdicts. Get a whole copy, or say where they are with --rows KEY and "
            "--field passed=KEY."
        )


def one_sided_name(name: str, counted: Counter[Any]) -> str | None:
    """Returns a warning for a file such as `failed_tests.csv`, whose rows all have the verdict named."""
    meanings = {_MEANINGS.get(word) for word in spoken(name).split()}
    for verdict, meaning in ((True, "passed"), (False, "failed")):
        if meaning in meanings and counted[verdict] == counted.total() > 1:
            return f"all its rows {meaning}, as its name says. Its rate is right only together with the rest."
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
