"""The Common Test Report Format."""

from collections import Counter

from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import Records, dig, from_milliseconds, joined, objects_in, present, result

_VERDICTS = {"passed": True, "failed": False}


def _recognises(reading: Reading) -> object:
    report = reading.document.outline
    has_tests = isinstance(dig(report, "results", "tests"), list)
    return has_tests and (dig(report, "reportFormat") == "CTRF" or dig(report, "results", "tool", "name"))


def _records(reading: Reading) -> Records:
    document = reading.document
    results = document.outline["results"]
    counted: Counter[bool | None] = Counter()
    for place, test in document.records("results", "tests"):
        status, suite = test.get("status"), test.get("suite")
        counted[_VERDICTS.get(str(status))] += 1
        attempts = objects_in(test.get("retryAttempts"))
        record = result(
            None if status == "other" else status,
            goal=(" > ".join(map(str, suite)) if isinstance(suite, list) else suite)
            or test.get("filePath")
            or dig(results, "tool", "name"),
            task=test.get("name"),
            why=joined(test.get("message"), test.get("trace")),
            original=test,
            ts=test.get("start") or dig(results, "summary", "start") or document.outline.get("timestamp"),
            agent=test.get("browser") or test.get("device"),
            duration=from_milliseconds(test.get("duration")),
            retries=test.get("retries") or None,
            other_attempts=[
                {"passed": _VERDICTS.get(str(attempt.get("status")))}
                | present(why=joined(attempt.get("message"), attempt.get("trace")))
                for attempt in attempts
                # Some writers list the final attempt too.
                if not (attempt is attempts[-1] and attempt.get("status") == status == "passed")
            ],
        )
        yield place, record
    reading.compare_totals(
        counted, **{name: dig(results, "summary", name) for name in ("tests", "passed", "failed")}
    )


FORMAT = Format("CTRF", _recognises, _records)
