"""The report of the pytest-json-report plugin."""

from collections import Counter

from ledgerpress.convert.reading import Format, NoResults, Reading
from ledgerpress.convert.records import Record, Records, dig, failed_attempts, joined, result, total

_STAGES = ("setup", "call", "teardown")
_VERDICTS = {
    "passed": True,
    "xpassed": True,
    "failed": False,
    "error": False,
    "skipped": None,
    "xfailed": None,
}


def _records(reading: Reading) -> Records:
    report = reading.document
    created, summary = report.outline["created"], report.outline["summary"]
    if not report.has("tests") and dig(summary, "total"):
        raise NoResults(
            f"{reading.path} is a pytest-json-report with totals and no tests. Run pytest without "
            "--json-report-summary."
        )
    outcomes: Counter[str] = Counter()
    for place, test in report.records("tests"):
        outcome, name = str(test.get("outcome")), str(test.get("nodeid"))
        outcomes[outcome] += 1
        record = result(
            _VERDICTS[outcome] if outcome in _VERDICTS else _verdict_of_stages(test),
            goal=name.partition("::")[0],
            task=name,
            why=joined(
                *(dig(test, stage, "longrepr") or dig(test, stage, "crash", "message") for stage in _STAGES)
            ),
            original=test,
            ts=created,
            duration=total(dig(test, stage, "duration") for stage in _STAGES),
            other_attempts=failed_attempts(int(outcome == "rerun")),
        )
        yield place, record
    for place, collector in report.records("collectors"):
        if collector.get("outcome") == "failed":
            what, why = "a file that could not be collected", joined(collector.get("longrepr"))
            yield reading.extra_failure(what, place, goal=collector.get("nodeid"), why=why, ts=created)
    reading.compare_header("tests", dig(summary, "total"), outcomes.total())
    for outcome in ("passed", "failed"):
        reading.compare_header(f"{outcome} tests", dig(summary, outcome), outcomes[outcome])
    collected, deselected = dig(summary, "collected"), dig(summary, "deselected")
    if isinstance(collected, int) and collected - (total([deselected]) or 0) > outcomes.total():
        reading.warnings.append(
            f"pytest collected {collected:,} tests, and ran {outcomes.total():,} of them."
        )


def _verdict_of_stages(test: Record) -> bool | None:
    """A test that was rerun keeps the outcome "rerun", and its stages are those of its last attempt."""
    stages = {str(dig(test, stage, "outcome")) for stage in _STAGES}
    if stages & {"failed", "rerun"}:
        return False
    return True if dig(test, "call", "outcome") == "passed" else None


FORMAT = Format(
    "pytest-json-report", lambda reading: reading.document.has("created", "exitcode", "summary"), _records
)
