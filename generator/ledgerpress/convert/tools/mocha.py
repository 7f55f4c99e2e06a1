"""The report of `mocha --reporter json`."""

from collections import Counter

from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import (
    Records,
    dig,
    failed_attempts,
    file_names,
    from_milliseconds,
    joined,
    result,
)

# The list `tests` has no verdicts, and lacks the hooks that failed.
_LISTS = {"passes": True, "failures": False, "pending": None}


def _records(reading: Reading) -> Records:
    report = reading.document
    names = file_names([str(test.get("file") or "") for key in _LISTS for _, test in report.records(key)])
    counted: Counter[bool | None] = Counter()
    for key, passed in _LISTS.items():
        for place, test in report.records(key):
            counted[passed] += 1
            record = result(
                passed,
                goal=names[str(test.get("file") or "")] or "mocha",
                task=test.get("fullTitle") or test.get("title"),
                why=joined(dig(test, "err", "message"), dig(test, "err", "stack")),
                original=test,
                ts=dig(report.outline, "stats", "start"),
                duration=from_milliseconds(test.get("duration")),
                other_attempts=failed_attempts(test.get("currentRetry")),
            )
            yield place, record
    stats = report.outline["stats"]
    reading.compare_totals(counted, passed=dig(stats, "passes"), failed=dig(stats, "failures"))


FORMAT = Format("Mocha", lambda reading: reading.document.has("stats", "tests", *_LISTS), _records)
