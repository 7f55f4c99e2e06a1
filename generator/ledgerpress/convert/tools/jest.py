"""The JSON that `jest --json` and `vitest --reporter=json` write."""

from collections import Counter

from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import (
    Record,
    Records,
    failed_attempts,
    file_names,
    from_milliseconds,
    joined,
    listed,
    objects_in,
    result,
)

_VERDICTS = {"passed": True, "failed": False} | dict.fromkeys(
    ("pending", "skipped", "todo", "disabled", "focused")
)


def _records(reading: Reading) -> Records:
    report = reading.document
    names = file_names([_path(file) for _, file in report.records("testResults")])
    counted: Counter[bool | str | None] = Counter()
    for place, file in report.records("testResults"):
        goal, started = names[_path(file)], file.get("startTime") or report.outline.get("startTime")
        message = joined(file.get("message"), file.get("failureMessage"))
        # A custom reporter that saves Jest's own object calls the tests `testResults` too.
        tests = objects_in(file.get("assertionResults") or file.get("testResults"))
        for test in tests:
            status = str(test.get("status"))
            passed = _VERDICTS.get(status, status)
            counted[passed] += 1
            record = result(
                passed,
                goal=goal,
                task=test.get("fullName") or test.get("title"),
                why="" if passed is True else joined(*listed(test.get("failureMessages"))),
                original=test,
                ts=test.get("startAt") or started,
                duration=from_milliseconds(test.get("duration")),
                other_attempts=_other_attempts(test),
            )
            yield place, record
        has_failed = file.get("status") == "failed" or file.get("testExecError") or file.get("failureMessage")
        if has_failed and not any(test.get("status") == "failed" for test in tests):
            what = "a test file that failed outside its tests"
            yield reading.extra_failure(what, place, goal=goal, why=message, ts=started)
    header = report.outline
    reading.compare_totals(
        counted,
        tests=header["numTotalTests"],
        passed=header.get("numPassedTests"),
        failed=header.get("numFailedTests"),
    )
    if header.get("wasInterrupted"):
        reading.warnings.append("the run was interrupted, so some tests may be missing.")


def _path(file: Record) -> str:
    return str(file.get("name") or file.get("testFilePath") or "")


def _other_attempts(test: Record) -> list[Record]:
    """Jest counts a test's invocations. Vitest keeps the earlier errors of a test that passed in the end."""
    if isinstance(test.get("invocations"), int):
        return failed_attempts(test["invocations"] - 1)
    errors = listed(test.get("failureMessages")) if test.get("status") == "passed" else []
    return [{"passed": False, "why": joined(error)} for error in errors]


FORMAT = Format(
    "Jest or Vitest", lambda reading: reading.document.has("numTotalTests", "testResults"), _records
)
