"""JUnit XML, in the dialects of pytest, Surefire, Jest, GoogleTest, go-junit-report and their like."""

import marshal
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from xml.etree.ElementTree import Element

from ledgerpress.convert import limits
from ledgerpress.convert.reading import Format, Kind, NoResults, Reading
from ledgerpress.convert.records import SUITE, Record, Records, joined, number, present, result
from ledgerpress.convert.xml_file import events

_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error")
_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_GRADLE_ATTRIBUTES = ("name", "tests", "skipped", "failures", "errors", "timestamp", "hostname", "time")
_RAN = ("", "run", "completed")
_NOT_RUN = ("notrun", "suppressed", "ignored")


class _Case:
    """A test case. Its record is packed to save memory, since one suite may hold all of a file's cases."""

    __slots__ = ("_packed", "faults", "line", "passed", "test")

    def __init__(self, line: int, record: Record, faults: int) -> None:
        self.line, self.passed, self.faults = line, record["passed"], faults
        self.test = sha256(ascii((record["goal"], record["task"], record.get("agent"))).encode()).digest()
        self._packed = marshal.dumps(record)

    def record(self) -> Record:
        record: Record = marshal.loads(self._packed)
        return record

    def absorb(self, earlier: Sequence["_Case"], *, is_pytest: bool) -> None:
        """Takes in the earlier cases of the same test."""
        record = self.record()
        attempts = record.pop("other_attempts", [])
        for case in earlier:
            self.faults += case.faults
            if is_pytest and case.passed is False:
                # pytest writes an error in a test's teardown as a second case.
                record |= {"passed": False, "why": joined(case.record()["why"], record["why"])}
            else:
                attempts.append({"passed": False} | present(why=case.record()["why"]))
        self.passed, self._packed = record["passed"], marshal.dumps(record | present(other_attempts=attempts))


@dataclass
class _Suite:
    attributes: dict[str, str]
    is_pytest: bool
    cases: list[_Case] = field(default_factory=list)

    def claimed(self, name: str) -> int | None:
        text = self.attributes.get(name, "").strip()
        return int(text) if re.fullmatch("[0-9]{1,15}", text) else None

    def fold_attempts(self) -> None:
        """Makes one case of a test that is written once for each attempt.

        pytest writes an attempt that failed and was rerun as a case with no fault, as if it had passed. Under
        a suite name of the user's, only its header, which leaves such attempts out, tells them from repeats.
        Gradle writes every attempt as it went, and retries only after a failure. So does Xcode, whose header
        counts each test once.
        """
        tests: dict[bytes, list[_Case]] = {}
        for case in self.cases:
            tests.setdefault(case.test, []).append(case)
        bare = sum(case.passed is True for cases in tests.values() for case in cases[:-1])
        claimed = self.claimed("tests")
        has_reruns = claimed is not None and len(tests) <= claimed <= len(self.cases) - bare
        is_retrying = tuple(self.attributes) == _GRADLE_ATTRIBUTES or claimed == len(tests)
        folded: set[_Case] = set()
        for *earlier, last in tests.values():
            if is_retrying and all(case.passed is False for case in earlier):
                attempts = earlier
            else:
                attempts = [
                    case for case in earlier if self.is_pytest or (has_reruns and case.passed is True)
                ]
            if attempts:
                last.absorb(attempts, is_pytest=self.is_pytest)
                folded.update(attempts)
        self.cases = [case for case in self.cases if case not in folded]


def _is_case(tag: str, above: Sequence[Element]) -> bool:
    # A suite that fails to start has a fault of its own and no case.
    return tag == "testcase" or (tag in _FAULTS and above[-1].tag in _SUITES)


def _records(reading: Reading) -> Records:
    return ((f":{case.line}", case.record()) for case in _cases(reading))


def _cases(reading: Reading) -> Iterator[_Case]:
    """Holds a suite's cases until the suite ends, since only then can its header be checked."""
    suites: list[_Suite] = []
    count, folded, has_warned = 0, 0, False
    for index, (kind, element, line) in enumerate(events(reading.path, _is_case)):
        if not index and element.tag not in (*_SUITES, "testrun"):
            raise NoResults(
                f"{reading.path} is XML that starts with <{element.tag}>, and JUnit XML starts with "
                "<testsuites> or <testsuite>. Have the test runner write a JUnit report."
            )
        finished: list[_Case] = []
        if kind == "whole":
            finished = [
                _Case(line, _record(element, suites), sum(each.tag in _FAULTS for each in element.iter()))
            ]
            count += 1
            if count > limits.MOST_ROWS:
                raise limits.too_many_rows(reading.path)
        elif element.tag in _SUITES and kind == "start":
            is_below_pytest = bool(suites) and suites[0].attributes.get("name") == "pytest tests"
            suites.append(_Suite(element.attrib, is_below_pytest or element.get("name") == "pytest"))
        elif element.tag in _SUITES:
            suite = suites.pop()
            written = len(suite.cases)
            suite.fold_attempts()
            folded += written - len(suite.cases)
            has_warned = has_warned or _warns_of_header(suite, folded, reading)
            finished = suite.cases
        if suites:
            suites[-1].cases += finished
        else:
            yield from finished


