"""The reports of .NET's test runners: TRX from `dotnet test --logger trx`, and NUnit's XML."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ledgerpress.convert.reading import Format, Kind, Reading
from ledgerpress.convert.records import Record, Records, joined, number, result, total
from ledgerpress.convert.xml_file import events

_TRX_RECORDS = ("UnitTestResult", "UnitTest", "RunInfo")
_VERDICTS = (
    dict.fromkeys(("Passed", "PassedButRunAborted", "Success"), True)
    | dict.fromkeys(("Failed", "Failure", "Error", "Timeout", "Aborted"), False)
    | dict.fromkeys(
        ("NotExecuted", "NotRunnable", "Inconclusive", "Skipped", "Ignored", "Pending", "Warning")
    )
)


def _trx(reading: Reading) -> Records:
    # A test's class is defined after all the results.
    found: list[tuple[int, str | None, Record]] = []
    classes: dict[str | None, str] = {}
    counters: dict[str, str] = {}
    outcome, errors = "", list[str]()
    for _, element, line in events(reading.path, lambda tag, _: tag in _TRX_RECORDS):
        if element.tag == "UnitTestResult":
            found += [(line, element.get("testId"), _trx_result(each)) for each in _innermost(element)]
        elif element.tag == "UnitTest" and (method := element.find("TestMethod")) is not None:
            classes[element.get("id")] = method.get("className", "").partition(",")[0]
        elif element.tag == "Counters":
            counters = element.attrib
        elif element.tag == "RunInfo" and element.get("outcome") in ("Error", "Aborted", "Timeout"):
            errors.append(element.findtext("Text", ""))
        elif element.tag == "ResultSummary":
            outcome = element.get("outcome", "")
    if _VERDICTS.get(outcome) is False and not any(record["passed"] is False for _, _, record in found):
        what = "a run that failed outside its tests"
        yield reading.extra_failure(what, "", goal="dotnet test", why=joined(*errors))
    elif outcome in ("Aborted", "Timeout") or any("run was aborted" in error for error in errors):
        reading.warnings.append("the run was aborted, so some tests may be missing.")
    for line, test, record in found:
        goal = classes.get(test) or "dotnet test"
        yield f":{line}", record | {"goal": goal, "task": record["task"].removeprefix(f"{goal}.")}
    reading.compare_totals(
        Counter(record["passed"] for _, _, record in found),
        tests=counters.get("total"),
        passed=counters.get("passed"),
        failed=total(counters.get(name) for name in ("failed", "error", "timeout", "aborted")),
    )


def _innermost(test: Element) -> Iterator[Element]:
    """A data-driven test holds a result for each of its cases, and its own only sums them up."""
    cases = test.findall("InnerResults/UnitTestResult")
    if not cases:
        yield test
    for case in cases:
        yield from _innermost(case)


def _trx_result(test: Element) -> Record:
    outcome = test.get("outcome", "NotExecuted")
    clock = re.fullmatch(r"(\d{1,4}):(\d\d):(\d\d(?:\.\d+)?)", test.get("duration", ""))
    return result(
        _VERDICTS.get(outcome, outcome),
        goal=None,
        task=test.get("testName", ""),
        why=joined(test.findtext("Output/ErrorInfo/Message"), test.findtext("Output/ErrorInfo/StackTrace")),
        ts=test.get("startTime"),
        duration=clock and round(3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]), 7),
    )


def _nunit(reading: Reading) -> Records:
    above: list[Element] = []
    header: dict[str, str] = {}
    counted: Counter[bool | str | None] = Counter()
    failed_before: list[int] = []
    outside, fault = 0, ""
    for kind, element, line in events(reading.path, lambda tag, _: tag in ("test-case", "failure")):
        header = header or element.attrib
        if kind == "start":
            above.append(element)
            failed_before.append(counted[False] + outside)
            fault = "" if element.tag == "test-suite" else fault
        elif kind == "end":
            above.pop()
            is_unexplained = failed_before.pop() == counted[False] + outside
            if is_unexplained and element.tag == "test-suite" and _VERDICTS.get(_outcome(element)) is False:
                outside += 1
                yield reading.extra_failure(
                    "a suite that failed outside its tests",
                    f":{line}",
                    goal=element.get("fullname") or element.get("name"),
                    why=fault,
                    ts=_started(element, header),
                )
        elif element.tag == "failure":
            fault = joined(element.findtext("message"), element.findtext("stack-trace"))
        else:
            name, outcome = element.get("name", ""), _outcome(element)
            suite = next((each.get("name") for each in reversed(above) if each.tag == "test-suite"), None)
            counted[_VERDICTS.get(outcome, outcome)] += 1
            record = result(
                _VERDICTS.get(outcome, outcome),
                goal=element.get("fullname", "").removesuffix(name).rstrip(".") or suite,
                task=name,
                why=joined(
                    *map(element.findtext, ("failure/message", "failure/stack-trace", "reason/message"))
                ),
                ts=_started(element, header),
                duration=number(element.get("duration") or element.get("time")),
            )
            yield f":{line}", record
    tests = header.get("total") if reading.root_tag == "test-run" else None
    reading.compare_totals(counted, tests=tests, passed=header.get("passed"), failed=header.get("failed"))


def _outcome(element: Element) -> str:
    """Before version 2.5, NUnit wrote only whether a test succeeded."""
    return element.get("result") or {"True": "Success", "False": "Failure"}.get(
        element.get("success", ""), "Skipped"
    )


def _started(element: Element, header: dict[str, str]) -> str | None:
    return (
        element.get("start-time") or header.get("run-date") or header.get("start-time") or header.get("date")
    )


TRX = Format("TRX", lambda reading: reading.root_tag == "TestRun", _trx, (Kind.XML,))
NUNIT = Format("NUnit", lambda reading: reading.root_tag in ("test-run", "test-results"), _nunit, (Kind.XML,))