def _warns_of_header(suite: _Suite, folded: int, reading: Reading) -> bool:
    """Reconciles a suite with its header, which may count each attempt, and each fault of one test."""
    before = len(reading.warnings)
    tests, rows = suite.claimed("tests"), len(suite.cases)
    failed = sum(case.passed is False for case in suite.cases)
    faults = [count for count in map(suite.claimed, ("failures", "errors")) if count is not None]
    if (
        tests
        and 0 < rows == failed == sum(faults) < tests - (suite.claimed("skipped") or 0) - folded
        and not suite.is_pytest
    ):
        raise reading.one_sided(False, rows, tests)
    if tests and tests > rows and suite.is_pytest:
        reading.warnings.append(
            f"its header gives {tests:,} for tests, and its records give {rows:,}. pytest's header also "
            "counts subtests and errors in a teardown, and here each test counts once."
        )
    elif not (tests and rows <= tests <= rows + folded):
        reading.compare_header("tests", tests, rows)
    # A header with only one of the two counts gives no more than a least number.
    is_comparable = len(faults) == 2 or sum(faults) > failed
    if (
        len(reading.warnings) == before
        and is_comparable
        and sum(faults) != sum(case.faults for case in suite.cases)
    ):
        reading.compare_header("failures and errors", sum(faults), failed)
    return len(reading.warnings) > before


def _inherited(attribute: str, suites: Sequence[_Suite]) -> str | None:
    return next(filter(None, (suite.attributes.get(attribute) for suite in reversed(suites))), None)


def _record(case: Element, suites: Sequence[_Suite]) -> Record:
    if case.tag in _FAULTS:
        fault, case = case, Element("testcase", name=SUITE)
        case.append(fault)
    suite, started = _inherited("name", suites), _inherited("timestamp", suites)
    faults = [child for child in case if child.tag in _FAULTS]
    skips = [child for child in case if child.tag == "skipped"]
    # Node runs a test that is marked as to do, and does not count its failure.
    faults = [] if any(skip.get("type") == "todo" for skip in skips) else faults
    passed = False if faults else None if skips else _verdict_of_attributes(case)
    why = "\n".join(filter(None, map(_message, faults or skips)))
    if passed is not True and not any((child.text or "").strip() for child in faults or skips):
        why = joined(why, case.findtext("system-err"), case.findtext("system-out"))
    name, group = case.get("name", ""), case.get("classname", "").strip()
    attempts = [child for child in case if child.tag in _ATTEMPTS]
    return result(
        passed,
        goal=_goal(name, group, suites),
        task=name or None,
        why=why,
        ts=(case.get("timestamp") or started or "").replace("T ", "T"),
        suite=suite,
        agent=_playwright_project(group, suites),
        duration=number(case.get("time")),
        other_attempts=[{"passed": False} | present(why=_message(child)) for child in attempts],
    )


def _goal(name: str, group: str, suites: Sequence[_Suite]) -> str | None:
    if group == "test" and suites and "disabled" in suites[-1].attributes:
        # Node gives every case the class "test".
        return " > ".join(filter(None, (suite.attributes.get("name") for suite in suites)))
    # Jest repeats the test's name as its class.
    return (group if group != name.strip() else "") or _inherited("name", suites) or group or None


def _playwright_project(group: str, suites: Sequence[_Suite]) -> str | None:
    """Playwright writes a suite for each file and project, and puts the project where the host belongs."""
    is_playwright = len(suites) == 2 and tuple(suites[0].attributes)[:2] == ("id", "name")
    return (
        suites[1].attributes.get("hostname")
        if is_playwright and suites[1].attributes.get("name") == group
        else None
    )


def _verdict_of_attributes(case: Element) -> bool | str | None:
    for word in (case.get(name, "").strip().lower() for name in ("status", "result")):
        if word in _NOT_RUN:
            return None
        if word not in _RAN:
            return False if word in ("fail", "failed", "error", "errored") else word
    return True


def _message(element: Element) -> str:
    text = joined(element.get("message"), element.text, element.findtext("stackTrace"))
    return text or element.get("type", "")


FORMAT = Format("JUnit XML", lambda reading: True, _records, (Kind.XML,))
